import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import viz_transformer", {"torch", "gradio", "transformers"}),
        ("from viz_transformer.cli import build_parser; build_parser()", {"torch", "gradio"}),
        (
            "import viz_transformer as vt; vt.load('zh-en').trace('你好。')",
            {"gradio", "transformers", "matplotlib"},
        ),
        (
            "import viz_transformer.ui.router as router; router.load_page('masks')",
            {f"viz_transformer.ui.pages.{name}" for name in ("attention", "lessons", "train")},
        ),
        ("import viz_transformer.views.export.save", {"rjieba", "matplotlib"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(program, unwanted):
    command = [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "viz_transformer" in loaded
    assert not unwanted & set(loaded)
