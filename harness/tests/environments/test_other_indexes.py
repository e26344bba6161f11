import pytest

from bugrepro.environments.planning.cpu_index import address_of
from bugrepro.environments.planning.profiles import load_profiles
from toy import BROKEN, WORKING

pytestmark = pytest.mark.slow


def like_pytorchs(index):
    """HTML without upload times, and 403 for a project that it lacks."""

    def answer(handler):
        kind, _, name = handler.path.strip("/").partition("/")
        if kind == "simple":
            files = index.projects.get(name, [])
            links = (f'<a href="{f["url"]}">{f["filename"]}</a>' for f in files)
            handler.answer(200 if files else 403, "".join(links).encode(), "text/html")
        return kind == "simple"

    index.fault = answer


@pytest.fixture
def for_cpus(index, other_index, profiles):
    like_pytorchs(other_index)
    profiles(toy=f'cpu_index = "{other_index.url}"')
    index.publish("cuda", "1.0")
    index.publish("dep", "1.0")
    for version, code in {"1.0": BROKEN, "2.0": WORKING}.items():
        index.publish("toy", version, code, requires=["cuda", "dep"])
    index.publish("dep", "2.0")
    other_index.publish("toy", "1.0+cpu", BROKEN, requires=["dep"])
    other_index.publish("dep", "1.5")
    return other_index


def test_a_build_for_cpus_has_the_date_of_its_release(repro, for_cpus, script):
    ran = repro("matrix", script(), "--package=toy", "--bad=1.0")
    assert [(cell["release"], cell["verdict"], cell["packages"]) for cell in ran.cells] == [
        ("1.0", "reproduced", {"dep": "1.0", "toy": "1.0+cpu"}),
        ("2.0", "passed", {"cuda": "1.0", "dep": "1.0", "toy": "2.0"}),
    ]


def test_a_lock_with_a_build_for_cpus_installs_elsewhere(
    repro, for_cpus, make_case, new_cache, monkeypatch
):
    assert repro("lock", make_case()).code == 0
    monkeypatch.setenv("REPRO_CACHE_DIR", str(new_cache()))
    ran = repro("run", make_case())
    assert (ran.code, ran.cells[0]["packages"]["toy"]) == (0, "1.0+cpu")


def test_the_main_index_stands_in_for_one_that_does_not_answer(
    repro, for_cpus, script, monkeypatch
):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    for_cpus.close()
    ran = repro("run", script(), "--requires=toy==1.0")
    assert (ran.code, ran.cells[0]["packages"]["toy"]) == (0, "1.0")
    assert "taking the larger builds from the main index" in ran.err


def test_the_index_for_cpus_can_be_switched_off(repro, for_cpus, script, monkeypatch):
    monkeypatch.setenv("REPRO_CPU_INDEX", "none")
    ran = repro("run", script(), "--requires=toy==1.0")
    assert ran.cells[0]["packages"]["toy"] == "1.0" and not for_cpus.requests


def test_uv_names_the_bundled_index_without_asking_it():
    address = address_of(load_profiles().of("torch").cpu_index, "torch")
    assert address.startswith("https://") and address.endswith("/cpu/")


def test_an_extra_index_adds_packages_and_shadows_none(repro, index, other_index, script):
    like_pytorchs(other_index)
    index.publish("dep", "1.0")
    index.publish("toy", "1.0", BROKEN, requires=["dep", "private"])
    for name in ("dep", "private"):
        other_index.publish(name, "9.0")
    ran = repro("run", script(), "--requires=toy==1.0", "--extra-index-url", other_index.url)
    assert ran.cells[0]["packages"] == {"dep": "1.0", "private": "9.0", "toy": "1.0"}
    assert "/simple/dep/" not in other_index.requests


def test_no_fix_is_claimed_where_the_kind_of_build_changes_too(repro, for_cpus, script):
    ran = repro("bisect", script(), "--package=toy", "--bad=1.0", "--only=fixed")
    assert ran.code == 125 and "REPRO_CPU_INDEX=none" in ran.err
    assert "Fixed in" not in ran.out


def test_a_build_for_cpus_can_be_named(repro, for_cpus, script):
    ran = repro("run", script(), "--requires=toy==1.0+cpu")
    assert (ran.code, ran.cells[0]["packages"]["toy"]) == (0, "1.0+cpu")


def test_the_stand_in_is_dropped_once_the_index_answers(repro, for_cpus, script, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setattr("bugrepro.environments.planning.cpu_index._RETRY_SECONDS", 0)
    for fault, version in ((lambda h: h.answer(503) or True, "1.0"), (for_cpus.fault, "1.0+cpu")):
        for_cpus.fault = fault
        assert repro("run", script(), "--requires=toy==1.0").cells[0]["packages"]["toy"] == version


def test_an_extra_index_shadows_nothing_through_another_name(
    repro, index, other_index, script, profiles
):
    profiles(toy='distributions = ["toy-cpu", "toy"]')
    for version in ("1.0", "2.0"):
        index.publish("toy", version, BROKEN)
    other_index.publish("toy-cpu", "2.0", files={"toy/__init__.py": WORKING})
    flags = ("--package=toy", "--bad=1.0", "--extra-index-url", other_index.url)
    assert repro("matrix", script(), *flags).verdicts == ["reproduced", "reproduced"]


def test_it_is_said_when_an_extra_index_stands_in_for_a_refusal(repro, index, other_index, script):
    other_index.publish("dep", "9.0", WORKING)
    index.publish("toy", "1.0", "from dep import double", requires=["dep"])
    index.fault = lambda handler: handler.path == "/simple/dep/" and not handler.answer(403)
    ran = repro("run", script(), "--requires=toy==1.0", "--extra-index-url", other_index.url)
    assert "403 Forbidden for dep, so --extra-index-url provides it" in ran.err


def test_a_release_with_a_local_label_is_found_by_its_number(repro, index, script, tmp_path):
    for version, code in {"1.1.0+cpu": BROKEN, "1.2.0+cpu": WORKING}.items():
        index.publish("toy", version, code)
    ran = repro("bisect", script(), "--package=toy", "--bad=1.1", "--good=1.2")
    assert ran.boundaries[-1] == ("fixed", "1.1.0+cpu", "1.2.0+cpu")
    (tmp_path / "report.md").write_text("It fails.\n```python\nimport toy\ntoy.double(3)\n```")
    assert repro("triage", "report.md", "--bad=1.1.0").results["triage"]["status"] == "fixed"
