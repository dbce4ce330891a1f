"""Number formatting and text measurement, shared by the builders and the painters."""

import re
import unicodedata

WIDTHS = dict.fromkeys("fijlrtI.,'!", 0.4) | dict.fromkeys("<>=+&", 0.85)
WIDTHS |= dict.fromkeys("mwMW@%", 1.0)
USUAL_WIDTH = 0.66
CJK = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef\U00020000-\U0003134f]+")


def format_number(value: float, style: str) -> str:
    """Like `format`, with a true minus sign."""
    return format(value, f"z{style}").replace("-", "−").replace("inf", "∞")


def percent(probability: float) -> str:
    return f"{100 * probability:.1f}%" if probability >= 0.001 else f"{100 * probability:.1g}%"


def is_cjk(text: str) -> bool:
    """Whether it is all Chinese, Japanese or Korean, which can be set from top to bottom."""
    return bool(CJK.fullmatch(text))


def text_width(text: str) -> float:
    """In ems, which are units of the font size. An estimate, since the painters' fonts differ."""
    return sum(
        1.0 if unicodedata.east_asian_width(c) in ("W", "F") else WIDTHS.get(c, USUAL_WIDTH)
        for c in text
    )
