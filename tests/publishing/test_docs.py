"""The examples and figures of docs/api.md and docs/deploying.md."""

import re
import shlex

from tests.test_docs import ROOT, examples
from viz_transformer.cli import build_parser, main
from viz_transformer.models.loading import hub_id
from viz_transformer.ui import api
from viz_transformer.ui.components.runs import limits
from viz_transformer.ui.server import caches, quotas, state

API, DEPLOYING = "docs/api.md", "docs/deploying.md"


def test_the_api_examples_run(local, translator, capsys):
    names = {}
    exec("".join(examples(API, "python")).replace("http://127.0.0.1:7860/", local[0]), names)
    names["client"].close()
    printed = capsys.readouterr().out
    assert "←" in printed and translator.predict(["我喜欢猫。"])[0] in printed
    assert f"{api.MAX_WEIGHTS:,}" in (ROOT / API).read_text(encoding="utf-8")


def test_the_commands_are_understood(tmp_path, monkeypatch):
    """Only the dry run is carried out. Other tests do the rest against stand-ins."""
    monkeypatch.chdir(tmp_path)
    for line in "".join(examples(DEPLOYING, "sh")).splitlines():
        words = shlex.split(line)[1:]
        arguments = build_parser().parse_args(["serve"] * words[0].startswith("-") + words)
        assert all(map(hub_id, [*arguments.model, *getattr(arguments, "models", [])]))
        if "--dry-run" in words:
            assert main(words) == 0
    assert (tmp_path / "space" / "app.py").is_file()


def test_the_stated_caps_are_the_real_ones():
    real = {
        "A text": [quotas.CHARACTERS, quotas.TOKENS],
        "One trace": [quotas.TRACE_BYTES, quotas.MEDIA_TRACE_BYTES],
        "Kept results": [
            *(quotas.KEPT_TRACE_BYTES, quotas.KEPT_DERIVED_BYTES, state.BLOB_BYTES),
            caches.MAX_ENTRIES,
        ],
        "Pages being": [quotas.PAGES_AT_ONCE, quotas.PAGES_WAITING],
        "Searches": [quotas.JOBS_AT_ONCE, quotas.JOBS_PER_VISITOR],
        "API calls": [quotas.CALLS_WAITING],
        "A request": [quotas.REQUEST_BYTES],
        "Uploads": [quotas.UPLOAD_BYTES, quotas.UNCLAIMED_UPLOAD_BYTES],
        "Kept uploads": [
            *quotas.UPLOADS_PER_VISITOR.values(),
            quotas.UPLOAD_HOURS,
            quotas.CLAIMED_UPLOAD_BYTES,
        ],
        "A run ": [limits.MINUTES, limits.DATA_BYTES],
        "A run's batches": [limits.BATCH_SIZE],
        "A distilled student": [limits.STUDENT_LAYERS, limits.STUDENT_WIDTH],
        "A visitor's runs": [limits.RUNS_KEPT, limits.HOURS_KEPT],
        "All visitors' runs": [limits.MAX_QUEUED, limits.DISK_BYTES],
    }
    manual = (ROOT / DEPLOYING).read_text(encoding="utf-8")
    units = {"": 1, " MB": 10**6, " GB": 10**9}
    for row, numbers in real.items():
        (line,) = re.findall(rf"^\| {row}.*", manual, re.MULTILINE)
        stated = re.findall(r"(\d[\d,]*)( [MG]B)?", line)
        assert [int(n.replace(",", "")) * units[unit] for n, unit in stated] == numbers, row
