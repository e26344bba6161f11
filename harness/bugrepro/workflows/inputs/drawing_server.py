"""Runs an inputs.py in the sandbox or a container, for an IsolatedDrawer.

Each request is a JSON list that starts with a verb, and each answer is a JSON object.
"""

import base64
import json
import os
import queue
import sys
import threading
from pathlib import Path
from typing import Any

from bugrepro.cases.keywords import from_wire, to_wire
from bugrepro.cases.model import Keywords
from bugrepro.support.errors import UsageError
from bugrepro.workflows.inputs.drawing import Drawer, declared_drawer


class _Server:
    drawer: Drawer

    def __init__(self) -> None:
        self._requests: queue.Queue[Any] = queue.Queue()
        self._answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # whatever inputs.py prints
        threading.Thread(target=self._listen, daemon=True).start()

    def serve(self) -> bool:
        """Until the harness says whether the input that was last drawn is wanted."""
        while True:
            match self._requests.get():
                case ["load", path, source, script]:
                    files = map(base64.b64decode, (source, script))
                    self.drawer = declared_drawer(Path(path), *files)
                    self.send()
                case ["claims", keywords]:
                    self.send(claim=self.drawer.claims(from_wire(keywords)))
                case ["smallest", examples, seed]:
                    self.send(found=to_wire(self.drawer.smallest(self._wanted, examples, seed)))
                case ["wanted", answer]:
                    return bool(answer)

    def send(self, **answer: object) -> None:
        print(json.dumps(answer), file=self._answers, flush=True)

    def _wanted(self, keywords: Keywords) -> bool:
        self.send(drawn=to_wire(keywords))
        return self.serve()

    def _listen(self) -> None:
        for line in sys.stdin.buffer:
            self._requests.put(json.loads(line))
        os._exit(0)  # the harness is gone, and inputs.py may be stuck


if __name__ == "__main__":
    server = _Server()
    try:
        server.serve()
    except UsageError as error:
        server.send(error=str(error))
    os._exit(0)
