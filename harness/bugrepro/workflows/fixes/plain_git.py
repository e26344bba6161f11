"""Runs git so that it answers alike for every user.

Of the user's settings and variables, it sees only those that say what to trust, how to reach a
remote, and which files to ignore.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bugrepro.support.errors import NoAnswer
from bugrepro.support.processes import Finished, run_tool

_KEPT_SETTINGS = re.compile(
    r"(safe|credential|http|url|protocol|remote|ssh)\.|submodule\..*\.(url=|update=none$)"
    r"|core\.(sshcommand|askpass|gitproxy|excludesfile)="
)
# The rest, such as the GIT_DIR of `git bisect run`, would point each call at the user's repository.
_KEPT_VARIABLES = re.compile(
    r"(?!GIT_)|GIT_(CONFIG_|SSH|SSL_|HTTP_|PROXY_|ASKPASS|ALLOW_PROTOCOL|NO_LAZY_FETCH|EXEC_PATH)"
)
_OWN_VARIABLES = {
    "LC_ALL": "C",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_DEFAULT_REF_FORMAT": "files",
}
# git cannot be kept from reading a repository's own settings. In the user's repository it only
# lists and shows files, and these are the settings that bear on that. The rest is done in a clone.
_OVERRIDES = (
    *("core.autocrlf=false", "core.fsmonitor=false", "color.ui=false", "diff.relative=false"),
    *(f"{key}={os.devnull}" for key in ("core.hooksPath", "core.attributesFile", "diff.orderFile")),
    *("status.showUntrackedFiles=normal", "diff.ignoreSubmodules=untracked"),
    *("diff.autoRefreshIndex=true", "maintenance.auto=false"),
)


@dataclass(frozen=True)
class Answer:
    code: int
    output: str
    messages: str  # standard error, without credentials

    def summary(self, limit: int = 700) -> str:
        return Finished(self.code, self.messages or self.output).summary(limit)


@dataclass(frozen=True)
class Setting:
    key: str
    value: str
    is_of_the_repository: bool

    @property
    def is_kept(self) -> bool:
        return bool(_KEPT_SETTINGS.match(f"{self.key}={self.value}"))


def git(folder: Path, *arguments: str | Path) -> Answer:
    settings = settings_in(folder)
    # A filter is a program, which git would run on the files that it compares.
    filters = [f"{each.key}=" for each in settings if each.key.startswith("filter.")]
    flags = [word for each in (*_OVERRIDES, *filters) for word in ("-c", each)]
    variables = {k: v for k, v in _users_variables().items() if not k.startswith("GIT_CONFIG_")}
    with tempfile.TemporaryDirectory() as scratch:
        kept = (each for each in settings if each.is_kept and not each.is_of_the_repository)
        add_settings(path := Path(scratch, "settings"), kept)
        variables |= {**_OWN_VARIABLES, "GIT_CONFIG_GLOBAL": str(path)}
        return _run(folder, [*flags, *arguments], variables)


def output_of(folder: Path, *arguments: str | Path) -> str:
    if (done := git(folder, *arguments)).code:
        raise NoAnswer(f"git {arguments[0]} failed in {folder}: {done.summary()}")
    return done.output.strip("\n")


def settings_in(folder: Path) -> list[Setting]:
    """The settings that the user's own git would use in that folder."""
    listed = _run(folder, ["config", "--list", "--show-scope", "-z"], _users_variables())
    words = listed.output.split("\0")
    found = []
    for scope, entry in zip(words[:-1:2], words[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        found.append(Setting(key, value if has_value else "true", scope in ("local", "worktree")))
    return found


def add_settings(path: Path, settings: Iterable[Setting]) -> None:
    """Appends settings to a file. `git config` would show a password in the list of processes."""
    with path.open("a", encoding="utf-8") as file:
        for setting in settings:
            whole_section, _, name = setting.key.rpartition(".")
            section, is_divided, subsection = whole_section.partition(".")
            heading = f"{section} {_quoted(subsection)}" if is_divided else section
            file.write(f"[{heading}]\n{name} = {_quoted(setting.value)}\n")


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _users_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _KEPT_VARIABLES.match(name)}


def _run(folder: Path, arguments: Iterable[str | Path], variables: Mapping[str, str]) -> Answer:
    with tempfile.TemporaryFile() as answer:
        done = run_tool(["git", *arguments], variables=variables, folder=folder, answer_to=answer)
        answer.seek(0)
        return Answer(done.code, answer.read().decode("utf-8", "replace"), done.output)
