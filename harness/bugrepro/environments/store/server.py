"""Serves one Store over standard input and output. The Docker backend runs it in a container."""

import os
import queue
import sys
import tempfile
import threading
import time
import typing
from pathlib import Path

import msgspec

from bugrepro.environments.store.messages import Call, Greeting, Reply
from bugrepro.environments.store.store import Store
from bugrepro.support import errors


def serve() -> None:
    lines: queue.Queue[bytes] = queue.Queue()

    def listen() -> None:
        for line in sys.stdin.buffer:
            lines.put(line)
        # The harness is gone. The container ends with this process, even in mid-build.
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    greeting = msgspec.json.decode(lines.get(), type=Greeting)
    certificates = Path(tempfile.gettempdir(), "certificates.pem")
    certificates.write_bytes(greeting.certificates)
    os.environ.update(greeting.variables, SSL_CERT_FILE=str(certificates))
    # The store drops wheels by their age, and these are in use again.
    for folder in greeting.settings.find_links:
        for path in Path(folder).iterdir():
            if time.time() - path.stat().st_mtime > 86_400:
                path.touch()
    store = Store(greeting.settings, lambda text, slow=False: _send(Reply(text, slow)))
    while True:
        _send(_answer(store, msgspec.json.decode(lines.get(), type=Call)))


def _answer(store: Store, call: Call) -> Reply:
    method = getattr(store, call.method)
    *kinds, _ = typing.get_type_hints(method).values()
    pairs = zip(call.arguments, kinds, strict=True)
    try:
        return Reply(result=method(*(msgspec.convert(value, kind) for value, kind in pairs)))
    except errors.ReproError as error:
        return Reply(error=(shared_class_name(error), str(error)))


def shared_class_name(error: errors.ReproError) -> str:
    """The nearest class that the harness can find again, in bugrepro.support.errors."""
    return next(c.__name__ for c in type(error).__mro__ if c.__module__ == errors.__name__)


def _send(reply: Reply) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
