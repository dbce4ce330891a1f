import re
from pathlib import Path
from string import Formatter

import pytest

import viz_transformer
from viz_transformer.strings import area_strings

PACKAGE = Path(viz_transformer.__file__).parent
AREAS = sorted(path.stem for path in (PACKAGE / "strings").glob("*.toml"))


def source(pattern):
    return "\n".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob(pattern))


def fields(text):
    return {field for _, field, _, _ in Formatter().parse(text) if field}


@pytest.mark.parametrize("area", AREAS)
def test_every_string_has_both_languages_with_the_same_values(area):
    for name, texts in area_strings(area).items():
        assert set(texts) == {"en", "zh"}, name
        assert fields(texts["en"]) == fields(texts["zh"]), name


def test_every_key_in_the_source_has_a_string():
    keys = re.findall(r'(?:Message|InputError)\(\s*"(\w+)\.(\w+)"', source("*.py"))
    keys += [("viewer", name) for name in re.findall(r"words\.(\w+)\b(?!\()", source("*.js"))]
    assert len(keys) > 100
    assert [key for key in keys if key[1] not in area_strings(key[0])] == []
