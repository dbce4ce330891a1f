"""The manual's examples run, and its links lead somewhere.

Examples that need a server or other fixtures are run beside those: see the users of `examples`.
"""

import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import viz_transformer as vt
from tests.models import tiny, tiny_media
from tests.runs.conftest import own_home  # noqa: F401
from tests.tasks.test_against_transformers import TEMPLATE
from viz_transformer.cli import main
from viz_transformer.data.builtin import CHAT_MODEL
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import all_runs

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*/*.md")])
MEDIA_PAGE = "docs/images-and-speech.md"
STAND_INS = {
    "google/vit-base-patch16-224": "vit",
    "facebook/detr-resnet-50": "detr",
    "openai/clip-vit-base-patch32": "clip",
    "openai/whisper-tiny": "whisper",
}
STARTS_A_RUN = ("train", "prune", "quantise", "distil")


def examples(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The current folder, with the files that the examples take for granted."""
    (folder := tmp_path / "desk").mkdir()
    monkeypatch.chdir(folder)
    pairs = "".join(f"我有{n}只猫。\tI have {n} cats.\n" for n in range(2, 12))
    labelled = "".join(f'{{"text": "the cat {n}", "label": "{"ab"[n % 2]}"}}\n' for n in range(400))
    files = {
        "sentences.txt": "你好。\n".encode(),
        "pairs.tsv": pairs.encode(),
        "phrases.csv": pairs.replace("\t", ",").encode(),
        "评论.csv": "".join(f"第{n}部,{'好差'[n % 2]}评\n" for n in range(20)).encode("gbk"),
        "reviews.csv": b"text,label\nthe cat sat,LABEL_0\nthe dog ran,LABEL_1\n",
        "chats.jsonl": "".join(
            f'{{"instruction": "Say {n}.", "output": "It is {n}."}}\n' for n in range(20)
        ).encode(),
        "train.jsonl": labelled.encode(),
        "dev.jsonl": labelled.replace("cat", "dog").encode(),
        "hello.wav": tiny_media.wav(*tiny_media.sound()),
        "recipe.toml": examples("docs/checkpoints.md", "toml")[0].encode(),
        "FOLDER/pairs/train.tsv": f"zh\ten\n{pairs}".encode(),
        "FOLDER/pairs/dev.tsv": "zh\ten\n你好。\tHello.\n谢谢。\tThanks.\n".encode(),
    }
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    tiny_media.photo().save("cat.jpg")
    return folder


def run_python(page):
    program = "\n".join(examples(page, "python"))
    assert program
    exec(program, {})
    for name in re.findall(r'"(\w+\.\w{3,4})"', program):
        assert Path(name).stat().st_size


def test_the_manual_imports_only_the_package_and_its_networks():
    programs = "".join(code for page in PAGES for code in examples(page, "python"))
    imported = set(re.findall(r"^(?:from|import) (viz_transformer\S*)", programs, re.MULTILINE))
    assert imported <= {"viz_transformer", "viz_transformer.nn"}
    assert all(hasattr(vt, name) for name in vt.__all__)


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("cli", "main"),
        ("models.ablation", "answer_log_probability head_effects"),
        ("models.experiments.caching", "compare"),
        ("models.experiments.lengths", "Inputs Limits measure"),
        ("models.experiments.masking", "Repainting"),
        ("models.smaller", "prune quantise"),
        ("nn", "Config build"),
        ("nn.masks", "window_mask"),
        ("training.examples", "Pair"),
        ("training.loop", "Trainer"),
        ("training.settings", "Settings"),
        ("training.shrinking.distilling", "Distiller"),
        ("training.shrinking.importance", "head_importance least_important"),
        ("training.shrinking.sets", "usual_material"),
        ("training.splitting", "hold_out"),
    ],
)
def test_the_imports_of_the_released_manual_still_work(module, names):
    found = import_module(f"viz_transformer.{module}")
    assert all(callable(getattr(found, name)) for name in names.split())


def test_every_path_on_the_architecture_page_exists():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = set(re.findall(r"`(\w[\w/]*(?:/|\.py|\.js))`", page)) - {"viz_transformer/"}
    assert len(paths) > 40
    assert [path for path in paths if not (ROOT / "viz_transformer" / path).exists()] == []


def run_commands(page):
    """A run is ordered in full, but gets no worker."""
    lines = "".join(examples(page, "sh")).splitlines()
    assert lines
    for _, *words in (shlex.split(line, comments=True) for line in lines):
        runs, trains = len(all_runs()), words[0] in STARTS_A_RUN
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(queue, "launch", lambda run: None)
            assert main(words + ["--detach"] * trains) == 0, words
        assert (len(all_runs()) > runs) == trains
        if "-o" in words:
            output = Path(words[words.index("-o") + 1])
            assert list(Path().glob(f"{output.stem}*{output.suffix}"))


@pytest.mark.parametrize(
    "page",
    [
        *("README.md", "README.zh.md", "docs/python.md", "docs/models.md", "docs/decoding.md"),
        *("docs/positions-and-masks.md", "docs/explain.md"),
    ],
)
def test_python_examples_run(page, desk):
    run_python(page)


def test_the_training_loop_example_gives_a_model(desk):
    run_python("docs/checkpoints.md")
    assert vt.load("reverse").info.task == "translation"


@pytest.mark.parametrize(
    "page",
    [f"docs/{name}.md" for name in ("python", "decoding", "training", "checkpoints", "explain")],
)
def test_command_line_examples_run(page, desk):
    _, tokenizer = tiny.save(desk / CHAT_MODEL, "llama")
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(desk / CHAT_MODEL)
    tiny.save(desk / "my-bert", "bert", "MaskedLM")  # in place of a run that gets no worker here
    run_commands(page)


def test_shrinking_commands_run(desk):
    stand_in = desk / "distilbert-base-uncased-finetuned-sst-2-english"
    tiny.save(stand_in, "bert", "SequenceClassification")
    run_commands("docs/smaller-models.md")


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_photo_and_speech_examples_run(real, desk, hub_model):
    """A folder with a Hub id's name is opened in its place."""
    for name, family in STAND_INS.items():
        if real and family != "clip":
            hub_model(name)
        else:
            tiny_media.saved(family, desk / name)
    run_python(MEDIA_PAGE)
    run_commands(MEDIA_PAGE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / (file or page.name)
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), (file, anchor)


def test_ci_runs_the_readmes_test_command():
    (command,) = [block for block in examples("README.md", "sh") if "pytest" in block]
    assert command in (ROOT / ".ci" / "run").read_text(encoding="utf-8")
