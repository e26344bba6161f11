import pytest

from bugrepro.cases.assignments import assignments_in
from bugrepro.cases.model import Spec
from bugrepro.environments.planning.profiles import Profile


def seen(source, **given):
    spec = Spec(variables=given, assignments=assignments_in(f"import os\n{source}\n".encode()))
    return Profile("toy").variables(spec).get("ENGINE")


@pytest.mark.parametrize(
    "source",
    [
        "os.environ['ENGINE'] = 'motor'",
        "from os import environ\nenviron['ENGINE'] = 'motor'",
        "name = 'motor'\nos.environ['ENGINE'] = name",
        "os.environ.update(ENGINE='motor')",
        "os.environ.update({'ENGINE': 'motor'})",
        "os.environ['ENGINE'] = 'sail'\nos.environ['ENGINE'] = 'motor'",
        "def main():\n    os.environ['ENGINE'] = 'motor'\n    import toy\nmain()",
        "def setup():\n    os.environ['ENGINE'] = 'motor'\nsetup()\nimport toy",
        "def use(name='sail'):\n    os.environ['ENGINE'] = name\nuse('motor')\nimport toy",
        "name: str = 'motor'\nos.environ['ENGINE'] = name",
        "os.environ |= {'ENGINE': 'motor'}",
        "os.environ['ENGINE'] = 'motor'\nimport toy\nos.environ['ENGINE'] = 'sail'",
    ],
)
def test_what_a_script_sets_wins(source):
    assert seen(source) == seen(source, ENGINE="oars") == "motor"


@pytest.mark.parametrize(
    "source",
    [
        "os.environ.setdefault('ENGINE', 'motor')",
        "os.environ['ENGINE'] = os.environ.get('ENGINE', 'motor')",
        "if 'ENGINE' not in os.environ:\n    os.environ['ENGINE'] = 'motor'",
    ],
)
def test_a_default_yields_to_what_is_given(source):
    assert (seen(source), seen(source, ENGINE="oars")) == ("motor", "oars")


@pytest.mark.parametrize(
    "source",
    [
        "import toy\nos.environ['ENGINE'] = 'motor'",
        "from toy.layers import Dense\nos.environ['ENGINE'] = 'motor'",
        "# os.environ['ENGINE'] = 'motor'",
        "if os.name == 'nt':\n    os.environ['ENGINE'] = 'motor'",
        "def load():\n    import toy\nload()\nos.environ['ENGINE'] = 'motor'",
        "def unused():\n    os.environ['ENGINE'] = 'motor'",
    ],
)
def test_what_the_package_never_sees_does_not_count(source):
    assert seen(source) is None
