import pytest
from packaging.version import Version

from bugrepro.environments.planning.profiles import Profile, load_profiles
from bugrepro.support.errors import UsageError


@pytest.mark.parametrize(
    ("distribution", "published", "plain"),
    [
        ("toy-gpu", "1.7.2.post97", "1.7.2"),
        ("toy-gpu", "2.0.0a0", "2.0.0a0"),
        ("toy-gpu", "2.0.0rc1.post97", "2.0.0rc1"),
        ("toy", "1.7.2.post1", "1.7.2.post1"),
    ],
)
def test_only_a_build_suffix_is_dropped_from_a_version(distribution, published, plain):
    profile = Profile("toy", ("toy", "toy-gpu"), post_is_build=("toy-gpu",))
    assert str(profile.plain(distribution, Version(published))) == plain


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REPRO_PROFILES", str(tmp_path))
    return tmp_path


def test_names_count_however_they_are_spelt(folder):
    (folder / "Toy.TOML").write_text('name = "Toy"\ndistributions = ["Toy", "Toy_GPU"]')
    (folder / "README.md").touch()
    assert load_profiles().of("toy-gpu").name == "toy"


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("toy.toml.txt", 'name = "toy"', "rename it to toy.toml"),
        ("toy.yaml", "name: toy", "rename it to toy.toml"),
        ("toy.toml", 'name = "toy"\ncpu_only = ["other"]', "cpu_only: 'other'"),
        ("toy.toml", 'name = "toy"\ncpu_only = ["toy=="]', "toy=="),
    ],
)
def test_a_profile_that_would_have_no_effect_is_refused(folder, name, text, complaint):
    (folder / name).write_text(text)
    with pytest.raises(UsageError, match=f"(?s){name}.*{complaint}"):
        load_profiles()


@pytest.mark.parametrize("name", ["other.tml", "other.toml.txt", "other.cfg", "other"])
def test_a_misnamed_profile_is_known_by_its_content(folder, name):
    for right in ("toy.toml", "toy.toml.bak"):
        (folder / right).write_text('name = "toy"')
    load_profiles()
    (folder / name).write_text('name = "other"')
    with pytest.raises(UsageError, match="rename it to other.toml"):
        load_profiles()


def test_the_bundled_gpu_probes_are_python():
    for name in ("tensorflow", "keras", "paddlepaddle"):
        compile(load_profiles().of(name).gpu_probe, name, "exec")
