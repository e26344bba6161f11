"""The standard streams of a container, over the socket that the Docker SDK opens.

The SDK's own reader waits on the socket before each read, so it hangs when the rest of an answer
is already in the buffer of a TLS connection.
"""

import contextlib
import selectors
import socket
import ssl
import struct
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
STANDARD_OUTPUT, STANDARD_ERROR = 1, 2
_FRAME_HEADER = struct.Struct(">BxxxL")  # the stream, and the length of what follows
_CHUNK_BYTES = 65536


class Streams:
    def __init__(self, attached: Any, terminal: bool) -> None:
        self._attached = attached
        # The SDK hands out a read-only wrapper around a Unix or TCP socket.
        raw = getattr(attached, "_sock", attached)
        raw.settimeout(None)  # a script may be silent for longer than the engine may
        self._socket = _TlsSocket(raw) if isinstance(raw, ssl.SSLSocket) else raw
        chunks = iter(lambda: self._socket.recv(_CHUNK_BYTES), b"")
        # A terminal has one stream, and so no frames.
        self.output = ((STANDARD_OUTPUT, c) for c in chunks) if terminal else _frames(chunks)

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self._socket.sendall(data)

    def end_input(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        with contextlib.suppress(AttributeError):
            self._attached._response.close()
        self._attached.close()


def _frames(chunks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) >= _FRAME_HEADER.size:
            stream, length = _FRAME_HEADER.unpack_from(pending)
            if len(pending) < (end := _FRAME_HEADER.size + length):
                break
            yield stream, bytes(pending[_FRAME_HEADER.size : end])
            del pending[:end]


class _TlsSocket:
    """Lets one thread read while another writes, which OpenSSL alone does not allow."""

    def __init__(self, raw: ssl.SSLSocket) -> None:
        self._raw, self._lock = raw, threading.Lock()
        raw.setblocking(False)

    def recv(self, size: int) -> bytes:
        return self._when_ready(self._raw.recv, size)

    def sendall(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._when_ready(self._raw.send, rest[:_CHUNK_BYTES]) :]

    def shutdown(self, how: int) -> None:
        # SSLSocket.shutdown() would stop decrypting what is still to come.
        socket.socket.shutdown(self._raw, how)

    def _when_ready(self, call: Callable[[Any], T], argument: Any) -> T:
        while True:
            try:
                with self._lock:
                    return call(argument)
            except ssl.SSLWantReadError:
                event = selectors.EVENT_READ
            except ssl.SSLWantWriteError:
                event = selectors.EVENT_WRITE
            # A ValueError means that the socket was closed, which the next call reports.
            with selectors.DefaultSelector() as selector, contextlib.suppress(ValueError):
                selector.register(self._raw, event)
                selector.select()
