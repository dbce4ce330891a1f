"""A run's model in other hands: as a zip file, or offered to a class."""

import json
import zipfile

import pytest
from huggingface_hub import ModelCard

import viz_transformer as vt
from tests.runs.small import finished
from tests.shrinking.small import random_model
from viz_transformer.paths import home_folder
from viz_transformer.training.examples import Pair
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import all_runs
from viz_transformer.ui.components.runs.archives import write_archive
from viz_transformer.ui.context import PageRequest, RequestContext
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.registry import ModelRegistry
from viz_transformer.ui.server.state import ServerState

PAIRS = [Pair(f"第{n}号", f"number {n}") for n in range(12)]


def archive_of(run, folder, language="en"):
    write_archive(run, archive := folder / "out" / f"{run.name}.zip", language)
    return archive


def visit_to(model, is_owner=False):
    server = ServerState(
        Access(public=True), registry=ModelRegistry.of([str(model)], hide_paths=True)
    )
    return RequestContext(server, PageRequest({}, visitor="some-visitor"), is_owner)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_zip_has_a_card_and_opens_as_it_is(tmp_path, language):
    random_model().checkpoint.save(tmp_path / "secret" / "mine")
    run = finished("调好的", 2, PAIRS, model=str(tmp_path / "secret" / "mine"), network={})
    archive = archive_of(run, tmp_path, language)
    with zipfile.ZipFile(archive) as packed:
        card = ModelCard(packed.read("调好的/README.md").decode())
    assert card.data.widget == [{"text": run.config.probe.text}]
    assert "mine" in card.text and "secret" not in card.content
    assert f"{run.history().after.loss:.3f}" in card.text
    opened, kept = vt.load(archive), vt.load(run.name)
    assert opened.info == kept.info and vt.load(str(archive)).info == kept.info
    assert (
        opened.trace("第3号").attention("cross") == kept.trace("第3号").attention("cross")
    ).all()
    assert visit_to(archive).text == run.config.probe.text


def test_a_zip_that_was_replaced_is_unpacked_again(tmp_path):
    for layers in (1, 2):
        random_model(layers=layers).checkpoint.save(tmp_path / "model")
        with zipfile.ZipFile(tmp_path / "flat.ZIP", "w", zipfile.ZIP_DEFLATED) as packed:
            for file in (tmp_path / "model").iterdir():
                packed.write(file, file.name)
            packed.writestr("../outside.txt", "")
            packed.writestr("..\\outside.txt", "")
        assert vt.load(tmp_path / "flat.ZIP").info.stacks["encoder"] == (layers, 4)
    [config] = home_folder().rglob("config.json")
    assert list(tmp_path.rglob("outside.txt")) == [config.with_name("outside.txt")]


def test_a_zip_without_a_model_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.zip").write_bytes(b"PK half a download")
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as packed:
        packed.writestr("cat.jpg", "")
    said = {
        "cut.zip": "cannot be unpacked",
        "photos.zip": "not a complete model",
        "no.zip": "or zip file",
    }
    for name, cause in said.items():
        with pytest.raises(vt.InputError, match=cause):
            vt.load(name)


def test_an_offered_run_opens_on_a_text_of_its_data():
    run = finished("lesson", 1, PAIRS)
    assert visit_to("lesson").text == visit_to("lesson", True).text == run.config.probe.text


def test_a_chinese_models_folder_opens_on_a_chinese_text(tmp_path, translator):
    translator.checkpoint.save(tmp_path / "copy")
    assert visit_to(tmp_path / "copy").examples == visit_to("zh-en").examples


@pytest.mark.parametrize("is_owner", [False, True])
def test_an_offered_run_can_be_fine_tuned_once_it_is_published(is_owner, monkeypatch):
    monkeypatch.setattr(queue, "launch", lambda run: None)
    base = finished("lesson", 1, PAIRS)
    base.published_flag.touch()
    request = PageRequest({"page": "train", "base": "lesson"}, {}, "start", visitor="some-visitor")
    reply = json.dumps(handle_request(visit_to("lesson").server, request, is_owner))
    [run] = set(all_runs()) - {base}
    assert run.base_name == "lesson" and "lesson, fine-tuned" in reply
    assert bool(run.data().earlier) == is_owner  # its data stays its owner's
