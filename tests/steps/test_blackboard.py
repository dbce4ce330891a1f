import numpy as np
import pytest

from tests.steps.reader import Reader
from tests.steps.test_arithmetic import same, softmax
from viz_transformer.models.experiments.blackboard import draw_numbers
from viz_transformer.ui import router
from viz_transformer.ui.pages.steps.blackboard import sheet_of


def by_hand(n):
    """Every grid of the exercise in its order, from the sheet's instructions alone."""

    def norm(x):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)

    x = 2 * n["E"][:3] + n["P"]
    q, k, v = (x @ n[name] for name in ("W_Q", "W_K", "W_V"))
    grids, heads = [x, q, k, v], []
    for columns in (slice(0, 2), slice(2, 4)):
        scores = q[:, columns] @ k[:, columns].T
        masked = scores / np.sqrt(2) + np.triu(np.full((3, 3), -np.inf), 1)
        heads.append(softmax(masked) @ v[:, columns])
        grids += [scores, masked, softmax(masked), heads[-1]]
    mixed = np.hstack(heads) @ n["W_O"]
    y = norm(x + mixed)
    hidden = np.maximum(0, y @ n["W_1"])
    h = norm(y + hidden @ n["W_2"])
    p = softmax(h @ n["E"].T)
    loss = -np.log([[p[0, 1]], [p[1, 2]]])
    return [*grids, mixed, y, hidden, hidden @ n["W_2"], h, h @ n["E"].T, p, loss]


def grids_of(sheet):
    given, *tasks = sheet.sections
    return {g.name: g.values for g in given.grids}, [g.values for t in tasks for g in t.grids]


@pytest.mark.parametrize("change", [{}, {"seed": 7}, {"W_K": "2,0,1,-3," * 3 + "9,1,0,0"}])
def test_the_answer_sheet_and_the_page_agree_with_a_calculation_by_hand(change):
    reader = Reader(example="blackboard", **change)
    given, answers = grids_of(sheet_of(reader.page(), solved=True))
    expected = by_hand(given)
    for shown, right in zip(answers, expected, strict=True):
        same(shown, right)
    same(reader.numbers("scores", head=1).scores, expected[8])
    same(reader.numbers("probabilities").probabilities, expected[-2])
    reader.sends_every_step()


def test_an_edited_number_is_the_one_that_runs():
    edited = Reader(example="blackboard", W_Q="1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1").numbers("qkv")
    same(edited.q, edited.sublayer_input[:, :2])


def test_the_exercise_gives_no_answer_away_and_ignores_the_scaling_switch():
    reader = Reader(example="blackboard")
    given, tasks = grids_of(sheet_of(reader.page(), solved=False))
    assert len(given) == 8 and len(tasks) == 20 and all(np.isnan(grid).all() for grid in tasks)
    same(grids_of(sheet_of(reader.page(unscaled=1), solved=True))[1][-1], by_hand(given)[-1])


def test_every_seed_gives_its_own_small_whole_numbers():
    examples = [draw_numbers(seed) for seed in range(40)]
    assert len({numbers["W_Q"].tobytes() for numbers in examples}) == 40
    same(draw_numbers(3)["E"], examples[3]["E"])
    for numbers in examples:
        assert all(np.abs(grid).max() == 1 for grid in numbers.values())
        grids = by_hand(numbers)
        assert np.abs([grids[4], grids[8]]).max() <= 6


def test_all_zeros_give_even_probabilities():
    reader = Reader(example="blackboard", E="0" + ",0" * 15, P="0" + ",0" * 11)
    reader.sends_every_step()
    same(reader.numbers("probabilities").probabilities, np.full((3, 4), 0.25))


@pytest.mark.parametrize(
    ("action", "language", "start"),
    [("exercise pdf", "zh", b"%PDF"), ("answers png", "en", b"\x89")],
)
def test_the_sheets_are_separate_files(action, language, start):
    reader = Reader(example="blackboard", seed=5, lang=language)
    download = router.handle_request(reader.server, reader.request(action), is_owner=False)[
        "download"
    ]
    assert download["name"] == f"blackboard-5-{action.replace(' ', '.')}"
    assert reader.server.blobs.get(download["id"]).startswith(start)
