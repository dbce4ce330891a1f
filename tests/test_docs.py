import contextlib
import re
import shlex
from pathlib import Path

import pytest

from viz_transformer.cli import main

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*/*.md")])


def examples(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/python.md"])
def test_python_examples_run(page, tmp_path):
    program = "\n".join(examples(page, "python"))
    with contextlib.chdir(tmp_path):
        exec(program, {})
    assert {path.name for path in tmp_path.iterdir()} == set(
        re.findall(r'"(\w+\.\w{3,4})"', program)
    )


def test_command_line_examples_run(tmp_path):
    (tmp_path / "sentences.txt").write_text("你好。\n", encoding="utf-8")
    (commands,) = examples("docs/python.md", "sh")
    with contextlib.chdir(tmp_path):
        assert {main(shlex.split(line)[1:]) for line in commands.splitlines()} == {0}
    assert (tmp_path / "slide-1.png").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = [block for block in examples("README.md", "sh") if "pytest" in block]
    assert command in (ROOT / ".ci" / "run").read_text(encoding="utf-8")
