import pytest

import toy
from bugrepro.cases.targets import find_cases
from bugrepro.support.errors import UsageError


def names(*targets, tags=()):
    return [case.name for case in find_cases(list(map(str, targets)), tags)]


def test_folders_files_and_tags_select_each_case_once(make_case, tmp_path):
    first = make_case('tags = ["Core"]\n' + toy.CASE, name="deep/a")
    make_case(name=".hidden/b")
    (tmp_path / "lone.py").write_text("# /// script\n# ///\n")
    (tmp_path / "helper.py").write_text("")
    assert names(tmp_path, first, first / "case.toml", first / "repro.py") == ["a", "lone"]
    assert names(tmp_path, tags=["CORE"]) == ["a"]
    with pytest.raises(UsageError, match="Did you mean 'core'"):
        names(tmp_path, tags=["cor"])


def test_no_case_is_passed_over_in_silence(make_case, tmp_path):
    with pytest.raises(UsageError, match="holds no case.toml"):
        names(tmp_path)
    with pytest.raises(UsageError, match="have the same name"):
        names(make_case(name="one/a"), make_case(name="two/a"))
    (tmp_path / "one/a/case.toml").rename(tmp_path / "one/a/Case.toml")
    with pytest.raises(UsageError, match="is read only under the name case.toml"):
        names(tmp_path / "one")


def test_a_bundled_case_is_found_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert names("keras-load-weights-decode") == ["keras-load-weights-decode"]
    with pytest.raises(UsageError, match="Did you mean 'keras-load-weights-decode'"):
        names("keras-load-weight-decode")
