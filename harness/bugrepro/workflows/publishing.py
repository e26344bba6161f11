"""What results must not tell of this machine and its user, by where they go."""

import os
import sys
import tempfile
from pathlib import Path
from urllib.request import getproxies_environment

from bugrepro.results.model import Cell, Results, TriageInfo
from bugrepro.results.privacy import Private, without_private
from bugrepro.support.credentials import is_secret
from bugrepro.support.settings import FROM_UV, Settings
from bugrepro.workflows.options import Command, Environments, Installing, Outputs, TriageOptions

_PATH_VARIABLES = (
    *("REPRO_CACHE_DIR", "REPRO_PROFILES", "NETRC"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)
_DOCKER_VOLUME = "/repro"
# These are for whoever ran the command, and no comment shows them.
_FOR_THE_USER = {(Cell, "log"), (Cell, "replay"), (Results, "new_case"), (TriageInfo, "report")}


def fit_to_store(results: Results, options: Command) -> Results:
    """With no secrets. A triage loses more, since `repro comment` may run on another machine."""
    if secrets := _secrets(options):
        results = without_private(results, Private(secrets=secrets))
    if isinstance(options, TriageOptions):
        return without_private(results, _places(options), lambda *field: field in _FOR_THE_USER)
    return results


def fit_to_post(results: Results, options: Command) -> Results:
    return without_private(results, _places(options))


def fit_for_a_page(results: Results, options: Command) -> Results:
    """A page makes the paths in its commands relative by itself."""
    return without_private(results, _places(options), lambda _, name: name == "replay")


def _secrets(options: Command) -> list[str]:
    found = [os.environ.get(name, "") for name in ("GH_TOKEN", "GITHUB_TOKEN")]
    for name, value in options.to(Installing).env:
        # A short value may be a release's number, which other commands' results must keep.
        is_passed_on = isinstance(options, TriageOptions) and os.environ.get(name) == value
        found += [value] if is_passed_on or is_secret(name, value) else []
    return list(filter(None, found))


def _places(options: Command) -> Private:
    variables, addresses = os.environ, list[str]()
    paths: list[str | Path] = [os.path.expanduser("~"), os.curdir, tempfile.gettempdir()]
    paths += [sys.prefix, __file__, _DOCKER_VOLUME, *options.to(Outputs).outputs.values()]
    paths += filter(None, [getattr(options, "case", None)])
    paths += (
        each for name in _PATH_VARIABLES for each in variables.get(name, "").split(os.pathsep)
    )
    places = [variables.get("DOCKER_HOST")]
    if isinstance(options, Environments):
        settings = options.settings()
        addresses += _addresses(settings)
        paths += [settings.cache, settings.root / "pythons", *settings.find_links]
        places += [settings.channel, settings.index_source]
    # Each of these may be a path, an address, or a mere name.
    for place in filter(None, places):
        local = place.removeprefix("file://").removeprefix("unix://")
        if os.path.exists(local):
            paths.append(local)
        elif "://" in place:
            addresses.append(place)
    return Private(addresses, [*map(os.path.abspath, paths), *map(os.path.realpath, paths)])


def _addresses(settings: Settings) -> list[str]:
    # Imported here, since `report` must work on any system.
    from bugrepro.environments.planning.cpu_index import cpu_indexes
    from bugrepro.environments.planning.profiles import load_profiles

    proxies = [address for kind, address in getproxies_environment().items() if kind != "no"]
    found = [settings.index_url, *settings.extra_indexes, settings.scheduler, *proxies]
    cpu_addresses = cpu_indexes(settings, load_profiles()).values()
    found += (address for address in cpu_addresses if not address.startswith(FROM_UV))
    found += (image for image in settings.images.values() if "/" in image)
    return list(filter(None, found))
