"""The three tabs' server side, and the other pages with a pruned or rounded model."""

import json
from types import SimpleNamespace

import pytest

import viz_transformer as vt
from tests.runs.small import finished, worked_here
from tests.shrinking.small import EXAMPLES
from viz_transformer.models.smaller import prune, quantise
from viz_transformer.nn.int8 import quantises_activations
from viz_transformer.training.runs.folder import all_runs, find_run
from viz_transformer.training.shrinking.records import CompressionResults, compression_of
from viz_transformer.ui.components.runs import limits
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.pages.efficiency.quantise import pictures
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.ownership import RunOwner
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.export.serialization import payload

FIRST, SECOND, OWNER = "first-visitor", "second-visitor", "the-owner"
METHODS = ("prune", "quantise", "distil")


@pytest.fixture
def ask(no_workers):
    server = ServerState(Access(public=True))

    def ask(who, action="", form=None, **parameters):
        request = PageRequest({"page": "efficiency", **parameters}, form or {}, action, visitor=who)
        reply = json.dumps(handle_request(server, request, who == OWNER), ensure_ascii=False)
        assert "went wrong on the server" not in reply and "服务器出错了" not in reply
        return reply

    return ask


def parity(who, name="parity"):
    return finished(name, 2, EXAMPLES["classifier"], RunOwner.of(who == OWNER, who).mark)


@pytest.mark.parametrize("view", METHODS)
@pytest.mark.parametrize("model", ["zh-en", "ner-zh"])
def test_a_tab_shows_a_picture_before_any_run_and_a_link_starts_none(ask, view, model):
    reply = ask(FIRST, view=view, model=model, start="1")
    assert '"kind": "matrix"' in reply and '"style": "error"' not in reply and not all_runs()


@pytest.mark.parametrize("view", METHODS)
def test_from_a_click_to_a_model_that_only_its_owner_sees(ask, view):
    parity(FIRST)
    ask(FIRST, "start", view=view, model="parity", steps="4")
    run = next(run for run in all_runs() if compression_of(run)).group[-1]
    assert sum(each.config.max_seconds for each in run.group) == 60 * limits.MINUTES
    list(map(worked_here, run.group))
    reply = ask(FIRST, view=view, run=run.name)
    assert "Measured on this machine" in reply and '"model_b": "parity"' in reply
    assert "在这台电脑上的测量结果" in ask(FIRST, view=view, run=run.name, lang="zh")
    assert "Efficiency page" in ask(FIRST, page="train", run=run.name)
    assert '"style": "error"' not in ask(FIRST, page="attention", model=run.name, model_b="parity")
    assert '"kind": "download"' in ask(FIRST, f"save-model {run.name}", view=view)
    assert "There is no run" in ask(SECOND, view=view, run=run.name)
    assert run.name not in ask(SECOND, view=view)
    names = " ".join(each.name for each in run.group)
    assert f'"delete {" ".join(reversed(names.split()))}"' in reply
    ask(SECOND, f"delete {names}", view=view)
    assert run.folder.exists()
    ask(FIRST, f"delete {names}", view=view)
    assert [each.name for each in all_runs()] == ["parity"]


def test_the_choice_of_rounding_reaches_the_model_and_its_table(ask):
    parity(OWNER)
    ask(OWNER, "start", view="quantise", model="parity", activations="1")
    run = worked_here(find_run("parity-int8"))
    assert quantises_activations(vt.load(run.model).network)
    assert "multiplies integers" in ask(OWNER, view="quantise", run=run.name)


def test_the_page_says_what_each_student_sees(ask):
    assert "get 90 labelled examples" in ask(OWNER, view="distil", model="intent-zh")
    assert "the same 899 examples" in ask(OWNER, view="distil", model="intent-zh", labelled="100")
    parity(OWNER)
    ask(OWNER, "start", view="distil", model="parity", steps="4", labelled="50")
    runs = [worked_here(each) for each in find_run("parity-student").group]
    assert [compression_of(run).labelled for run in runs] == [26, 26]
    assert "also gets 26 unlabelled texts" in ask(OWNER, view="distil", run="parity-student")


def test_a_published_runs_data_stays_with_its_owner(ask):
    parity(OWNER).published_flag.touch()
    assert "1007" in ask(OWNER, view="quantise", model="parity")
    assert "1007" not in ask(FIRST, view="quantise", model="parity")
    ask(OWNER, "start", view="prune", model="parity", name="lighter")
    worked_here(find_run("lighter")).published_flag.touch()
    assert "There is no run" in ask(FIRST, "keep", view="prune", run="lighter", point="1")


def test_a_visitors_limits(ask):
    assert "at most 3 layers" in ask(FIRST, "start", view="distil", width="192")
    parity(FIRST), parity(FIRST, "again")
    assert "makes two runs" in ask(FIRST, "start", view="distil", model="parity")
    assert len(all_runs()) == 2


def test_pasted_rows_are_split_so_that_ranking_and_scoring_share_none(ask):
    rows = "".join(f"{n}点叫我起床,alarm_set\n" for n in range(20))
    asked = {"view": "prune", "model": "intent-zh", "data": "pasted", "form": {"rows": rows}}
    assert "ranked on 10 examples, and the model is evaluated on another 10" in ask(OWNER, **asked)
    ask(OWNER, "start", **asked)
    data = find_run("intent-zh-pruned").data()
    assert len({*data.train, *data.dev}) == 20


def test_a_head_that_did_not_move_is_not_taken_for_a_pruned_one(translator, tmp_path):
    prune(translator, [("cross", 0, 1)], tmp_path / "model")
    run = SimpleNamespace(name="run", model=tmp_path / "model")
    results = CompressionResults(attention_shift={"cross": [[0.0, 0.0, 0.02]]})
    (card,) = pictures(SimpleNamespace(language="en"), run, results)
    picture = card.children[0].picture
    assert picture.mask.tolist() == [[True, False, True]]
    assert picture.removed and not payload(picture)["blank"]  # so the colour bar stays


@pytest.mark.parametrize("kind", ["pruned", "int8"])
def test_the_other_pages_work_with_a_smaller_model(ask, kind, translator, tmp_path):
    heads = [(stack, 0, head) for stack in translator.info.stacks for head in (0, 2)]
    pruned = prune(translator, heads, tmp_path / "pruned")
    quantise(pruned, tmp_path / "int8")
    shown = {"model": str(tmp_path / kind), "text": "我喜欢猫。", "layer": "0", "head": "0"}
    places = [{"page": page} for page in ("attention", "decoding")]
    places += [{"page": "steps", "step": s} for s in ("cross.softmax", "encoder.join", "lens")]
    places += [{"page": "masks", "view": view} for view in ("batch", "padding", "future", "paint")]
    places += [{"page": "positions", "view": "shuffle"}]
    for place in places:
        assert '"style": "error"' not in ask(OWNER, **shown, **place), place
    joined = ask(OWNER, **shown, page="steps", step="encoder.join")
    assert "6 of all heads removed" in joined
    assert "all 2 heads" in joined and "head 1 fills columns 0 to 63" in joined
