"""Every flag, declared once: first the groups that commands share, then a class for each command.

`repro --help` imports this file, so what is slow to import is imported where it is used.
"""

import datetime
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, get_args

from bugrepro.support import values
from bugrepro.support.errors import UsageError
from bugrepro.workflows.flags import (
    Choice,
    File,
    Flag,
    Options,
    PathFlag,
    Paths,
    Repeated,
    Seconds,
    Switch,
    Texts,
    Value,
)

if TYPE_CHECKING:
    from packaging.version import Version

    from bugrepro.cases.model import Case
    from bugrepro.cases.targets import CaseFlags
    from bugrepro.support.package_lists import PackageList
    from bugrepro.support.settings import Settings

SearchedBy = Literal["release", "date", "python"]
BoundaryKind = Literal["introduced", "fixed"]
Watched = Literal["output", "warning", "time", "memory"]
_TARGET = "a case, a folder of cases, a script, FILE.py::TEST, or a bundled case's name"


def _requirement_or_list(value: object) -> "str | PackageList":
    if not values.names_a_file(value):
        return values.requirement(value)
    from bugrepro.support.package_lists import read_package_list

    return read_package_list(values.path(value))


class Installing(Options):
    section = "what to install, for a lone script, a new case, or a search over releases"

    requires: Repeated[File | Sequence[File], "str | PackageList"] = Repeated(
        _requirement_or_list,
        "REQ",
        "a package to install, like h5py==3.1.0, or a file that lists them",
        replayed=True,
    )
    python: Value[str] = Value(values.python, "X.Y", "the version of Python", replayed=True)
    date: Flag[str | datetime.date | None, values.When | None] = Flag(
        values.when,
        "DATE",
        "install only what existed on this day; also 'release' or 'today'",
        replayed=True,
    )
    env: Repeated[Mapping[str, str] | Texts, tuple[str, str]] = Repeated(
        values.assignment,
        "NAME=VALUE",
        "an environment variable for the script",
        replayed=True,
        spell="=".join,
    )
    override: Repeated[Texts, str] = Repeated(
        values.requirement, "REQ", "install this even if another package forbids it", replayed=True
    )
    without_repair: Repeated[Texts, str] = Repeated(
        values.text, "NAME", "do not apply this packaging workaround", replayed=True
    )

    @property
    def holds(self) -> bool:
        """Whether releases may share dependencies. `--date release` gives each its own."""
        return self.date != "release"

    @property
    def case_flags(self) -> "CaseFlags":
        from bugrepro.cases.model import name_of
        from bugrepro.cases.targets import CaseFlags
        from bugrepro.support.credentials import is_secret

        lists = [each for each in self.requires if not isinstance(each, str)]
        named = [each for each in self.requires if isinstance(each, str)]
        listed = (r for each in lists for r in each.requirements)
        replaced = set(map(name_of, named))
        return CaseFlags(
            requires=(*(r for r in listed if name_of(r) not in replaced), *named),
            notes=tuple(note for each in lists for note in each.notes),
            python=self.python or next((each.python for each in lists if each.python), None),
            date=self.date,
            variables=dict(self.env),
            secrets=tuple(name for name, value in self.env if is_secret(name, value)),
            overrides=self.override,
            without_repairs=self.without_repair,
            no_probe=self.to(Running).no_probe,
        )


class Running(Options):
    section = "running"

    timeout: Seconds = Seconds("time limit for one run, not counting imports", replayed=True)
    repeat: Value[int] = Value(
        values.count, "N", "how often to run a script in each environment", replayed=True
    )
    no_probe: Switch = Switch(
        "go on even if the package fails its health check; for a bug that breaks that too",
        replayed=True,
    )
    scheduler: Value[str] = Value(values.text, "ADDRESS", "run the scripts on this Dask cluster")


class Outputs(Options):
    section = "results ('-' is standard output)"

    json: PathFlag = PathFlag("FILE", "write all results as JSON")
    junit: PathFlag = PathFlag("FILE", "write JUnit XML, for CI")
    markdown: PathFlag = PathFlag("FILE", "write the summary as Markdown")

    @property
    def outputs(self) -> dict[str, Path]:
        return {kind: path for kind in Outputs.flags if (path := getattr(self, kind))}


class Environments(Options):
    section = "environments"

    jobs: Value[int] = Value(
        values.count, "N", "how many scripts run at once (default: one for each core)"
    )
    fresh: Switch = Switch("ignore cached results, resolutions and lists of releases")
    backend: Choice[str | None] = Choice(
        values.BACKENDS,
        "where scripts run (default: local, but the sandbox for triage and reduce)",
        replayed=True,
    )
    allow_network: Switch = Switch("give scripts the network there too", replayed=True)
    base_image: Repeated[Texts, str] = Repeated(
        values.text, "[ASKED=]NAME", "a Docker image to use instead of the usual one", replayed=True
    )
    index_url: Value[str] = Value(
        values.text, "URL", "a package index (default: uv's or pip's)", replayed=True
    )
    extra_index_url: Repeated[Texts, str] = Repeated(
        values.text,
        "URL",
        "another index, asked only for packages that the first one lacks",
        replayed=True,
    )
    find_links: Repeated[File | Sequence[File], str] = Repeated(
        values.path_text, "DIR", "a folder of wheels", replayed=True
    )

    def settings(self) -> "Settings":
        from bugrepro.support.settings import load_settings

        running = self.to(Running)
        return load_settings(
            backend=self.backend,
            index_url=self.index_url,
            extra_indexes=self.extra_index_url,
            find_links=self.find_links,
            base_image=self.base_image,
            jobs=self.jobs,
            fresh=self.fresh,
            script_network=self.allow_network,
            timeout=running.timeout,
            repeat=running.repeat,
            scheduler=running.scheduler,
        )


class RunsScripts(Installing, Running, Outputs, Environments):
    """The flags of every command that runs a script."""


class Tags(Options):
    tag: Repeated[Texts, str] = Repeated(values.text, "TAG", "only cases with this tag")


class OneTarget(Installing):
    targets: Paths = Paths("TARGET", _TARGET)

    def cases(self, *, one: bool = False, over_releases: bool = False) -> list["Case"]:
        """Over releases, the flags apply to any case. Otherwise they are for lone scripts."""
        from bugrepro.cases.targets import find_case, find_cases

        if one and len(self.targets) != 1:
            raise UsageError("TARGET: name one case or script.")
        cases = [find_case(self.targets[0])] if one else find_cases(self.targets, self.to(Tags).tag)
        for case in cases:
            if self.case_flags.change_what_is_installed and not (case.lone or over_releases):
                raise UsageError(
                    f"{case.source}: its pins say what to install, so --requires, --python, "
                    "--date, --override and --without-repair do not apply. Add a pin there."
                )
        return list(map(self.case_flags.apply_to_pins, cases))


class ManyTargets(OneTarget, Tags):
    targets: Paths = Paths("TARGET", _TARGET, count="*")


class Pins(Options):
    pin: Repeated[Texts, str] = Repeated(
        values.text, "NAME", "only this pin (a named environment of the case)"
    )


class OnePin(Pins):
    own_help = {"pin": "the case's named environment to use (default: reported)"}

    @property
    def one_pin(self) -> str | None:
        if len(self.pin) > 1:
            raise UsageError("--pin: this command takes one pin. Name one.")
        return self.pin[0] if self.pin else None


class Examples(Options):
    examples: Value[int] = Value(values.whole_number, "N", "how many inputs to generate")
    seed: Value[int] = Value(values.whole_number, "N", "the seed of generated inputs")


class Sharding(Options):
    shard: Flag[str | None, tuple[int, int] | None] = Flag(
        values.shard, "I/N", "run only part I of N"
    )


class Package(Options):
    package: Value[str] = Value(values.package, "P", "the package whose releases are tried")


class Bad(Options):
    bad: Flag[File | datetime.date | None, str | None] = Flag(
        values.version_or_day, "VERSION", "a release that has the bug (default: the reported one)"
    )


class Good(Options):
    good: Flag[File | datetime.date | None, str | None] = Flag(
        values.version_or_day, "VERSION", "a release without the bug"
    )


class KnownBad(Package, Bad):
    exclusive = ("package", "history")

    history: Value[str] = Value(values.text, "NAME", "use this history of the case")


class Releases(KnownBad, Installing):
    """All that chooses the releases of a package, and their environments."""

    releases: Value[str] = Value(
        values.specifier, "SPECIFIER", "only these releases, like '>=2.4,<2.6'"
    )
    pre: Switch = Switch("include pre-releases")
    nightly: Switch = Switch("go on to the package's nightly builds")


class Watching(Good):
    watch: Choice[Watched | None] = Choice(
        get_args(Watched),
        "what is wrong, in a script that runs to its end; time and memory need --good",
    )


class Varying(Installing):
    vary: Repeated[Mapping[str, Sequence[str]] | Texts, tuple[str, tuple[str, ...]]] = Repeated(
        values.choices,
        "NAME=A,B",
        "run with each of these values of an environment variable, or of 'python'",
        spell=lambda varied: f"{varied[0]}={','.join(varied[1])}",
    )

    def check_together(self) -> None:
        super().check_together()
        for name, _ in self.vary:
            if name in dict(self.env) or (name == "python" and self.python):
                raise UsageError(f"--vary {name}: it is also given one value. Leave one out.")


class Budget(Options):
    budget: Seconds = Seconds("stop after this long, and report what is known")


class Repository(Options):
    repo: PathFlag = PathFlag(
        "CLONE", "also find the commits, in this git clone; --good and --bad may then be commits"
    )


class OwnCodeFlags(Package, Repository):
    own_help = {
        "package": "the package that your code is, if that cannot be told",
        "repo": "a git clone, of which one commit is run",
    }
    source: PathFlag = PathFlag("DIR", "your checkout, with its uncommitted changes")
    wheel: PathFlag = PathFlag("FILE", "a wheel that you have built")
    commit: Value[str] = Value(
        values.text, "REV", "the commit of --repo, or a branch or a tag (default: HEAD)"
    )


class ReadsReport(Package):
    any_package: Switch = Switch("let the report have any package, even from a private index")


class NewFolder(Options):
    folder: Flag[File, Path] = Flag(values.path, "DIR", "the folder to make", positional=True)


class Command(Options):
    """`repro NAME` has the flags of the subclass NameOptions, whose docstring is its summary."""

    required: ClassVar[tuple[str, ...]] = ()  # one of these flags must be given

    def check_together(self) -> None:
        super().check_together()
        if self.required and not any(getattr(self, name) for name in self.required):
            *others, last = (self.flags[name].label for name in self.required)
            raise UsageError(f"give {', '.join(others)}{' or ' if others else ''}{last}.")

    @classmethod
    def command(cls) -> str:
        return cls.__name__.removesuffix("Options").lower()


class TriageOptions(ReadsReport, Bad, Good, Examples, Budget, RunsScripts, Command):
    """run a bug report as it was written, and answer it"""

    own_help = {
        "package": "the package that it is about, if that is misread",
        "bad": "a release that has the bug, if that is misread",
        "budget": "stop after this long, for each report (default: 600)",
        "examples": "how many inputs a rule for the bug's trigger must survive; 0 seeks none",
    }
    targets: Paths = Paths(
        "REPORT",
        "Markdown, text, a notebook, a script, gh's JSON, a GitHub issue's address, '-', or a "
        "folder; several give one table",
        "+",
    )
    script: PathFlag = PathFlag("FILE", "run this in the place of the report's code")
    quick: Switch = Switch("only tell whether it reproduces, and whether the newest release has it")
    case: PathFlag = PathFlag("DIR", "also write a finished case into this new folder")
    dry_run: Switch = Switch("show how the report is read, and run nothing")


class CommentOptions(Command):
    """post a triage on its GitHub issue, or update it there"""

    targets: Paths = Paths("RESULTS.json", "from `repro triage --json`")
    url: Value[str] = Value(
        values.text, "ISSUE", "the issue's address; GH_TOKEN gives access", positional=True
    )


class RunOptions(
    ManyTargets, OwnCodeFlags, Pins, Varying, Examples, Sharding, RunsScripts, Command
):
    """run cases in their pinned environments, or on your own code"""

    exclusive = ("source", "wheel", "repo")
    save: Switch = Switch("record the bugs that your code has fixed, so that they are guarded")

    @property
    def has_own_code(self) -> bool:
        return bool(self.source or self.wheel or self.repo)

    def check_together(self) -> None:
        super().check_together()
        if not self.has_own_code and (unused := self.as_flags("save", "package", "commit")):
            raise UsageError(f"{unused[0]} is for your own code. Add --source, --wheel or --repo.")


class LockOptions(ManyTargets, Pins, Environments, Command):
    """resolve the requirements of cases, and save the exact versions"""


class ShellOptions(OneTarget, OnePin, Environments, Command):
    """open a shell in a pin's environment"""


class MatrixOptions(ManyTargets, Releases, Watching, Varying, Sharding, RunsScripts, Command):
    """run cases on many releases"""

    exclusive = ("latest", "minors")
    latest: Switch = Switch("only the newest release, whatever a history says")
    minors: Switch = Switch("run only the newest patch of each minor in --releases")


class BisectOptions(OneTarget, Releases, Watching, Budget, Repository, RunsScripts, Command):
    """find where a bug began and was fixed, or what broke between two environments"""

    own_help = {
        "good": "a release without the bug, or a file that lists an environment without it",
        "bad": "a release with the bug (default: the reported one), or such a file",
    }
    by: Choice[SearchedBy] = Choice(
        get_args(SearchedBy),
        "what to search; --good and --bad are then releases, dates or Pythons",
        default="release",
    )
    only: Choice[BoundaryKind | None] = Choice(
        get_args(BoundaryKind), "search only older, or only newer releases"
    )
    explain: Switch = Switch("also find the changed functions, and show them")
    save: Switch = Switch("save the affected releases in case.toml")


class CompareOptions(OneTarget, Releases, Good, Varying, Budget, RunsScripts, Command):
    """show what a script prints or raises on each release"""


class ReduceOptions(OneTarget, KnownBad, Watching, Budget, RunsScripts, Command):
    """shrink a script to the lines that its bug needs"""

    required = ("output",)
    output: PathFlag = PathFlag("FILE", "where to write the smaller script")


class ShapesOptions(ManyTargets, OnePin, Package, Watching, Examples, Budget, RunsScripts, Command):
    """find which inputs trigger a bug"""

    own_help = {
        "package": "the package that --release and --good are about",
        "good": "a release without the bug, which tells what is right for other inputs",
        "examples": "how many inputs a rule must survive (default: 60), or inputs.py draws (100)",
        "budget": "stop after this long, for each script (default: 300)",
    }
    release: Flag[str | None, "Version | None"] = Flag(
        values.version, "VERSION", "try this release instead of a pin"
    )


class VerifyOptions(OneTarget, OnePin, OwnCodeFlags, Examples, RunsScripts, Command):
    """check that a change fixes a bug, and breaks nothing"""

    exclusive = required = ("wheel", "source", "patch", "repo")
    suite: Paths = Paths(
        "OTHERS", "other cases, which must not break (default: the checkout's cases/)", count="*"
    )
    patch: PathFlag = PathFlag("FILE", "from git diff or git format-patch")
    base: Value[str] = Value(
        values.text, "REV", "the commit to compare with (default: where the branch began)"
    )
    test_budget: Seconds = Seconds("time for the checkout's existing tests (default: 60)")
    bisect: Switch = Switch("for git bisect run: only run the script, and exit 0, 1 or 125")

    def check_together(self) -> None:
        super().check_together()
        of_a_change = self.as_flags("base", "test_budget")
        if of_a_change and (self.wheel or self.patch):
            raise UsageError(f"{of_a_change[0]} needs a checkout. Give --source or --repo.")
        inputs = [f"--{name}" for name in ("examples", "seed") if getattr(self, name) is not None]
        if self.bisect and (unused := [*of_a_change, *inputs, *self.suite]):
            raise UsageError(f"--bisect judges only the script. Leave out {unused[0]}.")


class InitOptions(Outputs, Command):
    """add the folder of cases, the pytest line and a workflow to a repository"""

    folder: Paths = Paths("DIR", "the repository (default: this folder)", count="?")


class NewOptions(NewFolder, ReadsReport, Tags, Watching, RunsScripts, Command):
    """make a case from a script or a report"""

    exclusive = required = ("script", "report")
    own_help = {
        "package": "the package that --good or the report is about",
        "tag": "a tag for the case",
    }
    script: PathFlag = PathFlag("FILE", "a script that fails; it is run")
    report: PathFlag = PathFlag("FILE", "a saved issue; nothing is run")
    title: Value[str] = Value(
        values.text, "TITLE", "default: the first line of the script's docstring, or of the report"
    )
    url: Value[str] = Value(values.text, "URL", "the address of the report")


class ExportOptions(OneTarget, NewFolder, OnePin, Environments, Command):
    """write a stand-alone reproduction"""


class ReportOptions(Outputs, Command):
    """merge results files, and draw them as a page"""

    targets: Paths = Paths("RESULTS.json", "files that --json wrote", count="+")
    html: PathFlag = PathFlag("FILE", "write one self-contained web page")


class CacheOptions(Outputs, Environments, Command):
    """show or shrink the cache"""

    action: Choice[str] = Choice(("info", "prune"), "show it, or shrink it", positional=True)
    keep: Value[str] = Value(values.text, "SIZE", "prune only down to this size")


COMMANDS = {each.command(): each for each in Command.__subclasses__()}
