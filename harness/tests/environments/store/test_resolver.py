import datetime
import io
import random
import tarfile

import pytest

import toy

pytestmark = pytest.mark.slow

COMPILED = "cp311-cp311-manylinux1_x86_64"
BACKEND = """\
import shutil

def build_wheel(wheel_directory, *_):
    open({mark!r}, "w").close()
    shutil.copy({wheel!r}, wheel_directory)
    return {wheel!r}
"""
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def publish_source(index, name, version, mark, *, padding=0, project=None):
    """Building it creates the file `mark`."""
    wheel, content = toy.make_wheel(name, version)
    files = {
        "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n".encode(),
        "pyproject.toml": PROJECT.encode(),
        "backend.py": BACKEND.format(mark=str(mark), wheel=wheel).encode(),
        "padding": random.Random(0).randbytes(padding),
        wheel: content,
    }
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, body in files.items():
            entry = tarfile.TarInfo(f"{name}-{version}/{path}")
            entry.size = len(body)
            archive.addfile(entry, io.BytesIO(body))
    index.add_file(project or name, f"{name}-{version}.tar.gz", data.getvalue())


def test_rejected_metadata_still_gets_an_environment(repro, index, make_case):
    index.publish("leaf", "1.0")
    index.publish("leaf", "2.0")
    for version in ("0.9", "1.0", "2.0"):
        index.publish("dep", version, requires=["leaf<2,>=0.5.x"])
    index.publish("toy", "1.0", toy.BROKEN, requires=["dep<2", "leaf (~=1)"])
    ran = repro("run", make_case())
    assert ran.verdicts == ["reproduced"], ran.out
    assert ran.cells[0]["packages"] == {"toy": "1.0", "dep": "1.0", "leaf": "1.0"}


def test_rejected_metadata_with_nothing_else_to_resolve(repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN, requires=["dep==latest; extra == 'more'"])
    case = make_case(toy.CASE + 'overrides = ["toy==1.0"]')
    assert repro("run", case).verdicts == ["reproduced"]


def test_rejected_metadata_is_no_way_around_a_cap(repro, index, make_case):
    index.publish("engine", "0.1", requires=["toy (~=1)"])
    index.publish("engine", "2.0", requires=["toy<1"])
    index.publish("toy", "1.0", toy.BROKEN)
    ran = repro("matrix", make_case(), "--requires=engine", "--python=3.11")
    assert ran.cells[0]["packages"] == {"engine": "2.0", "toy": "1.0"}


def test_starts_no_long_build(repro, index, make_case, tmp_path):
    mark = tmp_path / "built"
    for name in ("other-python", "large"):
        index.publish(name, "1.0", tag=COMPILED)
    index.publish("other-python", "2.0", tag="cp312-cp312-manylinux1_x86_64")
    publish_source(index, "other-python", "2.0", mark)
    publish_source(index, "large", "2.0", mark, padding=1_100_000)
    index.publish("toy", "1.0", toy.BROKEN, requires=["other-python", "large"])
    ran = repro("run", make_case())
    assert ran.cells[0]["packages"] == {"toy": "1.0", "large": "1.0", "other-python": "1.0"}
    assert not mark.exists()


@pytest.mark.parametrize("requires", ['"toy==1.0"', '"toy==1.0", "wrap==1.0"'])
def test_builds_a_small_release_from_before_the_wheels(repro, index, make_case, tmp_path, requires):
    publish_source(index, "wrap", "1.0", tmp_path / "built")
    index.publish("wrap", "2.0", tag=COMPILED)
    index.publish("toy", "1.0", "import wrap\n" + toy.BROKEN, requires=["wrap<2"])
    ran = repro("run", make_case(toy.CASE.replace('"toy==1.0"', requires)))
    assert ran.verdicts == ["reproduced"], ran.out
    assert (tmp_path / "built").exists()


def test_a_late_wheel_is_blamed_although_no_version_changed(repro, index, make_case, tmp_path):
    publish_source(index, "wrap", "1.0", tmp_path / "built")
    code = "import wrap\ndouble = getattr(wrap, 'double', lambda n: 2 * n)"
    index.publish("toy", "1.0", code, requires=["wrap"])
    index.publish("wrap", "1.0", toy.BROKEN, date=datetime.date(2023, 9, 2))
    ran = repro("bisect", make_case(), "--by=date", "--good=2023-09-01", "--bad=2023-09-02")
    [boundary] = ran.results["boundaries"]
    assert (boundary["package"], boundary["blame"]) == ("wrap", "confirmed")
    assert boundary["culprits"][0]["uploaded"] == "2023-09-02T12:00:00Z"


def test_a_source_archive_in_find_links_is_built(repro, index, make_case, tmp_path):
    publish_source(index, "wrap", "1.0", tmp_path / "built")
    del index.projects["wrap"]
    (links := tmp_path / "links").mkdir()
    (links / "wrap-1.0.tar.gz").write_bytes(index.files.pop("wrap-1.0.tar.gz"))
    index.publish("toy", "1.0", "import wrap\n" + toy.BROKEN)
    case = make_case(toy.CASE.replace('"toy==1.0"', '"toy==1.0", "wrap==1.0"'))
    ran = repro("run", case, "--find-links", links)
    assert ran.verdicts == ["reproduced"], ran.out


@pytest.mark.parametrize("backend", ["local", "sandbox"])
@pytest.mark.parametrize("named", [[], ["--requires=dep"]], ids=["declared", "named"])
def test_a_dependency_that_does_not_build_is_taken_as_of_its_next_wheel(
    repro, index, script, backend, named
):
    publish_source(index, "dep", "1.0", "no/such/folder")
    index.publish("leaf", "1.0")
    index.publish("toy", "1.0", toy.BROKEN, requires=["dep", "leaf"])
    for name, version in (("leaf", "2.0"), ("dep", "2.0"), ("dep", "3.0")):
        index.publish(name, version)
    ran = repro("run", script(), "--requires=toy==1.0", *named, f"--backend={backend}")
    assert ran.cells[0]["packages"] == {"toy": "1.0", "dep": "2.0", "leaf": "1.0"}, ran.out


def test_another_projects_archive_on_a_page_is_no_source_of_the_package(repro, index, script):
    publish_source(index, "dep", "1.0", "built")
    publish_source(index, "dep-all", "1.0", "built", project="dep")
    index.publish("toy", "1.0", "import dep\n" + toy.BROKEN, requires=["dep"])
    ran = repro("run", script(), "--requires=toy==1.0", "--backend=sandbox")
    assert ran.verdicts == ["reproduced"], ran.out
