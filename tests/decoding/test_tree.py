import math
import re
from itertools import pairwise
from typing import get_args

import pytest

from tests.decoding.toy import Toy, garden_path
from tests.models.tiny import build
from viz_transformer.models.loading import wrap
from viz_transformer.views.builders.decoding import (
    HEADER,
    ROW,
    TreeOptions,
    place_rows,
    search_tree,
)
from viz_transformer.views.export.save import picture_bytes
from viz_transformer.views.mpl import paint
from viz_transformer.views.mpl.tree import split
from viz_transformer.views.specs.base import Preset


def endless(steps, beams):
    model = Toy.random(0, size=27)
    endless_model = Toy(lambda ids: [0.0, *model.probabilities(ids)[1:]])
    endless_model.info = type(model.info)("toy", "translation", {}, 600, 0)
    return endless_model.decode("x", beams, max_new_tokens=steps, seed=0)


def spelled(picture, node):
    """The text from the root to `node`, by the branches that are drawn."""
    if node.parent is None:
        return ""
    return spelled(picture, picture.nodes[node.parent]) + node.label.lstrip("-")


def test_spread():
    assert place_rows([3, 3, 3], [1, 1, 1], 9) == [2, 3, 4]
    assert place_rows([0, 0, 8], [1, 1, 1], 9) == [0, 1, 8]
    assert place_rows([3, 3], [1, 3], 9) == [2.25, 3.25]


def test_the_picture_holds_every_candidate_of_the_beam_with_its_numbers():
    model = Toy.random(3, size=9)
    result = model.decode("x", beams=3, seed=1)
    picture = search_tree(result)
    drawn = {spelled(picture, node): node for node in picture.nodes}
    assert len(drawn) == len(picture.nodes)
    for step in result.tree.steps["beam"]:
        for candidate in step:
            node = drawn[model.generator.output_text(candidate.ids)]
            p = model.probabilities(candidate.ids[:-1])[candidate.ids[-1]]
            assert (node.status, node.column) == (candidate.fate, len(candidate.ids))
            assert float(node.number.lstrip("<")) == pytest.approx(p, abs=0.005)
            before, log_p, after = map(
                float, re.findall(r"-?\d+\.\d+", node.tip.replace("−", "-"))[1:]
            )
            assert before + log_p == pytest.approx(after, abs=1e-9)
            assert log_p == pytest.approx(math.log(p), abs=0.001)
    for index, output in enumerate([result.beams[0], result.greedy, result.sample]):
        on_path = [text for text, node in drawn.items() if index in node.paths]
        assert on_path == [output.text[:end] for end in range(len(output.text) + 1)]


def test_width_10_by_60_steps_has_no_overlap_and_no_crossing():
    picture = search_tree(endless(60, 10))
    assert len(picture.nodes) > 1200
    assert picture.height < 650
    for above, below in pairwise(picture.nodes):
        assert HEADER < below.y < picture.height
        if above.column == below.column:
            assert below.y - above.y >= ROW - 0.11
            assert picture.nodes[above.parent].y <= picture.nodes[below.parent].y
    assert all(a.x + a.width < b.x for a, b in pairwise(picture.columns))
    bands = split(picture)
    assert (bands[0][0], bands[-1][-1]) == (0, 60)
    assert len(bands) > 1 and all(a[-1] == b[0] for a, b in pairwise(bands))


def test_stepping_hides_the_future_and_moves_nothing():
    result = Toy.random(3, size=9).decode("x")
    whole, begun = search_tree(result), search_tree(result, TreeOptions(step=2))
    assert begun.nodes == [node for node in whole.nodes if node.column <= 2]
    assert (begun.columns, begun.marked) == (whole.columns, 2)


def test_a_long_search_is_drawn_around_the_selected_node_and_says_so():
    picture = search_tree(endless(260, 2), TreeOptions(node="130.1"))
    assert picture.columns[picture.nodes[picture.selected].column].title == "130"
    assert "Steps 100 to 200 of 260 are drawn." in map(str, picture.notes)
    assert picture_bytes(picture, "svg").count(b"<path") > 400


def test_hidden_and_forced_candidates_are_stated():
    picture = search_tree(garden_path().decode("x", prefix="b"), TreeOptions(pruned=False))
    assert "pruned" not in {node.status for node in picture.nodes}
    assert list(map(str, picture.notes)) == [
        "Up to step 1, the tokens were forced, not chosen.",
        "Pruned candidates are hidden.",
    ]


def test_the_bytes_of_a_character_are_named_after_it():
    result = wrap(*build("gpt2")).decode("the cat", prefix="猫", max_new_tokens=4)
    labels = [node.label for node in search_tree(result).nodes[1:4]]
    assert labels == ["猫 1/3", "猫 2/3", "猫 3/3"]
    assert result.greedy.text.startswith("猫")


@pytest.mark.parametrize("preset", get_args(Preset))
def test_every_preset_draws_the_tree(preset):
    picture = search_tree(garden_path().decode("x", seed=0))
    assert paint(picture, "pdf", "zh", preset).startswith(b"%PDF")


def test_a_saved_tree_spells_out_its_sentences(translator):
    result = translator.decode("你好吗？")
    said = [str(sentence) for sentence in search_tree(result).sentences]
    assert said == [
        "input: 你好吗？",
        f"winning beam: {result.beams[0].text}",
        f"greedy path: {result.greedy.text}",
    ]
    assert said[1].encode() in picture_bytes(search_tree(result), "svg", "en", "slide")
