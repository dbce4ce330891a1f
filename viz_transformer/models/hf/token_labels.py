"""Readable labels for subword tokens, by way of the bytes that they stand for."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from viz_transformer.formatting import visible

PieceDecoder = Callable[[str], bytes]

# GPT-2 writes each byte as one printable character: itself if it is one, else the next from 256 on.
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
UNPRINTABLE = [byte for byte in range(256) if byte not in PRINTABLE]
BYTE_OF_CHARACTER = {256 + index: byte for index, byte in enumerate(UNPRINTABLE)}
BYTE_PIECE = re.compile("<0x([0-9A-F]{2})>")
STRAY_BYTE = re.compile("[\udc80-\udcff]")  # how "surrogateescape" keeps a byte of no character
UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def byte_level(piece: str) -> bytes:
    """Ġcat → b" cat" (GPT-2, RoBERTa, BART, Llama 3, Qwen, and ByT5 without the stand-ins)"""
    return piece.translate(BYTE_OF_CHARACTER).encode("latin-1")


def byte_level_words(piece: str) -> bytes:
    """cat</w> → b"cat " (CLIP)"""
    return byte_level(piece.replace("</w>", " "))


def word_piece(piece: str) -> bytes:
    """cat → b" cat", ##s → b"s" (BERT, DistilBERT)"""
    return (piece[2:] if piece.startswith("##") and piece != "##" else f" {piece}").encode()


def sentence_piece(piece: str) -> bytes:
    """▁cat → b" cat", <0xE7> → that byte (T5, Marian, Llama 2), cat</w> → b"cat " (GPT-1)"""
    if byte := BYTE_PIECE.fullmatch(piece):
        return bytes.fromhex(byte[1])
    return piece.replace("▁", " ").replace("</w>", " ").encode()


@dataclass(frozen=True)
class TokenLabel:
    label: str
    text: str  # the characters that begin in this piece
    mid_character: bool


def label_pieces(pieces: Sequence[bytes]) -> list[TokenLabel]:
    """The three bytes of 猫, as three pieces, become 猫 1/3, 猫 2/3 and 猫 3/3."""
    owners = [index for index, piece in enumerate(pieces) for _ in piece]
    text = b"".join(pieces).decode("utf-8", "surrogateescape")
    ends = accumulate(len(character.encode("utf-8", "surrogateescape")) for character in text)
    parts: list[list[tuple[str, str]]] = [[] for _ in pieces]  # (character, "" or "2/3")
    start = 0
    for character, end in zip(text, ends, strict=True):
        sharing = list(dict.fromkeys(owners[start:end]))
        for number, owner in enumerate(sharing, 1):
            parts[owner].append((character, f"{number}/{len(sharing)}" if sharing[1:] else ""))
        start = end
    return [label_piece(part) for part in parts]


def label_piece(parts: Sequence[tuple[str, str]]) -> TokenLabel:
    begun = "".join(character for character, share in parts if share[:1] in ("", "1"))
    if len(parts) > 1 and parts[0][0] == " " and parts[1][0].strip():
        parts = parts[1:]
    elif len(parts) > 1 and parts[-1][0] == " " and parts[-2][0].strip():
        parts = parts[:-1]
    words = []
    for whole, group in groupby(parts, lambda part: not part[1] and not STRAY_BYTE.match(part[0])):
        if whole:
            words.append(visible("".join(character for character, _ in group)))
        else:
            words += [
                f"{visible(c)} {share}" if share else f"0x{ord(c) & 255:X}" for c, share in group
            ]
    mid_character = bool(parts) and parts[0][1][:1] not in ("", "1")
    return TokenLabel(" ".join(words), STRAY_BYTE.sub("", begun), mid_character)


def joins_word(before: str, after: str) -> bool:
    """Whether two stretches of text meet inside a word. Chinese words need a segmenter instead."""
    return bool(before and after) and in_word(before[-1]) and in_word(after[0])


def in_word(character: str) -> bool:
    lettered = unicodedata.category(character)[0] in "LMN"
    return lettered and not unicodedata.name(character, "").startswith(UNSPACED_SCRIPTS)
