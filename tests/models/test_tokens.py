"""Labels are readable in any script, and the texts add up to what was read."""

import pytest

from tests.models import tiny
from viz_transformer.formatting import visible
from viz_transformer.models.hf.tokenizer import HfTokenizer

TEXTS = [
    "The cats sat, playing.",
    "  two  spaces\n\nand\ta tab ",
    "我喜欢猫，cat猫。",
    "🐈 👩‍👩‍👧 ❤️!",
    "שלום עולם مرحبا بالعالم",
    "नमस्ते 한국어 café ﬁn ½",
    "a \ufffd b\u200bc",
    "x</s>y <mask> [SEP] [MASK]",
]
WITH_OFFSETS = ["word_piece", "byte_level", "roberta", "byte_fallback"]


def reader_of(kind, folder=None):
    return HfTokenizer(tiny.tokenizer_of(kind, folder))


def labels(tokens):
    return [token.label for token in tokens if not token.special]


def assert_readable(tokens):
    for token in tokens:
        assert token.label.strip()
        assert not any(mark in token.label for mark in ("Ġ", "Ċ", "▁", "##", "\ufffd", "\n", "<0x"))


@pytest.mark.parametrize("kind", WITH_OFFSETS)
def test_any_text_is_readable_and_adds_up(kind):
    reader = reader_of(kind)
    for text in TEXTS:
        tokens = reader.tokenize(text)
        assert [token.id for token in tokens] == reader.tokenizer(text)["input_ids"]
        assert "".join(token.text for token in tokens) == text
        assert_readable(tokens)
    for token_id in range(len(reader.tokenizer) + 2):
        assert_readable(reader.tokens_of_ids([token_id]))


@pytest.mark.parametrize("kind", ["byte_level", "roberta", "byte_fallback"])
def test_each_byte_shows_its_character(kind):
    reader = reader_of(kind)
    read = reader.tokenize("a猫🐈")
    for tokens in (read, reader.tokens_of_ids([token.id for token in read])):
        pieces = [token for token in tokens if not token.special][-7:]
        assert labels(pieces) == [f"猫 {i}/3" for i in "123"] + [f"🐈 {i}/4" for i in "1234"]
        assert [token.text for token in pieces] == ["猫", "", "", "🐈", "", "", ""]
        assert [token.continues for token in pieces] == [not token.text for token in pieces]


def test_half_a_character_shows_its_bytes():
    reader = reader_of("byte_level")
    tokens = reader.tokens_of_ids([token.id for token in reader.tokenize("猫")][:2])
    assert [(token.label, token.text) for token in tokens] == [("0xE7", ""), ("0x8C", "")]


def test_later_pieces_continue_their_word():
    tokens = reader_of("word_piece").tokenize("The cats, שלוםם 我喜")[1:-1]
    assert [(token.label, token.text, token.continues) for token in tokens] == [
        ("the", "The", False),
        ("cat", " cat", False),
        ("s", "s", True),
        (",", ",", False),
        ("שלום", " שלום", False),
        ("ם", "ם", True),
        ("我", " 我", False),
        ("喜", "喜", False),
    ]


def test_an_unknown_token_shows_what_was_typed(tmp_path):
    for kind in ("word_piece", "marian"):
        tokens = reader_of(kind, tmp_path).tokenize("the 猫 cat")
        assert [token.label for token in tokens if token.unknown] == ["猫"]
        assert "".join(token.text for token in tokens).strip() == "the 猫 cat"
        assert_readable(tokens)


def test_the_mask_token_is_a_word_and_not_a_special_token():
    tokens = reader_of("word_piece").tokenize("the [MASK] sat")
    assert [token.special for token in tokens] == [True, False, False, False, True]


def test_a_pair_knows_where_its_second_text_begins():
    tokens = reader_of("word_piece").tokenize("the cat", "dogs")
    assert "".join(token.text for token in tokens) == "the cat dogs"
    assert [token.second for token in tokens] == [False] * 4 + [True] * 2
    assert [token.type_id for token in tokens] == [0] * 4 + [1] * 2


@pytest.mark.parametrize(
    ("text", "label"),
    [(" cat", "cat"), (" ", "␣"), ("\n\n", "↵↵"), ("\u200d", "U+200D"), ("\u0301", "◌\u0301")],
)
def test_what_cannot_be_seen_gets_a_sign(text, label):
    assert visible(text) == label
