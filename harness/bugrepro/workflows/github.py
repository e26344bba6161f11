"""The few calls to GitHub's API that reading an issue and commenting on it take."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote, urlsplit

import requests

from bugrepro.support import network
from bugrepro.support.cancellation import abandonable, pause
from bugrepro.support.errors import NoAnswer, UsageError
from bugrepro.support.https import trusting_session

MAX_PAGES = 30
_LONGEST_WAIT_SECONDS = 120
_TRIES = 3
_ISSUE = re.compile(r"/([\w-][\w.-]*/(?!\.\.?/)[\w.-]+)/issues/(\d{1,10})/?", re.ASCII)


@dataclass(frozen=True)
class Issue:
    repository: str
    number: str

    @classmethod
    def at(cls, address: str) -> Self:
        server = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
        parts = urlsplit(address)
        hosts = (urlsplit(server).netloc, f"www.{urlsplit(server).netloc}")
        if parts.netloc.lower() not in hosts or not (found := _ISSUE.fullmatch(parts.path)):
            raise UsageError(
                f"{address}: not an issue's address, like {server}/OWNER/NAME/issues/1. For "
                "another server, set GITHUB_SERVER_URL and GITHUB_API_URL, or save the report."
            )
        return cls(found[1], found[2])

    def read(self) -> dict[str, Any]:
        issue = _call("GET", f"{self._issues}/{self.number}").json()
        return {**issue, "comments": list(self.comments()) if issue.get("comments") else []}

    def comments(self) -> Iterator[dict[str, Any]]:
        address = f"{self._issues}/{self.number}/comments?per_page=100"
        for _ in range(MAX_PAGES):
            yield from (reply := _call("GET", address)).json()
            address = reply.links.get("next", {}).get("url", "")
            # The token goes with each call, so it must not follow a link to another server.
            if not address.startswith(f"{_api()}/"):
                return

    def add_comment(self, text: str) -> str:
        reply = _call("POST", f"{self._issues}/{self.number}/comments", {"body": text})
        return str(reply.json()["html_url"])

    def edit_comment(self, number: int, text: str) -> str:
        reply = _call("PATCH", f"{self._issues}/comments/{number}", {"body": text})
        return str(reply.json()["html_url"])

    def may_be_labelled_by(self, login: str) -> bool:
        """An event's author_association would not tell: it hides a private member."""
        address = f"{_api()}/repos/{self.repository}/collaborators/{quote(login)}/permission"
        found = _call("GET", address).json()
        return found.get("permission") in ("admin", "write") or found.get("role_name") == "triage"

    @property
    def _issues(self) -> str:
        return f"{_api()}/repos/{self.repository}/issues"


def own_comments(comments: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those that were written by whom the token stands for."""
    login = _own_login() if comments else None

    def is_own(author: str) -> bool:
        # An App that is not told its name takes any App's, which no reporter can pass for.
        return author == login if login else author.endswith("[bot]")

    return [each for each in comments if is_own((each.get("user") or {}).get("login", ""))]


def _own_login() -> str | None:
    """The token of an App or a workflow may ask for its name only through GraphQL."""
    with contextlib.suppress(_Refused):
        return str(_call("GET", f"{_api()}/user").json()["login"])
    address = os.environ.get("GITHUB_GRAPHQL_URL") or f"{_api().removesuffix('/v3')}/graphql"
    with contextlib.suppress(NoAnswer, KeyError, TypeError):
        viewer = _call("POST", address, {"query": "{ viewer { login } }"}).json()["data"]["viewer"]
        return f"{viewer['login'].removesuffix('[bot]')}[bot]"
    return None


def token() -> str | None:
    return os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")


class _Refused(NoAnswer):
    pass


class _Session(requests.Session):
    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        """After a redirect, as for a renamed repository, requests would turn to .netrc."""
        if not prepared_request.url.startswith(f"{_api()}/"):
            prepared_request.headers.pop("Authorization", None)


def _session(certificates: bytes) -> requests.Session:
    session = _Session()
    session.adapters = trusting_session(certificates).adapters
    return session


def _with_token(request: requests.PreparedRequest) -> requests.PreparedRequest:
    """Given as `auth`, since an entry of .netrc would replace a mere header."""
    if token():
        request.headers["Authorization"] = f"Bearer {token()}"
    return request


def _api() -> str:
    return (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")


def _call(method: str, address: str, body: object = None) -> requests.Response:
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    session, seconds = _session(network.certificates()), network.timeout_seconds()

    def ask() -> requests.Response:
        return session.request(
            method, address, headers=headers, json=body, auth=_with_token, timeout=seconds
        )

    for tries in range(1, _TRIES + 1):
        try:
            reply = abandonable(ask)
            if reply.ok:
                reply.json()
                return reply
        except requests.RequestException as error:
            raise NoAnswer(f"GitHub gave no usable answer at {address}: {error}") from None
        # A comment whose answer was lost may have been made all the same.
        wait = _wait_for(reply, tries) if reply.status_code < 500 or method != "POST" else None
        if wait is None or wait > _LONGEST_WAIT_SECONDS or tries == _TRIES:
            break
        pause(wait)
    if wait is not None and reply.status_code < 500:
        raise NoAnswer(
            f"GitHub's rate limit is reached. Try again in {wait:.0f} s, or set GH_TOKEN."
        )
    kind = _Refused if reply.status_code == 403 else NoAnswer
    raise kind(f"GitHub answers {reply.status_code} for {address}. Check it, and GH_TOKEN.")


def _wait_for(reply: requests.Response, tries: int) -> float | None:
    """As GitHub's rules for rate limits say. None if waiting would not help."""
    after, reset = reply.headers.get("Retry-After", ""), reply.headers.get("X-RateLimit-Reset", "")
    if reply.status_code not in (403, 429):
        return tries if reply.status_code >= 500 else None
    if after.isdecimal():
        return int(after)
    if reply.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    return 60 * tries if reply.status_code == 429 or "rate limit" in reply.text.lower() else None
