import json

import pytest

import viz_transformer as vt
from viz_transformer.nn import PRESETS
from viz_transformer.paths import checkpoints_folder
from viz_transformer.training.examples import Pair
from viz_transformer.training.recipes import Recipe, read_recipe

SHIPPED = ["zh-en", "en-zh", "intent-zh", "ner-zh", "shakespeare"]
RECIPE = """
[data]
train = ["pairs.tsv"]
text_column = "en"
answer_column = "zh"
task = "translation"

[settings]
model = "tiny"
steps = 7
network = {layers = 1}
"""


def read(folder, recipe):
    rows = "".join(f'第{n}句\t"Number {n}, he said.\n' for n in range(20))
    (folder / "pairs.tsv").write_text("zh\ten\n" + rows, encoding="utf-8")
    (folder / "recipe.toml").write_text(recipe, encoding="utf-8")
    return read_recipe(folder / "recipe.toml", folder)


def test_a_recipe_gives_data_and_settings(tmp_path):
    data, settings = read(tmp_path, RECIPE)
    assert (len(data.train), len(data.dev)) == (18, 2)
    assert Pair('"Number 3, he said.', "第3句") in [*data.train, *data.dev]
    assert (settings.model, settings.steps, settings.network) == ("tiny", 7, {"layers": 1})


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("steps", "stepz", "no option “stepz”"),
        ("[settings]", "[setings]", "no option “setings”"),
        ("= 7", '= "many"', "steps"),
        ("= 7", "= 0", "steps must be"),
        ("= 7", "=", "line 10"),
        ("pairs.tsv", "gone.tsv", "gone.tsv.*--data-folder"),
        ('train = ["pairs.tsv"]', "", "names no training data"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, right, wrong, said):
    with pytest.raises(vt.InputError, match=said):
        read(tmp_path, RECIPE.replace(right, wrong))


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_has_a_card_and_the_shape_of_its_recipe(name):
    folder = checkpoints_folder() / name
    settings = Recipe.from_file(folder / "recipe.toml").settings
    config = json.loads((folder / "config.json").read_bytes())
    assert settings.network.items() <= config["network"].items()
    assert settings.source_cleaning == config["text"]["source"]
    assert settings.model in PRESETS or settings.model in SHIPPED
    assert "## Limits" in (folder / "README.md").read_text(encoding="utf-8")


def test_the_shipped_models_are_small():
    sizes = {
        n: sum(f.stat().st_size for f in (checkpoints_folder() / n).iterdir()) for n in SHIPPED
    }
    assert sum(sizes.values()) < 44e6


@pytest.mark.parametrize(
    ("name", "text", "answer"),
    [
        ("zh-en", "我喜欢猫。", "I like cats."),
        ("zh-en", " 我喜歡 貓", "I like cats."),
        ("zh-en", "你住在哪里", "Where do you live?"),
        ("en-zh", "Where do you live?", "你住在哪里？"),
        ("intent-zh", "明天早上七点叫醒我", "alarm_set"),
    ],
)
def test_a_shipped_model_answers(name, text, answer):
    assert vt.load(name, device="cpu").predict([text]) == [answer]


def test_the_shipped_tagger_finds_names():
    found = vt.load("ner-zh", device="cpu").predict(["鲁迅出生于浙江，后来在北京大学任教。"])[0]
    wanted = [("鲁迅", "PER"), ("浙江", "LOC"), ("北京大学", "ORG")]
    assert [(entity.text, entity.tag) for entity in found] == wanted
