"""Small random models of our own, and pages rendered without a browser."""

import torch

from viz_transformer import nn
from viz_transformer.models.native.checkpoint import Checkpoint, TextSettings
from viz_transformer.models.native.model import NativeModel
from viz_transformer.models.native.vocabulary import END, Vocabulary
from viz_transformer.ui.context import PageRequest, RequestContext
from viz_transformer.ui.router import figures, handle_request, render_page
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

TEXT = "a bc d e fgh"
SENTENCE = "我昨天在公园看见了他。"  # for the default model


def checkpoint(architecture="encoder_decoder", **config):
    torch.manual_seed(1)
    vocabulary = Vocabulary.learn(["abcdefgh "], 0)
    shape = {"layers": 2, "d_model": 32, "heads": 4, "d_ff": 64, "max_length": 64} | config
    network = nn.build(nn.Config(architecture, len(vocabulary), **shape))
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if name.endswith(("w_o.weight", "w_q.weight", "w_v.weight")):
                weight *= 4  # so that attention matters to the answer
        network.embedding.weight[:END] *= 0.1  # so that it writes no padding
    labels = ["O", "B-X"] if architecture in ("tagger", "classifier") else []
    return Checkpoint(network.eval(), vocabulary, TextSettings(labels=labels))


def own(architecture="encoder_decoder", **config):
    return NativeModel("small", checkpoint(architecture, **config))


class Pages:
    def __init__(self, page):
        self.page, self.server = page, ServerState(Access(public=False))

    def request(self, parameters, save=None):
        address = {name: str(value) for name, value in parameters.items()}
        return PageRequest({"page": self.page, "text": SENTENCE, **address}, save=save)

    def pictures(self, **parameters):
        """name → picture. A user's mistake is raised."""
        blocks = list(render_page(RequestContext(self.server, self.request(parameters), True)))
        return {figure.name: figure.picture for figure in figures(blocks)}

    def reply(self, save=None, **parameters):
        return handle_request(self.server, self.request(parameters, save), True)

    def said(self, style, **parameters):
        """The paragraphs of one style, as the browser gets them."""
        return list(paragraphs(self.reply(**parameters)["blocks"], style))


def paragraphs(blocks, style):
    for block in filter(None, blocks):
        if block["kind"] == "paragraph" and style in block["style"].split():
            yield block["text"]
        if style == "error" and block.get("error"):  # beside a field
            yield block["error"]
        yield from paragraphs(block.get("children", ()), style)
