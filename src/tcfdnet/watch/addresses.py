"""Addresses as they may be shown. Cameras take passwords before the host, in the path and in the query."""

import re
from urllib.parse import SplitResult, urlsplit

from tcfdnet.errors import TcfdnetError

ADDRESS = re.compile(r"([a-z][a-z\d]{1,15})://(.*)", re.IGNORECASE | re.DOTALL)
HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?)(?:[/?#][^@]*)?", re.IGNORECASE)


def scheme_of(text: str) -> str | None:
    return found[1].lower() if (found := ADDRESS.fullmatch(text)) else None


def shown(text: str) -> str:
    """An address's scheme and host alone. Other text is hidden if it may be a mistyped address."""
    if found := ADDRESS.fullmatch(text):
        host = HOST.fullmatch(found[2])
        return f"{found[1].lower()}://{host[1] if host else '...'}"
    return "(hidden, as it may hold a password)" if re.search(r"[@?=]|:/", text) else text


def split(address: str, schemes: tuple[str, ...], what: str) -> SplitResult:
    if scheme_of(address) not in schemes:
        raise TcfdnetError(f"{what} must begin with {' or '.join(f'{scheme}://' for scheme in schemes)}.")
    try:
        parts = urlsplit(address)
        if parts.hostname and parts.port != 0 and address.isprintable():
            return parts
    except ValueError:  # whose message would quote part of the password
        pass
    raise TcfdnetError(f"{what} has no valid host and port. In a password, write / ? # @ as %2F %3F %23 %40.")
