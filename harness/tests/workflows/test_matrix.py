import toy
from toy import BROKEN, WORKING


def with_history(affected):
    return f'{toy.CASE}\n[[histories]]\npackage = "toy"\naffected = ["{affected}"]\n'


def seen(ran):
    return {cell["release"]: cell["verdict"] for cell in ran.cells}


def test_grid_ranges_and_exit_codes(repro, index, make_case, tmp_path):
    for version in ("1.0", "1.0.1", "1.1", "1.1.1", "2.0", "2.0.1", "2.1rc1"):
        index.publish("toy", version, BROKEN if version < "2" else WORKING, yanked=version == "2.0")
    case = make_case(with_history("<2"))
    assert len(seen(repro("matrix", case))) == 6  # each costs only a layer
    ran = repro("matrix", case, "--minors", "--markdown=grid.md")
    assert (ran.code, list(seen(ran))) == (0, ["1.0.1", "1.1.1", "2.0", "2.0.1"])
    ranges = [(r["verdict"], r["run"], r["inferred"]) for r in ran.results["ranges"]]
    assert ranges == [("reproduced", ["1.0.1", "1.1.1"], ["1.1"]), ("passed", ["2.0", "2.0.1"], [])]
    grid = (tmp_path / "grid.md").read_text().replace("\\", "")
    assert "| 2.0 (yanked) | passed |" in grid
    assert "| 1.0 to 1.1 | 1.0.1 to 1.1.1 | reproduced | 2 run, 1 inferred: 1.1 |" in grid

    assert seen(repro("matrix", case, "--releases=>2.0.1", "--pre")) == {"2.1rc1": "passed"}
    assert repro("matrix", case, "--releases=>2.0.1").code == 2
    ran = repro("matrix", make_case(with_history(">=1")), "--latest")
    assert (ran.code, seen(ran)) == (1, {"2.0.1": "passed"})
    assert "SURPRISE" in ran.out


def test_latest_does_without_nightlies_where_there_are_none(repro, index, make_case):
    index.publish("toy", "1.0", BROKEN)
    case = make_case(with_history(">=1"))
    ran = repro("matrix", case, "--latest", "--nightly")
    assert (ran.code, seen(ran)) == (0, {"1.0": "reproduced"})
    assert repro("matrix", case, "--nightly").code == 2


def test_latest_notices_a_flip_past_the_history(repro, index, make_case):
    index.publish("toy", "1.0", BROKEN)
    index.publish("toy", "2.0", WORKING)
    case = make_case(with_history("<2") + 'releases = "<=2.0"')
    for version, code, exit_code, said in [
        ("3.0", WORKING, 0, "1 as expected."),
        ("4.0", toy.OTHER_FAILURE, 0, "is different: KeyError"),
        ("5.0", BROKEN, 1, "1 unexpected."),
    ]:
        index.publish("toy", version, code)
        ran = repro("matrix", case, "--latest", "--fresh")
        assert (ran.code, list(seen(ran))) == (exit_code, [version]) and said in ran.out


def test_an_untestable_release_is_no_answer_unless_it_is_unjudged(repro, index, make_case):
    index.publish("toy", "1.0", BROKEN)
    index.publish("toy", "2.0", WORKING, tag="cp311-cp311-win_amd64")
    ran = repro("matrix", make_case(with_history("<2")), "--releases=>=1")
    assert (ran.code, seen(ran)) == (125, {"1.0": "reproduced", "2.0": "untestable"})
    unjudged = make_case(with_history("<2") + 'unjudged = ["==2.0"]')
    assert repro("matrix", unjudged, "--releases=>=1").code == 0


def test_dates(repro, index, make_case):
    index.publish("dep", "1.0")
    index.publish("toy", "1.0", BROKEN, requires=["dep"])
    index.publish("dep", "2.0")
    index.publish("dep", "3.0")
    for date, version in (("release", "1.0"), ("2023-08-07", "2.0"), ("today", "3.0")):
        [cell] = repro("matrix", make_case(), "--date", date).cells
        assert (cell["verdict"], cell["packages"]["dep"]) == ("reproduced", version)


def test_an_index_with_no_upload_times(repro, index, make_case):
    index.upload_times = False
    index.publish("toy", "1.0", BROKEN)
    ran = repro("matrix", make_case())
    assert (ran.code, "no upload times" in ran.cells[0]["detail"]) == (125, True)
    ran = repro("matrix", make_case(), "--date=today", "--python=3.11")
    assert ran.verdicts == ["reproduced"]


def test_find_links_brings_a_dropped_wheel(repro, index, make_case, tmp_path):
    index.publish("toy", "2.0", WORKING)
    name, wheel = toy.make_wheel("toy", "1.0", BROKEN)
    (tmp_path / "wheels").mkdir()
    (tmp_path / "wheels" / name).write_bytes(wheel)
    ran = repro("matrix", make_case(), "--find-links=wheels", "--date=2023-09-01")
    assert seen(ran) == {"1.0": "reproduced", "2.0": "passed"}


PROFILE = """\
name = "toy"
distributions = ["toy", "toy-gpu"]
post_is_build = ["toy-gpu"]
probe = "import toy, engine, tools"
companions = [{ releases = ">=1", requires = "engine" }]
repairs = [{ name = "tools", reason = "it is not declared", add = ["tools"] }]
"""


def test_a_profile_gives_stand_ins_companions_and_repairs(
    repro, index, make_case, tmp_path, monkeypatch
):
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs" / "toy.toml").write_text(PROFILE)
    monkeypatch.setenv("REPRO_PROFILES", str(tmp_path / "envs"))
    index.publish("tools", "1.0")
    index.publish("toy-gpu", "1.0.post97", files={"toy/__init__.py": BROKEN})
    index.publish("engine", "1.0")
    ran = repro("matrix", make_case())
    assert seen(ran) == {"1.0": "reproduced"}
    assert ran.cells[0]["packages"] == {"engine": "1.0", "tools": "1.0", "toy-gpu": "1.0.post97"}
    assert seen(repro("matrix", make_case(), "--without-repair=tools")) == {"1.0": "untestable"}


def test_a_gpu_that_the_package_does_not_see_gives_no_verdict(
    repro, index, make_case, tmp_path, monkeypatch
):
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs/toy.toml").write_text(
        'name = "toy"\ngpu_probe = "import toy; assert toy.gpu"'
    )
    monkeypatch.setenv("REPRO_PROFILES", str(tmp_path / "envs"))
    monkeypatch.setattr("bugrepro.environments.store.host.gpu_is_visible", lambda _: True)
    index.publish("toy", "1.0", f"gpu = True\n{BROKEN}")
    index.publish("toy", "1.1", f"gpu = False\n{WORKING}")
    ran = repro("matrix", make_case("needs = { gpu = true }\n" + toy.CASE))
    assert seen(ran) == {"1.0": "reproduced", "1.1": "untestable"}
    assert "needs a GPU" in ran.cells[1]["detail"]
