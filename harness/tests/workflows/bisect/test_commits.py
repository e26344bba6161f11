import pytest

import toy

pytestmark = pytest.mark.slow

UNBUILDABLE = None


@pytest.fixture
def bisect(repro, index, make_case, tmp_path):
    """Takes each commit's code, with the version where it was released."""

    def run(*history, untagged=(), depth=None):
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
        if depth:
            shallow = ["clone", "--quiet", f"--depth={depth}", clone.as_uri()]
            toy.git(tmp_path, *shallow, clone := tmp_path / "shallow")
            toy.git(clone, "fetch", "--quiet", "--tags", f"--depth={depth}")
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
    assert ran.code == 0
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


def first_call(marker, does, then):
    """Code whose first call, in any process, is unlike the later ones."""
    return (
        f"import os\n{then}usual = double\ndef double(n):\n"
        f"    if os.path.exists({str(marker)!r}):\n        return usual(n)\n"
        f"    open({str(marker)!r}, 'w').close()\n    {does}\n"
    )


def test_one_lucky_pass_names_no_commit(bisect, tmp_path):
    lucky = first_call(tmp_path / "called", "return 2 * n", toy.BROKEN)
    ran, [found], commits = bisect((toy.WORKING, "0.9"), (lucky, None), (toy.BROKEN, "1.0"))
    assert (found["before"], found["after"], found["blame"]) == (*commits[:2], "confirmed")
    runs = [(cell["commit"], cell["runs"]) for cell in ran.cells if cell["commit"]]
    assert len(runs) == 3 and dict(runs)[commits[0]] > 3


def test_one_other_failure_leaves_no_interval(bisect, tmp_path):
    unlucky = first_call(tmp_path / "called", "raise KeyError(n)", toy.WORKING)
    _, [found], commits = bisect((toy.WORKING, "0.9"), (unlucky, None), (toy.BROKEN, "1.0"))
    assert (found["before"], found["after"], found["skipped"]) == (*commits[1:], [])


def test_a_full_disk_is_no_reason_to_skip_a_commit(bisect):
    full = "def double(n):\n    raise OSError(28, 'No space left on device')\n"
    ran, [found], commits = bisect((toy.WORKING, "0.9"), (full, None), (toy.BROKEN, "1.0"))
    assert (ran.code, found["after"], found["skipped"]) == (125, None, [])
    assert f"{commits[1][:10]} could not be tested" in found["note"]
    assert ran.results["boundaries"][0]["after"] == "1.0"


def test_a_shallow_clone_is_no_answer(bisect):
    history = (toy.WORKING, "0.9"), (toy.BROKEN, None), (toy.BROKEN, "1.0")
    ran, [found], _ = bisect(*history, depth=1)
    assert (ran.code, found["after"]) == (125, None) and "--unshallow" in found["note"]


@pytest.fixture
def clone(index, tmp_path):
    """Has 30 commits after the release 1.0. The one with the number 20 breaks it."""
    folder = toy.write_checkout(tmp_path / "clone", toy.WORKING)
    commits = [toy.commit(folder, "First")]
    index.publish("toy", "1.0", toy.WORKING)
    toy.git(folder, "tag", "v1.0")
    for number in range(1, 31):
        (folder / "src/toy" / ("__init__.py" if number == 20 else "other.py")).write_text(
            toy.BROKEN if number == 20 else f"x = {number}"
        )
        commits.append(toy.commit(folder, f"Change {number} (#{100 + number})"))
    return folder, commits


def test_the_commits_of_the_explained_code_come_first(repro, index, script, clone, cache):
    folder, commits = clone
    index.publish("toy", "1.1", files={"toy/__init__.py": toy.BROKEN, "toy/other.py": "x = 30"})
    toy.git(folder, "tag", "v1.1")
    ran = repro("bisect", script(), "--package", "toy", "--bad", "1.1", "--repo", folder)
    found = ran.results["boundaries"][1]
    assert (found["before"], found["after"]) == (commits[19], commits[20])
    assert (found["subject"], found["pull_request"]) == ("Change 20 (#120)", 120)
    assert {cell["commit"] for cell in ran.cells} == {None, *(commits[n] for n in (19, 20))}
    assert "1 step left" in ran.err and not (cache / "wheels").exists()


@pytest.mark.parametrize("good", [(), ("--good", "1.0"), ("--good", "main~25")])
def test_a_bug_that_no_release_has(repro, script, clone, good):
    folder, commits = clone
    flags = ("--package", "toy", "--repo", folder, "--bad", "main", "--explain", *good)
    ran = repro("bisect", script(), *flags)
    assert ran.boundaries == [("introduced", commits[19], commits[20])]
    assert "Pull request #120" in ran.out and "`double` of toy/__init__.py, confirmed" in ran.out


def test_a_fix_that_no_release_has_and_that_a_merge_brought(repro, index, script, clone):
    folder, commits = clone
    index.publish("toy", "1.1", files={"toy/__init__.py": toy.BROKEN, "toy/other.py": "x = 30"})
    toy.git(folder, "tag", "v1.1")
    toy.git(folder, "checkout", "--quiet", "-b", "fix")
    fix = toy.commit(toy.write_checkout(folder, toy.WORKING), "Mend it")
    toy.git(folder, "checkout", "--quiet", "main")
    toy.git(folder, "merge", "--no-ff", "fix", "--message", "Merge pull request #7 from a/fix")
    flags = ("--package", "toy", "--repo", folder, "--bad", "1.1", "--good", "HEAD")
    ran = repro("bisect", script(), *flags)
    assert ran.boundaries == [("fixed", commits[30], fix)]
    assert ran.results["boundaries"][0]["pull_request"] == 7


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (("--bad", "nowhere"), 2, "no commit, branch or tag 'nowhere'"),
        (("--bad", "main~20"), 125, "does not reproduce"),
        (("--bad", "main", "--good", "main~1"), 125, "Give another --good"),
    ],
)
def test_commits_that_are_not_what_they_are_said_to_be(repro, script, clone, flags, code, words):
    ran = repro("bisect", script(), "--package", "toy", "--repo", clone[0], *flags)
    assert ran.code == code and words in ran.err


def test_a_verification_names_its_commit(verify, index, make_case, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    start = toy.commit(folder := toy.write_checkout(tmp_path / "clone", toy.BROKEN), "Start")
    fix = toy.commit(toy.write_checkout(folder, toy.WORKING), "Mend it")
    later = toy.commit(toy.write_checkout(folder, toy.BROKEN), "Break it again")
    ran = verify(make_case(), "--repo", folder, "--commit", "HEAD~")
    assert ran.code == 0 and f"commit {fix[:12]}" in ran.out
    assert [cell["commit"] for cell in ran.cells] == [start, fix]
    ran = verify(make_case(), "--source", toy.write_checkout(folder, toy.WORKING))
    assert f"commit {later[:12]}, with uncommitted changes" in ran.out
    assert verify(make_case(), "--repo", folder).code == 125  # its parent has no bug


def test_a_package_that_moves_to_another_folder_is_built(repro, script, clone):
    folder, _ = clone
    toy.commit(toy.write_checkout(folder, toy.WORKING), "Mend it")
    toy.git(folder, "mv", "src", "lib")
    (backend := folder / "backend.py").write_text(backend.read_text().replace('"src"', '"lib"'))
    toy.commit(folder, "Move it")
    ran = repro("bisect", script(), "--package", "toy", "--repo", folder, "--bad", "main")
    assert ran.code == 125 and "does not reproduce" in ran.err


def test_a_file_counts_from_the_commit_that_ships_it(repro, index, script, tmp_path):
    front = toy.WORKING + "try:\n    from toy.fast import double\nexcept ImportError:\n    pass\n"
    backend = (folder := toy.write_checkout(tmp_path / "clone", front)) / "backend.py"
    whole = backend.read_text()
    backend.write_text(whole.replace('"*.py"', '"__init__.py"'))
    toy.commit(folder, "First")
    toy.git(folder, "tag", "v1.0")
    (folder / "src/toy/fast.py").write_text(toy.BROKEN)
    toy.commit(folder, "Add it")
    backend.write_text(whole)
    shipped = toy.commit(folder, 'Revert "Leave it out (#12)"')
    toy.git(folder, "tag", "v1.1")
    index.publish("toy", "1.0", front)
    index.publish("toy", "1.1", files={"toy/__init__.py": front, "toy/fast.py": toy.BROKEN})
    ran = repro("bisect", script(), "--package", "toy", "--bad", "1.1", "--repo", folder)
    found = ran.results["boundaries"][1]
    assert (found["after"], found["pull_request"]) == (shipped, None)
