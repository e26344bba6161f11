import datetime
from collections import defaultdict

import msgspec
import pytest

from bugrepro.cases.model import Spec
from bugrepro.environments.planning.index import File
from bugrepro.environments.planning.planner import Planner
from bugrepro.environments.planning.profiles import Profile, Profiles
from bugrepro.environments.planning.releases import all_releases
from bugrepro.support.errors import Unresolvable, Untestable

day = datetime.date.fromisoformat
PROFILE = {
    "name": "toy",
    "distributions": ["toy", "toy-gpu"],
    "post_is_build": ["toy-gpu"],
    "repairs": [
        {"name": "cap", "reason": "-", "releases": "<2", "constrain": ["dep<2"], "add": ["tools"]}
    ],
    "companions": [{"releases": ">=3", "requires": "engine>=2", "unless": ["motor"]}],
}


class World:
    def __init__(self):
        self.files = defaultdict(list)
        self.profiles = Profiles((msgspec.convert(PROFILE, Profile),))

    def add(self, name, version, when="2021-01-10", *tags, **more):
        uploaded = when and datetime.datetime.fromisoformat(f"{when}T23:30:00Z")
        for tag in tags or ["py3-none-any"]:
            ending = ".tar.gz" if tag == "source" else f"-{tag}.whl"
            filename = f"{name.replace('-', '_')}-{version}{ending}"
            self.files[name].append(File(filename, "", uploaded=uploaded, **more))

    def releases(self, name="toy"):
        return all_releases(self.files.__getitem__, self.profiles.of(name), name)

    def plans(self, *requires, walked=None, **spec):
        planner = Planner(self.files.__getitem__, self.profiles, day("2024-12-01"))
        return planner.plans(Spec(requires, **spec), walked)

    def plan(self, *requires, **spec):
        return self.plans(*requires, **spec)[0]


@pytest.fixture
def world():
    return World()


def compiled(*minors):
    return [f"cp3{n}-cp3{n}{'m' * (n < 8)}-manylinux1_x86_64" for n in minors]


def test_takes_the_newest_established_python_and_the_next_day(world):
    world.add("toy", "2.0", "2021-01-10", *compiled(6, 7, 8, 9))
    plans = world.plans("toy==2.0")
    assert [plan.python for plan in plans] == ["3.8", "3.7", "3.6"]
    assert (plans[0].date, plans[0].wheels_only) == (day("2021-01-11"), ("toy",))
    assert world.plan("toy==2.0", python_range=">=3.9").python == "3.9"


def test_every_exact_requirement_decides(world):
    world.add("toy", "2.0", "2021-01-10", *compiled(6, 7, 8))
    world.add("dep", "1.0", "2021-05-01", requires_python="<3.8")
    plan = world.plan("toy==2.0", "dep==1.0")
    assert (plan.python, plan.date) == ("3.7", day("2021-05-02"))
    with pytest.raises(Unresolvable, match="no Python 3.8 has wheels"):
        world.plan("toy==2.0", "dep==1.0", python="3.8")


def test_a_late_wheel_moves_the_date(world):
    world.add("toy", "2.0", "2021-01-10", *compiled(8))
    world.add("toy", "2.0", "2021-03-01", *compiled(9))
    assert world.plan("toy==2.0", python="3.9").date == day("2021-03-02")


def test_fixed_date_and_today(world):
    world.add("toy", "2.0")
    plan = world.plan("toy==2.0", date=day("2020-12-01"))
    assert (plan.date, plan.later) == (day("2020-12-01"), {"toy": day("2021-01-11")})
    assert world.plan("toy==2.0", date="today").date is None


def test_no_upload_times(world):
    world.add("toy", "2.0", None)
    with pytest.raises(Untestable, match="no upload times.*--date today"):
        world.plan("toy==2.0")
    assert world.plan("toy==2.0", date="today").requires == ("toy==2.0",)


def test_a_stand_in_replaces_a_vanished_release(world):
    world.add("toy", "2.10")
    world.add("toy-gpu", "2.10.post97")
    world.add("toy-gpu", "2.9.post97", yanked=True)
    listed = [(str(r.version), r.distribution, r.yanked) for r in world.releases()]
    assert listed == [("2.9", "toy-gpu", True), ("2.10", "toy", False)]
    plan = world.plan("toy==2.9")
    assert (plan.requires, plan.excludes) == (("toy-gpu==2.9.post97",), ("toy",))
    with pytest.raises(Unresolvable, match="--find-links"):
        world.plan("toy==2.8")


def test_a_companion_is_a_final_release_and_moves_the_date(world):
    world.add("toy", "3.0")
    world.add("engine", "1.0", "2020-01-01")
    world.add("engine", "2.0rc1", "2021-01-01")
    world.add("engine", "2.0", "2021-03-01")
    world.add("engine", "2.1", "2021-06-01")
    plan = world.plan("toy==3.0")
    assert (plan.requires, plan.date) == (("toy==3.0", "engine==2.0"), day("2021-03-02"))
    assert world.plan("toy==3.0", "motor").requires == ("toy==3.0", "motor")
    assert world.plan("toy==3.0", "engine==1.0").requires == ("toy==3.0", "engine==1.0")


def test_repairs_keep_to_their_range_and_yield_to_the_case(world):
    for name, version in (("toy", "1.0"), ("toy", "2.0"), ("dep", "2.0")):
        world.add(name, version)
    plan = world.plan("toy==1.0")
    assert (plan.requires, plan.constraints) == (("toy==1.0", "tools"), ("dep<2",))
    assert world.plan("toy==1.0", "dep==2.0").constraints == ()
    assert world.plan("toy==2.0").repairs == ()
    assert world.plan("toy==1.0", without_repairs=("cap",)).requires == ("toy==1.0",)


def test_a_walk_moves_one_pin_and_forces_it_last(world):
    for name, version in (("toy", "2.0"), ("dep", "1.0"), ("dep", "2.0")):
        world.add(name, version)
    newer = world.releases("dep")[-1]
    gentle, forced = world.plans("toy==2.0", "dep[x]==1.0", python="3.8", walked=newer)
    assert set(gentle.requires) == {"toy==2.0", "dep==2.0", "dep[x]==2.0"}
    assert (gentle.overrides, forced.overrides) == ((), ("dep[x]==2.0",))


def test_only_small_source_releases_of_a_compiled_package_are_built(world):
    world.add("dep", "1.0", "2019-01-01", "source", size=30_000)
    world.add("dep", "2.0", "2020-01-01", "source", size=9_000_000)
    world.add("dep", "3.0", "2021-01-01", "source", *compiled(8), size=30_000)
    assert world.plan("dep==1.0").wheels_only == ()
    with pytest.raises(Unresolvable, match="no wheel"):
        world.plan("dep==2.0")
    with pytest.raises(Unresolvable, match="has wheels"):
        world.plan("dep==3.0", python="3.9")


def test_an_exact_version_finds_a_local_build(world):
    world.add("dep", "1.1+cpu")
    assert world.plan("dep==1.1").requires == ("dep==1.1+cpu",)
    world.add("dep", "1.1")
    assert world.plan("dep==1.1").requires == ("dep==1.1",)
    with pytest.raises(Unresolvable, match="has no dep"):
        world.plan("dep==1.1+cu118")


def test_a_repair_bounds_a_companion(world):
    repair = {"name": "cap", "reason": "-", "constrain": ["engine<2.1"]}
    world.profiles = Profiles((msgspec.convert({**PROFILE, "repairs": [repair]}, Profile),))
    world.add("toy", "3.0")
    world.add("engine", "2.0", "2020-01-01")
    world.add("engine", "2.1", "2020-06-01")
    assert "engine==2.0" in world.plan("toy==3.0").requires
    assert "engine==2.1" in world.plan("toy==3.0", without_repairs=("cap",)).requires


def test_a_case_that_needs_a_gpu_gets_no_build_for_cpus(world):
    world.profiles = Profiles((msgspec.convert({**PROFILE, "cpu_only": ["toy"]}, Profile),))
    for name, version in (("toy", "2.0"), ("toy-gpu", "2.0.post97"), ("toy", "2.1")):
        world.add(name, version)
    assert world.plan("toy==2.0").requires == ("toy==2.0",)
    for text in ("toy==2.0", "toy"):
        assert world.plan(text, gpu=True).requires == ("toy-gpu==2.0.post97",)
    with pytest.raises(Unresolvable, match="needs a GPU"):
        world.plan("toy==2.1", gpu=True)
