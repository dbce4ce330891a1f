"""How much room a text takes. Estimated, since the browser's fonts and a file's differ."""

import unicodedata

WIDTHS = dict.fromkeys("fijlrtI.,'!", 0.4) | dict.fromkeys("<>=+&", 0.85)
WIDTHS |= dict.fromkeys("mwMW@%", 1.0)
USUAL_WIDTH = 0.66


def is_wide(character: str) -> bool:
    """True for Chinese characters and the like, which fill a square."""
    return unicodedata.east_asian_width(character) in ("W", "F")


def ems(text: str) -> float:
    """About how wide `text` is, in units of the font's size."""
    return sum(1.0 if is_wide(c) else WIDTHS.get(c, USUAL_WIDTH) for c in text)
