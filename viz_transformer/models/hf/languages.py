"""The language tags of a multilingual translation model, such as NLLB, M2M-100 or mBART."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, NamedTuple, Self

from viz_transformer.errors import InputError
from viz_transformer.strings import Message

NLLB_CODE = re.compile("[a-z]{3}_[A-Z][a-z]{3}")  # such as fra_Latn


class Languages(NamedTuple):
    source: str
    target: str  # empty: the model chooses

    def changed(self, source: str, target: str, tags: Mapping[str, int]) -> Self:
        for field, code in (("source_language", source), ("target_language", target)):
            if code and code not in tags:
                typed = str(code)[:40]
                codes = ", ".join(get_close_matches(typed, tags, n=6, cutoff=0))
                raise InputError("hub.no_such_language", field, language=typed, codes=codes)
        return self._replace(source=source or self.source, target=target or self.target)

    @property
    def note(self) -> Message:
        key = "hub.languages" if self.target else "hub.no_target_language"
        return Message(key, **self._asdict())


def language_tags(tokenizer: Any) -> dict[str, int]:
    """code → its token's id. Empty for a model between two fixed languages."""
    if not getattr(tokenizer, "src_lang", None):
        return {}
    added = {
        code: i for code, i in tokenizer.get_added_vocab().items() if NLLB_CODE.fullmatch(code)
    }
    return dict(sorted((getattr(tokenizer, "lang_code_to_id", None) or added).items()))


def tag_setting(tokenizer: Any) -> str:
    """The first mBART starts its decoder with the tag. The others make it the first output."""
    starts = type(tokenizer).__name__.startswith(("MBartTokenizer", "PLBart"))
    return "decoder_start_token_id" if starts else "forced_bos_token_id"


def default_languages(tokenizer: Any, generation_config: Any, tags: Mapping[str, int]) -> Languages:
    """Those that the checkpoint was saved with."""
    forced = getattr(generation_config, tag_setting(tokenizer))
    target = next((code for code, tag in tags.items() if tag == forced), tokenizer.tgt_lang)
    return Languages(tokenizer.src_lang, target if target in tags else "")


@contextmanager
def using_languages(tokenizer: Any, languages: Languages | None) -> Iterator[None]:
    """The tokenizer is shared, perhaps with the user's own program, so it is put back."""
    if languages is None:
        yield
        return
    before = tokenizer.src_lang, tokenizer.tgt_lang
    tokenizer.src_lang, tokenizer.tgt_lang = languages.source, languages.target or languages.source
    try:
        yield
    finally:
        tokenizer.src_lang, tokenizer.tgt_lang = before
