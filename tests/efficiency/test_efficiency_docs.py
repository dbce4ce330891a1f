import re

from tests.test_docs import ROOT, examples
from viz_transformer.models.experiments.lengths import DEFAULT_LIMITS
from viz_transformer.ui.pages.efficiency.lengths import VISITOR_LIMITS

PAGE = "docs/efficiency.md"


def test_the_examples_run(capsys):
    exec("\n".join(examples(PAGE, "python")), {})
    assert "low_rank 512" in capsys.readouterr().out


def test_the_stated_limits_are_the_real_ones():
    table = (ROOT / PAGE).read_text(encoding="utf-8").partition("## Limits")[2]
    stated = [float(number) for number in re.findall(r"\| ([\d.]+) (?:s|GB)", table)]
    for column, limits in enumerate([DEFAULT_LIMITS, VISITOR_LIMITS]):
        assert stated[column::2] == [limits.total_seconds, limits.call_seconds, limits.bytes / 1e9]
