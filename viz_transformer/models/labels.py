"""Turns a token's text into a label that a reader can see."""

import unicodedata

WHITE_SPACE = {" ": "␣", "\n": "↵", "\r": "↵", "\t": "⇥"}


def visible(text: str) -> str:
    """The space before a word is implied. Any other blank or control character gets a sign."""
    if text[:1] == " " and text[1:2].strip():
        text = text[1:]
    return "".join(visible_character(character) for character in text)


def visible_character(character: str) -> str:
    if character in WHITE_SPACE:
        return WHITE_SPACE[character]
    if unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp", "Zs"):
        return f"U+{ord(character):04X}"
    return character
