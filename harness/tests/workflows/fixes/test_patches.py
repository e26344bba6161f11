import subprocess
import textwrap

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import toy
from bugrepro.support.errors import UsageError
from bugrepro.support.files import write_tree
from bugrepro.workflows.fixes.installed_paths import Layout
from bugrepro.workflows.fixes.patches import read_patch

CORE = b"def double(n):\n    total = n\n    total += 1\n    return total\n"
FIXED = CORE.replace(b"+= 1", b"+= n")
LONG = b"".join(b"value_%d = %d\n" % (n, n) for n in range(30))
INSTALLED = {"toy/__init__.py": b"", "toy/core.py": CORE, "toy/long.py": LONG}


@pytest.fixture
def patch_of(tmp_path):
    """Each step is a commit, of new contents and None for a deletion."""

    def make(*steps, prefix="", command=("diff",), base=INSTALLED):
        folder = tmp_path / "repository"
        write_tree(folder / prefix, base)
        start = toy.commit(folder, "Start")
        for step in steps:
            write_tree(folder / prefix, {name: text or b"" for name, text in step.items()})
            for name in [name for name in step if step[name] is None]:
                (folder / prefix / name).unlink()
            toy.commit(folder, "Fix it\n\n- a list\n+ and more\n")
        (path := tmp_path / "fix.patch").write_bytes(toy.git(folder, *command, start).encode())
        return path

    return make


def apply(path, installed=INSTALLED, moved=None):
    other = ["other/__init__.py", "other/core.py", "other/tests/a.py", "core.py", "tests/a.py"]
    packages = {"other": Layout(other, {}), "toy": Layout(installed, moved or {})}
    found = read_patch(path).apply(packages, lambda paths: {p: installed[p] for p in paths})
    assert found.package == "toy"
    return found


def applied(*arguments):
    return apply(*arguments).changed


@pytest.mark.parametrize("prefix", ["", "src", "python"])
@pytest.mark.parametrize(
    "command",
    [
        ("diff",),
        ("diff", "--no-prefix"),
        ("diff", "-U0"),
        ("-c", "diff.mnemonicPrefix=true", "diff"),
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
        {"toy/long.py": b"first = 1\n" + LONG, "toy/z.py": LONG + b"more = 1\n"},
        {"toy/café.txt": b"a\x0cb\n", "toy/blank.txt": b"\n", "toy/__init__.py": b"x\n"},
    ],
    ids=["new", "deleted", "renamed", "renamed-and-edited", "copied", "both-edited", "odd"],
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
    changed = applied(path, {"toy/core.py": CORE.replace(b"\n", b"\r\n")})
    assert changed == {"toy/core.py": FIXED.replace(b"\n", b"\r\n")}
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert applied(path) == {"toy/core.py": FIXED}


def test_a_profile_says_where_sources_are_installed(patch_of):
    path = patch_of({"toy/core.py": FIXED, "toy/new/a.py": b"x\n"})
    changed = applied(path, {"toy_core/core.py": CORE}, {"toy/": "toy_core/"})
    assert changed == {"toy_core/core.py": FIXED, "toy_core/new/a.py": b"x\n"}


def test_tests_and_docs_that_are_not_installed_are_skipped(patch_of):
    old = ["tests/a.py", "tests/toy/core.py", "toy/core_test.py", "toy/README.md"]
    new = ["tests/toy/new.py", "toy/tests/test_new.py", "toy/tests/op.cc"]
    aside = {"docs/a.png": b"\0\1", "toy/tests/a.npy": b"\0", **dict.fromkeys(old + new, FIXED)}
    path = patch_of({"toy/core.py": FIXED, **aside}, base=INSTALLED | dict.fromkeys(old, CORE))
    found = apply(path)
    assert found.changed == {"toy/core.py": FIXED} and set(found.skipped) == set(aside)


NAMES = ["toy/tests/a.py", "toy/examples/a.py", "toy/a_test.py", "toy/conftest.py", "toy/README"]


@pytest.mark.parametrize("name", [*NAMES, "toy/docs/a.md", "tests/b.py", "toy/kernel.cu"])
def test_an_installed_file_is_patched_whatever_its_name(patch_of, name):
    installed = INSTALLED | {name: CORE}
    found = apply(patch_of({name: FIXED}, base=installed), installed)
    assert (found.changed, found.skipped) == ({name: FIXED}, ())


@pytest.mark.parametrize("name", [*NAMES, "toy/new/toy/a.py"])
def test_a_new_file_in_the_package_is_added_whatever_its_name(patch_of, name):
    change = {"toy/core.py": FIXED, name: b"x = 1\n"}
    assert applied(patch_of(change, prefix="src")) == change


@pytest.mark.parametrize(
    ("change", "installed", "reason"),
    [
        ({"toy/core.py": FIXED, "toy/op.cc": b"int x;\n"}, {}, r"compiled code \(toy/op.cc"),
        ({"README.md": b"new\n"}, {}, "only tests and docs"),
        ({}, {}, "holds no changes"),
        ({"toy/core.py": FIXED}, {"toy/core.py": FIXED}, "applied already, or .* reversed"),
        ({"toy/core.py": FIXED}, {"toy/core.py": LONG}, "toy/core.py: .* matches no lines"),
        ({"toy/long.py": None}, {"toy/long.py": LONG + b"x\n"}, "more lines than"),
        ({"toy/core.py": FIXED}, {"toy/core.abi3.so": b""}, "compiled code"),
        ({"toy/core.py": CORE.replace(b"\n", b"\r\n")}, {}, "only line ends"),
        ({"toy/core.py": FIXED, "toy/a.npy": b"\0"}, {}, "binary file"),
        ({"toy/core.py": FIXED, "other/tests/b.py": b"x\n"}, {}, "belongs to other, not to toy"),
        ({"toy/a.py": b"x\n", "old/toy/a.py": b"y\n"}, {}, "could both be"),
        ({"toy/core.py": FIXED}, {"toy/core.py": CORE.replace(b"    ", b"  ")}, "indentation"),
        ({"toy/core.py": FIXED, "setup.py": b"x\n"}, {}, "setup.py is not a file of"),
        ({"toy/new.py": b""}, {"toy/new.py": b"x\n"}, "exists already"),
        ({"toy/core.py": FIXED, "toy/long.py": None, "tests/long.py": LONG}, {}, "tests/long.py"),
    ],
)
def test_refusals(patch_of, change, installed, reason):
    with pytest.raises(UsageError, match=reason):
        applied(patch_of(change), {**INSTALLED, **installed})


def test_a_source_that_is_installed_beside_compiled_code_is_refused(patch_of):
    installed = INSTALLED | {"toy/fast.pyx": CORE, "toy/_all.cpython-311.so": b""}
    with pytest.raises(UsageError, match="compiled code"):
        apply(patch_of({"toy/fast.pyx": FIXED}, base=installed), installed)


def test_a_vendored_copy_is_not_the_package_itself(patch_of):
    path = patch_of({"toy/core.py": FIXED}, prefix="other/vendored")
    with pytest.raises(UsageError, match="other/vendored/toy/core.py is not a file of"):
        apply(path)


def test_a_change_of_mode_is_listed_or_refused(patch_of):
    path = patch_of({"toy/core.py": FIXED})
    text, mode = path.read_text(), "diff --git a/{0} b/{0}\nold mode 100644\nnew mode 100755\n"
    path.write_text(mode.format("toy/long.py") + text)
    found = apply(path)
    assert found.changed == {"toy/core.py": FIXED}
    assert found.skipped == ("the file mode of toy/long.py",)
    path.write_text(text + mode.format("toy/run.sh"))
    with pytest.raises(UsageError, match=r"mode \(toy/run.sh"):
        apply(path, INSTALLED | {"toy/run.sh": b""})


BODY = b"    a = 1\n    b = 2\n    c = 3\n    d = 4\n    e = 5\n    f = 6\n    g = 7\n    h = 8\n"
NEW_BODY = BODY.replace(b"e = 5", b"e = 50")
FIRST, SECOND, FIXED_SECOND = b"def f():\n" + BODY, b"def g():\n" + BODY, b"def g():\n" + NEW_BODY


@pytest.mark.parametrize("context", ["-U3", "-U0"])
@pytest.mark.parametrize("shift", [0, 5, 9, 30])
def test_a_hunk_goes_to_its_own_function_and_not_to_a_twin(patch_of, shift, context):
    base, top = {"toy/a.py": FIRST + SECOND}, b"# more\n" * shift
    path = patch_of({"toy/a.py": FIRST + FIXED_SECOND}, base=base, command=("diff", context))
    changed = applied(path, {"toy/a.py": top + FIRST + SECOND})
    assert changed == {"toy/a.py": top + FIRST + FIXED_SECOND}


@pytest.mark.parametrize(
    ("installed", "reason"),
    [
        (FIRST + FIXED_SECOND, "applied already"),
        (FIRST, r"fits only outside `def g\(\):`"),
        (SECOND + b"\n\n" + BODY, "fits more than one place"),
    ],
)
def test_a_hunk_with_no_sure_place_is_refused(patch_of, installed, reason):
    path = patch_of({"toy/a.py": FIRST + FIXED_SECOND}, base={"toy/a.py": FIRST + SECOND})
    with pytest.raises(UsageError, match=reason):
        apply(path, {"toy/a.py": installed})


@pytest.mark.parametrize(("context", "reason"), [("-U3", "applied already"), ("-U0", "no context")])
def test_lines_are_not_added_twice(patch_of, context, reason):
    change = {"toy/long.py": LONG + b"more = 1\n"}
    with pytest.raises(UsageError, match=reason):
        apply(patch_of(change, command=("diff", context)), change)


TEXTS = st.lists(st.sampled_from(["a\n", "\n", "def f():\n", "  b \n", "-- c\n", "d"]), max_size=25)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TEXTS.map("".join), TEXTS.map("".join), st.integers(0, 3))
def test_any_diff_of_the_installed_file_gives_the_new_one(tmp_path, old, new, context):
    new = new if new != old else new + "e"
    write_tree(tmp_path, {"old/toy/a.py": old.encode(), "new/toy/a.py": new.encode()})
    command = ["git", "diff", "--no-index", f"-U{context}", "--output=fix.patch", "old", "new"]
    subprocess.run(command, cwd=tmp_path)
    assert applied(tmp_path / "fix.patch", {"toy/a.py": old.encode()}) == {"toy/a.py": new.encode()}


@pytest.mark.parametrize(
    "names", [("toy/core.py.orig", "toy/core.py"), ("toy/core.py", "fixed.py"), ("old", "new")]
)
def test_what_diff_writes_is_applied(tmp_path, names):
    change = {"toy/core.py": FIXED}
    if names == ("old", "new"):
        change |= {"toy/long.py": None, "toy/a.py": b"x\n"}
        write_tree(tmp_path / "old", INSTALLED)
        write_tree(tmp_path / "new", {k: v for k, v in (INSTALLED | change).items() if v})
    else:
        write_tree(tmp_path, dict(zip(names, (CORE, FIXED), strict=True)))
    done = subprocess.run(["diff", "-ruN", *names], cwd=tmp_path, capture_output=True)
    (path := tmp_path / "fix.patch").write_bytes(done.stdout)
    assert applied(path) == change


PASTED = {
    "fenced": lambda text: f"- a list\n```diff\n{text}```\n- and more\n",
    "bare blank lines": lambda text: text.replace("\n \n", "\n\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "no last line end": lambda text: text.rstrip("\n"),
}


@pytest.mark.parametrize("form", PASTED)
def test_a_pasted_patch_is_applied(patch_of, form):
    base = INSTALLED | {"toy/core.py": b"\n" + CORE}
    change = {"toy/core.py": b"\n" + FIXED, "toy/long.py": LONG + b"\nmore = 1\n"}
    path = patch_of(change, base=base)
    path.write_text(PASTED[form](path.read_text()), encoding="utf-8")
    assert applied(path, base) == change


HEAD = "--- a/toy/core.py\n+++ b/toy/core.py\n"
HUNK = "@@ -3,2 +3,2 @@\n-    total += 1\n+    total += n\n     return total\n"
WHOLE = HEAD + HUNK


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (WHOLE.replace("toy/core", "../core"), "leaves the package"),
        (WHOLE.replace("     return total\n", ""), "line 5: not a whole patch"),
        (WHOLE + "+more = 1\n", r"line 7 \('\+more = 1'\) is a change outside any hunk"),
        (WHOLE + "...\n-old\n", "line 8 .* outside any hunk"),
        (f"```\n{WHOLE}```\nand\n```diff\n-old\n+new\n```\n", "outside any hunk"),
        (WHOLE + "and then\n" + HUNK, "follows neither"),
        (WHOLE + "@@ ... @@\n-old\n+new\n", "damaged header"),
        (WHOLE + textwrap.indent(WHOLE, "  "), "indented"),
        ("--- docs/a\n+++ docs/a\n@@ -1,2 +1,2 @@\n-a\n+b\n" + WHOLE, "starts another file"),
        (textwrap.indent(WHOLE, "    "), "indented"),
        (textwrap.indent(WHOLE, "> "), "quoted"),
        (textwrap.indent(WHOLE, "\x1b[1m"), "colours"),
        (f"diff --git a/toy/core.py b/toy/core.py\n{WHOLE}".replace("\n", " \n"), "in spaces"),
        (WHOLE + "Only in new/toy: a.py\n", "without its content"),
        (WHOLE + "diff --cc toy/long.py\n", "of a merge"),
        ("3c3\n< old\n---\n> new\n", "unified format"),
        (WHOLE + "--- a/toy/long.py\n+++ b/toy/long.py\n", "toy/long.py has no hunk"),
        (WHOLE + "diff --git a/x b/x\nnew file mode 100644\nindex 0000000..1234567\n", "no hunk"),
        (HEAD + "@@ -3 +3 @@\n    total += [-1-]{+n+}\n", "--word-diff"),
        ("--- \n+++ \n" + HUNK, "names no file"),
        ("".join(f"{line:80}\n" for line in WHOLE.splitlines()), "ends in spaces"),
        (WHOLE.encode("utf-16-le").decode(), "UTF-16"),
    ],
    ids=lambda value: value[-20:].replace("\0", ""),
)
def test_a_damaged_patch_is_refused(tmp_path, text, reason):
    (path := tmp_path / "fix.patch").write_text(text)
    with pytest.raises(UsageError, match=reason):
        read_patch(path)


def test_verify_sees_a_patch_break_an_installed_file(repro, index, make_case, patch_of):
    source = "from toy.examples import factor\n" + toy.BROKEN
    files = {"toy/__init__.py": source, "toy/examples/__init__.py": "factor = 2\n"}
    index.publish("toy", "1.0", files=files)
    change = {
        "toy/__init__.py": source.replace(toy.BROKEN, "double = lambda n: factor * n\n").encode(),
        "toy/examples/__init__.py": b"factor = 3\n",
        "examples/a.py": b"x\n",
    }
    path = patch_of(change, base={name: text.encode() for name, text in files.items()})
    ran = repro("verify", make_case(), "--patch", path)
    assert (ran.code, ran.verdicts[:2]) == (1, ["reproduced", "different"])
    assert ": examples/a.py." in ran.out
