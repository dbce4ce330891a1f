"""The server's replies for models of photos and sound, without a browser."""

import itertools

import numpy as np
import pytest
from gradio.media import get_image

import viz_transformer as vt
from tests.models import tiny_media
from tests.models.tiny_media import png
from tests.ui.test_router import errors, everything, text_of
from viz_transformer.models import catalog
from viz_transformer.models.media import sources
from viz_transformer.ui.context import PageRequest, RequestContext
from viz_transformer.ui.parameters import INPUT
from viz_transformer.ui.router import find_picture, handle_request, render_page
from viz_transformer.ui.server import media, quotas
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.registry import ModelRegistry
from viz_transformer.ui.server.state import ServerState
from viz_transformer.ui.server.uploads import MIN_COUNTED_BYTES, UploadStore

FAMILIES = ("vit", "dinov2_with_registers", "detr", "clip", "whisper")
CLIP = tiny_media.wav(*tiny_media.sound())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("media")
    folders = [str(tiny_media.saved(family, root / family)) for family in FAMILIES]
    return ServerState(Access(public=True), ModelRegistry.of(folders, hide_paths=True))


class Person:
    """Keeps an address, as a browser does."""

    def __init__(self, server, name="ada"):
        self.server, self.name, self.address = server, name, {}

    def request(self, action="", **change):
        if change.get("page", self.address.get("page")) != self.address.get("page"):
            self.address = {k: v for k, v in self.address.items() if k in INPUT}
        self.address = {k: str(v) for k, v in (self.address | change).items() if v is not None}
        return PageRequest(self.address, action=action, visitor=self.name)

    def ask(self, action="", **change):
        reply = handle_request(self.server, self.request(action, **change), False)
        self.request(**reply["change"])
        return reply

    def upload(self, content, name="mine.bin", **change):
        reply = self.ask(f"receive {self.server.uploads.put(name, content)}", **change)
        assert not self.server.uploads.unclaimed
        return reply

    def picture(self, name="attention", **change):
        return find_picture(
            render_page(RequestContext(self.server, self.request(**change), False)), name
        )


@pytest.fixture
def ada(server):
    return Person(server)


def block(reply, kind):
    return next(each for each in everything(reply) if each.get("kind") == kind)


def copyables(reply):
    return [each["text"] for each in everything(reply) if each.get("kind") == "copyable"]


def model(server, name):
    return server.models.get(str(server.registry.folders[name]))


@pytest.mark.parametrize("family", FAMILIES)
def test_every_stack_and_option_is_drawn_without_running_the_model_again(ada, family, monkeypatch):
    ada.upload(CLIP if family == "whisper" else png(), model=family)
    loaded = model(ada.server, family)
    monkeypatch.setattr(loaded, "trace", None)
    options = [{}, {"view": "matrix"}, {"view": "lines"}, {"words": 1, "hide": "first"}]
    options += [{"layer": "mean"}, {"query": 2}, {"query": 1, "key": 0}, {"sort": "entropy"}]
    start = ada.address
    for stack, more in itertools.product(loaded.info.stacks, [*options, {"rollout": 1}]):
        ada.address = start
        reply = ada.ask(stack=stack, lang="zh", **more)
        if (stack, more) != ("cross", {"rollout": 1}):
            assert (errors(reply), bool(reply["drawn"])) == ([], True), (stack, more)


def test_an_upload_is_what_is_traced_and_is_its_senders_alone(ada):
    reply = ada.upload(png(), "holiday.png", model="vit")
    expected = model(ada.server, "vit").trace(image=png()).attention("encoder")[1, 0, 0, 1:]
    np.testing.assert_array_equal(ada.picture(layer=1, head=0).values.ravel(), expected)
    link, python = copyables(reply)
    assert "upload" not in link and "not part of a link" in text_of(reply)
    assert "model.trace(image='holiday.png')" in python
    other = Person(ada.server, "bob").ask(**ada.address)
    assert "another browser" in errors(other)[0] and "holiday" not in text_of(other)


def test_an_upload_follows_to_other_pages_and_models(ada):
    def press(reply, label):
        found = (b for b in everything(reply) if b.get("kind") == "button" and b["label"] == label)
        return ada.ask(**next(found)["change"])

    ada.upload(png(), "holiday.png", model="vit")
    reply = ada.ask(page="steps")
    assert "works on text, and vit takes images" in text_of(reply)
    reply = press(reply, "Use zh-en here")
    assert (errors(reply), bool(reply["drawn"])) == ([], True)
    reply = press(ada.ask(page="attention"), "clip")
    assert (errors(reply), block(reply, "media-input")["title"]) == ([], "holiday.png")


def test_a_refused_file_changes_nothing(ada, tmp_path):
    ada.upload(png(), "holiday.png", model="vit")
    (private := tmp_path / "private.png").write_bytes(png(1))
    for reply in (ada.upload(png()[:200]), ada.upload(CLIP), ada.ask(f"receive {private}")):
        intake = block(reply, "media-input")
        assert intake["refusal"] and intake["title"] == "holiday.png" and reply["drawn"]
    assert private.exists()
    assert "no example called" in errors(ada.ask(upload=None, sample=str(private)))[0]


def test_uploads_are_bounded(monkeypatch):
    monkeypatch.setattr(quotas, "CLAIMED_UPLOAD_BYTES", 6 * MIN_COUNTED_BYTES)
    uploads = UploadStore()

    def upload(visitor, seed):
        return uploads.claim_media(visitor, uploads.put("", png(seed)), "image", 10**6).id

    bobs, adas = upload("bob", 0), [upload("ada", seed) for seed in range(6)]
    assert [bool(uploads.get("ada", "image", each)) for each in adas] == [0, 0, 1, 1, 1, 1]
    assert uploads.get("bob", "image", bobs) and not uploads.get("bob", "image", adas[-1])
    for seed in range(3):
        upload("eve", seed)
    assert len(uploads.claimed) == 6


def test_the_catalogs_examples_can_be_read():
    for entry in catalog.entries():
        for example in entry.examples if entry.inputs != ("text",) else ():
            assert media.sample(entry.inputs[0], example.sample).preview


def test_a_missing_extra_is_named_before_any_download(monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    reply = handle_request(
        ServerState(Access(public=False)), PageRequest({"model": "openai/whisper-tiny"}), True
    )
    assert errors(reply) == [str(sources.needs_extra("audio", "av"))]


def test_a_caption_leads_to_the_text_tower(ada):
    chips = block(ada.ask(model="clip", text="a cat\nno"), "chips")["chips"]
    assert sum(chip["share"] for chip in chips) == pytest.approx(1)
    for chip in chips:
        read = "".join(ada.picture(**chip["change"]).columns.labels[1:-1])
        assert read.replace("-", "") == chip["text"].replace(" ", "")
    assert errors(ada.ask(text=" ")) != []


def test_heads_are_switched_off_and_ranked(ada):
    assert "Probability of the original" in text_of(ada.ask(model="vit", off="encoder.0.1"))
    intact = model(ada.server, "vit").trace(
        image=get_image(block(ada.ask(), "media-input")["title"])
    )
    assert not np.allclose(
        ada.picture(layer=1, head=0).values.ravel(), intact.attention("encoder")[1, 0, 0, 1:]
    )
    reply = ada.ask("rank", off=None, sort="effect")
    while "Ablating each head" in text_of(reply):
        reply = ada.ask()
    assert "The top 4 of 4 heads" in text_of(reply)


def test_two_models_stand_side_by_side(ada):
    reply = ada.ask(model="clip", model_b="dinov2_with_registers")
    assert [each["kind"] for each in everything(reply) if "kind" in each].count("overlay") == 2
    assert "another kind of input" in errors(ada.ask(model_b="whisper"))[0]


def test_each_node_of_a_transcript_gets_its_own_row(ada):
    reply = ada.upload(CLIP, model="whisper", page="decoding", max_new_tokens=4)
    while not reply["drawn"]:
        reply = ada.ask()
        assert errors(reply) == []
    whisper = model(ada.server, "whisper")
    ids = whisper.decode(audio=CLIP, max_new_tokens=4).beams[0].ids
    for step in (1, 3):
        picture = ada.picture("node", step=step, layer=1, head=1)
        row = whisper.trace(audio=CLIP, target=ids[:step]).attention("cross")[1, 1, -1, :50]
        np.testing.assert_allclose(picture.values[picture.row], row, atol=1e-6)
    assert errors(ada.ask(stack="decoder")) == []


def test_the_python_lines_run(server, ada, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    owner, folders = ServerState(Access(public=False)), server.registry.folders
    for family in ("clip", "detr"):
        _, python = copyables(
            handle_request(owner, PageRequest({"model": str(folders[family])}), True)
        )
        exec(python, {})
    (tmp_path / "mine.wav").write_bytes(CLIP)
    link = f"?page=decoding&max_new_tokens=3&model={folders['whisper']}"
    vt.save_view(link, "node", "node.svg", audio="mine.wav")
    assert {path.name for path in tmp_path.glob("*.svg")} == {"attention.svg", "node.svg"}
    assert "audio='mine.bin'" in copyables(ada.upload(CLIP, model="whisper", page="decoding"))[1]


def test_the_spoken_language_is_chosen_in_the_bar(ada, monkeypatch):
    ada.upload(CLIP, model="whisper")
    loaded = model(ada.server, "whisper")
    rows = {}
    for language in ("zh", "en"):
        reply = ada.ask(language=language, stack="cross")
        assert f".in_language('{language}')" in copyables(reply)[1]
        rows[language] = ada.picture().rows.labels[0]
    assert rows == {"zh": "<|zh|>", "en": "<|en|>"}
    monkeypatch.setattr(loaded.in_language("zh"), "trace", None)  # a repeat runs no model
    assert errors(ada.ask(language="zh")) == []
    assert "klingon" in errors(ada.ask(language="klingon"))[0]
    assert errors(ada.ask(model="vit", upload=None, stack=None)) == []


def test_clips_do_not_push_out_the_photo(ada):
    ada.upload(png(), "mine.png", model="vit")
    for seed in range(quotas.UPLOADS_PER_VISITOR["audio"] + 1):
        clip = media.MediaFile(f"audio-{seed}", "audio", "mine.wav", CLIP, CLIP)
        ada.server.uploads.keep(ada.name, "audio", clip.id, clip)
    ada.upload(CLIP, "mine.wav", model="whisper")
    assert block(ada.ask(model="vit"), "media-input")["title"] == "mine.png"
    assert block(ada.ask(model="whisper"), "media-input")["title"] == "mine.wav"
