"""All that a command can be told, checked in one way for the command line and for Python."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path, PurePath
from typing import Any, Self

from packaging.version import Version

from bugrepro.cases.model import Case
from bugrepro.cases.targets import CaseFlags, find_case, find_cases
from bugrepro.support import values
from bugrepro.support.errors import UsageError, redact
from bugrepro.support.files import check_whole_name
from bugrepro.support.settings import BACKENDS, Settings, load_settings

_ONE_OF = (("package", "history"), ("latest", "minors"), ("wheel", "source", "patch", "repo"))
# A command needs these in order to see the same again.
_REPLAYED = (
    *("requires", "python", "date", "env", "override", "without_repair"),
    *("timeout", "repeat", "backend", "allow_network", "base_image", "no_probe"),
    *("index_url", "extra_index_url", "find_links"),
)


def _option(check: Callable[[Any], object], default: object = None) -> Any:
    """With () as its default, an option takes several values."""
    return field(default=default, metadata={"check": check})


def _path_text(value: object) -> str:
    if isinstance(value, str | PurePath):
        check_whole_name(Path(value))
    return str(value) if isinstance(value, PurePath) else values.text(value)


def _path(value: object) -> Path:
    return Path(_path_text(value))


@dataclass(frozen=True)
class Options:
    """Each field is the flag of the same name. `repro COMMAND --help` explains them."""

    targets: tuple[str, ...] = _option(_path_text, ())
    suite: tuple[str, ...] = _option(_path_text, ())
    tag: tuple[str, ...] = _option(values.text, ())
    pin: tuple[str, ...] = _option(values.text, ())
    examples: int | None = _option(values.whole_number)
    seed: int | None = _option(values.whole_number)
    shard: tuple[int, int] | None = _option(values.shard)

    package: str | None = _option(values.package)
    history: str | None = _option(values.text)
    bad: str | None = _option(values.version_or_day)
    good: str | None = _option(values.version_or_day)
    releases: str | None = _option(values.specifier)
    release: Version | None = _option(values.version)
    pre: bool = _option(values.flag, False)
    latest: bool = _option(values.flag, False)
    minors: bool = _option(values.flag, False)
    by: str = _option(values.one_of("release", "date", "python"), "release")
    only: str | None = _option(values.one_of("introduced", "fixed"))
    budget: float | None = _option(values.seconds)
    watch: str | None = _option(values.one_of("output", "warning", "time", "memory"))
    vary: tuple[tuple[str, tuple[str, ...]], ...] = _option(values.choices, ())
    nightly: bool = _option(values.flag, False)
    repo: Path | None = _option(_path)
    commit: str | None = _option(values.text)
    explain: bool = _option(values.flag, False)
    output: Path | None = _option(_path)
    save: bool = _option(values.flag, False)

    wheel: Path | None = _option(_path)
    source: Path | None = _option(_path)
    patch: Path | None = _option(_path)
    bisect: bool = _option(values.flag, False)

    folder: Path = _option(_path, Path())
    script: Path | None = _option(_path)
    report: Path | None = _option(_path)
    title: str | None = _option(values.text)
    url: str | None = _option(values.text)
    case: Path | None = _option(_path)
    any_package: bool = _option(values.flag, False)
    dry_run: bool = _option(values.flag, False)
    action: str | None = _option(values.text)
    keep: str | None = _option(values.text)

    requires: tuple[str, ...] = _option(values.requirement, ())
    python: str | None = _option(values.python)
    date: values.When | None = _option(values.when)
    env: tuple[tuple[str, str], ...] = _option(values.assignment, ())
    override: tuple[str, ...] = _option(values.requirement, ())
    without_repair: tuple[str, ...] = _option(values.text, ())
    no_probe: bool = _option(values.flag, False)

    timeout: float | None = _option(values.seconds)
    repeat: int | None = _option(values.count)
    scheduler: str | None = _option(values.text)
    jobs: int | None = _option(values.count)
    fresh: bool = _option(values.flag, False)
    backend: str | None = _option(values.one_of(*BACKENDS))
    allow_network: bool = _option(values.flag, False)
    base_image: tuple[str, ...] = _option(values.text, ())
    index_url: str | None = _option(values.text)
    extra_index_url: tuple[str, ...] = _option(values.text, ())
    find_links: tuple[str, ...] = _option(_path_text, ())

    json: Path | None = _option(_path)
    junit: Path | None = _option(_path)
    markdown: Path | None = _option(_path)
    html: Path | None = _option(_path)

    # No flag: the time.monotonic() from which --budget counts.
    started: float = field(default_factory=time.monotonic, compare=False)

    @classmethod
    def checked(cls, given: Mapping[str, object]) -> Self:
        """None stands for an option that was not given."""
        found: dict[str, Any] = {}
        for option in fields(cls):
            if (value := given.get(option.name)) is None:
                continue
            check = option.metadata["check"]
            value = list(value.items()) if isinstance(value, Mapping) else value
            many = value if isinstance(value, list | tuple) else [value]
            try:
                found[option.name] = (
                    tuple(map(check, many)) if option.default == () else check(value)
                )
            except ValueError as error:
                raise UsageError(f"{_flag(option.name)}: {error}") from None
        for names in _ONE_OF:
            if len(both := [_flag(name) for name in names if found.get(name)]) > 1:
                raise UsageError(f"{both[0]} does not go with {both[1]}. Leave one out.")
        for name, _ in found.get("vary", ()):
            if name in dict(found.get("env", ())) or (name == "python" and "python" in found):
                raise UsageError(f"--vary {name}: it is also given one value. Leave one out.")
        return cls(**found)

    @property
    def one_pin(self) -> str | None:
        if len(self.pin) > 1:
            raise UsageError("--pin: this command takes one pin. Name one.")
        return self.pin[0] if self.pin else None

    @property
    def case_flags(self) -> CaseFlags:
        installed = (self.requires, self.python, self.date)
        return CaseFlags(
            *installed, dict(self.env), self.override, self.without_repair, self.no_probe
        )

    @property
    def outputs(self) -> dict[str, Path]:
        named = {"json": self.json, "junit": self.junit, "markdown": self.markdown}
        return {kind: path for kind, path in named.items() if path}

    def cases(self, *, one: bool = False, over_releases: bool = False) -> list[Case]:
        """Over releases, the flags apply to any case. Otherwise they are for lone scripts."""
        if one and len(self.targets) != 1:
            raise UsageError("TARGET: name one case or script.")
        cases = [find_case(self.targets[0])] if one else find_cases(self.targets, self.tag)
        for case in cases:
            if self.case_flags.change_what_is_installed and not (case.lone or over_releases):
                raise UsageError(
                    f"{case.source}: its pins say what to install, so --requires, --python, "
                    "--date, --override and --without-repair do not apply. Add a pin there."
                )
        return list(map(self.case_flags.apply_to_pins, cases))

    def settings(self) -> Settings:
        return load_settings(
            backend=self.backend,
            index_url=self.index_url,
            extra_indexes=self.extra_index_url,
            find_links=self.find_links,
            base_image=self.base_image,
            jobs=self.jobs,
            timeout=self.timeout,
            repeat=self.repeat,
            fresh=self.fresh,
            scheduler=self.scheduler,
            script_network=self.allow_network,
        )

    def as_flags(self, *names: str) -> list[str]:
        """These options as they would be typed. With no names, those that a replay needs."""
        words = []
        for name in names or _REPLAYED:
            given = getattr(self, name)
            for value in given if isinstance(given, tuple) else filter(None, [given]):
                text = "=".join(value) if name == "env" else value
                text = f"{value[0]}={','.join(value[1])}" if name == "vary" else text
                text = f"{value:g}" if isinstance(value, float) else redact(str(text))
                words += [_flag(name)] if value is True else [_flag(name), text]
        return words


def _flag(name: str) -> str:
    return "TARGET" if name in ("targets", "suite") else f"--{name.replace('_', '-')}"
