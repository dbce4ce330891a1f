"""Names, folders, the catalog and the cache."""

import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from tests.refusals import refused
from viz_transformer.models import catalog, loading, model_cache
from viz_transformer.paths import checkpoints_folder, home_folder


@pytest.fixture
def folder(tmp_path):
    tiny.save(tmp_path / "我的 model", "bert")
    return tmp_path / "我的 model"


def refusal(*arguments):
    return refused(vt.load, *arguments).message.key


def change_config(folder, **changes):
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | changes), encoding="utf-8")


@pytest.mark.parametrize(
    ("typed", "repository"),
    [
        ("gpt2", "openai-community/gpt2"),
        (" bert-base-cased ", "google-bert/bert-base-cased"),
        ("bert-base-NER", "dslim/bert-base-NER"),
        ("opus-mt-zh-en", "Helsinki-NLP/opus-mt-zh-en"),
        ("https://huggingface.co/someone/tiny/tree/main", "someone/tiny"),
    ],
)
def test_short_names(typed, repository):
    assert loading.hub_id(typed) == repository


@pytest.mark.parametrize(
    "name", ["", "zh_en", "./absent", "C:\\absent", "a/b/c", "a\0b", "x" * 9999]
)
def test_what_cannot_be_a_model_is_refused_without_the_hub(name):
    assert not loading.needs_download(name)
    assert refusal(name) in ("errors.unknown_model", "hub.no_such_folder")


def test_a_folder_as_people_paste_it(folder):
    assert vt.load(f' "{folder}" ').info.name == folder.name


def test_a_finished_run_by_its_name():
    shutil.copytree(checkpoints_folder() / "zh-en", home_folder() / "runs" / "by-name" / "model")
    try:
        assert vt.load("by-name").info.name == "by-name"
    finally:
        shutil.rmtree(home_folder() / "runs" / "by-name")


@pytest.mark.parametrize(
    ("pattern", "key"),
    [("model.*", "hub.not_a_model"), ("*", "hub.not_a_model"), ("token*", "hub.no_tokenizer")],
)
def test_missing_files(folder, pattern, key):
    for path in folder.glob(pattern):
        path.unlink()
    assert refusal(folder) == key


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_cut_file(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    assert "damaged" in refusal(folder)


def test_a_models_own_code_never_runs(folder):
    (folder / "mine.py").write_text("raise SystemExit('it ran')", encoding="utf-8")
    change_config(folder, auto_map={"AutoConfig": "mine.C", "AutoModelForMaskedLM": "mine.M"})
    assert "was not run" in str(vt.load(folder).info.notes[0])
    change_config(folder, model_type="home-made")
    assert refusal(folder) == "hub.custom_code"


def test_a_pickle_never_runs(folder):
    class Trap:
        def __reduce__(self):
            return open, (str(folder / "ran"), "w")

    (folder / "model.safetensors").unlink()
    torch.save({"weight": Trap()}, folder / "pytorch_model.bin")
    assert refusal(folder) == "hub.unsafe_pickle"
    assert not (folder / "ran").exists()


def test_too_large(folder, monkeypatch):
    monkeypatch.setenv("VIZ_TRANSFORMER_MODEL_GB", "0.00001")
    assert refusal(folder) == "hub.too_large"


def test_a_model_needs_its_tokenizer():
    assert refusal(tiny.build("bert")[0]) == "hub.cannot_wrap"


def test_a_loaded_model_outlives_a_change_to_its_files(folder):
    model = vt.load(folder)
    before = model.trace(tiny.TEXT).attention("encoder")
    with (folder / "model.safetensors").open("r+b") as file:
        file.write(bytes((folder / "model.safetensors").stat().st_size))
    np.testing.assert_array_equal(model.trace(tiny.TEXT).attention("encoder"), before)


def test_light_imports():
    script = """
import sys
from viz_transformer.models.catalog import entries
assert entries() and "torch" not in sys.modules
from viz_transformer.models.model_cache import ModelCache
from viz_transformer.models.loading import needs_download
ModelCache().get("zh-en").trace("猫")
needs_download("gpt2")
assert "transformers" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_catalog_speaks_both_languages_and_its_shipped_examples_run():
    for entry in catalog.entries():
        for message in (entry.description, *(example.label for example in entry.examples)):
            assert message.render("en") != message.render("zh")
        if not entry.download_bytes:
            model = vt.load(entry.name)
            assert all(model.trace(example.text).answer for example in entry.examples)
    assert catalog.examples_for("gpt2", "language_model") == catalog.find("gpt2").examples
    assert catalog.examples_for("unlisted", "question_answering")[0].pair


def test_the_cache_drops_the_model_used_longest_ago(folder):
    a, b, c = (shutil.copytree(folder, folder.with_name(name)) for name in "abc")
    size = vt.load(a).info.nbytes
    models = model_cache.ModelCache(5 * size // 2)  # the estimate counts the file's header
    first, second = models.get(a), models.get(b)
    assert models.get(str(a)) is first
    models.get(c)
    assert models.nbytes == 2 * size
    assert models.get(a) is first
    assert models.get(b) is not second


def test_the_cache_reloads_a_changed_folder_and_forgets_failures(folder):
    models = model_cache.ModelCache()
    assert models.get(folder).info.task == "fill_mask"
    (folder / "model.safetensors").write_bytes(b"")
    with pytest.raises(vt.InputError):
        models.get(folder)
    assert not models.entries
    tiny.save(folder, "bert", "TokenClassification")
    assert models.get(folder).info.task == "tagging"


def test_a_slow_load_happens_once_and_blocks_nobody_else(folder, monkeypatch):
    loads, begun, release = [], threading.Event(), threading.Event()

    def slow_load(name, device):
        loads.append(name)
        if name == folder:
            begun.set()
            assert release.wait(30)
        return loading.load(name, device=device)

    monkeypatch.setattr(model_cache, "load", slow_load)
    models = model_cache.ModelCache()
    with ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(models.get, folder) for _ in range(3)]
        assert begun.wait(30)
        assert models.get("zh-en").info.task == "translation"
        release.set()
    assert len({id(each.result()) for each in waiting}) == 1
    assert loads == [folder, "zh-en"]


def test_without_the_private_attention_switch_a_model_still_gives_its_weights(folder, monkeypatch):
    expected = vt.load(folder).trace(tiny.TEXT).attention("encoder")
    # As if transformers had renamed `_attn_implementation`, which nothing would then find to set.
    monkeypatch.setattr("viz_transformer.models.hf.probe.use_attention", lambda *given: None)
    model = vt.load(folder)
    assert model.info.weights_only
    np.testing.assert_allclose(model.trace(tiny.TEXT).attention("encoder"), expected, atol=1e-6)
