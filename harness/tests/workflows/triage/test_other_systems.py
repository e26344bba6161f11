"""Reading a report runs nothing, so it needs neither Linux nor a backend."""

import subprocess
import sys

import pytest

OFF_LINUX = """
import platform, sys

sys.modules.update(dict.fromkeys(["fcntl", "termios", "resource", "pwd", "grp", "pty", "tty"]))
platform.system = lambda: "Windows"

from bugrepro.cli import main

sys.exit(main(sys.argv[1:]))
"""
REPORT = "toy 1.0.0 fails.\n```python\nimport dep, toy\ntoy.double(3)\n```"


@pytest.mark.parametrize(
    "words",
    [["triage", "report.md", "--dry-run"], ["new", "case", "--report=report.md"]],
    ids=["triage", "new"],
)
@pytest.mark.parametrize("is_private", [False, True], ids=["public", "private"])
def test_a_report_is_read_off_linux(cache, index, tmp_path, words, is_private):
    index.publish("toy", "1.0.0", requires=["dep"])
    (tmp_path / "report.md").write_text(REPORT)
    extra = [f"--extra-index-url={index.url}"] if is_private else []
    command = [sys.executable, "-c", OFF_LINUX, *words, "--package=toy", *extra]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "package: toy" in done.stdout) == (0, True), done.stderr
