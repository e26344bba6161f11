"""The supervisor's side of one run: the clock, the memory, the output and how it ended."""

import base64
import os
import re
import select
import signal
import time

import _repro_errors
import _repro_family
import _repro_script

MYPY = False
if MYPY:
    from typing import Any, Dict, List, Optional, Tuple

HEAD_BYTES = 8 * 1000 * 1000
TAIL_BYTES = 64 * 1000
TICK = 0.02
LONGEST_TICK = 1.0
SETTLE_SECONDS = 0.2
FRAME = re.compile(r'\s+File "(.*)", line (\d+|\?+),? in (.*)')

now = getattr(time, "monotonic", time.time)


class Output(object):
    """Keeps the start and the end of what a script prints."""

    def __init__(self, descriptors):
        # type: (List[int]) -> None
        self.descriptors = descriptors
        self.head, self.tail, self.size = bytearray(), b"", 0
        self.streams = [bytearray() for _ in descriptors]
        self.last_words = b""

    def take(self, seconds):
        # type: (float) -> bool
        ready = select.select(self.descriptors, [], [], seconds)[0]
        chunks = [os.read(each, 1 << 16) if each in ready else b"" for each in self.descriptors]
        for stream, part in zip(self.streams, chunks if len(chunks) > 1 else []):
            stream += part[: HEAD_BYTES - len(stream)]
        chunk = b"".join(chunks)
        if ready and not chunk:
            time.sleep(min(seconds, 0.001))
        self.size += len(chunk)
        room = HEAD_BYTES - len(self.head)
        self.head += chunk[:room]
        self.tail = (self.tail + chunk[room:])[-TAIL_BYTES:]
        return bool(chunk)

    def finish(self):
        # type: () -> str
        while self.take(0):
            pass
        for descriptor in self.descriptors:
            os.close(descriptor)
        dropped = self.size - len(self.head) - len(self.tail)
        gap = ("\n[%d bytes left out]\n" % dropped).encode("ascii") if dropped else b""
        ending = self.last_words and b"\n" + self.last_words
        return encoded(bytes(self.head) + gap + self.tail + ending)


def encoded(data):
    # type: (bytes) -> str
    return base64.b64encode(data).decode("ascii")


class Clock(object):
    """The script's own time. Queueing for a core that others are using is no sign of a hang."""

    def __init__(self):
        # type: () -> None
        self.spent = {False: 0.0, True: 0.0}  # by whether an import was under way
        self.queued = 0.0
        self.last = now()
        self.unsettled = {False: 0.0, True: 0.0}
        self.threads = {}  # type: Dict[str, Tuple[float, float]]
        self.cores = _repro_family.usable_cores()

    def tick(self, importing):
        # type: (bool) -> None
        before, self.last = self.last, now()
        # A longer tick means that this process was itself held up, as in a suspended laptop.
        self.unsettled[importing] += min(self.last - before, LONGEST_TICK)

    def settle(self):
        # type: () -> None
        before, self.threads = self.threads, _repro_family.thread_times()
        running = waiting = 0.0
        for thread, (ran, waited) in self.threads.items():
            ran_before, waited_before = before.get(thread, (0.0, 0.0))
            running += ran - ran_before
            waiting = max(waiting, waited - waited_before)
        elapsed = sum(self.unsettled.values())
        # Threads that keep each other from the cores are not excused.
        queued = max(0.0, min(waiting, max(waiting, elapsed) - running / self.cores))
        self.queued += queued
        for importing, seconds in list(self.unsettled.items()):
            self.spent[importing] += seconds * (1 - queued / elapsed)
            self.unsettled[importing] = 0.0


def watch(child, descriptors, script, request, memory):
    # type: (int, List[int], _repro_script.Script, Dict[str, Any], int) -> Dict[str, Any]
    output, clock, started = Output(descriptors), Clock(), now()
    kills_before = _repro_family.out_of_memory_kills()
    limits = {False: request["seconds"], True: request["import_seconds"]}
    facts = {}  # type: Dict[str, Any]
    while not facts:
        output.take(TICK)
        importing = script.importing()
        status = _repro_family.status_of(child)
        clock.tick(importing)
        if status is not None:
            facts = ended(status, script, kills_before)
        elif sum(clock.unsettled.values()) > SETTLE_SECONDS:
            clock.settle()
            is_over = clock.spent[importing] >= limits[importing]
            if is_over and script.told().get("ending") == "raised":
                facts = script.told()  # only the health probe is still running
            elif is_over:
                facts = {"ending": "timeout", "importing": importing, "waited": limits[importing]}
                facts["queued"] = clock.queued
                facts["stacks"] = ask_for_stacks(child, script, output)
            elif _repro_family.use_more_than(memory):
                facts = {"ending": "memory"}
    if facts["ending"] != "finished":
        facts["disk_full"] = os.statvfs(os.path.dirname(script.dump)).f_bavail == 0
    _repro_family.kill_descendants()
    facts.setdefault("imported", script.told().get("imported", {}))
    facts.update(script.lines.take(), at_prompt=script.prompt.failures.take())
    if request["calls_in"]:
        facts["calls"] = script.calls.take()
    if facts["ending"] == "finished":
        # A fork that crashed wrote to the file that is meant for the script's own stacks.
        output.last_words = _repro_family.read(script.dump)[:TAIL_BYTES]
    answer = {"outcome": dict(facts, seconds=now() - started), "output": output.finish()}
    streams = [encoded(bytes(stream)) for stream in output.streams]
    return dict(answer, streams=streams, journal=script.observer.journal.take())


def ended(status, script, kills_before):
    # type: (int, _repro_script.Script, int) -> Dict[str, Any]
    told = script.told()
    # An exception stands, even if the interpreter then crashed on its way out.
    if told.get("ending") == "raised":
        return told
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        if number == signal.SIGKILL and _repro_family.out_of_memory_kills() > kills_before:
            return {"ending": "memory"}
        return {
            "ending": "signal",
            "signal": signal_name(number),
            "importing": script.importing(),
            "stacks": read_stacks(script, crashed=True),
        }
    if "ending" in told and os.WEXITSTATUS(status) == 0:
        return told
    return {"ending": "exited", "code": os.WEXITSTATUS(status), "importing": script.importing()}


def signal_name(number):
    # type: (int) -> str
    names = [name for name in dir(signal) if re.match("SIG[A-Z0-9]+$", name)]
    return next((n for n in names if getattr(signal, n) == number), "signal %d" % number)


def ask_for_stacks(child, script, output):
    # type: (int, _repro_script.Script, Output) -> List[List[Dict[str, Any]]]
    os.kill(child, _repro_script.DUMP_SIGNAL)
    deadline, seen = now() + 2, b""
    while now() < deadline:
        output.take(0)
        time.sleep(0.05)
        dump = _repro_family.read(script.dump)
        if dump and dump == seen:
            break
        seen = dump
    return read_stacks(script, crashed=False)


def read_stacks(script, crashed):
    # type: (_repro_script.Script, bool) -> List[List[Dict[str, Any]]]
    """Parses faulthandler's dump. For a crash, only the thread that crashed counts."""
    stacks = []  # type: List[List[Dict[str, Any]]]
    current = None  # type: Optional[List[Dict[str, Any]]]
    for line in _repro_family.read(script.dump).decode("ascii", "replace").splitlines():
        found = FRAME.match(line)
        if "(most recent call first)" in line and "C stack" not in line:
            stacks.append([])
            current = stacks[-1] if line.startswith("Current") else current
        elif found and stacks:
            path, function = (
                part.encode("ascii", "replace").decode("unicode_escape")
                for part in found.group(1, 3)
            )
            number = int(found.group(2)) if found.group(2).isdigit() else 0
            stacks[-1][:0] = _repro_errors.frames([(path, number, function, "")], script.folder)
    return [current] if crashed and current else [stack for stack in stacks if stack]
