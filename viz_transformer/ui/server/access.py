"""Who the owner is: in local mode whoever is at this machine, in public mode the key's holder."""

import os
import secrets
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from viz_transformer.errors import InputError
from viz_transformer.ui.server.hosting import on_space

OWNER_KEY = "VIZ_TRANSFORMER_OWNER_KEY"
MIN_KEY_LENGTH = 16


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def is_public(host: str, share: bool = False, proxied: bool = False) -> bool:
    """Whether anyone but this machine's user can reach a server that is started so."""
    return proxied or share or on_space() or not is_loopback(host)


def is_local_host(host_header: str) -> bool:
    """Another name means a tunnel, or DNS rebinding: a web page's own name for this machine."""
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


def new_owner_key() -> str:
    """A random one lasts until the server stops. A Space's owner has to set theirs as a secret."""
    key = os.environ.get(OWNER_KEY) or secrets.token_urlsafe(MIN_KEY_LENGTH)
    if len(key) < MIN_KEY_LENGTH:
        raise InputError("public.weak_key", setting=OWNER_KEY, length=MIN_KEY_LENGTH)
    return key


def same_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(*(s.encode(errors="backslashreplace") for s in (given, secret)))


@dataclass(frozen=True)
class Access:
    public: bool
    owner_key: str = field(default_factory=new_owner_key, repr=False)

    def is_owner(self, key: str, host_header: str) -> bool:
        is_here = not self.public and is_local_host(host_header)
        return is_here or same_secret(key, self.owner_key)
