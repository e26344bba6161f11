import pytest

from bugrepro.errors import UsageError
from bugrepro.settings import load_settings, parse_size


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


def test_the_index_comes_from_the_flag_then_the_variable_then_pip(cache, tmp_path, monkeypatch):
    for name in ("REPRO_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "pip.conf").write_text("[install]\nindex-url = http://localhost/pip%20")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert load_settings().index_url == "http://localhost/pip%20"
    monkeypatch.setenv("REPRO_INDEX_URL", "http://localhost/own")
    assert load_settings().index_url == "http://localhost/own"
    assert load_settings(index_url="http://localhost/flag").index_url == "http://localhost/flag"
