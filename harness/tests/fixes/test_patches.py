import pytest

import toy
from bugrepro.errors import UsageError
from bugrepro.files import write_tree
from bugrepro.fixes.patches import read_patch

CORE = b"def double(n):\n    total = n\n    total += 1\n    return total\n"
FIXED = CORE.replace(b"+= 1", b"+= n")
LONG = b"".join(b"value_%d = %d\n" % (n, n) for n in range(30))
INSTALLED = {"toy/__init__.py": b"", "toy/core.py": CORE, "toy/long.py": LONG}


@pytest.fixture
def patch_of(tmp_path):
    """Each step is a commit, of new contents and None for a deletion."""

    def make(*steps, prefix="", command=("diff",)):
        folder = tmp_path / "repository"
        write_tree(folder / prefix, INSTALLED)
        start = toy.commit(folder, "Start")
        for step in steps:
            write_tree(folder / prefix, {name: text or b"" for name, text in step.items()})
            for name in [name for name in step if step[name] is None]:
                (folder / prefix / name).unlink()
            toy.commit(folder, "Fix it\n\n- a list\n+ and more\n")
        (path := tmp_path / "fix.patch").write_bytes(toy.git(folder, *command, start).encode())
        return path

    return make


def applied(path, installed=INSTALLED, moved=None):
    patch = read_patch(path)
    others = {"other": ["other/core.py", "core.py"], "toy": installed}
    assert patch.owner(others, lambda name: moved or {}) == "toy"
    return patch.apply(installed, moved or {}, lambda paths: {p: installed[p] for p in paths})


@pytest.mark.parametrize("prefix", ["", "src", "python"])
@pytest.mark.parametrize(
    "command",
    [
        ("diff",),
        ("diff", "--no-prefix"),
        ("diff", "--find-copies-harder"),
        ("format-patch", "--stdout"),
    ],
)
@pytest.mark.parametrize(
    "change",
    [
        {"toy/core.py": FIXED.rstrip(), "toy/new/__init__.py": b"", "toy/new/a.py": b"x = 1\n"},
        {"toy/core.py": None, "toy/__init__.py": None},
        {"toy/long.py": None, "toy/moved.py": LONG},
        {"toy/long.py": None, "toy/moved.py": LONG + b"more = 1\n"},
        {"toy/copy.py": LONG + b"more = 1\n"},
    ],
    ids=["new", "deleted", "renamed", "renamed-and-edited", "copied"],
)
def test_what_git_writes_is_applied(patch_of, change, command, prefix):
    assert applied(patch_of(change, prefix=prefix, command=command)) == change


def test_a_series_builds_on_itself(patch_of):
    steps = [{"toy/a.py": b"x = 1\n"}, {"toy/a.py": b"x = 2\n"}, {"toy/core.py": FIXED}]
    path = patch_of(
        *steps, {"toy/core.py": FIXED + b"# end\n"}, command=("format-patch", "--stdout")
    )
    assert applied(path) == {"toy/a.py": b"x = 2\n", "toy/core.py": FIXED + b"# end\n"}


def test_line_ends_do_not_matter(patch_of):
    path = patch_of({"toy/core.py": FIXED})
    assert applied(path, {"toy/core.py": CORE.replace(b"\n", b"\r\n")}) == {"toy/core.py": FIXED}
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert applied(path) == {"toy/core.py": FIXED}


def test_a_profile_says_where_sources_are_installed(patch_of):
    path = patch_of({"toy/core.py": FIXED})
    changed = applied(path, {"toy_core/core.py": CORE}, {"toy/": "toy_core/"})
    assert changed == {"toy_core/core.py": FIXED}


def test_tests_and_docs_are_skipped(patch_of):
    aside = {"docs/a.png": b"\0\1", "tests/test_a.py": b"x\n", "toy/core_test.py": b"y\n"}
    path = patch_of({"toy/core.py": FIXED, **aside})
    assert applied(path) == {"toy/core.py": FIXED}
    assert read_patch(path).skipped == list(aside)


@pytest.mark.parametrize(
    ("change", "installed", "reason"),
    [
        ({"toy/core.py": FIXED, "toy/op.cc": b"int x;\n"}, {}, r"compiled code \(toy/op.cc"),
        ({"README.md": b"new\n"}, {}, "only tests and docs"),
        ({}, {}, "holds no changes"),
        ({"toy/core.py": FIXED}, {"toy/core.py": FIXED}, "does not apply to"),
        ({"toy/core.py": FIXED}, {"toy/core.py": CORE.replace(b"    ", b"  ")}, "does not apply"),
        ({"toy/core.py": FIXED, "setup.py": b"x\n"}, {}, "setup.py is not a file of"),
        ({"toy/new.py": b""}, {"toy/new.py": b"x\n"}, "exists already"),
        ({"toy/core.py": FIXED, "toy/long.py": None, "tests/long.py": LONG}, {}, "tests/long.py"),
    ],
)
def test_refusals(patch_of, change, installed, reason):
    with pytest.raises(UsageError, match=reason):
        applied(patch_of(change), {**INSTALLED, **installed})


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("toy/core", "../core", "leaves the package"), ("     return total\n", "", "not a whole")],
)
def test_a_damaged_patch_is_refused(patch_of, old, new, reason):
    path = patch_of({"toy/core.py": FIXED})
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UsageError, match=reason):
        read_patch(path)
