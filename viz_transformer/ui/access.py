"""Local mode trusts whoever is at this machine. Public mode trusts only the owner's link."""

import os
import secrets
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def is_public(host: str, share: bool = False, proxied: bool = False) -> bool:
    """Whether anyone but this machine's user can reach a server that is started so."""
    return proxied or share or "SPACE_ID" in os.environ or not is_loopback(host)


@dataclass(frozen=True)
class Access:
    public: bool
    owner_key: str = field(default_factory=lambda: secrets.token_urlsafe(16), repr=False)

    def is_owner(self, key: str, host_header: str) -> bool:
        if secrets.compare_digest(key.encode(errors="replace"), self.owner_key.encode()):
            return True
        # Another name for this machine means a tunnel, or a web page that rebound its own name.
        return not self.public and is_loopback(urlsplit(f"//{host_header}").hostname or "")
