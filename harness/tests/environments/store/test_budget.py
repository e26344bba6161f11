import fcntl
import json
import os
import shutil
import subprocess
import sys
import threading

import psutil
import pytest

import toy
from bugrepro.environments.store.directory import EnvironmentDirectory
from watching import alive, until

pytestmark = pytest.mark.slow

MEGABYTE = 10**6


def publish(index, make_case, count, script=toy.SCRIPT):
    for number in range(count):
        files = {"toy/__init__.py": toy.BROKEN, "toy/weights": str(number) * 3 * MEGABYTE}
        index.publish("toy", f"{number}.0", files=files)
    return [
        make_case(toy.CASE.replace("1.0", f"{n}.0"), script, name=f"c{n}") for n in range(count)
    ]


def kept(repro):
    usage = repro("cache", "info").results["cache"]
    return [each["packages"]["toy"] for each in usage["environments"]]


def on_disk(folder):
    return int(subprocess.check_output(["du", "-sB1", folder]).split()[0])


@pytest.fixture
def stall(index):
    """Makes the download of a file stop near its end, until the second event is set."""
    reached, resumed = threading.Event(), threading.Event()

    def arrange(name):
        def fault(handler):
            if handler.path != f"/files/{name}" or resumed.is_set():
                return False
            handler.send_response(200)
            handler.send_header("Content-Length", str(len(data := index.files[name])))
            handler.end_headers()
            handler.wfile.write(data[:-1000])
            reached.set()
            resumed.wait(120)
            handler.wfile.write(data[-1000:])
            return True

        index.fault = fault
        return reached, resumed

    yield arrange
    resumed.set()


def test_a_run_larger_than_the_budget_stays_within_it(repro, index, make_case, cache, monkeypatch):
    monkeypatch.setenv("REPRO_CACHE_BUDGET", "11MB")
    # du would count a file twice if it were linked or moved during the walk.
    listing = f"find {cache} -printf '%i %b\\n' > $(mktemp {cache}.files-XXXXXX) 2> /dev/null"
    publish(index, make_case, 7, f"import os\nos.system({listing!r})\n" + toy.SCRIPT)
    assert repro("run", ".", "--jobs", "2").verdicts == ["reproduced"] * 7
    sizes = []
    for path in cache.parent.glob(f"{cache.name}.files-*"):
        blocks = dict(line.split() for line in path.read_text().splitlines())
        sizes.append(512 * sum(map(int, blocks.values())))
    assert len(sizes) == 7 and 3 * MEGABYTE < max(sizes) <= 11 * MEGABYTE


def test_the_least_recently_used_goes_first_and_links_count_once(repro, index, make_case):
    cases = publish(index, make_case, 3)
    repro("run", ".", "--jobs", "1")
    repro("run", cases[0])
    assert 9 * MEGABYTE < repro("cache", "info").results["cache"]["size"] < 11 * MEGABYTE
    assert repro("cache", "prune", "--keep", "8MB").results["cache"]["size"] < 8 * MEGABYTE
    assert kept(repro) == ["2.0", "0.0"]


def test_what_is_in_use_is_never_evicted(repro, start, index, make_case, tmp_path):
    idle, busy = publish(index, make_case, 2)
    repro("run", idle)
    shell = start("shell", busy, stdin=subprocess.PIPE)
    print(f"touch {tmp_path}/open", file=shell.stdin, flush=True)
    until((tmp_path / "open").exists)
    repro("cache", "prune")
    assert kept(repro) == ["1.0"]
    assert "cannot double" in shell.communicate("python repro.py\n")[1]
    assert repro("cache", "prune").results["cache"]["size"] < MEGABYTE


def test_an_eviction_drops_only_the_downloads_that_nothing_uses(repro, index, make_case):
    cases = publish(index, make_case, 2)
    repro("run", ".", "--jobs", "1")
    assert repro("cache", "prune", "--keep", "5MB").results["cache"]["size"] < 5 * MEGABYTE
    index.publish("extra", "1")
    both = toy.CASE.replace('"toy==1.0"', '"toy==1.0", "extra==1"')
    del index.requests[:]
    ran = repro("run", cases[0], make_case(both, name="both"))
    assert ran.verdicts == ["reproduced"] * 2
    wheels = {path for path in index.requests if "/files/toy" in path}
    assert wheels == {"/files/toy-0.0-py3-none-any.whl"}


def test_short_commands_keep_to_the_budget_beside_an_install_that_never_pauses(
    repro, start, stall, index, make_case, cache, monkeypatch
):
    monkeypatch.setenv("REPRO_CACHE_BUDGET", "14MB")
    slow, *cases = publish(index, make_case, 7)
    assert repro("lock", slow).code == 0
    shutil.rmtree(cache / "downloads")
    reached, resumed = stall("toy-0.0-py3-none-any.whl")
    installing = start("run", slow)
    until(reached.is_set)
    for some in (cases[:3], cases[3:]):
        assert [each.wait() for each in [start("run", case) for case in some]] == [0] * 3
        assert on_disk(cache) <= 14 * MEGABYTE
    resumed.set()
    assert installing.wait() == 0 and on_disk(cache) <= 14 * MEGABYTE


def test_a_download_that_a_running_install_needs_stays(repro, start, stall, index, make_case):
    [alone] = publish(index, make_case, 1)
    index.publish("extra", "1", "#" * 5000)
    both = make_case(toy.CASE.replace('"toy==1.0"', '"toy==0.0", "extra==1"'), name="both")
    assert repro("lock", both).code == repro("cache", "prune").code == repro("run", alone).code == 0
    reached, resumed = stall("extra-1-py3-none-any.whl")
    installing = start("run", both)
    until(reached.is_set)
    assert repro("cache", "prune").results["cache"]["environments"] == []
    resumed.set()
    assert installing.wait() == 0


def test_work_larger_than_the_budget_goes_on_and_is_gone_at_the_end(
    repro, index, make_case, cache, monkeypatch
):
    monkeypatch.setenv("REPRO_CACHE_BUDGET", "2MB")
    [case] = publish(index, make_case, 1)
    assert repro("run", case).verdicts == ["reproduced"]
    assert on_disk(cache) <= 2 * MEGABYTE and list(cache.glob("resolutions/*"))


def test_what_a_killed_build_left_is_removed(
    repro, start, stall, index, make_case, cache, monkeypatch
):
    monkeypatch.setenv("REPRO_CACHE_BUDGET", "5MB")
    _, other = publish(index, make_case, 2)
    index.publish("extra", "1", "#" * 5000)
    killed = make_case(toy.CASE.replace('"toy==1.0"', '"toy==0.0", "extra==1"'), name="killed")
    assert repro("lock", killed).code == repro("cache", "prune").code == 0
    reached, resumed = stall("extra-1-py3-none-any.whl")
    harness = start("run", killed)
    until(lambda: reached.is_set() and list(cache.glob("downloads/archive-v*/*/toy")))
    for process in (whole := psutil.Process(harness.pid)).children():
        whole.suspend()
        process.kill()
    harness.kill()
    harness.wait()
    resumed.set()
    assert repro("run", other).code == 0
    assert on_disk(cache) < 4 * MEGABYTE and len(list(cache.glob("envs/*"))) == 1


def test_an_eviction_that_was_killed_is_finished_by_the_next_command(
    repro, start, index, make_case, cache, monkeypatch
):
    many = {f"toy/{number}/data": "0" for number in range(1500)}
    index.publish("toy", "9.0", files={"toy/__init__.py": toy.BROKEN, **many})
    assert repro("run", make_case(toy.CASE.replace("1.0", "9.0"))).code == 0
    [case] = publish(index, make_case, 1)
    pruning = psutil.Process(start("cache", "prune").pid)
    while not list(cache.glob("trash/*")):
        assert alive(pruning.pid)
    pruning.suspend()
    for process in (*pruning.children(), pruning):
        process.kill()
    monkeypatch.setenv("REPRO_CACHE_BUDGET", "5MB")
    assert on_disk(cache) > 5 * MEGABYTE
    assert repro("run", case).code == 0
    assert on_disk(cache) <= 5 * MEGABYTE and kept(repro) == ["0.0"]


def test_whatever_can_grow_is_counted_and_evicted(repro, index, make_case, cache, monkeypatch):
    [case] = publish(index, make_case, 1)
    for folder in (
        *("results", "resolutions", "index", "probes", "inputs", "logs", "bytecode/3.11"),
        *("built/a", "trimmed/a", "wheels/a", "scratch/tmpa", "trash/a", "envs/a/b"),
        *("downloads/.tmpa", "downloads/builds-v0/.tmpa", "downloads/sdists-v0/a"),
        "downloads/archive-v0/a",
    ):
        (cache / folder).mkdir(parents=True)
        (cache / folder / "old").write_bytes(os.urandom(2 * MEGABYTE))
    counted = repro("cache", "info").results["cache"]["size"]
    assert counted == pytest.approx(on_disk(cache), rel=0.01)
    monkeypatch.setenv("REPRO_CACHE_BUDGET", "5MB")
    assert repro("run", case).code == 0
    assert on_disk(cache) < 4 * MEGABYTE and kept(repro) == ["0.0"]


def test_files_are_still_counted_when_only_environments_hold_them(repro, index, make_case, cache):
    [case] = publish(index, make_case, 1)
    assert repro("run", case).code == 0
    shutil.rmtree(cache / "downloads")  # as after a script wrote to another release's files
    counted = repro("cache", "info").results["cache"]["size"]
    assert counted == pytest.approx(on_disk(cache), rel=0.02)


def test_a_build_that_fits_does_not_wait_for_an_eviction(repro, index, make_case, cache):
    [case] = publish(index, make_case, 1)
    (cache / "leases").mkdir()
    with (cache / "leases" / "budget").open("a") as held:
        fcntl.flock(held, fcntl.LOCK_EX)  # as another command does while it evicts
        assert repro("run", case).verdicts == ["reproduced"]


@pytest.fixture
def on_small_disk(cache, tmp_path):
    """Starts shell commands with the cache on a disk of 12 MB, which only they can see."""
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=12m tmpfs {disk}"
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", *mount.split()]).returncode:
        pytest.skip("a small disk needs a mount namespace, which this system does not allow")
    setup = f"""
        {mount} && ln -s {cache}/pythons {disk}/ || exit
        export REPRO_CACHE_DIR={disk}
        run() {{ {sys.executable} -m bugrepro run --jobs 1 --json results.json "$@"; }}
        """
    return lambda steps: subprocess.Popen(["unshare", "-rm", "sh", "-c", setup + steps])


def test_the_cache_shrinks_to_fit_its_disk(on_small_disk, index, make_case):
    publish(index, make_case, 5)
    assert on_small_disk("run c?").wait() == 0


def test_a_build_is_stopped_before_the_disk_is_full(
    on_small_disk, repro, stall, index, make_case, tmp_path
):
    index.publish("toy", "1.0", toy.BROKEN + "#" * 5000)
    assert repro("lock", case := make_case()).code == 0
    reached, _ = stall("toy-1.0-py3-none-any.whl")
    steps = on_small_disk(f"""
        run {case} &
        until [ -e go ]; do sleep 0.02; done
        free=$(df -k --output=avail disk | tail -n 1)
        head -c $((free - 300))K /dev/zero > disk/filler
        wait
        """)
    until(reached.is_set)
    (tmp_path / "go").touch()
    steps.wait()
    [cell] = json.loads((tmp_path / "results.json").read_text())["cells"]
    assert cell["transient"] and "REPRO_CACHE_DIR" in cell["detail"]


def test_listing_marks_survives_an_eviction_beside_it(tmp_path):
    folders = [tmp_path / "envs" / str(number) for number in range(20)]
    churn = f"""
import os, shutil
for _ in range(50):
    for folder in {list(map(str, folders))}:
        shutil.rmtree(folder) if os.path.exists(folder) else os.makedirs(folder)
"""
    directory = EnvironmentDirectory(tmp_path)
    with subprocess.Popen([sys.executable, "-c", churn]) as evicting:
        while evicting.poll() is None:
            assert directory.unchecked() == directory.abandoned_marks() == []
    assert evicting.returncode == 0


def test_a_wheel_from_the_disk_can_be_installed_again_after_an_eviction(
    repro, index, make_case, tmp_path
):
    [case] = publish(index, make_case, 1)
    files = {"toy/__init__.py": toy.WORKING, "toy/weights": "w" * 3 * MEGABYTE}
    name, data = toy.make_wheel("toy", "2.0", "", files=files)
    (tmp_path / name).write_bytes(data)
    for _ in range(2):
        assert repro("verify", case, "--wheel", tmp_path / name).code == 0
        repro("cache", "prune", "--keep", "2MB")
