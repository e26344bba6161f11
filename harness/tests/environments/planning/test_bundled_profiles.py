"""What the bundled profiles plan, on a listing that is shaped like the real one."""

import datetime
import re

import pytest

from bugrepro.cases.model import Spec
from bugrepro.environments.planning.index import File
from bugrepro.environments.planning.planner import Planner
from bugrepro.environments.planning.profiles import load_profiles
from bugrepro.support.files import bundled

UPLOADS = {
    "keras": {"2.15.0": "2023-11-07", "3.0.0": "2023-11-27"},
    "keras-nightly": {"3.0.0.dev2023120103": "2023-12-01"},
    "tensorflow-cpu": {"2.15.0": "2023-11-14", "2.16.1": "2024-03-08", "2.17.0": "2024-07-11"},
    "tf-keras": {"2.16.0": "2024-03-09", "2.17.0": "2024-07-12"},
    "tensorflow-probability": {"0.24.0": "2024-03-12"},
    "jax": {"0.4.20": "2023-11-02", "0.4.21": "2023-12-04"},
    "jaxlib": {"0.4.20": "2023-11-03", "0.4.21": "2023-11-04"},
    "torch": {"2.1.1": "2023-11-15"},
}


def listing(name):
    return [
        File(
            f"{name.replace('-', '_')}-{version}-py3-none-any.whl",
            "",
            uploaded=datetime.datetime.fromisoformat(f"{day}T12:00Z"),
        )
        for version, day in UPLOADS.get(name, {}).items()
    ]


@pytest.mark.parametrize(
    ("asked", "variables", "added"),
    [
        ("keras==2.15.0", {}, "tensorflow-cpu==2.15.0"),
        ("keras==3.0.0", {}, "tensorflow-cpu==2.16.1 packaging"),
        ("keras==3.0.0", {"KERAS_BACKEND": "jax"}, "jax==0.4.20 jaxlib==0.4.20 packaging scipy"),
        ("keras==3.0.0", {"KERAS_BACKEND": "numpy"}, "jax==0.4.20 jaxlib==0.4.20 packaging scipy"),
        ("keras==3.0.0", {"KERAS_BACKEND": "torch"}, "torch==2.1.1 packaging numpy"),
        ("keras-nightly==3.0.0.dev2023120103", {}, "tensorflow-cpu==2.16.1 packaging"),
        ("tensorflow-cpu==2.16.1", {}, ""),
        ("tensorflow-cpu==2.16.1", {"TF_USE_LEGACY_KERAS": "1"}, "tf-keras==2.16.0"),
        ("tf-keras==2.17.0", {}, "tensorflow-cpu==2.17.0"),
        ("tensorflow-probability==0.24.0", {}, "tf-keras==2.16.0 tensorflow-cpu==2.16.1"),
        ("jax==0.4.20", {}, "jaxlib==0.4.20"),
    ],
)
def test_what_is_added(asked, variables, added):
    planner = Planner(listing, load_profiles(), datetime.date(2024, 12, 1))
    plan = planner.plans(Spec((asked,), variables=variables))[0]
    assert set(plan.requires) == {asked, *added.split()}


def test_a_bare_name_keeps_the_companions_bounds():
    planner = Planner(listing, load_profiles(), datetime.date(2024, 12, 1))
    plan = planner.plans(Spec(("keras==3.0.0", "tensorflow")))[0]
    assert set(plan.requires) == {"keras==3.0.0", "tensorflow-cpu==2.16.1", "packaging"}


def test_the_harness_names_no_framework():
    names = {name for profile in load_profiles().frameworks for name in profile.modules}
    pattern = re.compile("|".join(names), re.IGNORECASE)
    sources = (bundled("envs").parent / "harness" / "bugrepro").rglob("*.py")
    found = {path: pattern.findall(path.read_text()) for path in sources}
    assert found and not any(found.values())
