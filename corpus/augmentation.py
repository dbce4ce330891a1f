"""Data augmentation: new pairs made by changing both sides of real ones in the same way."""

import random
import re
import string
from collections import Counter, defaultdict
from typing import NamedTuple

import rjieba

RARE = 4  # a word in fewer sentences than this gets made-up ones, up to this many in all
COPIES = 16_000
JOINED = 5_000

# What must stand before an English word for any other of its part of speech to fit there too.
# The keys are jieba's tags: noun, verb, adjective, place and person.
BEFORE = {
    "n": r"\b(?:[Tt]he|[Aa]n?|[Tt]his|[Mm]y|[Yy]our|[Hh]is|[Oo]ur|[Tt]heir) ",
    "v": r"(?:\b(?:to|will|can|should|must|[Pp]lease)|n't) ",
    "a": r"\b(?:very|too|so|is|are|was|an?) ",
    "ns": r"(?:^| )",
    "nr": r"(?:^| )",
}
SAME_AS = {"nz": "n", "vn": "v", "nrt": "nr", "nrfg": "nr", "z": "a"}
LATIN = re.compile(r"[A-Za-z][A-Za-z0-9-]*[A-Za-z0-9](?: [A-Z][a-z]+)*")
NUMBER = re.compile(r"(?<![\d.,])\d{2,}(?![\d.,]?\d|[万亿月日世]|st|nd|rd|th)")


class Pair(NamedTuple):
    zh: str
    en: str


def replaced(sentence: Pair, old: Pair, new: Pair) -> Pair:
    before, _, after = sentence.en.partition(old.en)
    article = "n" if new.en[0].lower() in "aeiou" else ""
    before = re.sub(r"\b([Aa])n? $", rf"\g<1>{article} ", before)
    return Pair(sentence.zh.replace(old.zh, new.zh), before + new.en + after)


def occurs_once(word: Pair, sentence: Pair) -> bool:
    return sentence.zh.count(word.zh) == sentence.en.count(word.en) == 1


def part_of_speech(word: Pair) -> str | None:
    (_, tag), *others = rjieba.tag(word.zh)
    tag = SAME_AS.get(tag, tag)
    is_name = tag in ("ns", "nr")
    fits = tag in BEFORE and not others and len(word.zh) > 1 and word.en[0].isupper() == is_name
    return tag if fits else None


def with_dictionary_words(
    frames: list[Pair], words: list[Pair], sentences: list[Pair], chance: random.Random
) -> list[Pair]:
    """A rare word in the place of a common one, so that it is learnt as part of a sentence."""
    tagged = {word.zh: (word, tag) for word in words if (tag := part_of_speech(word))}
    slots = defaultdict(list)
    for frame in frames:
        for word, tag in (tagged[zh] for zh in rjieba.cut(frame.zh) if zh in tagged):
            pattern = rf"{BEFORE[tag]}{re.escape(word.en)}\b"
            if occurs_once(word, frame) and re.search(pattern, frame.en):
                slots[tag].append((frame, word))
    counts = Counter(zh for sentence in sentences for zh in rjieba.cut(sentence.zh))
    return [
        replaced(*chance.choice(slots[tag]), word)
        for word, tag in tagged.values()
        for _ in range(min(RARE - counts[word.zh], RARE - 1))
    ]


def with_copied_words(
    frames: list[Pair], sentences: list[Pair], chance: random.Random
) -> list[Pair]:
    """Names and numbers that it cannot have seen, so that it learns to copy and not to recall."""
    terms = sorted({term for pair in sentences for term in LATIN.findall(pair.zh)})
    english = sorted({word for pair in frames for word in re.findall("[a-z]{4,}", pair.en)})

    def new_name() -> str:
        first, second = chance.sample(english, 2)
        spliced = (first[: chance.randint(2, 4)] + second[-chance.randint(2, 4) :]).title()
        acronym = "".join(chance.choices(string.ascii_uppercase, k=chance.randint(2, 4)))
        compound = first.title() + second.title()
        return chance.choices([chance.choice(terms), spliced, acronym, compound], [5, 3, 1, 1])[0]

    def slots(pattern: re.Pattern[str]) -> list[tuple[Pair, Pair]]:
        return [
            (frame, Pair(found, found))
            for frame in frames
            for found in pattern.findall(frame.zh)
            if found in pattern.findall(frame.en) and occurs_once(Pair(found, found), frame)
        ]

    tom = Pair("汤姆", "Tom")  # Tatoeba's usual subject
    people = [(frame, tom) for frame in frames if occurs_once(tom, frame)]
    made = []
    for names in (slots(LATIN), people):
        for frame, old in chance.choices(names, k=COPIES * 3 // 8):
            name = new_name()
            made.append(replaced(frame, old, Pair(name, name)))
    for frame, old in chance.choices(slots(NUMBER), k=COPIES // 4):
        number = str(chance.randrange(10 ** (len(old.en) - 1), 10 ** len(old.en)))
        made.append(replaced(frame, old, Pair(number, number)))
    return made


def joined(frames: list[Pair], chance: random.Random) -> list[Pair]:
    """Two sentences as one text, or it would stop at the first full stop."""
    couples = (chance.sample(frames, 2) for _ in range(JOINED))
    return [Pair(first.zh + second.zh, f"{first.en} {second.en}") for first, second in couples]
