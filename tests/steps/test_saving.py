"""The architecture and the logit lens save like any other picture."""

import pytest

from tests.steps.reader import Reader, tiny
from viz_transformer.ui.router import find_picture
from viz_transformer.views.export.save import picture_bytes
from viz_transformer.views.mpl import diagram, predictions
from viz_transformer.views.mpl.layout import Layout


@pytest.fixture(scope="module")
def blocks():
    return Reader(tiny("tagger", layers=3)).blocks("lens")


def written(painter, picture):
    sheet = Layout(picture, "en")
    painter.draw(picture, sheet)
    return [text.get_text() for text in sheet.figure.axes[0].texts]


def test_the_saved_architecture_has_the_network_without_the_asides(blocks):
    texts = written(diagram, find_picture(blocks, "architecture"))
    assert {"× 3", "Self-attention", "Feed-forward"} <= set(texts)
    assert "Logit lens" not in texts


def test_the_saved_lens_has_every_guess_in_order(blocks):
    lens = find_picture(blocks, "lens")
    wanted = [text for row in lens.cells for cell in row for text in (cell.text, cell.detail)]
    assert len(lens.cells) == 4
    assert written(predictions, lens) == wanted


@pytest.mark.parametrize("preset", ["slide", "column", "grey"])
@pytest.mark.parametrize("name", ["architecture", "lens"])
def test_every_preset_saves(blocks, name, preset):
    assert picture_bytes(find_picture(blocks, name), "pdf", "zh", preset).startswith(b"%PDF")
