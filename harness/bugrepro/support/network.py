"""The time limit, the retries and the certificates that all downloads share."""

import functools
import os
import re
from pathlib import Path

from bugrepro.support.errors import UsageError

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
CONNECTIONS = 16  # downloads at once, for each run of uv
CERTIFICATE_ADVICE = "If it has a certificate authority of its own, name that in SSL_CERT_FILE"


def timeout_seconds() -> int:
    return _whole_number("UV_HTTP_TIMEOUT", default=30, least=1, most=86_400)


def retries() -> int:
    return _whole_number("UV_HTTP_RETRIES", default=2, least=0, most=100)


def check_variables() -> None:
    timeout_seconds()
    retries()
    for name, value in _certificate_variables():
        if not any(map(os.path.exists, _paths(name, value))):
            raise UsageError(f"{name}: {value} does not exist. Correct the path, or unset it.")


def certificates() -> bytes:
    """The trusted certificates, as PEM: the variables', or else the system's and Mozilla's."""
    return _certificates(_certificate_variables())


def _whole_number(name: str, *, default: int, least: int, most: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not re.fullmatch(r"[0-9]{1,9}", text) or not least <= int(text) <= most:
        raise UsageError(
            f"{name}: '{text}' is not a whole number from {least} to {most}. "
            f"Write it like {default}."
        )
    return int(text)


def _certificate_variables() -> tuple[tuple[str, str], ...]:
    return tuple((n, os.environ[n]) for n in _CERTIFICATE_VARIABLES if os.environ.get(n))


def _paths(name: str, value: str) -> list[str]:
    return list(filter(None, value.split(os.pathsep))) if name == "SSL_CERT_DIR" else [value]


@functools.cache
def _certificates(variables: tuple[tuple[str, str], ...]) -> bytes:
    import ssl  # slow to load, and a warm run downloads nothing

    import certifi

    found = []
    for name, value in variables:
        own = [each for path in _paths(name, value) for each in _certificates_in(path)]
        if not own and name != "SSL_CERT_DIR":
            raise UsageError(f"{name}: {value} holds no certificate. Name a readable PEM file.")
        found += own
    if not found:
        usual = filter(None, (ssl.get_default_verify_paths().cafile, certifi.where()))
        found = [each for path in usual for each in _certificates_in(path)]
    return b"\n".join(dict.fromkeys(found)) + b"\n"


def _certificates_in(place: str) -> list[bytes]:
    path = Path(place)
    files = sorted(path.glob("*")) if os.path.isdir(path) else [path]
    readable = (file for file in files if os.path.isfile(file) and os.access(file, os.R_OK))
    return [each for file in readable for each in _CERTIFICATE.findall(file.read_bytes())]
