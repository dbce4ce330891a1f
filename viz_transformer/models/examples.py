"""Inputs that show a kind of model off."""

from dataclasses import dataclass

from viz_transformer.strings import Message


@dataclass(frozen=True)
class ExampleInput:
    label: Message
    text: str
    pair: str | None = None
    sample: str = ""  # a photo or a clip by its file name; ui/server/media.py finds it


def example(key: str, text: str, pair: str | None = None) -> ExampleInput:
    return ExampleInput(Message(key), text, pair)


def sample(key: str, file: str, text: str = "") -> ExampleInput:
    return ExampleInput(Message(key), text, sample=file)


# No word helps to guess the next, so only a head that finds the first round can predict the second.
RANDOM_WORDS = (
    "river candle orange window tiger pencil cloud hammer garden silver monkey bottle "
    "forest engine button castle"
)
TIRED = "The animal didn't cross the street because it was too tired."
REPEATED = example("catalog.repeated", f"{RANDOM_WORDS} {RANDOM_WORDS}")
PRONOUN = example("catalog.pronoun", TIRED)
PAIR = example("catalog.pair", "The cat sat on the mat.", "The cat lay on the rug.")

# For any model of the task that the catalog does not list.
TASK_EXAMPLES: dict[str, tuple[ExampleInput, ...]] = {
    "translation": (example("catalog.sentence", "The house is wonderful."), PRONOUN),
    "language_model": (
        example(
            "catalog.who_gets_it", "When Mary and John went to the store, John gave a drink to"
        ),
        REPEATED,
        PRONOUN,
    ),
    "classification": (
        example("catalog.praise", "A warm, funny film that I would gladly see again."),
        example("catalog.negation", "The film was not good at all."),
        example("catalog.contrast", "The plot is dull, but the acting makes it worth watching."),
    ),
    "tagging": (
        example("catalog.names", "Marie Curie left Warsaw to study at the University of Paris."),
        example("catalog.person_or_place", "George Washington never lived in Washington."),
    ),
    "question_answering": (
        example(
            "catalog.question",
            "Where was Marie Curie born?",
            "Marie Curie was born in Warsaw. In 1891 she moved to Paris to study physics.",
        ),
    ),
    "fill_mask": (example("catalog.blank", "The capital of France is [MASK]."), PRONOUN, PAIR),
    "encoding": (PRONOUN, example("catalog.sentence", "The cat sat on the mat.")),
}

PHOTOS = (
    sample("catalog.lion", "lion.jpg"),
    sample("catalog.cheetah", "cheetah1.jpg"),
    sample("catalog.running", "cheetah.jpg"),
)
ANIMALS = "a photo of a cheetah\na photo of a lion\na photo of a house cat"
TASK_EXAMPLES |= {
    "detection": (
        sample("catalog.portrait", "grace_hopper.jpg"),
        sample("catalog.no_such_class", "cheetah1.jpg"),
    ),
    "matching": (
        sample("catalog.cheetah", "cheetah1.jpg", ANIMALS),
        sample("catalog.lion", "lion.jpg", ANIMALS),
        sample("catalog.tower", "tower.jpg", "a tower\na bridge\na mountain"),
    ),
    "transcription": (
        sample("catalog.advice", "heath_ledger.mp3"),
        sample("catalog.greeting", "cate_blanch_2.mp3"),
        sample("catalog.music", "cantina.wav"),
    ),
}
