"""Recognises failures that the network or the machine caused. They say nothing of a bug."""

import re

from bugrepro.symptoms.outcome import Ending, Outcome

NETWORK_ERRORS = (
    *("URLError", "gaierror", "herror", "ConnectionRefusedError", "SSLError", "HTTPException"),
    *("HTTPError", "RequestException", "MaxRetryError", "TransportError", "HTTPStatusError"),
    *("ClientConnectionError", "ClientResponseError", "EndpointConnectionError"),
)
_NO_SPACE = re.compile("No space left on device|Disk quota exceeded")
_NO_NETWORK = re.compile(
    r"(?i)name or service not known|failure in name resolution|network is unreachable"
    r"|no route to host|connection refused|url fetch failure|<urlopen error"
    r"|(could ?n[o']t|cannot|failed to|unable to) (resolve host|download|connect to)"
    r"|download(ing)?\b.{0,300}\bfailed|(error|failed) (while |when )?downloading"
    r"|\b(HTTP( Error| status)?|status( code)?)[:= ]+(40[138]|429|50[0234])\b"
    r"|service unavailable|bad gateway|gateway time-?out|too many requests"
)
_NETWORK_CODE = ("/http/client.py", "/httplib.py", "/urllib/request.py", "/urllib2.py", "/ssl.py")


def transient_cause(outcome: Outcome) -> str | None:
    """What went wrong around the script, in a few words."""
    if outcome.finished:
        return None
    errors = outcome.errors
    if outcome.disk_full or any(_NO_SPACE.search(error.message) for error in errors):
        return "the disk is full"
    stuck = outcome.ending is Ending.TIMEOUT or any(error.is_a("OSError") for error in errors)
    frames = [frame for each in (outcome, *outcome.behind) for frame in each.frames]
    if (stuck and any(frame.file.endswith(_NETWORK_CODE) for frame in frames)) or any(
        error.is_a(*NETWORK_ERRORS) or _NO_NETWORK.search(error.message[:5000]) for error in errors
    ):
        return "a download or a connection failed"
    return "the script was stopped from outside" if was_stopped_from_outside(outcome) else None


def was_stopped_from_outside(outcome: Outcome) -> bool:
    return outcome.signal in ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP")


def may_not_recur(outcome: Outcome) -> bool:
    """True for an outcome that must not be stored: a quieter machine may give another."""
    if outcome.ending is Ending.TIMEOUT and (
        outcome.importing or outcome.queued > outcome.waited / 10
    ):
        return True
    out_of_memory = any(error.is_a("MemoryError") for error in outcome.errors)
    return outcome.ending is Ending.MEMORY or out_of_memory or bool(transient_cause(outcome))
