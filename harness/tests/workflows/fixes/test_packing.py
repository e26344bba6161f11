import zipfile

import pytest

import toy
from bugrepro.environments.store.wheels import read_wheel
from bugrepro.support.files import write_tree
from bugrepro.workflows.fixes.packing import Model, pack
from bugrepro.workflows.fixes.project import Project

RELEASE = {
    "toy/__init__.py": b"old",
    "toy/gone.py": b"old",
    "toy/_version.py": b"version = '1.0'",
    "toy-1.0.dist-info/METADATA": b"Name: toy\nRequires-Dist: released\n",
}


def packed(folder, files, release=RELEASE):
    write_tree(source := folder / "source", files)
    toy.commit(source, "Start")
    model = Model("toy", "1.0", ["toy"], release, lambda names: {n: release[n] for n in names})
    return pack(source, Project.of(source), model, folder)


@pytest.mark.parametrize("holder", ["", "src/", "python/"])
def test_the_wheel_has_the_checkouts_files_and_no_removed_one(tmp_path, holder):
    own = {f"{holder}toy/{name}": b"new" for name in ("__init__.py", "data/a.txt", "toy.py")}
    wheel = packed(
        tmp_path,
        own | {"tests/toy/__init__.py": b"", "setup.py": b"", ".gitignore": b"_version.py"},
    )
    with zipfile.ZipFile(wheel) as archive:
        code = {name: archive.read(name) for name in archive.namelist() if name.startswith("toy/")}
    expected = {name.removeprefix(holder): b"new" for name in own}
    assert code == expected | {"toy/_version.py": RELEASE["toy/_version.py"]}
    assert read_wheel(wheel).requires == ("released",)


def test_what_the_checkout_declares_wins(tmp_path):
    text = '\ufeff[project]\r\nname = "Toy"\r\nversion = "9"\r\ndependencies = ["own>=2"]\r\n'
    wheel = read_wheel(packed(tmp_path, {"toy/__init__.py": b"", "pyproject.toml": text.encode()}))
    assert (wheel.version, wheel.requires) == ("9", ("own>=2",))


@pytest.mark.parametrize(
    ("files", "release"),
    [
        ({"toy/fast.pyx": b""}, {}),
        ({}, {"toy/fast.so": b""}),
        ({".gitignore": b"gone.py"}, {}),  # so the build makes it
        ({"src/toy/__init__.py": b""}, {}),
    ],
)
def test_what_only_a_build_can_tell_is_not_packed(tmp_path, files, release):
    assert packed(tmp_path, {"toy/__init__.py": b""} | files, RELEASE | release) is None


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", '[tool.poetry]\nname = "My_Toy"'),
        ("setup.cfg", "[metadata]\nname = My_Toy"),
        ("setup.py", "import setuptools\nsetuptools.setup(name='My_Toy')"),
    ],
)
def test_the_name_is_read_without_running_anything(tmp_path, file, text):
    (tmp_path / file).write_text(text)
    assert Project.of(tmp_path) == Project("my-toy")
