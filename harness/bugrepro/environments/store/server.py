"""Serves one Store over standard input and output. The Docker backend runs it in a container."""

import os
import queue
import sys
import tempfile
import threading
import typing
from pathlib import Path

import msgspec

from bugrepro.environments.store.budget import Budget
from bugrepro.environments.store.containment import hide_cache
from bugrepro.environments.store.messages import Call, Greeting, Reply, reply_of
from bugrepro.environments.store.model import Command
from bugrepro.environments.store.store import Store
from bugrepro.support.steps import unreported

_sending = threading.Lock()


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
    for folder in greeting.settings.find_links:
        Budget(greeting.settings, unreported).keep_for_command(Path(folder))
    hide_cache(greeting.settings.root)
    one_at_a_time = threading.Lock()

    def run_isolated(command: Command, memory: int, seconds: float) -> bytes:
        with one_at_a_time:
            _send(Reply(to_run=(command, memory, seconds)))
            return msgspec.json.decode(lines.get(), type=Reply).unpacked(bytes)

    store = Store(
        greeting.settings, lambda text, slow=False: _send(Reply(text, slow)), run_isolated
    )
    while True:
        _send(_answer(store, msgspec.json.decode(lines.get(), type=Call)))


def _answer(store: Store, call: Call) -> Reply:
    method = getattr(store, call.method)
    *kinds, _ = typing.get_type_hints(method).values()
    pairs = zip(call.arguments, kinds, strict=True)
    return reply_of(lambda: method(*(msgspec.convert(value, kind) for value, kind in pairs)))


def _send(reply: Reply) -> None:
    with _sending:
        sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
