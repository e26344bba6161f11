"""What counts as a credential, in an address or a variable.

The same answer decides whether an index is private, and what is kept out of a comment.
"""

import base64
import os
import re
from urllib.parse import SplitResult, unquote, urlsplit

from bugrepro.support.errors import redact
from bugrepro.support.settings import FROM_UV, Settings

# A user's name or a folder of this length cannot be told from a token, so it counts as one.
_SHORTEST_TOKEN = 16
_SECRET_NAME = re.compile(
    r"(?i)(.*_)?(\w*TOKEN|(API)?KEY|SECRET|PASS(WORD)?|AUTH|CREDENTIALS?)(_.*)?"
)


def is_secret(name: str, value: str) -> bool:
    """Of a variable: by its name, or because the user passes on a long value of their own."""
    return bool(
        _SECRET_NAME.fullmatch(name) or (os.environ.get(name) == value and tokens_among([value]))
    )


def unsaved_secret(name: str) -> str:
    return f"{name} looks like a secret, so it was not saved. Give it again for each run."


def may_be_private(settings: Settings) -> bool:
    """Whether there is an extra index, or an index that this machine asks with credentials."""
    indexes = filter(None, (settings.index_url, *settings.cpu_indexes.values()))
    addresses = (urlsplit(each) for each in indexes if not each.startswith(FROM_UV))
    return bool(settings.extra_indexes) or any(map(secrets_for, addresses))


def secrets_for(address: SplitResult) -> list[str]:
    """Those in the address and under its host in .netrc, in each form in which they are sent."""
    from requests.utils import get_netrc_auth  # slow to load

    found = [address.query, *tokens_among(address.path.split("/"))]
    logins = [(address.username or "", address.password or ""), get_netrc_auth(address.geturl())]
    for user, password in filter(None, logins):
        if user or password:
            header = base64.b64encode(unquote(f"{user}:{password}").encode()).decode()
            found += [password or user, unquote(password or user), header, *tokens_among([user])]
    return list(filter(None, found))


def without_secrets(address: str) -> str:
    """For a file that will be shared. The word TOKEN marks the place of one in the path."""
    parts = urlsplit(redact(address))
    folders = ("TOKEN" if tokens_among([each]) else each for each in parts.path.split("/"))
    return parts._replace(path="/".join(folders), query="").geturl()


def tokens_among(words: list[str]) -> list[str]:
    return [word for word in words if len(word) >= _SHORTEST_TOKEN]
