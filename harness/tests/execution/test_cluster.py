import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import distributed
import pytest

import toy

INPUTS = """
    from hypothesis import strategies as st
    strategy = st.fixed_dictionaries({"n": st.integers(2, 9)})
"""
FIXED_PIN = '[pins.fixed]\npython = "3.11"\nrequires = ["toy==1.1"]\nexpect = "passed"\n'


@dataclass
class Cluster:
    address: str
    workers: dict[Path, subprocess.Popen]  # by cache

    def environments(self):
        return sorted(path for cache in self.workers for path in cache.glob("envs/*"))


@pytest.fixture
def cluster(cache, index, new_cache, tmp_path_factory):
    index.publish("toy", "1.0", toy.BROKEN)
    index.publish("toy", "1.1", toy.WORKING)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **options) as scheduler:
        address, workers = scheduler.scheduler_address, {}
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        try:
            for own in (new_cache(), new_cache()):
                variables = {**os.environ, "REPRO_CACHE_DIR": str(own)}
                folder = tmp_path_factory.mktemp("worker")
                workers[own] = subprocess.Popen(
                    command, env=variables, cwd=folder, stderr=subprocess.DEVNULL
                )
            scheduler.wait_for_workers(2, timeout=300)
            yield Cluster(address, workers)
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def essence(results):
    def each(kind, *keys):
        return sorted(repr([item[key] for key in keys]) for item in results.get(kind, []))

    return (
        each("cells", "case", "script", "pin", "release", "packages", "verdict", "detail"),
        each("batches", "script", "pin", "counts", "inputs"),
    )


@pytest.mark.slow
def test_the_cells_are_those_of_a_local_run(cluster, repro, make_case, cache):
    case = make_case(toy.CASE + FIXED_PIN, inputs=INPUTS).name
    commands = [("run", case, "--examples", 3), ("matrix", case, "--package", "toy")]
    there = [repro(*words, "--scheduler", cluster.address) for words in commands]
    assert not list(cache.glob("envs/*"))
    assert len(there[0].results["batches"]) == 2
    for words, ran in zip(commands, there, strict=True):
        assert ran.code == 0 and sorted(ran.verdicts) == ["passed", "reproduced"]
        assert essence(ran.results) == essence(repro(*words).results)


@pytest.mark.slow
def test_cells_follow_their_environment_and_outlive_a_worker(
    cluster, repro, start, make_case, tmp_path
):
    case = make_case(toy.CASE + FIXED_PIN)
    assert repro("run", case, "--scheduler", cluster.address).code == 0
    built = cluster.environments()
    assert sorted(path.parents[1] for path in built) == sorted(cluster.workers)
    # Whichever idle worker Dask would choose by itself, it is the wrong one for one of these.
    for pin in ("reported", "fixed"):
        assert repro("run", case, "--pin", pin, "--scheduler", cluster.address).code == 0
    assert cluster.environments() == built

    mark = tmp_path / "running"
    script = f"""
        import os, sys, time, toy
        if not os.path.exists({str(mark)!r}):
            with open({str(mark)!r}, "w") as file:
                file.write(sys.prefix)
            time.sleep(600)
        toy.double(3)
    """
    child = start("run", make_case(script=script), "--scheduler", cluster.address, "--json", "-")
    while not (mark.exists() and mark.read_text()):
        assert child.poll() is None
        time.sleep(0.05)
    cluster.workers[Path(mark.read_text()).parents[2]].kill()
    results = json.loads(child.communicate()[0])
    assert child.returncode == 0 and [c["verdict"] for c in results["cells"]] == ["reproduced"]
    assert len(cluster.environments()) == 3


def test_what_workers_cannot_see_is_refused(repro, make_case):
    ran = repro("run", make_case(), "--scheduler", "tcp://127.0.0.1:1", "--find-links", ".")
    assert ran.code == 2 and "--find-links" in ran.err


@pytest.mark.slow
def test_isolated_code_gets_only_the_index_that_the_client_checked(
    request, repro, index, make_case, tmp_path, monkeypatch
):
    """The workers have an index of their own, and credentials for it. The client has neither."""
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login user password word")
    with monkeypatch.context() as of_workers:
        of_workers.setenv("NETRC", str(netrc))
        # So that the default index is never reached.
        of_workers.setenv("https_proxy", index.url)
        for name in ("no_proxy", "NO_PROXY"):
            of_workers.setenv(name, "127.0.0.1")
        there = ("--scheduler", request.getfixturevalue("cluster").address)
    isolated = make_case("isolated = true\n" + toy.CASE, name="isolated")
    assert repro("lock", isolated).code == repro("lock", own := make_case()).code == 0

    ran = repro("run", isolated, *there)
    assert ran.code == 125 and ".netrc" in ran.results["error"]

    for name in ("REPRO_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    index.requests.clear()
    assert repro("run", isolated, *there).code == 125 and not index.requests
    assert repro("run", own, *there).verdicts == ["reproduced"]


@pytest.mark.slow
def test_releases_are_searched_in_forks(cluster, repro, index, script, cache):
    for minor in range(2, 8):
        index.publish("toy", f"1.{minor}", toy.BROKEN if minor in (4, 5) else toy.WORKING)
    ran = repro("bisect", script(), "--package=toy", "--bad=1.0", "--scheduler", cluster.address)
    assert [after for _, _, after in ran.boundaries][1:] == ["1.1", "1.4", "1.6"]
    assert len(ran.cells) == 8 and any(cell["forked"] for cell in ran.cells)
    assert not list(cache.glob("envs/*"))
