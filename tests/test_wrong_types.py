"""A value of the wrong type is a user's mistake like any other."""

import pytest

from tests.refusals import refused


@pytest.mark.parametrize("text", [5, None, float("nan"), b"bytes", ["a list"]])
def test_what_is_not_text_is_named(translator, text):
    calls = (translator.trace, translator.decode, lambda text: translator.predict([text]))
    for call in calls:
        assert type(text).__name__ in str(refused(call, text))


@pytest.mark.parametrize(
    ("field", "value"),
    [("target", 5), ("ablate", ("cross", 0, 0)), ("ablate", ["cross.0.0"]), ("ablate", 5)],
)
def test_the_argument_is_named(translator, field, value):
    assert refused(translator.trace, "你好", **{field: value}).field == field
