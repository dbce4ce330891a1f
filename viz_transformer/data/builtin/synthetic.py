"""Tasks made by a rule. Each can be solved by a pattern of attention that is easy to recognise."""

import datetime
import random
import string

from viz_transformer.training.examples import Pair, Passage

EXAMPLES = 12_000
# Spelt out, since the standard library's names follow the computer's language.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
NUMERALS = "〇一二三四五六七八九"
FIRST_DAY, LAST_DAY = datetime.date(1950, 1, 1), datetime.date(2049, 12, 31)


def reversals() -> list[Pair]:
    return [Pair(digits, digits[::-1]) for digits in digit_strings()]


def sortings() -> list[Pair]:
    return [Pair(digits, "".join(sorted(digits))) for digits in digit_strings()]


def digit_strings() -> list[str]:
    draw = random.Random(0)
    return ["".join(draw.choices(string.digits, k=draw.randint(5, 10))) for _ in range(EXAMPLES)]


def repeats() -> list[Passage]:
    """Random letters, three times over. Their number varies, so no fixed look back can work."""
    draw = random.Random(0)
    rounds = (draw.sample(string.ascii_lowercase, draw.randint(4, 10)) for _ in range(EXAMPLES))
    return [Passage(" ".join(letters * 3)) for letters in rounds]


def dates() -> list[Pair]:
    """Each day comes once, so a held-out date was never seen in any spelling."""
    draw = random.Random(0)
    numbers = draw.sample(range(FIRST_DAY.toordinal(), LAST_DAY.toordinal() + 1), EXAMPLES)
    days = map(datetime.date.fromordinal, numbers)
    return [Pair(draw.choice(spellings(day)), day.isoformat()) for day in days]


def spellings(date: datetime.date) -> list[str]:
    year, month, day = date.year, MONTHS[date.month - 1], date.day
    chinese_year = "".join(NUMERALS[int(digit)] for digit in str(year))
    return [
        f"{month} {day}, {year}",
        f"{day} {month} {year}",
        f"{day} {month[:3]} {year}",
        f"{year}年{date.month}月{day}日",
        f"{chinese_year}年{chinese_number(date.month)}月{chinese_number(day)}日",
    ]


def chinese_number(number: int) -> str:
    """7 is 七, 17 is 十七, and 20 is 二十."""
    tens, ones = divmod(number, 10)
    return NUMERALS[tens] * (tens > 1) + "十" * (tens > 0) + NUMERALS[ones] * (ones > 0)
