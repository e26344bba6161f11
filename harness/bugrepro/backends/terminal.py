"""Joins this terminal, or these pipes, to a shell in a container."""

import contextlib
import os
import shutil
import sys
import threading
from collections.abc import Iterator

from bugrepro.backends.containers import Container, Engine, engine_faults


def interact(engine: Engine, container: Container) -> int:
    def forward() -> None:
        while data := os.read(sys.stdin.fileno(), 4096):
            container.send(data)
        container.end_input()

    with engine_faults(), _raw_terminal():
        container.start()
        if sys.stdin.isatty():
            size = shutil.get_terminal_size()
            engine.api.resize(container.id, size.lines, size.columns)
        threading.Thread(target=forward, daemon=True).start()
        for stream, data in container.frames:
            out = sys.stderr if stream == 2 else sys.stdout
            out.buffer.write(data)
            out.flush()
        return int(engine.api.wait(container.id)["StatusCode"])


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield
        return
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)
