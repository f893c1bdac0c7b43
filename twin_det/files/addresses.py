"""Keeping the secrets in an address out of messages, also where the address is mistyped."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

# A scheme, however it was typed; a user and password before a host; or a password among the parameters.
_ADDRESS = re.compile(r"^\W*\w{2,}([:;]\s*[/\\]|//)|:.*@|[/?].*(pass|pwd|token|key)\w*=", re.I | re.S)


def public_name(source: object) -> str:
    """An address's scheme and host, or else the path itself. Passwords come anywhere else in an address."""
    text = str(source)
    if not _ADDRESS.search(text) or os.path.exists(text):
        return text
    scheme = re.match(r"\w+:/+", text)
    rest = text[scheme.end() if scheme else 0 :]
    host = re.split(r"[/?#]", rest.rpartition("@")[2])[0]
    # With an @ after the first slash, there is no telling which part is the host.
    plain = re.fullmatch(r"([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?", host, re.I) and not re.search(
        r"[/?#].*@", rest
    )
    return f"{scheme[0] if scheme else ''}{host if plain else '...'}"


def without_secrets(message: str, arguments: Iterable[str]) -> str:
    """`message` with each of the arguments that is an address cut down to its public name."""
    for argument in arguments:
        value = re.sub(r"^--[\w-]+=", "", argument)
        if (name := public_name(value)) != value:
            for spelling in (value, repr(value)[1:-1], str(Path(value))):
                message = message.replace(spelling, name)
    return message
