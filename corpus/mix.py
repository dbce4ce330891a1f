"""Builds the translators' training file from public pairs and the model-written ones.

python corpus/mix.py FOLDER

FOLDER holds tatoeba-zh-en and open-zh-en (see README.md), and gets translators/{train,dev}.tsv.
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from augmentation import Pair, joined, with_copied_words, with_dictionary_words

from viz_transformer.models.native.normalization import chinese

HERE = Path(__file__).parent
MANUALS = ("tensorflow", "mindspore", "python-docs")
MANUALS_KEPT = 0.6  # they are two thirds of the technical text, and read least like a lecture
LONGEST = 80  # Chinese characters
SENTENCE = re.compile(r"[.?!:][\"')]*$")
NEAR_COPY = 0.6  # the Jaccard similarity of character trigrams


def rows(path: Path) -> list[list[str]]:
    """The files use no quoting."""
    return [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")[1:] if line]


def pairs(*paths: Path) -> list[Pair]:
    return [Pair(chinese(row[0]), row[1]) for path in paths for row in rows(path)]


def trigrams(text: str) -> set[str]:
    letters = re.sub(r"\W", "", text.lower())
    return {letters[start : start + 3] for start in range(max(1, len(letters) - 2))}


def unlike(held_out: Iterable[Pair], candidates: Iterable[Pair]) -> Iterator[Pair]:
    """Those with neither side a near copy of a held-out sentence."""
    texts = [trigrams(text) for pair in held_out for text in pair]
    holders = defaultdict(list)
    for index, text in enumerate(texts):
        for trigram in text:
            holders[trigram].append(index)

    def is_near(own: set[str]) -> bool:
        shared = Counter(index for trigram in own for index in holders.get(trigram, ()))
        return any(n >= NEAR_COPY * (len(own) + len(texts[i]) - n) for i, n in shared.items())

    return (pair for pair in candidates if not any(is_near(trigrams(text)) for text in pair))


def technical(path: Path, chance: random.Random) -> Iterator[Pair]:
    """Without headings, which would teach it to answer a sentence with a title."""
    for zh, en, source in rows(path):
        if SENTENCE.search(en) and (source not in MANUALS or chance.random() < MANUALS_KEPT):
            yield Pair(chinese(zh), en)


def mix(folder: Path) -> dict[str, list[Pair]]:
    chance, tatoeba, public = random.Random(0), folder / "tatoeba-zh-en", folder / "open-zh-en"
    lecture = pairs(HERE / "dev.tsv", HERE / "test.tsv")
    held_out = pairs(tatoeba / "dev.tsv", tatoeba / "test.tsv", *public.glob("*-dev.tsv"))
    held_out += pairs(public / "ml-test.tsv")
    written = pairs(*sorted(HERE.glob("written/*.tsv")))
    published = {
        "Tatoeba": pairs(tatoeba / "train.tsv"),
        "machine learning": technical(public / "ml-train.tsv", chance),
        "general": pairs(public / "general-train.tsv"),
    }
    parts = {name: list(unlike(lecture, part)) for name, part in published.items()}
    parts["model-written"] = list(unlike(held_out + lecture, written))
    sentences = [pair for part in parts.values() for pair in part]
    plain = parts["Tatoeba"] + parts["model-written"]
    # A character that only the dictionary has is too rare to be worth a token.
    characters = set("".join(pair.zh for pair in sentences))
    words = [word for word in pairs(public / "words.tsv") if set(word.zh) <= characters]
    parts["dictionary"] = words
    parts["dictionary words in sentences"] = with_dictionary_words(plain, words, sentences, chance)
    parts["copied words and numbers"] = with_copied_words(plain, sentences, chance)
    parts["two sentences"] = joined(plain, chance)
    return {name: [p for p in part if len(p.zh) <= LONGEST] for name, part in parts.items()}


def write(path: Path, examples: Iterable[Pair]) -> None:
    lines = ["zh\ten", *("\t".join(pair) for pair in dict.fromkeys(examples))]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    parts = mix(folder)
    for name, part in parts.items():
        print(f"{len(part):7,} {name}")
    write(folder / "translators/train.tsv", (pair for part in parts.values() for pair in part))
    dev = folder / "tatoeba-zh-en/dev.tsv", folder / "open-zh-en/ml-dev.tsv", HERE / "dev.tsv"
    write(folder / "translators/dev.tsv", pairs(*dev))


if __name__ == "__main__":
    main()
