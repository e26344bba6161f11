import pytest
from packaging.version import Version

from bugrepro.planning.profiles import Profile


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
