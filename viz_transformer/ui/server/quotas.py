"""What a public server spends on models. Together these keep it within 16 GB of memory.

The caps on training are in components/runs/limits.py, and docs/deploying.md states them all.
"""

import os
from collections.abc import Mapping

from viz_transformer.errors import InputError
from viz_transformer.models import memory
from viz_transformer.models.text import TextModel

TEXTS = "text corrupt answer against pair target text_b others prefix reference probe probe_target"
CHARACTERS = 2_000
TOKENS = 512
LENS_POSITIONS = 120  # the logit lens scores the whole vocabulary at each, after every layer
SWEEP_TOKENS = 48  # patching or ablating runs the model once for each head, or layer and token
TRACE_BYTES = 200_000_000  # BERT at 512 tokens takes 154 MB
MEDIA_TRACE_BYTES = 300_000_000  # Whisper's encoder takes 216 MB, however short the clip
KEPT_TRACE_BYTES = 600_000_000
KEPT_DERIVED_BYTES = 1_000_000_000
REQUEST_BYTES = 5_000_000  # pasted data of the largest size, escaped as JSON
UPLOAD_BYTES, LOCAL_UPLOAD_BYTES = 12_000_000, 50_000_000  # a phone's photo takes up to about 10 MB
UNCLAIMED_UPLOAD_BYTES, CLAIMED_UPLOAD_BYTES, UPLOAD_HOURS = 500_000_000, 700_000_000, 12
# Enough for the Back button to find the last few, and nobody crowds the others out.
UPLOADS_PER_VISITOR = {"image": 4, "audio": 4, "data": 20}
PAGES_AT_ONCE, PAGES_WAITING = 4, 100
FILE_ROWS, FILE_CHARACTERS = 1_000, 100_000  # of a larger file, Explain reads an even sample
CALLS_WAITING = 64  # the API answers one at a time
ATTRIBUTION_OPERATIONS = 8e12  # of one job on the Words tab: about 36,000 tokens through BERT
JOBS_AT_ONCE, JOBS_PER_VISITOR = 3, 2


def model_bytes() -> int:
    """A quarter of the machine's memory, unless its owner has set an amount."""
    return memory.model_memory() // (1 if memory.MEMORY_ENV in os.environ else 2)


def upload_bytes(public: bool) -> int:
    return UPLOAD_BYTES if public else LOCAL_UPLOAD_BYTES


def request_bytes(public: bool) -> int:
    return REQUEST_BYTES if public else LOCAL_UPLOAD_BYTES


def check_characters(parameters: Mapping[str, str]) -> None:
    for name in TEXTS.split():
        if (length := len(parameters.get(name, ""))) > CHARACTERS:
            raise InputError("public.too_many_characters", name, length=length, limit=CHARACTERS)


def check_tokens(model: TextModel, text: str) -> None:
    """A search keeps no trace, so only this bounds the keys and values that it holds."""
    # A token stands for a byte or more, so a short text needs no counting.
    may_exceed = min(model.info.max_length, len(text.encode(errors="replace"))) > TOKENS
    if may_exceed and (length := len(model.tokenize(text))) > TOKENS:
        raise InputError("public.too_many_tokens", "text", length=length, limit=TOKENS)
