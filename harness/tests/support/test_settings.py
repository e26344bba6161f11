import os

import pytest

from bugrepro.support.errors import UsageError
from bugrepro.support.settings import load_settings, parse_size


@pytest.mark.parametrize(
    ("text", "size"),
    [("20GB", 20 * 10**9), (" 1.5 g", 15 * 10**8), ("4GiB", 4 * 2**30), ("0", 0)],
)
def test_sizes(text, size):
    assert parse_size(text, "--keep") == size


@pytest.mark.parametrize("name", ["REPRO_CACHE_BUDGET", "REPRO_MEMORY"])
@pytest.mark.parametrize("text", ["lots", "-1GB", "1,5GB", "20"])
def test_a_bad_size_names_its_variable(cache, monkeypatch, name, text):
    monkeypatch.setenv(name, text)
    with pytest.raises(UsageError, match=name):
        load_settings()


@pytest.mark.parametrize(
    ("name", "text", "remedy"),
    [
        ("REPRO_MEMORY", "0", "4GB"),
        ("REPRO_CACHEDIR", "x", "REPRO_CACHE_DIR"),
        ("REPRO_INDEX", "x", "REPRO_INDEX_URL"),
        ("repro_backend", "docker", "REPRO_BACKEND"),
        ("REPRO_INDEX_URL", "http://[", "--index-url"),
        ("REPRO_BASE_IMAGE", "usual=", "USUAL=YOURS"),
        ("UV_HTTP_TIMEOUT", "30s", "like 30"),
        ("UV_HTTP_TIMEOUT", "0", "like 30"),
        ("UV_HTTP_RETRIES", "-1", "like 2"),
        ("SSL_CERT_FILE", "absent.pem", "unset it"),
    ],
)
def test_a_bad_variable_is_refused_by_name(cache, monkeypatch, name, text, remedy):
    monkeypatch.setenv(name, text)
    with pytest.raises(UsageError, match=f"{name}: .*{remedy}"):
        load_settings()


def test_what_has_no_effect_is_named(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("REPRO_JOBS", "4")
    (tmp_path / "toy.whl").touch()
    said = " ".join(load_settings(find_links=[str(tmp_path)]).notices)
    assert "REPRO_JOBS is not one of" in said and "toy.whl is left out" in said


@pytest.fixture
def unconfigured(cache, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_", "REPRO_INDEX"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


def test_the_nearest_setting_gives_the_index(unconfigured, tmp_path, monkeypatch):
    def chosen(**flags):
        settings = load_settings(**flags)
        return settings.index_url.removeprefix("http://localhost/"), settings.index_source

    monkeypatch.setenv("PIP_CONFIG_FILE", str(path := tmp_path / "pip.conf"))
    path.write_text("[install]\nindex-url = http://localhost/pip%20")
    assert chosen() == ("pip%20", str(path))
    (path := tmp_path / "uv.toml").write_text(
        '[[index]]\nurl = "http://localhost/uv"\ndefault = true'
    )
    assert chosen() == ("uv", str(path))
    monkeypatch.setenv("UV_DEFAULT_INDEX", "mirror=http://localhost/named")
    assert chosen() == ("named", "UV_DEFAULT_INDEX")
    monkeypatch.setenv("REPRO_INDEX_URL", "http://localhost/own")
    assert chosen() == ("own", "REPRO_INDEX_URL")
    assert chosen(index_url="http://localhost/flag") == ("flag", "--index-url")


def test_pips_files_can_be_switched_off(unconfigured, tmp_path, monkeypatch):
    (tmp_path / "pip").mkdir()
    (tmp_path / "pip" / "pip.conf").write_text("[install]\nindex-url = http://localhost/")
    assert load_settings().index_url == "http://localhost/"
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert load_settings().index_url != "http://localhost/"


@pytest.mark.parametrize("text", ["[[index", "index = 3", "[[index]]\ndefault = true"])
def test_a_broken_uv_toml_is_named(unconfigured, tmp_path, text):
    (tmp_path / "uv.toml").write_text(text)
    with pytest.raises(UsageError, match="uv.toml: .*--index-url"):
        load_settings()
