import pytest

import toy
from bugrepro.files import write_tree
from bugrepro.fixes.git import commit_of_release, copy_checkout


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
