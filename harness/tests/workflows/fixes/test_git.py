import os
import shutil

import pytest

import toy
from bugrepro.support.errors import TransientError, UsageError
from bugrepro.support.files import write_tree
from bugrepro.workflows.fixes.git import (
    borrow_clone,
    check_out,
    check_repository,
    commit_of_release,
    copy_checkout,
    pull_request_of,
    state_of,
)
from bugrepro.workflows.fixes.plain_git import output_of


@pytest.mark.parametrize("tag", ["v1.2.0", "1.2", "release-1.2.0", "toy/1.2.0", "toy-v1.2.0"])
def test_a_release_is_found_by_its_tag(tmp_path, tag):
    wanted = toy.commit(tmp_path, "Release")
    toy.git(tmp_path, "tag", "--annotate", "--message", "Release", tag)
    toy.commit(tmp_path, "Later")
    for other in ("v1.2.0rc1", "v1.2.1", "plugin-1.2.0", "nightly"):
        toy.git(tmp_path, "tag", other)
    assert commit_of_release(tmp_path, "toy", "1.2.0") == wanted
    assert commit_of_release(tmp_path, "toy", "1.3") is None


def test_a_worktree_is_copied_as_it_is_without_earlier_builds(tmp_path):
    tracked = {"kept.py": b"", "gone.py": b"", "toy/build/a.py": b"", ".gitignore": b"*.log"}
    write_tree(main := tmp_path / "main", tracked)
    toy.commit(main, "Start")
    toy.git(main, "worktree", "add", "--quiet", "--detach", tree := tmp_path / "tree")
    head = toy.commit(tree, "Go on")
    write_tree(tree, dict.fromkeys(["kept.py", "new.py", "a.log", "build/lib/old.py"], b"new"))
    (tree / "gone.py").unlink()
    copy_checkout(tree, copy := tmp_path / "copy")
    assert sorted(p.name for p in copy.glob("[!.]*")) == ["kept.py", "new.py", "toy"]
    assert (copy / "kept.py").read_text() == "new" and (copy / "toy/build/a.py").exists()
    assert toy.git(copy, "rev-parse", "HEAD").strip() == head


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def configure(monkeypatch, key, value):
    for name, text in {"COUNT": 1, "KEY_0": key, "VALUE_0": value}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", str(text))


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A repository, and its commits, in which a.txt reads "old" and then "new"."""
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "settings"))
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    folder, commits = tmp_path / "upstream", []
    for text in (b"old", b"new"):
        write_tree(folder, {"a.txt": text, ".gitignore": b"*.log"})
        commits.append(toy.commit(folder, "Change"))
    return folder, commits


@pytest.mark.parametrize("kind", ["--filter=blob:none", "--filter=tree:0", "--bare", "--sparse"])
def test_any_commit_of_any_kind_of_clone_is_checked_out(upstream, tmp_path, kind):
    folder, commits = upstream
    toy.git(folder, "config", "uploadpack.allowFilter", "true")
    toy.git(tmp_path, "clone", "--quiet", kind, folder.as_uri(), theirs := tmp_path / "theirs")
    before = snapshot(theirs)
    borrow_clone(theirs, ours := tmp_path / "ours")
    check_out(theirs, ours, commits[0])
    assert (ours / "a.txt").read_text() == "old" and snapshot(theirs) == before


def test_a_partial_clone_whose_remote_is_away(upstream, tmp_path):
    folder, commits = upstream
    toy.git(folder, "config", "uploadpack.allowFilter", "true")
    toy.git(tmp_path, "clone", "--filter=blob:none", folder.as_uri(), theirs := tmp_path / "theirs")
    shutil.rmtree(folder)
    copy_checkout(theirs, tmp_path / "copy")
    assert (tmp_path / "copy/a.txt").read_text() == "new"
    borrow_clone(theirs, ours := tmp_path / "ours")
    with pytest.raises(TransientError, match="could not download"):
        check_out(theirs, ours, commits[0])


@pytest.mark.parametrize("scope", ["system", "global", "repository", "variables"])
def test_no_setting_changes_what_is_read_or_run(upstream, tmp_path, monkeypatch, scope):
    theirs, commits = upstream
    write_tree(theirs, {".gitattributes": b"*.txt filter=mark"})
    toy.commit(theirs, "Mend it (#12)")
    head, _, subject = toy.git(theirs, "cat-file", "commit", "HEAD").partition("\n\n")
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n AAAA\n -----END PGP SIGNATURE-----"
    (tmp_path / "signed").write_text(f"{head}\n{signature}\n\n{subject}")
    signed = toy.git(theirs, "hash-object", "-t", "commit", "-w", tmp_path / "signed").strip()
    toy.git(theirs, "update-ref", "HEAD", signed)
    toy.git(theirs, "tag", "v1.0", commits[0])
    os.utime(theirs / "a.txt", (0, 0))  # so that git has to read it again

    marker, program = tmp_path / "marker", tmp_path / "post-checkout"
    program.write_text(f"#!/bin/sh\ntouch {marker}\n")
    program.chmod(0o755)
    (tmp_path / "attributes").write_text("* text eol=crlf\n")
    (path := tmp_path / "unusual").write_text(
        f"[log]\nshowSignature\n[gpg]\nprogram = {program}\n[i18n]\nlogOutputEncoding = UTF-16\n"
        f"[color]\nui = always\n[column]\nui = always\n[diff]\norderFile = absent\n"
        f"[core]\nfsmonitor = {program}\nhooksPath = {tmp_path}\nfsyncObjectFiles\n"
        f"attributesFile = {tmp_path}/attributes\n"
        f'[filter "mark"]\nclean = {program}\nsmudge = {program}\nrequired\n'
    )
    if scope == "repository":
        toy.git(theirs, "config", "include.path", path)
    elif scope == "variables":
        configure(monkeypatch, "include.path", path)
    else:
        monkeypatch.delenv("GIT_CONFIG_NOSYSTEM")
        monkeypatch.setenv(f"GIT_CONFIG_{scope.upper()}", str(path))

    assert state_of(theirs) == (signed, False)
    assert output_of(theirs, "diff", "--name-only", "-z", *commits) == "a.txt\0"
    borrow_clone(theirs, ours := tmp_path / "ours")
    check_out(theirs, ours, signed)
    assert (ours / ".gitignore").read_bytes() == b"*.log"
    assert (ours / "a.txt").read_bytes() == b"new"
    assert output_of(ours, "log", "-1", "--format=%s") == "Mend it (#12)"
    assert pull_request_of(ours, signed, signed) == 12
    assert commit_of_release(ours, "toy", "1.0") == commits[0]
    assert not marker.exists()


def test_the_way_to_a_partial_clones_remote_is_kept(upstream, tmp_path):
    """Also where it holds only within the user's own folder, and has a password in it."""
    folder, commits = upstream
    toy.git(folder, "config", "uploadpack.allowFilter", "true")
    toy.git(tmp_path, "clone", "--filter=blob:none", folder.as_uri(), theirs := tmp_path / "theirs")
    toy.git(theirs, "remote", "set-url", "origin", address := 'mirror://me:pa"ss@word/')
    rewriting = f"url.{folder.as_uri()}.insteadOf"
    toy.git(tmp_path, "config", "--file=at-work", rewriting, address)
    toy.git(tmp_path, "config", "--file=settings", f"includeIf.gitdir:{theirs}/.path", "at-work")
    borrow_clone(theirs, ours := tmp_path / "ours")
    check_out(theirs, ours, commits[0])
    assert (ours / "a.txt").read_text() == "old"


@pytest.fixture
def outer(upstream, tmp_path, monkeypatch):
    """A repository, and its commits, whose submodule lib is at each of upstream's in turn."""
    configure(monkeypatch, "protocol.file.allow", "always")
    (folder := tmp_path / "outer").mkdir()
    toy.commit(folder, "Start")
    toy.git(folder, "-c", "protocol.file.allow=always", "submodule", "add", upstream[0], "lib")
    commits = []
    for inner in upstream[1]:
        toy.git(folder / "lib", "checkout", "--quiet", inner)
        commits.append(toy.commit(folder, "Move lib"))
    return folder, commits


@pytest.mark.parametrize("checked_out", [True, False])
def test_submodules_follow_the_commit(upstream, outer, tmp_path, checked_out):
    theirs, commits = outer
    if checked_out:
        shutil.rmtree(upstream[0])
    else:
        toy.git(tmp_path, "clone", "--quiet", theirs, theirs := tmp_path / "theirs")
    before = snapshot(theirs)
    borrow_clone(theirs, ours := tmp_path / "ours")
    for commit, text in zip(commits * 2, ["old", "new"] * 2, strict=True):
        check_out(theirs, ours, commit)
        assert (ours / "lib/a.txt").read_text() == text and not (ours / "lib/a.log").exists()
        write_tree(ours, {"lib/a.txt": b"built", "lib/a.log": b""})
    copy_checkout(theirs, tmp_path / "copy")
    assert (tmp_path / "copy/lib/a.txt").read_text() == "new" and snapshot(theirs) == before


def test_a_submodule_is_copied_with_its_changes_and_without_what_it_ignores(outer, tmp_path):
    write_tree(outer[0], {"lib/a.txt": b"edited", "lib/a.log": b""})
    copy_checkout(outer[0], copy := tmp_path / "copy")
    assert (copy / "lib/a.txt").read_text() == "edited" and not (copy / "lib/a.log").exists()


def test_a_submodule_that_cannot_be_had_is_a_fault_with_a_remedy(upstream, outer, tmp_path):
    toy.git(tmp_path, "clone", "--quiet", outer[0], theirs := tmp_path / "theirs")
    shutil.rmtree(upstream[0])
    with pytest.raises(TransientError, match="git config submodule.lib.update none"):
        copy_checkout(theirs, tmp_path / "first")
    toy.git(theirs, "config", "submodule.lib.update", "none")
    copy_checkout(theirs, tmp_path / "second")
    assert (tmp_path / "second/.gitmodules").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another user")
@pytest.mark.parametrize("through", ["file", "variables"])
def test_another_users_checkout_is_read_once_it_is_trusted(
    upstream, tmp_path, monkeypatch, through
):
    theirs, commits = upstream
    (theirs / "a.log").touch()
    for path in (theirs, *theirs.rglob("*")):
        os.chown(path, 65534, 65534)
    with pytest.raises(UsageError, match="--repo: .* safe.directory"):
        check_repository(theirs)
    with pytest.raises(UsageError, match="--source: .* safe.directory"):
        copy_checkout(theirs, tmp_path / "refused")
    if through == "file":
        (tmp_path / "settings").write_text(f"[safe]\ndirectory = {theirs}\n")
    else:
        configure(monkeypatch, "safe.directory", theirs)
    check_repository(theirs)
    borrow_clone(theirs, ours := tmp_path / "ours")
    check_out(theirs, ours, commits[0])
    copy_checkout(theirs, copy := tmp_path / "copy")
    assert (ours / "a.txt").read_text() == "old"
    assert [path.name for path in copy.glob("a.*")] == ["a.txt"]
