"""What the worker is asked to run, and the outcomes that come back."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from bugrepro.cases.keywords import to_wire
from bugrepro.cases.model import Keywords, Needs, Spec
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.profiles import Profiles, Repair
from bugrepro.environments.store.model import Recipe
from bugrepro.support.files import digest
from bugrepro.symptoms.outcome import Outcome

DEFAULT_TIMEOUT = 120
IMPORT_SECONDS = 90
_NO_HEADER = re.compile(r"\.(h|hpp|inc)\W{0,3}(No such file|file not found)")
_ABOUT_HEADERS = re.compile(
    rb"""include\b|sysconfig|compile_flags|cpp_extension|\.(h|hpp|inc)["']|\bRECORD\b"""
)

# What one script sees in the place of installed files. None takes a file away.
Overlay = dict[str, bytes | None]


@dataclass(frozen=True)
class Limits:
    seconds: float = DEFAULT_TIMEOUT
    import_seconds: float = IMPORT_SECONDS


@dataclass(frozen=True)
class RunSetup:
    """An environment, and how scripts are started in it."""

    recipe: Recipe
    variables: dict[str, str]
    repairs: tuple[Repair, ...]
    probes: dict[str, str | None]  # package -> its profile's probe, or None to import it
    gpu_probe: str = ""  # raises unless the packages see a GPU; only if the case needs one
    probe_variables: dict[str, str] = field(default_factory=dict)  # with those the script sets
    held_variables: tuple[str, ...] = ()  # which the script cannot change

    @property
    def for_probes(self) -> "RunSetup":
        return replace(self, variables=self.variables | self.probe_variables)

    @property
    def library_folders(self) -> list[str]:
        """The folders within site-packages that go on LD_LIBRARY_PATH."""
        return [folder for repair in self.repairs for folder in repair.library_folders]

    @property
    def image(self) -> str | None:
        return next((repair.image for repair in self.repairs if repair.image), None)


@dataclass(frozen=True)
class Fork:
    """What the parent is like, whose forks make a job's runs."""

    layer: tuple[str, ...]  # the packages that it lacks, and that each fork is given
    variables: dict[str, str]  # with those that the script sets before its imports
    imports: tuple[str, ...]
    lazy_imports: bool  # it also imports whatever an earlier run of the script did
    seconds: float  # after which a fork counts as stuck
    early_imports: tuple[tuple[str, str], ...]  # a module, and one that it can load without


@dataclass(frozen=True)
class Job:
    """All that can change what a run does, and so the key under which its outcomes are kept."""

    setup: RunSetup
    files: dict[str, bytes]
    script: str
    keywords: Keywords | None = None
    limits: Limits = Limits()
    needs: Needs = Needs()
    tests: tuple[str, ...] | None = None  # for pytest to run; () for all in the script
    test_seconds: float | None = None
    observes: bool = False
    at_prompt: bool = False
    tells_values: bool = False
    tells_misses: bool = False
    measures: bool = False
    traces_all: bool = False  # it watches the script's functions to the end, however slow that is
    traced: tuple[str, ...] = ()  # modules whose files are to be reported
    calls_in: tuple[str, ...] = ()  # names in site-packages, whose calls are to be reported
    overlay: Overlay = field(default_factory=dict)
    modes: dict[str, int] = field(default_factory=dict)  # of programs and of empty folders
    outside: tuple[tuple[str, int, int], ...] = ()  # files that it reads by their full paths
    lone: bool = False  # `files` are what was found beside a lone script
    subject: str | None = None  # the distribution that the verdict will be about
    same_output: tuple[tuple[str, str], ...] = ()  # from the profiles of what is installed
    log_lines: tuple[str, ...] = ()
    seed: int | None = None  # of the random numbers, for a generated input
    fork: Fork | None = None  # None for fresh processes
    imports_key: str = ""  # under which the modules that it imports are noted, for parents

    @property
    def key(self) -> str:
        """Every field counts. But a changed symptom or README needs no new run."""
        files = {name: self.files[name] for name in self.files.keys() - {"case.toml", "README.md"}}
        setup = vars(self.setup) | {"recipe": self.setup.recipe.key}
        own = {"files": files, "setup": setup, "keywords": to_wire(self.keywords)}
        return digest(vars(self) | own)

    def repeated(self, number: int) -> "Job":
        return self if self.seed is None else replace(self, seed=(self.seed + number) % 2**32)


@dataclass(frozen=True)
class Runs:
    outcomes: list[Outcome]
    python: str
    unhealthy: Outcome | None = None  # how the health probe failed, if it did
    modules: dict[str, list[str]] = field(default_factory=dict)  # each package's import names
    forked: bool = False
    probed_anew: bool = False  # the health probe has run in a process of its own
    stored: bool = False  # an earlier command made them all

    def followed_by(self, new: "Runs") -> "Runs":
        return replace(
            self,
            outcomes=[*self.outcomes, *new.outcomes],
            unhealthy=new.unhealthy or self.unhealthy,
            forked=self.forked or new.forked,
            stored=False,
        )


def may_read_headers(files: Mapping[str, bytes]) -> bool:
    """A wrong yes only takes longer, so any hint counts."""
    texts = (data for name, data in files.items() if name != "README.md" and b"\0" not in data)
    return any(map(_ABOUT_HEADERS.search, texts))


def misses_headers(job: Job, made: Runs) -> bool:
    """Whether a run spoke of a folder that was left out, or of a header that it could not find."""
    folders = [each.rstrip("/") for own in job.setup.recipe.left_out.values() for each in own]
    said = (f"{each.output}\n{each.traceback}" for each in made.outcomes if folders)
    return any(_NO_HEADER.search(text) or any(f in text for f in folders) for text in said)


def setup_for(
    spec: Spec,
    lock: Lock,
    profiles: Profiles,
    suits: Callable[[Repair], bool],
    subject: str | None = None,
    *,
    with_headers: bool = False,
    isolated: bool = False,
    patched: Overlay | None = None,
) -> RunSetup:
    repairs = profiles.repairs(spec, lock.python, lock.versions)
    libraries = dict(pair for repair in repairs for pair in repair.libraries_on(lock.python))
    families = dict.fromkeys(map(profiles.family, (*spec.requires, *filter(None, [subject]))))
    probes = {
        found[0]: profiles.of(family).probe
        for family in families
        if (found := profiles.installed(family, lock.versions))
    }
    loader = next((r.loader for r in repairs if r.loader and not suits(r)), None)
    headers = {name: profiles.of(name).headers for name in lock.versions if not with_headers}
    left_out = {name: folders for name, folders in headers.items() if folders}
    recipe = Recipe(lock, libraries, loader, left_out, isolated, patched=patched or {})
    gpu_probes = [profiles.of(name).gpu_probe for name in probes] if spec.gpu else []
    gpu_probe = "\n".join(filter(None, gpu_probes))
    seen = {k: v for name in reversed(probes) for k, v in profiles.of(name).variables(spec).items()}
    held = tuple(name for name in spec.variant if name in spec.variables)
    return RunSetup(recipe, spec.variables, tuple(repairs), probes, gpu_probe, seen, held)
