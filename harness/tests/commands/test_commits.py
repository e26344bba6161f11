import pytest

import toy

UNBUILDABLE = None


@pytest.fixture
def bisect(repro, index, make_case, tmp_path):
    """Takes each commit's code, with the version where it was released."""

    def run(*history, untagged=()):
        clone, commits = tmp_path / "clone", []
        for code, version in history:
            toy.write_checkout(clone, code or "")
            (clone / "BROKEN").unlink(missing_ok=True)
            if code is UNBUILDABLE:
                (clone / "BROKEN").touch()
            commits.append(toy.commit(clone, f"Change {len(commits)}"))
            if version:
                index.publish("toy", version, code)
            if version and version not in untagged:
                toy.git(clone, "tag", f"v{version}")
        (clone / "src/toy/__init__.py").write_text("work in progress")
        before = snapshot(clone)
        ran = repro("bisect", make_case(), "--package", "toy", "--repo", clone)
        assert snapshot(clone) == before
        return ran, [b for b in ran.results["boundaries"] if b["axis"] == "commit"], commits

    return run


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_commits_that_broke_and_fixed(bisect):
    ran, found, commits = bisect(
        (toy.WORKING, "0.9"),
        (UNBUILDABLE, None),
        (UNBUILDABLE, None),
        (toy.WORKING, None),
        (toy.BROKEN, None),
        (toy.BROKEN, "1.0"),
        (toy.WORKING, None),
        (toy.WORKING, "1.1"),
    )
    assert [(b["kind"], b["before"], b["after"], b["blame"]) for b in found] == [
        ("introduced", commits[3], commits[4], "confirmed"),
        ("fixed", commits[5], commits[6], "confirmed"),
    ]
    assert ran.code == 0 and "untestable" in ran.verdicts
    assert commits[4] in ran.out and "Change 6" in ran.out


def test_commits_that_cannot_be_judged_leave_an_interval(bisect):
    ran, [found], commits = bisect(
        (toy.WORKING, "0.9"), (UNBUILDABLE, None), (toy.OTHER_FAILURE, None), (toy.BROKEN, "1.0")
    )
    assert (ran.code, found["before"], found["after"]) == (0, commits[0], commits[3])
    assert found["blame"] == "unconfirmed" and set(found["skipped"]) == set(commits[1:3])
    assert "does not build" in found["reasons"][commits[1]]


def test_a_missing_tag_is_no_answer(bisect):
    ran, [found], _ = bisect((toy.WORKING, "0.9"), (toy.BROKEN, "1.0"), untagged=["0.9"])
    assert (ran.code, found["after"]) == (125, None) and "no tag for 0.9" in ran.out


def test_a_folder_that_is_no_repository_is_refused(repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    ran = repro("bisect", make_case(), "--repo", "bug")
    assert ran.code == 2 and "not a git repository" in ran.err
