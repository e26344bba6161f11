import json
import os
import pty
import shlex
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import toy
from watching import alive, until

BARE = toy.CASE.replace('requires = ["toy==1.0"]\n', "")
RAISES = "raise ValueError('cannot double')\n"
DAEMON = """\
import os, time
if not os.fork():
    os.setsid()
    if not os.fork():
        with open({0!r} + ".part", "w") as file:
            file.write("%d %s" % (os.getpid(), os.getcwd()))
        os.rename(file.name, {0!r})
        time.sleep(300)
    os._exit(0)
while not os.path.exists({0!r}):
    time.sleep(0.01)
"""


def pin(name, version, expect):
    return f'[pins.{name}]\npython = "3.11"\nrequires = ["toy=={version}"]\nexpect = "{expect}"\n'


def in_turn(path, *endings):
    """A script that ends in each of these ways, one for each run."""
    return (
        f"with open({str(path)!r}, 'a') as file:\n    turn = file.tell()\n    file.write('x')\n"
        f"exec({endings!r}[turn])\n"
    )


def lone(folder, name, body, block='dependencies = ["toy==1.0"]'):
    lines = "".join(f"# {line}\n" for line in block.splitlines())
    (folder / f"{name}.py").write_text(f"# /// script\n{lines}# ///\n{body}\n")
    return folder / f"{name}.py"


def test_all_five_verdicts_and_their_exit_codes(repro, index, make_case, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    index.publish("toy", "2.0", toy.WORKING)
    index.publish("toy", "3.0", toy.OTHER_FAILURE)
    index.publish("toy", "4.0", "raise ValueError('cannot double, or even load')")
    pins = [("fixed", "2.0"), ("other", "3.0"), ("broken", "4.0"), ("absent", "9.0")]
    case = make_case(toy.CASE + "".join(pin(*each, "passed") for each in pins), fixed="import toy")
    twice = "repeat = 2\n" + BARE
    make_case(twice, in_turn(tmp_path / "a", "pass", "1 / 0"), name="flaky")
    make_case(twice, in_turn(tmp_path / "b", "pass", RAISES), name="rare")
    make_case(BARE + "[needs]\ncores = 9999\n", "pass", name="wide")

    ran = repro("run", ".", "--junit", "out.xml")

    assert [(c["case"], c["pin"], c["script"], c["verdict"]) for c in ran.cells] == [
        ("bug", "reported", "repro.py", "reproduced"),
        ("bug", "reported", "fixed.py", "passed"),
        ("bug", "fixed", "repro.py", "passed"),
        ("bug", "other", "repro.py", "different"),
        ("bug", "broken", "repro.py", "untestable"),
        ("bug", "absent", "repro.py", "untestable"),
        ("flaky", "reported", "repro.py", "flaky"),
        ("rare", "reported", "repro.py", "reproduced"),
        ("wide", "reported", "repro.py", "untestable"),
    ]
    assert (ran.code, ran.results["complete"]) == (1, True)
    assert ran.cells[0]["packages"] == {"toy": "1.0"}
    assert ran.cells[7]["detail"].endswith("(1 of 2 runs)")
    assert "expected: passed\n  - seen:     different, KeyError: 3" in ran.out
    assert "bug other repro.py: different\n" in ran.err
    assert "\x1b" not in ran.out + ran.err
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["9", "2", "3"]

    assert ran.cells[3]["replay"] in ran.out
    assert repro(*shlex.split(ran.cells[3]["replay"])[1:]).verdicts == ["different"]
    assert repro("run", case, "--pin", "broken").code == 125
    assert repro("run", case, "--pin", "fixed").code == 0
    assert "Did you mean 'fixed'?" in repro("run", case, "--pin", "fixd").err


def test_a_warm_run_downloads_nothing_but_runs_again(repro, index, make_case, tmp_path, cache):
    index.publish("toy", "1.0", toy.BROKEN)
    make_case(script=in_turn(tmp_path / "turns", RAISES, "pass"))
    make_case(name="twin")
    assert repro("run", ".").code == 0
    assert len(list(cache.glob("envs/*/ready.json"))) == 1
    index.requests.clear()
    ran = repro("run", ".")
    assert (ran.code, ran.verdicts) == (1, ["passed", "reproduced"])
    assert set(index.requests) == {"/simple/toy/"}, "the list of files is confirmed once"
    index.requests.clear()
    assert (len(repro("run", ".").verdicts), index.requests) == (2, [])


def test_lone_scripts_teach_their_symptom(repro, index, tmp_path):
    index.publish("toy", "1.0", "def double(n):\n    raise ValueError('bad %d at /a/b' % n)")
    index.publish("toy", "2.0", "def double(n):\n    raise ValueError('bad 77 at /c')")
    index.publish("toy", "3.0", "def double(n):\n    raise ValueError('another bug')")
    index.publish("toy", "4.0", toy.UNIMPORTABLE)
    others = pin("same", "2.0", "reproduced") + pin("other", "3.0", "different")
    block = 'dependencies = ["toy==1.0"]\n' + others.replace("[pins", "[tool.repro.pins")
    lone(tmp_path, "a", toy.SCRIPT, block)
    lone(tmp_path, "b", "import toy", block)
    lone(tmp_path, "c", "import forgotten")
    lone(tmp_path, "d", toy.SCRIPT, 'dependencies = ["toy==4.0"]')
    (tmp_path / "plain.py").write_text(toy.SCRIPT)

    ran = repro("run", ".")

    assert ran.verdicts == [
        *("reproduced", "reproduced", "different"),
        *("passed", "untestable", "untestable"),
        *("untestable", "untestable"),
    ]
    assert "a declares no symptom. Learnt: ValueError" in ran.out
    assert "not among its requirements" in ran.cells[6]["detail"]
    flagged = repro("run", "plain.py", "--requires", "toy==1.0", "--python", "3.11")
    assert (flagged.code, flagged.verdicts) == (0, ["reproduced"])


def test_nothing_of_the_users_leaks_in_or_is_changed(
    repro, index, make_case, tmp_path, monkeypatch
):
    index.publish("toy", "1.0", toy.BROKEN)
    (tmp_path / "toy.py").write_text(toy.WORKING)
    (tmp_path / "uv.toml").write_text("offline = true")
    for name in ("PYTHONPATH", "PYTHONOPTIMIZE", "KERAS_HOME", "UV_OFFLINE", "TOKEN"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    script = f"""\
        import os, site, toy
        assert {str(tmp_path)!r} not in os.environ.values()
        assert not site.ENABLE_USER_SITE and os.listdir(os.path.expanduser("~")) == []
        assert (os.environ["MINE"], os.environ["FLAG"]) == ("1", "a=b")
        os.remove("helper.py")
        toy.double(1)
        """
    case = make_case(toy.CASE + "variables = { MINE = 1 }", script, helper="")
    ran = repro("run", case, "--env", "FLAG=a=b", "--repeat", "2")
    assert ran.cells[0]["detail"] == "ValueError: cannot double 1 (2 of 2 runs)"
    assert sorted(os.listdir(case)) == ["case.toml", "helper.py", "repro.py"]


def test_no_file_has_a_token_and_those_to_share_have_no_path(repro, make_case, tmp_path, cache):
    script = "import os, sys\nraise KeyError(os.environ['HF_TOKEN'], sys.executable)"
    files = ["--json=found.json", "--junit=found.xml", "--markdown=found.md"]
    case = make_case(BARE, script)
    repro("run", case, "--env=HF_TOKEN=hf_abcdef", "--env=BACKEND=tensorflow", *files)
    repro("report", "found.json", "--html=found.html")
    texts = {each.suffix: each.read_text() for each in tmp_path.glob("found.*")}
    assert len(texts) == 4 and not any("hf_abcdef" in text for text in texts.values())
    assert all("KeyError" in text and "BACKEND=tensorflow" in text for text in texts.values())
    assert {kind for kind, text in texts.items() if str(cache) in text} == {".json", ".xml"}


def test_a_flood_is_capped_and_its_log_is_named(repro, make_case, cache, monkeypatch):
    flood = "print('start')\nfor _ in range(30):\n    print('x' * 10**6)\nprint('end')"
    ran = repro("run", make_case(BARE, flood), "--repeat", "2")
    with open(ran.cells[0]["log"]) as file:
        log = file.read()
    assert log.startswith("start") and log.endswith("end\n") and "bytes left out" in log
    assert len(log) < 10**7 and len(ran.out) + len(json.dumps(ran.results)) < 20_000
    assert f"full log: {file.name}" in ran.out
    assert len(list(cache.glob("logs/*"))) == 1

    monkeypatch.setenv("REPRO_CACHE_BUDGET", "100MB")
    assert repro("run", make_case(BARE.replace("3.11", "3.6"), RAISES)).code == 0
    assert not os.path.exists(file.name)


def test_no_daemon_outlives_its_cell(repro, make_case, tmp_path):
    make_case(BARE, DAEMON.format(str(tmp_path / "a.pid")), name="ends")
    make_case(
        "timeout = 3\n" + BARE, DAEMON.format(str(tmp_path / "b.pid")) + "time.sleep(99)", name="on"
    )
    assert repro("run", ".").verdicts == ["passed", "different"]
    for name in ("a.pid", "b.pid"):
        assert not alive(int((tmp_path / name).read_text().split()[0]))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interruption_keeps_results_and_leaves_nothing(start, make_case, tmp_path, number):
    note, results = tmp_path / "daemon", tmp_path / "out.json"
    make_case(BARE, RAISES, name="a")
    make_case(BARE, DAEMON.format(str(note)) + "time.sleep(300)", name="b")
    harness = start("run", ".", "--jobs", "1", "--json", results)
    until(note.exists)
    pid, scratch = note.read_text().split()
    if number == signal.SIGKILL:
        until(results.exists)
    harness.send_signal(number)
    _, err = harness.communicate()
    if number == signal.SIGKILL:
        until(lambda: not os.path.exists(scratch))
    else:
        assert harness.returncode == 130 and "Traceback" not in err
    assert not alive(int(pid)) and not os.path.exists(scratch)
    kept = json.loads(results.read_text())
    assert (kept["complete"], [c["verdict"] for c in kept["cells"]]) == (False, ["reproduced"])


def test_shards_give_the_same_cells_and_keep_environments_together(repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    index.publish("toy", "2.0", toy.WORKING)
    for name in "ab":
        make_case(toy.CASE + pin("fixed", "2.0", "passed"), name=name)

    def cells(*flags):
        ran = repro("run", ".", *flags)
        assert ran.code == 0
        return sorted((c["pin"], c["case"], c["verdict"]) for c in ran.cells)

    shards = [cells("--shard", f"{number}/3") for number in (1, 2, 3)]
    assert sorted(sum(shards, [])) == cells()
    assert [len({pin for pin, _, _ in shard}) for shard in shards] == [1, 1, 0]


def test_json_on_standard_output_stands_alone(start, make_case):
    harness = start("run", make_case(BARE, "input()"), "--json", "-", stdin=subprocess.PIPE)
    out, err = harness.communicate("meant for the harness\n")
    assert json.loads(out)["cells"][0]["detail"].startswith("EOFError")
    assert "SURPRISE" in err


def test_a_terminal_gets_live_progress_and_one_table(start, make_case, tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    go = tmp_path / "go"
    script = f"import os, time\nwhile not os.path.exists({str(go)!r}):\n    time.sleep(0.02)\n"
    screen, terminal = pty.openpty()
    harness = start("run", make_case(BARE, script + RAISES), stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as file, pytest.raises(OSError):
        while True:
            shown += file.read(4096)
            if b"bug reported repro.py: running" in shown:
                go.touch()
    assert harness.wait() == 0
    assert shown.count(b"verdict") == 1 and shown.endswith(b"1 as expected.\r\n")


def test_a_wrong_call_runs_nothing_and_overwrites_nothing(repro, make_case, tmp_path):
    case = make_case(BARE, f"open({str(tmp_path / 'ran')!r}, 'w')")
    make_case("format = 2", name="newer")
    (tmp_path / "old.json").write_text("kept")
    assert repro("run", ".", "--json", "old.json").code == 2
    assert repro("run", case, "--junit", "old.json/below").code == 2
    assert repro("run", case, "--requires", "toy").code == 2
    assert (tmp_path / "old.json").read_text() == "kept" and not (tmp_path / "ran").exists()


def test_a_script_in_the_working_directory_is_not_imported(cache, make_case, tmp_path):
    (cache / "pythons").unlink()
    (tmp_path / "asyncio.py").write_text("open('imported', 'w')")
    command = [sys.executable, "-P", "-m", "bugrepro", "run", make_case(BARE)]
    (tmp_path / "channel").mkdir()
    variables = {**os.environ, "REPRO_CONDA_CHANNEL": (tmp_path / "channel").as_uri()}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 125 and "could not be installed" in done.stdout
    assert not (tmp_path / "imported").exists()


def test_a_script_that_fails_is_not_followed_by_a_second_import(repro, index, make_case, tmp_path):
    counting = f"open({str(tmp_path / 'imports')!r}, 'a').write('x')\n"
    index.publish("toy", "1.0", counting + toy.BROKEN)
    assert repro("run", make_case()).verdicts == ["reproduced"]
    assert (tmp_path / "imports").read_text() == "x"
