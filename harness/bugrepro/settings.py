"""Settings that hold for a whole command, from flags and the environment."""

import configparser
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from bugrepro.errors import UsageError, suggest

BACKENDS = ("local", "docker")
DEFAULT_IMAGE = "debian:bookworm-slim"


@dataclass(frozen=True)
class Settings:
    cache: str
    budget: int = 20 * 10**9
    index_url: str | None = None  # None is the libraries' own default
    find_links: tuple[str, ...] = ()
    channel: str = "conda-forge"
    backend: str = "local"
    images: dict[str, str] = field(default_factory=dict)  # "" stands for every image
    volume: str = "bugrepro"
    network: str | None = None
    memory: int | None = None
    jobs: int = 1
    timeout: float | None = None
    repeat: int | None = None
    fresh: bool = False
    scheduler: str | None = None

    @property
    def root(self) -> Path:
        return Path(self.cache)

    def image_for(self, asked: str | None) -> str:
        asked = asked or DEFAULT_IMAGE
        return self.images.get(asked) or self.images.get("") or asked


def load_settings(
    *,
    index_url: str | None = None,
    find_links: Sequence[str] = (),
    backend: str | None = None,
    base_image: Sequence[str] = (),
    jobs: int | None = None,
    timeout: float | None = None,
    repeat: int | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
) -> Settings:
    get = os.environ.get
    backend = backend or get("REPRO_BACKEND") or "local"
    if backend not in BACKENDS:
        raise UsageError(f"REPRO_BACKEND: no backend '{backend}'. {suggest(backend, BACKENDS)}")
    for folder in find_links:
        if not Path(folder).is_dir():
            raise UsageError(f"--find-links: {folder} is not a folder. Name a folder of wheels.")
    index_url = index_url or _configured_index()
    if index_url and not re.match("https?://[^/]", index_url):
        raise UsageError(
            f"the index '{redact(index_url)}' is not an http or https address. "
            "Give one with --index-url, or a folder of wheels with --find-links."
        )
    images = [*get("REPRO_BASE_IMAGE", "").replace(",", " ").split(), *base_image]
    cache = get("REPRO_CACHE_DIR") or platformdirs.user_cache_dir("bugrepro")
    return Settings(
        cache=str(Path(cache).expanduser().resolve()),
        budget=_size_variable("REPRO_CACHE_BUDGET") or Settings.budget,
        index_url=index_url,
        find_links=tuple(str(Path(folder).resolve()) for folder in find_links),
        channel=get("REPRO_CONDA_CHANNEL") or Settings.channel,
        backend=backend,
        images={asked: own for asked, _, own in (image.rpartition("=") for image in images)},
        volume=get("REPRO_DOCKER_VOLUME") or Settings.volume,
        network=get("REPRO_DOCKER_NETWORK") or None,
        memory=_size_variable("REPRO_MEMORY"),
        jobs=jobs or usable_cores(),
        timeout=timeout,
        repeat=repeat,
        fresh=fresh,
        scheduler=scheduler,
    )


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def parse_size(text: str, source: str) -> int:
    """Only 0 may lack a unit: as bytes, a budget of "20" would empty the cache."""
    if text.strip() == "0":
        return 0
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?)b?|b)", text.strip().lower())
    if not found:
        raise UsageError(f"{source}: '{text}' is not a size. Write it like 20GB or 500MB.")
    unit: int = (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
    return int(float(found[1]) * unit)


def redact(text: str) -> str:
    """The text without the user and password of any address in it."""
    return re.sub(r"(?<=://)[^/\s]+@", "", text)


def _size_variable(name: str) -> int | None:
    return parse_size(os.environ[name], name) if os.environ.get(name) else None


def _configured_index() -> str | None:
    """Only the index is taken from pip's settings: the others would change what resolves."""
    for name in ("REPRO_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        if os.environ.get(name):
            return os.environ[name]
    parser = configparser.RawConfigParser(strict=False)
    paths = [
        platformdirs.site_config_path("pip") / "pip.conf",
        Path("/etc/pip.conf"),
        Path.home() / ".pip" / "pip.conf",
        platformdirs.user_config_path("pip") / "pip.conf",
        Path(sys.prefix) / "pip.conf",
        Path(os.environ.get("PIP_CONFIG_FILE", os.devnull)),
    ]
    try:
        parser.read(paths, encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        where = getattr(error, "source", "pip.conf")
        raise UsageError(f"{where}: cannot be read. Mend it, or pass --index-url.") from None
    keys = [(part, key) for part in ("install", "global") for key in ("index-url", "index_url")]
    return next((parser.get(*key) for key in keys if parser.has_option(*key)), None)
