import subprocess
import sys
from pathlib import Path

import pytest

import toy


@pytest.mark.slow
def test_the_commands_show_the_bug_on_python_2(repro, index, make_case, tmp_path):
    name, data = toy.make_wheel("toy", "1.0", toy.BROKEN, tag="py2-none-any")
    (links := tmp_path / "links").mkdir()
    (links / name).write_bytes(data)
    case = make_case(toy.CASE.replace("3.11", "2.7") + "inputs = { n = 7 }\n")
    assert repro("export", case, "out", "--find-links", links).code == 0
    (links / name).unlink()
    subprocess.run([sys.executable, "out/build_environment.py"], check=True)
    shown = subprocess.run(["sh", "out/run.sh"], capture_output=True, text=True)
    assert shown.returncode == 1 and shown.stderr.endswith("ValueError: cannot double 7\n")


def test_it_has_a_hashed_lock_and_no_credentials(repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    index.password = "someone:hunter2"
    address = index.url.replace("://", f"://{index.password}@")
    assert repro("export", make_case(), "out", "--index-url", address).code == 0
    files = {path.name: path.read_text() for path in Path("out").iterdir()}
    assert files["repro.py"] == toy.SCRIPT and "ValueError" in files["README.md"]
    assert "toy==1.0 \\\n    --hash=sha256:" in files["requirements.txt"]
    assert "hunter2" not in "".join(files.values())


def test_nothing_is_overwritten_and_an_image_is_only_a_name(repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    case = make_case()
    assert "already exists" in repro("export", case, case).err
    assert "not an image" in repro("export", case, "out", "--base-image", "a\nRUN false").err
    (case / "run.sh").touch()
    assert "Rename it" in repro("export", case, "out").err
    assert not Path("out").exists()


def test_it_builds_from_the_chosen_channel(repro, index, make_case, monkeypatch):
    index.publish("toy", "1.0", toy.BROKEN)
    assert repro("lock", case := make_case()).code == 0
    monkeypatch.setenv("REPRO_CONDA_CHANNEL", index.url.replace("simple/", "t/hunter2/mirror"))
    assert repro("export", case, "out").code == 0
    assert "hunter2" not in Path("out/environment.json").read_text()
    monkeypatch.delenv("REPRO_CONDA_CHANNEL")
    subprocess.run([sys.executable, "out/build_environment.py"], capture_output=True)
    assert any(path.startswith("/mirror/") for path in index.requests)


def test_a_token_in_the_indexs_path_is_left_out(repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    assert repro("lock", case := make_case()).code == 0
    address = index.url.replace("/simple", "/0123456789abcdef/simple")
    assert repro("export", case, "out", "--index-url", address).code == 0
    assert not any("0123456789abcdef" in path.read_text() for path in Path("out").iterdir())
