"""Writes the PEP 723 block that makes a lone script a whole case."""

import datetime
from collections.abc import Sequence

import tomlkit

from bugrepro.cases.model import Keywords, Spec
from bugrepro.cases.saving import symptom_keys
from bugrepro.symptoms.symptom import Symptom


def script_block(
    spec: Spec,
    date: datetime.date | None,
    symptoms: Sequence[Symptom],
    inputs: Keywords | None = None,
    *,
    isolated: bool,
) -> str:
    own = {
        "isolated": isolated,
        "variables": spec.without_secrets.variables,
        "overrides": list(spec.overrides),
        "without_repairs": list(spec.without_repairs),
        "inputs": inputs,
        "symptoms": list(map(symptom_keys, symptoms)),
    }
    tools = {
        "uv": {"exclude-newer": f"{date}T23:59:59Z"} if date else {},
        "repro": {key: value for key, value in own.items() if value},
    }
    block: dict[str, object] = {"requires-python": f"=={spec.python}.*"} if spec.python else {}
    block["dependencies"] = list(spec.requires)
    if used := {name: table for name, table in tools.items() if table}:
        block["tool"] = used
    lines = ["/// script", *filter(None, tomlkit.dumps(block).split("\n")), "///"]
    return "".join(f"# {line}\n" for line in lines)
