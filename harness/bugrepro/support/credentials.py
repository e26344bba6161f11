"""What counts as a credential for an address.

The same answer decides whether an index is private, and what is kept out of a comment.
"""

import base64
from urllib.parse import SplitResult, unquote, urlsplit

from bugrepro.support.errors import redact
from bugrepro.support.settings import FROM_UV, Settings

# A user's name or a folder of this length cannot be told from a token, so it counts as one.
_SHORTEST_TOKEN = 16


def may_be_private(settings: Settings) -> bool:
    """Whether there is an extra index, or an index that this machine asks with credentials."""
    indexes = filter(None, (settings.index_url, *settings.cpu_indexes.values()))
    addresses = (urlsplit(each) for each in indexes if not each.startswith(FROM_UV))
    return bool(settings.extra_indexes) or any(map(secrets_for, addresses))


def secrets_for(address: SplitResult) -> list[str]:
    """Those in the address and under its host in .netrc, in each form in which they are sent."""
    from requests.utils import get_netrc_auth  # slow to load

    found = [address.query, *_tokens(address.path.split("/"))]
    logins = [(address.username or "", address.password or ""), get_netrc_auth(address.geturl())]
    for user, password in filter(None, logins):
        if user or password:
            header = base64.b64encode(unquote(f"{user}:{password}").encode()).decode()
            found += [password or user, unquote(password or user), header, *_tokens([user])]
    return list(filter(None, found))


def without_secrets(address: str) -> str:
    """For a file that will be shared. The word TOKEN marks the place of one in the path."""
    parts = urlsplit(redact(address))
    folders = ("TOKEN" if _tokens([each]) else each for each in parts.path.split("/"))
    return parts._replace(path="/".join(folders), query="").geturl()


def _tokens(words: list[str]) -> list[str]:
    return [word for word in words if len(word) >= _SHORTEST_TOKEN]
