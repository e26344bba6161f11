import textwrap

import pytest


@pytest.fixture
def triage(repro, index, tmp_path):
    def run(text, releases, *flags, name="report.md"):
        for version, code in releases.items():
            index.publish("toy", version, code, python="==3.11.*")
        (tmp_path / name).write_text(textwrap.dedent(text))
        ran = repro("triage", name, "--examples=0", *flags)
        ran.triage = (ran.results or {}).get("triage", {})
        ran.status = ran.triage.get("status")
        assert (ran.code == 0) == (ran.status in ("confirmed", "fixed", "observed", None)), ran.err
        return ran

    return run
