"""The files that the manual's commands name, in a clone of Keras where a fix was undone."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import upgrade
from measuring import ROOT, timed

_CASE = ROOT / "cases/keras-convtranspose-zero-padding"
_FIXED_FILE = "keras/src/layers/convolutional/base_conv_transpose.py"
_ON_JAX = 'import os\n\nos.environ["KERAS_BACKEND"] = "jax"\n'
_UV = (sys.executable, "-m", "uv")
_GIT = ("git", "-c", "user.name=Example", "-c", "user.email=example@example.org")
_REQUIRES = ["starlette==0.27.0", "httpx", "pytest"]
_DAYS = {"old.txt": "2023-06-01", "new.txt": "2025-01-10"}


def set_up(tree: Path, pages: Sequence[Path]) -> None:
    timed([*_GIT, "clone", "--quiet", os.environ["KERAS_CLONE"], tree])
    timed([*_GIT, "clone", "--quiet", os.environ["HTTPX_CLONE"], tree / "httpx-clone"])
    timed([*_GIT, "branch", "my-branch"], cwd=tree)
    fixed = tree / _FIXED_FILE
    fixed.write_text(re.sub(r" +allow_zero=True,\n", "", fixed.read_text()))
    timed([*_GIT, "commit", "--all", "--message=Tidy"], cwd=tree)
    timed([*_GIT, "branch", "tidy"], cwd=tree)
    timed([*_GIT, "diff", "tidy", "my-branch", "--output=fix.patch"], cwd=tree)
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    for name, text in _files(manual).items():
        (tree / name).parent.mkdir(exist_ok=True)
        (tree / name).write_text(text)
    for name, day in _DAYS.items():
        timed([*_UV, "pip", "compile", "app.in", "-o", name, f"--exclude-newer={day}"], cwd=tree)


def start_page(tree: Path, name: str, commands: Sequence[str]) -> None:
    timed([*_GIT, "reset", "--hard", "tidy"], cwd=tree)
    shutil.rmtree(tree / "cases", ignore_errors=True)
    if not any(re.search(r"(new|--case) cases/", each) for each in commands):
        shutil.copytree(_CASE, tree / "cases/my-bug")
    if name == "fixes.md":
        timed([*_GIT, "apply", "fix.patch"], cwd=tree)
    for day in _DAYS.values() if name == "upgrades.md" else ():
        project = f'[project]\nname = "app"\nversion = "1"\ndependencies = {_REQUIRES}\n'
        (tree / "pyproject.toml").write_text(f'{project}requires-python = ">=3.11"\n')
        (tree / "conftest.py").unlink(missing_ok=True)  # Keras's own needs its backends
        timed([*_UV, "lock", "--upgrade", f"--exclude-newer={day}"], cwd=tree)
        timed([*_GIT, "add", "--force", "uv.lock", "pyproject.toml"], cwd=tree)
        timed([*_GIT, "commit", f"--message=Lock as of {day}"], cwd=tree)


def _files(manual: str) -> dict[str, str]:
    files = dict(re.findall(r"(?s)This is `(\w+\.py)`:\s+```python\n(.*?)```", manual))
    loss = (ROOT / "cases/keras-loss-dict-order/repro.py").read_text().partition("assert")[0]
    issue = (ROOT / "docs/example-issue.md").read_text()
    reports = {
        "load": '```python\nimport numpy\nnumpy.loadtxt("measurements.csv")\n```\nIt fails.',
        "matmul": f"With numpy 2.3.0, this fails:\n```python\n{files['matmul.py']}```",
        "query": f"With httpx 0.28.0, this fails:\n```python\n{files['query.py']}```",
    }
    backlog = [{"title": title, "body": body} for title, body in reports.items()]
    return files | {
        "bug.py": _ON_JAX + (_CASE / "repro.py").read_text(),
        "loss.py": f'{_ON_JAX}{loss}print(logs["loss"])\n',
        "moves.py": "from six.moves import range\n",
        "client.py": upgrade.SCRIPT,
        "tests/test_api.py": f"def test_get():{upgrade.SCRIPT}".replace("\n", "\n    "),
        "app.in": "\n".join(_REQUIRES),
        "pins.txt": "keras==3.6.0\n",
        "issue.md": issue,
        "docs/example-issue.md": issue,
        "backlog.json": json.dumps(backlog),
        **{f"backlog/{name}.md": text for name, text in reports.items()},
    }
