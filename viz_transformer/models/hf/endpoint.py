"""The Hub's endpoint, or the mirror that HF_ENDPOINT names, and whether it may get the token."""

import os
from typing import Literal

from huggingface_hub import constants
from huggingface_hub.utils import httpx

HUB = ("https://huggingface.co", "https://hf.co")
TRUSTED_ENV = "VIZ_TRANSFORMER_TOKEN_ENDPOINT"  # an address, so that it covers no later mirror


def is_one_of(*addresses: str) -> bool:
    return constants.ENDPOINT.rstrip("/").lower() in (a.rstrip("/").lower() for a in addresses)


def is_hub() -> bool:
    return is_one_of(*HUB)


def may_get_token() -> bool:
    return is_one_of(*HUB, os.environ.get(TRUSTED_ENV, ""))


def token() -> Literal[False] | None:
    """For `token=` in every call. Left to itself, huggingface_hub sends it to any endpoint."""
    return None if may_get_token() else False


def host() -> str:
    """Without any password."""
    return httpx.URL(constants.ENDPOINT).netloc.decode()
