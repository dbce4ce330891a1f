"""Reads the Step by step page as a visitor sees it, without a browser."""

from types import SimpleNamespace

import torch

from viz_transformer import nn
from viz_transformer.models.native.checkpoint import Checkpoint, TextSettings
from viz_transformer.models.native.model import NativeModel
from viz_transformer.models.native.vocabulary import Vocabulary
from viz_transformer.ui import router
from viz_transformer.ui.components.blocks import Table
from viz_transformer.ui.context import PageRequest, RequestContext
from viz_transformer.ui.pages import steps
from viz_transformer.ui.pages.steps.state import read_page
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.export.serialization import JsonSerializer


def tiny(architecture, **config):
    """Random in every parameter, so that a forgotten bias or gain shows."""
    torch.manual_seed(0)
    vocabulary = Vocabulary.learn(["abcdefgh "], 0)
    shape = {"layers": 2, "d_model": 16, "heads": 2, "d_ff": 24, "max_length": 48, "classes": 3}
    network = nn.build(nn.Config(architecture, len(vocabulary), **(shape | config)))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    labels = ["O", "B-X", "I-X"] if architecture in ("classifier", "tagger") else []
    return NativeModel("tiny", Checkpoint(network.eval(), vocabulary, TextSettings(labels=labels)))


class Reader:
    def __init__(self, model=None, **parameters):
        self.server = ServerState(Access(False), models=SimpleNamespace(get=lambda name: model))
        self.parameters = {"page": "steps", "text": "bad cafe"} | parameters

    def request(self, action="", **change):
        parameters = {name: str(value) for name, value in (self.parameters | change).items()}
        return PageRequest(parameters, action=action)

    def context(self, **change):
        return RequestContext(self.server, self.request(**change), is_owner=True)

    def page(self, **change):
        return read_page(self.context(**change))

    def blocks(self, step, **change):
        return list(steps.render(self.context(step=step, **change)))

    def pictures(self, step, **change):
        """The step's matrices."""
        found = router.figures(self.blocks(step, **change))
        return {f.name: f.picture for f in found if f.name not in ("architecture", "lens")}

    def numbers(self, step, **change):
        pictures = self.pictures(step, **change)
        return SimpleNamespace(**{name: picture.values for name, picture in pictures.items()})

    def find(self, kind, step, **change):
        def search(blocks):
            for block in blocks:
                yield from [block] if isinstance(block, kind) else []
                yield from search(getattr(block, "children", ()))

        return list(search(self.blocks(step, **change)))

    def tables(self, step, **change):
        """Each cell as its text."""
        text = lambda cell: cell.chips[0].text if hasattr(cell, "chips") else str(cell)  # noqa: E731
        return [[list(map(text, row)) for row in t.rows] for t in self.find(Table, step, **change)]

    def sends_every_step(self, **change):
        """Renders and encodes each step in both languages, and gives their names."""
        names = [str(step) for step in self.page(**change).steps]
        for name in names:
            blocks = self.blocks(name, **change)
            for language in ("en", "zh"):
                assert JsonSerializer(language, self.server.blobs.put).encode(blocks)
        return names
