"""What a comment must not tell of this machine, by its settings."""

import os
import sys
import tempfile
from pathlib import Path
from urllib.request import getproxies_environment

from bugrepro.environments.planning.cpu_index import cpu_indexes
from bugrepro.environments.planning.profiles import load_profiles
from bugrepro.results.model import Results
from bugrepro.results.privacy import Private, without_private
from bugrepro.support.settings import FROM_UV
from bugrepro.workflows.options import TriageOptions

_PATH_VARIABLES = (
    *("REPRO_PROFILES", "NETRC"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)
_DOCKER_VOLUME = "/repro"


def fit_to_publish(results: Results, options: TriageOptions) -> Results:
    """The results themselves are cleaned, since `repro comment` may run on another machine."""
    return without_private(results, _private(options))


def _private(options: TriageOptions) -> Private:
    settings, variables = options.settings(), os.environ
    proxies = [address for kind, address in getproxies_environment().items() if kind != "no"]
    addresses = [settings.index_url, *settings.extra_indexes, settings.scheduler, *proxies]
    cpu_addresses = cpu_indexes(settings, load_profiles()).values()
    addresses += (address for address in cpu_addresses if not address.startswith(FROM_UV))
    addresses += (image for image in settings.images.values() if "/" in image)

    paths: list[str | Path] = [settings.cache, settings.root / "pythons", _DOCKER_VOLUME]
    paths += settings.find_links
    paths += [os.path.expanduser("~"), os.curdir, tempfile.gettempdir(), sys.prefix, __file__]
    paths += filter(None, [options.case, *options.outputs.values()])
    paths += (
        each for name in _PATH_VARIABLES for each in variables.get(name, "").split(os.pathsep)
    )
    # Each of these may be a path, an address, or a mere name.
    for place in filter(
        None, (settings.channel, settings.index_source, variables.get("DOCKER_HOST"))
    ):
        local = place.removeprefix("file://").removeprefix("unix://")
        if os.path.exists(local):
            paths.append(local)
        elif "://" in place:
            addresses.append(place)

    secrets = [variables.get(name, "") for name in ("GH_TOKEN", "GITHUB_TOKEN")]
    # As with --env HF_TOKEN=$HF_TOKEN. Other values are part of the script that is posted.
    secrets += (value for name, value in options.env if variables.get(name) == value)
    return Private(
        addresses=list(filter(None, addresses)),
        paths=[*(os.path.abspath(p) for p in paths), *(os.path.realpath(p) for p in paths)],
        secrets=secrets,
    )
