import pytest

from tests.steps.reader import Reader, tiny
from viz_transformer.errors import InputError
from viz_transformer.nn.attention import attention
from viz_transformer.ui.components.blocks import Button
from viz_transformer.ui.components.code_listing import Formula, quote
from viz_transformer.ui.pages import steps
from viz_transformer.ui.router import find_picture
from viz_transformer.views.export.save import picture_bytes


def test_next_and_back_walk_every_step_and_only_the_lens_runs_the_model(translator):
    reader = Reader(translator, text="我喜欢猫。", target="I love cats.")
    expected, step, seen, calls = [str(s) for s in reader.page().steps], "", [], []
    hooks = [
        module.register_forward_pre_hook(lambda *_: calls.append(step))
        for module in translator.network.modules()
    ]
    try:
        while step is not None:
            moves = {b.shortcut: b for b in reader.find(Button, step, layer=1, head=1)}
            assert moves["ArrowLeft"].change.get("step") == (seen[-1] if seen else None)
            seen.append(step or expected[0])
            step = moves["ArrowRight"].change.get("step")
    finally:
        for hook in hooks:
            hook.remove()
    assert seen == expected and len(seen) > 40
    assert set(calls) == {"decoder.lens"}


def test_teacher_forcing_reads_the_target_and_free_running_its_own_output(translator):
    forced, free = Reader(translator, text="我喜欢猫。", target="He has a dog.").tables("forcing")
    target = [token.label for token in translator.generator.target_tokens("He has a dog.")]
    assert [row[2] for row in forced] == target
    assert [row[0] for row in forced] == ["<s>", *target[:-1]]
    own = translator.processor.tokens_of_ids(translator.decode("我喜欢猫。", beams=1).greedy.ids)
    assert [row[1] for row in free] == [token.label for token in own]
    assert [row[0] for row in free[1:]] == [row[1] for row in free[:-1]]
    assert forced[0][1] == free[0][1]


def test_the_suggested_target_makes_the_two_differ(translator):
    reader = Reader(translator, text="我昨天在车站遇见了我的老师。")
    [target] = [b.change["target"] for b in reader.find(Button, "forcing") if "target" in b.change]
    assert all(row[1] == row[2] for row in reader.tables("forcing")[0])
    assert any(row[1] != row[2] for row in reader.tables("forcing", target=target)[0])


def test_a_language_model_runs_free_from_the_middle_of_its_text():
    model = tiny("language_model")
    forced, free = Reader(model, text="abcdefgh").tables("forcing")
    assert [row[2] for row in forced] == list("efgh")
    written = model.decode("abcd", beams=1, max_new_tokens=4).greedy.ids
    assert [row[1] for row in free] == [
        token.label for token in model.processor.tokens_of_ids(written)
    ]


@pytest.mark.parametrize(
    ("pre_norm", "layer"),
    [
        (False, "encoder_attention add_norm feed_forward add_norm output"),
        (True, "norm encoder_attention add norm feed_forward add final_norm"),
    ],
)
def test_the_diagram_follows_the_config(pre_norm, layer):
    reader = Reader(tiny("tagger", pre_norm=pre_norm, layers=3))
    diagram = find_picture(reader.blocks("scores"), "architecture")
    boxes = [shape for shape in diagram.shapes if shape.change]
    names = f"tokens embeddings positions {layer} logits probabilities loss lens"
    assert [box.name for box in boxes] == names.split()
    assert [box.name for box in boxes if box.is_current] == ["encoder_attention"]
    assert "× 3" in [shape.label for shape in diagram.shapes]


@pytest.mark.parametrize("architecture", ["encoder_decoder", "language_model", "tagger"])
@pytest.mark.parametrize("text", ["a", "a" * 47, "<b>猫$$"])
def test_one_token_the_longest_text_and_unknown_characters(architecture, text):
    reader = Reader(tiny(architecture, layers=1, heads=1), text=text)
    assert len(reader.sends_every_step()) >= 17


def test_a_cut_vocabulary_and_cut_rows_are_stated_on_the_picture():
    picture = Reader(tiny("language_model"), text="ab" * 20).pictures("logits")["logits"]
    notes = " ".join(map(str, picture.notes))
    assert "of 14" in notes and "positions 8 to 39" in notes
    assert str(picture.subtitle).startswith("40 × 14")


@pytest.mark.parametrize(
    ("parameters", "field"),
    [
        ({"step": "nonsense"}, "step"),
        ({"step": "scores", "layer": 2}, "layer"),
        ({"step": "scores", "head": 9}, "head"),
        ({"step": "scores", "query": 99}, "query"),
        ({"step": "values", "column": 99}, "column"),
        ({"step": "loss", "smoothing": "nan"}, "smoothing"),
        ({"step": "", "text": "a" * 49}, "text"),
        ({"step": "", "example": "blackboard", "W_Q": "1,2"}, "W_Q"),
        ({"step": "", "example": "blackboard", "P": "0," * 11 + "10"}, "P"),
        ({"step": "", "example": "blackboard", "seed": -1}, "seed"),
    ],
)
def test_a_bad_address_names_its_field(parameters, field):
    with pytest.raises(InputError) as caught:
        Reader(tiny("language_model")).blocks(**parameters)
    assert caught.value.field == field and str(caught.value)


def test_a_mean_chosen_on_the_attention_page_opens_the_first_head():
    page = Reader(tiny("classifier")).page(layer="mean", head="mean")
    assert (page.layer, page.head) == (0, 0)


@pytest.mark.parametrize("pre_norm", [False, True])
def test_every_quote_finds_its_lines_and_every_formula_converts(pre_norm):
    reader = Reader(tiny("encoder_decoder", pre_norm=pre_norm))
    for step in reader.page().steps:
        view = steps.STEP_VIEWS[step.name](reader.page(step=step))
        assert all(len(each.code.splitlines()) <= 4 for each in view.quotes), step
        assert view.quotes or step.name in ("lens", "forcing")
        assert "\\" not in "".join(Formula(view.formula).attributes()["parts"]), step


@pytest.mark.parametrize("architecture", ["classifier", "tagger"])
def test_a_task_head_is_quoted_without_the_encoder(architecture):
    [head] = steps.STEP_VIEWS["logits"](Reader(tiny(architecture)).page(step="logits")).quotes
    assert "self.head(" in head.code and "self.encoder(" not in head.code


def test_a_quote_is_found_by_its_text_and_survives_an_edit():
    assert quote(attention, '"scores"').code == 'scores = hook("scores", q @ k.transpose(-2, -1))'
    assert quote(attention, '"scale"').code.startswith("# A sum")
    assert "softmax(dim=-1)" in quote(attention, "no longer there").code


def test_the_matrices_of_a_step_can_be_saved():
    reader = Reader(tiny("language_model"))
    for step in ("scores", "mask", "loss"):
        for picture in reader.pictures(step).values():
            assert picture_bytes(picture, "svg").startswith(b"<?xml")
