"""Settings that hold for a whole command, from flags and the environment."""

import difflib
import os
import re
import sys
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from packaging.utils import parse_sdist_filename, parse_wheel_filename

from bugrepro.support import cgroups, network
from bugrepro.support.errors import UsageError, redact, suggest
from bugrepro.support.files import check_name, readable_name
from bugrepro.support.index_settings import configured_index
from bugrepro.support.values import BACKENDS

NO_INDEX = "none"
FROM_UV = "uv "  # begins an index's address that uv is to be asked for, with the flag that follows
DEFAULT_IMAGE = "debian:bookworm-slim"
# Each has REPRO_ before it.
_VARIABLES = (
    *("BACKEND", "BASE_IMAGE", "CACHE_BUDGET", "CACHE_DIR", "CONDA_CHANNEL", "CPU_INDEX"),
    *("DOCKER_NETWORK", "DOCKER_VOLUME", "EXTRA_INDEX_URL", "INDEX_URL", "MEMORY", "PROFILES"),
)
_ARCHIVE = re.compile(r"(?i)\.(whl|zip|egg|tar|tgz|tar\.\w+)$|\.whl\.txt$")


@dataclass(frozen=True)
class Settings:
    cache: str
    budget: int = 20 * 10**9
    index_url: str | None = None  # None is the libraries' own default
    extra_indexes: tuple[str, ...] = ()  # for the packages that the main index lacks
    cpu_index: str | None = None  # an address, or "none", in place of those that profiles name
    # Each distribution's. The engine fills it from the profiles.
    cpu_indexes: dict[str, str] = field(default_factory=dict)
    find_links: tuple[str, ...] = ()
    channel: str = "conda-forge"
    backend: str = "local"
    images: dict[str, str] = field(default_factory=dict)  # "" stands for every image
    volume: str = "bugrepro"
    network: str | None = None
    script_network: bool = False  # in the sandbox or in Docker
    memory: int | None = None
    jobs: int = 1
    timeout: float | None = None
    repeat: int | None = None
    fresh: bool = False
    scheduler: str | None = None
    index_source: str | None = None  # the flag, variable or file that gave the index
    notices: tuple[str, ...] = ()  # of what was given and has no effect
    # Tells this command from others, in every process and container that works for it.
    command_id: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)

    @property
    def tasks_at_once(self) -> int:
        """How many tasks run at once: one more than the scripts, to download meanwhile."""
        return self.jobs + 1 if self.jobs > 1 else 1

    @property
    def isolates(self) -> bool:
        return self.backend != "local"

    @property
    def root(self) -> Path:
        return Path(self.cache)

    @property
    def index_name(self) -> str:
        """The index as messages name it: with its source, unless the command line gave it."""
        if not self.index_url or self.index_source in (None, "--index-url"):
            return "the index"
        return f"the index {redact(self.index_url)} (from {self.index_source})"

    @property
    def index_addresses(self) -> list[str]:
        """The addresses of all indexes without credentials, for the keys of caches."""
        return [redact(address) for address in (self.index_url or "", *self.extra_indexes)]

    def image_for(self, asked: str | None) -> str:
        asked = asked or DEFAULT_IMAGE
        return self.images.get(asked) or self.images.get("") or asked


def load_settings(
    *,
    index_url: str | None = None,
    extra_indexes: Sequence[str] = (),
    find_links: Sequence[str] = (),
    backend: str | None = None,
    base_image: Sequence[str] = (),
    jobs: int | None = None,
    timeout: float | None = None,
    repeat: int | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
    script_network: bool = False,
) -> Settings:
    notices = [*_check_variable_names(), *(n for each in find_links for n in _check_links(each))]
    network.check_variables()
    get = os.environ.get
    backend = backend or get("REPRO_BACKEND") or "local"
    if backend not in BACKENDS:
        raise UsageError(f"REPRO_BACKEND: no backend '{backend}'. {suggest(backend, BACKENDS)}")
    index = (index_url, "--index-url") if index_url else configured_index()
    if index:
        _check_index(*index)
    extras = [(each, "--extra-index-url") for each in extra_indexes]
    extras += [(each, "REPRO_EXTRA_INDEX_URL") for each in get("REPRO_EXTRA_INDEX_URL", "").split()]
    for extra in extras:
        _check_index(*extra)
    if (cpu_index := get("REPRO_CPU_INDEX", "").strip()) and cpu_index.lower() != NO_INDEX:
        _check_index(cpu_index, "REPRO_CPU_INDEX")
    budget, memory = _size_variable("REPRO_CACHE_BUDGET"), _size_variable("REPRO_MEMORY")
    if memory == 0:
        raise UsageError(
            "REPRO_MEMORY: no script can run in 0 bytes. "
            "Write a size like 4GB, or unset it for half of the machine's memory."
        )
    return Settings(
        cache=_cache_folder(),
        budget=Settings.budget if budget is None else budget,
        index_url=index[0] if index else None,
        index_source=index[1] if index else None,
        extra_indexes=tuple(dict.fromkeys(address for address, _ in extras)),
        cpu_index=cpu_index or None,
        find_links=tuple(str(Path(folder).resolve()) for folder in find_links),
        channel=get("REPRO_CONDA_CHANNEL") or Settings.channel,
        backend=backend,
        images=_images(base_image),
        volume=get("REPRO_DOCKER_VOLUME") or Settings.volume,
        network=get("REPRO_DOCKER_NETWORK") or None,
        script_network=script_network,
        memory=memory,
        jobs=jobs or usable_cores(),
        timeout=timeout,
        repeat=repeat,
        fresh=fresh,
        scheduler=scheduler,
        notices=tuple(notices),
    )


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, cgroups.core_limit() or cores)


def package_of_file(name: str) -> str | None:
    """The package that a wheel or a source archive belongs to, if its name is a proper one."""
    parse = parse_wheel_filename if name.endswith(".whl") else parse_sdist_filename
    try:
        return parse(name)[0]
    except ValueError:
        return None


def parse_size(text: str, source: str) -> int:
    """The bytes in a size like "20GB". Only 0 may lack a unit: 20 bytes would empty the cache."""
    if text.strip() == "0":
        return 0
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])(i?)b?|b)", text.strip().lower())
    if not found:
        raise UsageError(f"{source}: '{text}' is not a size. Write it like 20GB or 500MB.")
    unit: int = (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
    return int(float(found[1]) * unit)


def redact_channel(text: str) -> str:
    """The text without a conda channel's credentials, which may also be a token in its path."""
    return re.sub(r"(://[^/\s]+)/t/[^/\s]+", r"\1", redact(text))


def _size_variable(name: str) -> int | None:
    return parse_size(os.environ[name], name) if os.environ.get(name) else None


def _check_variable_names() -> Iterator[str]:
    """Refuses a misspelt REPRO_ variable. Yields a notice for one that may be another program's."""
    for name in sorted(os.environ):
        prefix, _, rest = name.upper().partition("_")
        if prefix != "REPRO" or not rest or rest.startswith("TEST_"):
            continue
        if name.isupper() and rest in _VARIABLES:
            continue
        close = difflib.get_close_matches(rest, _VARIABLES, n=1, cutoff=0.8)
        # REPRO_INDEX and REPRO_BUDGET are too short to look alike, and yet are ours.
        close += [k for k in _VARIABLES if f"{k}_".startswith(f"{rest}_") or k == f"CACHE_{rest}"]
        if close:
            choices = " or ".join(f"REPRO_{known}" for known in dict.fromkeys(close))
            raise UsageError(f"{name}: no such setting. Did you mean {choices}? If not, unset it.")
        yield f"{name} is not one of bugrepro's settings, so it has no effect"


def _check_links(folder: str) -> Iterator[str]:
    """Refuses an unusable --find-links folder, and yields a notice for each unused file."""
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        raise UsageError(
            f"--find-links: {folder} is not a folder that can be read. Name a folder of wheels."
        ) from None
    for name in names:
        if package_of_file(name):
            check_name(Path(folder, name))
        if _ARCHIVE.search(name) and not package_of_file(name):
            yield (
                f"--find-links: {readable_name(Path(folder, name))} is left out. "
                "Name it like name-1.0-py3-none-any.whl or name-1.0.tar.gz"
            )
        elif package_of_file(name) and not os.path.isfile(Path(folder, name)):
            raise UsageError(f"--find-links: {Path(folder, name)} is not a file. Remove it.")
    if not any(map(package_of_file, names)):
        yield f"--find-links: {folder} holds no wheel and no source archive"


def _check_index(address: str, source: str) -> None:
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UsageError(
            f"{source}: the index '{redact(address)}' is not an http or https address. "
            "Give one with --index-url, or a folder of wheels with --find-links."
        )


def _cache_folder() -> str:
    folder = os.environ.get("REPRO_CACHE_DIR") or platformdirs.user_cache_dir("bugrepro")
    try:
        check_name(whole := Path(folder).expanduser().resolve())
        return str(whole)
    except (RuntimeError, OSError) as error:
        raise UsageError(f"REPRO_CACHE_DIR: {folder}: {error} Name another folder.") from None


def _images(flags: Sequence[str]) -> dict[str, str]:
    variable = os.environ.get("REPRO_BASE_IMAGE", "").replace(",", " ").split()
    images = {}
    for source, texts in (("REPRO_BASE_IMAGE", variable), ("--base-image", flags)):
        for text in texts:
            asked, _, own = text.rpartition("=")
            if not own:
                raise UsageError(f"{source}: '{text}' names no image. Write IMAGE or USUAL=YOURS.")
            images[asked] = own
    return images
