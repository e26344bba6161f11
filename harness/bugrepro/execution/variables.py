"""Notes on environment variables that are set, and do not have the effect that was meant."""

import os
import re
from collections.abc import Iterator

from bugrepro.cases.model import Case
from bugrepro.execution.engine import Engine

SCRIPT_VARIABLES = ("HOME", "TMPDIR", "PATH", "LANG", "VIRTUAL_ENV", "PYTHONUNBUFFERED")


def variable_notes(case: Case, engine: Engine) -> Iterator[str]:
    spec, source = case.pin().spec, case.code.decode("utf-8", "replace")
    names = {*map(engine.profiles.family, spec.requires), *re.findall(r"import (\w+)", source)}
    profiles = [engine.profiles.of(name) for name in sorted(names)]
    read = {name for profile in profiles for name in profile.deciding_variables}
    read |= set(re.findall(r"""(?:environ\.get\(|getenv\(|environ\[)\s*['"](\w+)""", source))
    own = (each.name for each in spec.assignments if not each.only_if_unset)
    provided = {*SCRIPT_VARIABLES, *engine.backend.passed_on, *spec.variables, *own}
    for name in sorted(read & os.environ.keys() - provided):
        yield f"{name} is set in your shell, but {case.name} gets it only through --env"
    deciding = {name for profile in profiles for name in profile.deciding_variables}
    for name in sorted(deciding - spec.variables.keys() - {a.name for a in spec.assignments}):
        if re.search(rf"""(?m)^[^#\n]*['"]{name}['"] *(\] *=[^=]|[,:])""", source):
            yield (
                f"cannot tell from {case.script} what it sets {name} to. "
                f"Pass --env {name}=VALUE too, so that the right packages are installed"
            )
    for each in spec.assignments:
        sets = f"{case.script} sets {each.name}={each.value} at line {each.line}"
        late = [p.name for p in profiles if each.name in p.deciding_variables and not p.sees(each)]
        if late:
            yield f"{sets}, after {late[0]} is imported, which is too late to count"
        elif spec.variables.get(each.name, each.value) != each.value and not each.only_if_unset:
            yield f"{sets}, in place of the value {spec.variables[each.name]} that it was given"
