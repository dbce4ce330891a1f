"""The catalog: the models that the picker offers, and example inputs for each model and task."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Literal

from viz_transformer.paths import checkpoints_folder, short_name
from viz_transformer.strings import Message

Script = Literal["chinese", "latin", "other"]  # a writing system


@dataclass(frozen=True)
class ExampleInput:
    label: Message
    text: str
    pair: str | None = None
    sample: str = ""  # an image or an audio clip by its file name; ui/server/media.py finds it


@dataclass(frozen=True)
class CatalogEntry:
    name: str
    description: Message
    download_bytes: int  # 0 for a shipped model
    examples: tuple[ExampleInput, ...]
    inputs: tuple[str, ...] = ("text",)  # as in ModelInfo, but known before a download
    task: str | None = None  # likewise; None for a model that the catalog does not list
    scripts: tuple[Script, ...] = ("latin",)  # those of the text that it was trained to read
    larger: str = ""  # a model for the same task on harder text


def example(key: str, text: str, pair: str | None = None) -> ExampleInput:
    return ExampleInput(Message(key), text, pair)


def sample(key: str, file: str, text: str = "") -> ExampleInput:
    return ExampleInput(Message(key), text, sample=file)


# No word helps to predict the next, so only an induction head can predict the repetition.
RANDOM_WORDS = (
    "river candle orange window tiger pencil cloud hammer garden silver monkey bottle "
    "forest engine button castle"
)
TIRED = "The animal didn't cross the street because it was too tired."
REPEATED = example("catalog.repeated", f"{RANDOM_WORDS} {RANDOM_WORDS}")
PRONOUN = example("catalog.pronoun", TIRED)
PAIR = example("catalog.pair", "The cat sat on the mat.", "The cat lay on the rug.")
IMAGE_EXAMPLES = (
    sample("catalog.lion", "lion.jpg"),
    sample("catalog.cheetah", "cheetah1.jpg"),
    sample("catalog.running", "cheetah.jpg"),
)
ANIMALS = "a photo of a cheetah\na photo of a lion\na photo of a house cat"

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

SHIPPED = (
    CatalogEntry(
        "zh-en",
        Message("catalog.zh_en"),
        0,
        (
            example("catalog.word_order", "我昨天在车站遇见了我的老师。"),
            example("catalog.pronoun", "她把她的书给了我。"),
            example("catalog.negation", "我妹妹不喜欢狗。"),
            example("catalog.question", "你昨天买了什么？"),
            example("catalog.attention", "注意力机制是深度学习的核心。"),
        ),
        task="translation",
        scripts=("chinese",),
        larger="Helsinki-NLP/opus-mt-zh-en",
    ),
    CatalogEntry(
        "en-zh",
        Message("catalog.en_zh"),
        0,
        (
            example("catalog.word_order", "I saw him in the park yesterday."),
            example("catalog.negation", "I don't like coffee."),
            example("catalog.question", "Where do you live?"),
            example("catalog.attention", "Each attention head looks at different words."),
        ),
        task="translation",
        larger="Helsinki-NLP/opus-mt-en-zh",
    ),
    CatalogEntry(
        "intent-zh",
        Message("catalog.intent_zh"),
        0,
        (
            example("catalog.request", "明天早上七点叫醒我"),
            example("catalog.question", "今天会下雨吗"),
        ),
        task="classification",
        scripts=("chinese",),
    ),
    CatalogEntry(
        "ner-zh",
        Message("catalog.ner_zh"),
        0,
        (example("catalog.names", "鲁迅出生于浙江，后来在北京大学任教。"),),
        task="tagging",
        scripts=("chinese",),
    ),
    CatalogEntry(
        "shakespeare",
        Message("catalog.shakespeare"),
        0,
        (
            example("catalog.dialogue", "ROMEO:\nBut soft, what light"),
            example("catalog.half_a_word", "To be, or not to be, that is the que"),
        ),
        task="language_model",
    ),
)

HUB_MODELS = (
    CatalogEntry(
        "google-bert/bert-base-uncased",
        Message("catalog.bert"),
        441_000_000,
        TASK_EXAMPLES["fill_mask"],
        task="fill_mask",
    ),
    CatalogEntry(
        "google-bert/bert-base-chinese",
        Message("catalog.bert_chinese"),
        412_000_000,
        (
            example("catalog.blank", "中国的首都是[MASK]京。"),
            example("catalog.pronoun", "小猫没有过马路，因为它太累了。"),
            example("catalog.pair", "今天天气很好。", "我们去公园散步吧。"),
        ),
        task="fill_mask",
        scripts=("chinese",),
    ),
    CatalogEntry(
        "google-bert/bert-base-multilingual-cased",
        Message("catalog.bert_multilingual"),
        717_000_000,
        (
            example("catalog.blank", "Париж — столица [MASK]."),
            example("catalog.pair", "The cat sat on the mat.", "猫坐在垫子上。"),
        ),
        task="fill_mask",
        scripts=("chinese", "latin", "other"),
    ),
    CatalogEntry(
        "openai-community/gpt2",
        Message("catalog.gpt2"),
        549_000_000,
        (*TASK_EXAMPLES["language_model"], example("catalog.bytes", "我喜欢猫 🐈")),
        task="language_model",
    ),
    CatalogEntry(
        "google-t5/t5-small",
        Message("catalog.t5"),
        244_000_000,
        (
            example("catalog.german", "translate English to German: I have read the book."),
            example("catalog.french", "translate English to French: The red car is fast."),
        ),
        task="translation",
    ),
    CatalogEntry(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        Message("catalog.smollm2"),
        271_000_000,
        (
            example("catalog.question", "What is the capital of France?"),
            *TASK_EXAMPLES["language_model"][:2],
        ),
        task="language_model",
    ),
    CatalogEntry(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        Message("catalog.sentiment"),
        268_000_000,
        TASK_EXAMPLES["classification"],
        task="classification",
    ),
    CatalogEntry(
        "dslim/bert-base-NER",
        Message("catalog.ner"),
        434_000_000,
        TASK_EXAMPLES["tagging"],
        task="tagging",
    ),
    CatalogEntry(
        "distilbert/distilbert-base-cased-distilled-squad",
        Message("catalog.squad"),
        261_000_000,
        TASK_EXAMPLES["question_answering"],
        task="question_answering",
    ),
    CatalogEntry(
        "Helsinki-NLP/opus-mt-zh-en",
        Message("catalog.opus"),
        315_000_000,
        SHIPPED[0].examples,
        task="translation",
        scripts=("chinese",),
    ),
    CatalogEntry(
        "Helsinki-NLP/opus-mt-en-zh",
        Message("catalog.opus_en_zh"),
        315_000_000,
        SHIPPED[1].examples,
        task="translation",
    ),
    CatalogEntry(
        "google/vit-base-patch16-224",
        Message("catalog.vit"),
        346_000_000,
        IMAGE_EXAMPLES,
        ("image",),
        task="classification",
    ),
    CatalogEntry(
        "facebook/dinov2-small",
        Message("catalog.dinov2"),
        88_000_000,
        IMAGE_EXAMPLES,
        ("image",),
        task="encoding",
    ),
    CatalogEntry(
        "facebook/detr-resnet-50",
        Message("catalog.detr"),
        167_000_000,
        TASK_EXAMPLES["detection"],
        ("image",),
        task="detection",
    ),
    CatalogEntry(
        "openai/clip-vit-base-patch32",
        Message("catalog.clip"),
        607_000_000,
        TASK_EXAMPLES["matching"],
        ("image", "text"),
        task="matching",
    ),
    CatalogEntry(
        "openai/whisper-tiny",
        Message("catalog.whisper"),
        154_000_000,
        TASK_EXAMPLES["transcription"],
        ("audio",),
        task="transcription",
    ),
)


@cache  # every page asks dozens of times
def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in checkpoints_folder().glob("*/config.json"))


def entries() -> tuple[CatalogEntry, ...]:
    present = shipped_names()
    return (*(entry for entry in SHIPPED if entry.name in present), *HUB_MODELS)


def find(name: str) -> CatalogEntry | None:
    """By its full name, or by its name without the owner."""
    return next((e for e in entries() if name in (e.name, short_name(e.name))), None)


def model_for(script: Script, task: str | None) -> CatalogEntry:
    """The first that reads the script: one for the same task, if there is any."""
    readers = [e for e in (*SHIPPED, *HUB_MODELS) if e.inputs == ("text",) and script in e.scripts]
    return next((entry for entry in readers if entry.task == task), readers[0])


def default_model(text: bool, image: bool, audio: bool) -> str:
    """The first of the catalog that takes these inputs."""
    inputs = ("audio",) if audio else ("image",) * image + ("text",) * (text or not image)
    return next(entry.name for entry in (*SHIPPED, *HUB_MODELS) if entry.inputs == inputs)


def examples_for(name: str, task: str, inputs: Collection[str] = ()) -> tuple[ExampleInput, ...]:
    if entry := find(name):
        return entry.examples
    examples = TASK_EXAMPLES[task]  # those of a task that text models have too are texts
    return IMAGE_EXAMPLES if "image" in inputs and not examples[0].sample else examples
