import re
import shlex

import pytest

from bugrepro.cli.arguments import make_parser
from bugrepro.cli.introductions import INTRODUCTIONS
from bugrepro.support.files import bundled

ROOT = bundled("cases").parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("cases/*/README.md")]


def test_every_command_in_the_docs_and_in_the_help_is_well_formed():
    texts = (page.read_text(encoding="utf-8").replace("\\\n", "") for page in PAGES)
    lines = [
        line for text in texts for line in re.findall(r"(?m)^ *(?:\$ )?repro ([^|>\n]*)$", text)
    ]
    lines += [f"{name} {each}" for name, (_, *own) in INTRODUCTIONS.items() for each in own]
    parser = make_parser()
    for line in lines:
        words = shlex.split(re.sub(r"<\(.*?\)", "pipe", line), comments=True)
        assert parser.parse_args(words).command == words[0]
    assert len(lines) > 50


@pytest.mark.parametrize("name", INTRODUCTIONS)
def test_help_begins_with_an_example(name, capsys):
    with pytest.raises(SystemExit):
        make_parser().parse_args([name, "--help"])
    assert f"examples:\n  repro {name} " in "\n".join(capsys.readouterr().out.split("\n")[:7])
