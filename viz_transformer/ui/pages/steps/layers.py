"""The steps around attention: into the stack, through "Add & Norm" and feed-forward, and out."""

from collections.abc import Mapping

import numpy as np

from viz_transformer.models.native.vocabulary import Vocabulary
from viz_transformer.models.text import TextModel
from viz_transformer.nn.layers import FeedForward, Residual
from viz_transformer.nn.models import Network
from viz_transformer.nn.positions import alibi_bias, rotate, sinusoidal
from viz_transformer.nn.stacks import AddPositions, Decoder, Encoder
from viz_transformer.strings import Message
from viz_transformer.trace import Floats
from viz_transformer.ui.components.blocks import Block, Chip, Chips, Group, Paragraph
from viz_transformer.ui.components.code_listing import quote
from viz_transformer.ui.pages.steps.state import StepsState
from viz_transformer.ui.pages.steps.view import (
    Row,
    StepView,
    editor,
    figure,
    shared_scale,
    times_weights,
)
from viz_transformer.views.builders.captions import token_label

NORMS = {
    "layer": r"\text{Norm}(x) = \gamma \, \frac{x - \mu}{\sigma} + \beta",
    "rms": r"\text{Norm}(x) = \gamma \, \frac{x}{\text{RMS}(x)}",
}
ACTIVATIONS = {"relu": "ReLU", "gelu": "GELU", "silu": "SiLU"}
GATED_UNITS = {"relu": "ReGLU", "gelu": "GEGLU", "silu": "SwiGLU"}
MANY_TOKENS = 40


def tokens(page: StepsState) -> StepView:
    trace = page.trace
    stack = trace.stack(page.step.side)
    text = " ".join(filter(None, [trace.text, trace.pair]))
    if stack.predicted and trace.answer:
        text = trace.answer.text
    chips = [Chip(token_label(token), str(token.id)) for token in stack.queries]
    blocks: list[Block] = [
        Paragraph(text, "large"),
        Paragraph("↓", "sign"),
        Chips(chips),
        Paragraph(Message("steps.token_ids", count=len(chips)), "hint"),
    ]
    shown = Group(
        "tokenised column many" if len(chips) > MANY_TOKENS else "tokenised column", blocks
    )
    if stack.predicted:
        formula = r"(\text{start}, y_0, \dots, y_{n-2}) \; \to \; (y_0, y_1, \dots, y_{n-1})"
        return StepView(
            "target_tokens", formula, [shown], [quote(TextModel.teacher_forced, "shifted =")]
        )
    formula = r"\text{text} \; \to \; (t_0, t_1, \dots, t_{n-1})"
    is_native = page.forward_pass.config and not page.numbers
    return StepView("tokens", formula, [shown], [quote(Vocabulary.tokens)] if is_native else [])


def embeddings(page: StepsState) -> StepView:
    architecture = page.architecture
    vectors = figure(page, "embeddings", page.of_stack("embeddings"))
    row: Row = [editor(page, "E"), "→", vectors] if page.numbers else [vectors]
    sizes = {"vocabulary": architecture.vocab_size, "width": architecture.d_model}
    if architecture.embedding_scale == 1:
        return StepView("embeddings_unscaled", "e_i = E[t_i]", row, values=sizes)
    formula = r"e_i = \sqrt{d_{\text{model}}} \; E[t_i]"
    return StepView("embeddings", formula, row, [quote(Network.embed)], values=sizes)


def embedding_terms(page: StepsState) -> dict[str, Floats]:
    seen, side = page.trace.internals, page.step.side
    names = ("embeddings", "positions", "token_types")
    return {name: seen[side, None, name] for name in names if (side, None, name) in seen}


def embedding_sum(page: StepsState) -> Floats:
    """It has no hook point where a norm follows."""
    return np.sum(list(embedding_terms(page).values()), axis=0)


def positions(page: StepsState) -> StepView:
    scheme, terms = page.architecture.positions, embedding_terms(page)
    about, name, total = f"positions_{scheme}", "input", page.of_stack("input")
    if "positions" not in terms:
        elsewhere = {"rotary": [quote(rotate)], "alibi": [quote(alibi_bias)]}
        quotes = elsewhere.get(scheme, [])
        if "token_types" not in terms:
            return StepView(about, "x_i = e_i", [figure(page, name, total)], quotes)
        quotes.insert(0, quote(AddPositions.forward, "self.token_types is not None"))
        row = sum_row(page, terms, "sum", embedding_sum(page))
        return StepView("token_types", "x_i = e_i + T[s_i]", row, quotes)
    if page.architecture.embedding_norm:
        name, total = "sum", embedding_sum(page)
    formula, quotes = "x_i = e_i + P[i]", [quote(AddPositions.forward, '"positions"')]
    if "token_types" in terms:
        about = "positions_token_types" if scheme == "learned" else "sinusoidal_token_types"
        formula += " + T[s_i]"
    elif scheme == "sinusoidal" and page.forward_pass.config:
        formula += r"\quad P[i]_{2j} = \sin \frac{i}{10000^{2j / d_{\text{model}}}}"
        quotes.insert(0, quote(sinusoidal))
    elif scheme == "sinusoidal":  # Marian puts all sines before all cosines
        about = "positions_sinusoidal_other"
    row = sum_row(page, terms, name, total)
    row[2] = editor(page, "P") or row[2]
    return StepView(about, formula, row, quotes)


def sum_row(page: StepsState, terms: Mapping[str, Floats], name: str, total: Floats) -> Row:
    """a + b = total, all on one colour scale."""
    scale, row = shared_scale(*terms.values(), total), Row()
    for term_name, term in terms.items():
        row += [figure(page, term_name, term, scale=scale), "+"]
    return [*row[:-1], "=", figure(page, name, total, scale=scale)]


def embedding_norm(page: StepsState) -> StepView:
    total, x = embedding_sum(page), page.of_stack("input")
    row: Row = [figure(page, "sum", total), "→", figure(page, "input", x)]
    return StepView("embedding_norm", NORMS[page.architecture.norm], row)


def stack_input(page: StepsState) -> StepView:
    row: Row = [figure(page, "input", page.of_stack("input"))]
    return StepView("input", r"X = \text{Embed}(t_0, \dots, t_{n-1})", row)


def layer_input(page: StepsState) -> Floats:
    if not page.layer:
        return page.of_stack("input")
    return page.trace.internals[page.step.side, page.layer - 1, "output"]


def sublayer_input(page: StepsState) -> tuple[str, Floats]:
    """Which sublayer this step is about, and the residual stream before it."""
    seen, step = page.trace.internals, page.step
    name = "feed_forward" if step.name.endswith("_again") else "attention"
    if page.architecture.parallel or (name == "attention" and step.stack != "cross"):
        return name, layer_input(page)
    follows_cross = step.stack == "decoder" and "cross" in page.trace.stacks
    return name, seen["cross" if follows_cross else step.side, page.layer, "after_attention"]


def norm(page: StepsState) -> StepView:
    (name, before), kind = sublayer_input(page), page.architecture.norm
    normed = page.of_layer(f"{name}_input")
    row: Row = [figure(page, "stream", before), "→", figure(page, "normed", normed)]
    return StepView(f"norm_{kind}", NORMS[kind], row, [quote(Residual.forward, "self.norm(x)")])


def add(page: StepsState) -> StepView:
    name, before = sublayer_input(page)
    change = page.of_layer(f"{name}_output")
    after = page.of_layer("output" if name == "feed_forward" else "after_attention")
    terms = {"stream": before, f"{name}_output": change}
    function = r"\text{FFN}" if name == "feed_forward" else r"\text{MultiHead}"
    if page.architecture.pre_norm:
        formula = rf"X \leftarrow X + {function}(\text{{Norm}}(X))"
        row = sum_row(page, terms, "sum", after)
        return StepView("add", formula, row, [quote(Residual.forward, "self.norm(x)")])
    return StepView(
        "add_norm",
        rf"X \leftarrow \text{{Norm}}(X + {function}(X)) \quad {NORMS[page.architecture.norm]}",
        [*sum_row(page, terms, "sum", before + change), "→", figure(page, "normed", after)],
        [quote(Residual.forward, "self.norm(x +")],
    )


def add_parallel(page: StepsState) -> StepView:
    terms = {name: page.of_layer(name) for name in ("attention_output", "feed_forward_output")}
    row = sum_row(page, {"stream": layer_input(page), **terms}, "sum", page.of_layer("output"))
    formula = r"X \leftarrow X + \text{MultiHead}(\text{Norm}_1(X)) + \text{FFN}(\text{Norm}_2(X))"
    return StepView("add_parallel", formula, row)


def activated(page: StepsState, argument: str) -> str:
    """LaTeX for the model's activation function of `argument`."""
    if page.architecture.activation == "relu":
        return rf"\max(0, {argument})"
    return rf"\text{{{ACTIVATIONS[page.architecture.activation]}}}({argument})"


def with_bias(page: StepsState, name: str) -> str:
    """LaTeX for the end of a linear layer: its matrix, and its bias if the model has them."""
    return f"W_{name} + b_{name}" if page.architecture.feed_forward_bias else f"W_{name}"


def gate(page: StepsState) -> StepView:
    x, g, u = (page.of_layer(f"feed_forward_{name}") for name in ("input", "gate", "up"))
    w_gate, w_up = (with_bias(page, rf"{{\text{{{name}}}}}") for name in ("gate", "up"))
    activation = page.architecture.activation
    return StepView(
        "gate",
        rf"G = {activated(page, f'X {w_gate}')} \quad U = X {w_up}",
        [figure(page, "sublayer_input", x), "→", figure(page, "gate", g), figure(page, "up", u)],
        values={
            "width": x.shape[1],
            "hidden": g.shape[1],
            "activation": ACTIVATIONS[activation],
            "unit": GATED_UNITS[activation],
        },
    )


def feed_forward(page: StepsState) -> StepView:
    x, hidden, result = (page.of_layer(f"feed_forward_{n}") for n in ("input", "hidden", "output"))
    sizes = {"width": x.shape[1], "hidden": hidden.shape[1], "zeros": (hidden == 0).mean()}
    end: Row = [
        figure(page, "hidden", hidden),
        *times_weights(page, "W_2"),
        figure(page, "feed_forward_output", result),
    ]
    if page.architecture.gated:
        g, u = (
            figure(page, name, page.of_layer(f"feed_forward_{name}")) for name in ("gate", "up")
        )
        formula = r"\text{FFN}(X) = (G \odot U) \, " + with_bias(page, r"{\text{down}}")
        return StepView("feed_forward_gated", formula, [g, "⊙", u, "=", *end], values=sizes)
    inner = activated(page, f"X {with_bias(page, '1')}")
    w_1: Row = ["×", editor(page, "W_1")] if page.numbers else []
    return StepView(
        f"feed_forward_{page.architecture.activation}",
        rf"\text{{FFN}}(X) = {inner} \, {with_bias(page, '2')}",
        [figure(page, "sublayer_input", x), *w_1, "→", *end],
        [quote(FeedForward.forward, "self.w_")],
        values=sizes,
    )


def layer(page: StepsState) -> StepView:
    row: Row = [figure(page, "layer_output", page.of_layer("output"))]
    if page.layer or (page.step.side, None, "input") in page.trace.internals:
        row = [figure(page, "layer_input", layer_input(page)), "→", *row]
    return StepView("layer", r"X \leftarrow \text{Layer}(X)", row)


def stack_output(page: StepsState) -> StepView:
    trace, side = page.trace, page.step.side
    layers = trace.shapes[side][0]
    row: Row = [figure(page, "output", page.of_stack("output"))]
    if layers > 1 and (side, page.layer, "output") in trace.internals:
        between = "→" if page.layer == layers - 1 else "→⋯→"
        row = [figure(page, "layer_output", page.of_layer("output")), between, *row]
    nested = r"\text{Layer}_0(X)"
    if layers > 1:
        nested = rf"\text{{Layer}}_{{{layers - 1}}}(\dots {nested} \dots)"
    is_normed = page.forward_pass.architectures and page.architecture.pre_norm
    forward = Encoder.forward if side == "encoder" else Decoder.forward
    return StepView(
        "memory" if side == "encoder" and "cross" in trace.stacks else "output",
        rf"H = \text{{Norm}}({nested})" if is_normed else f"H = {nested}",
        row,
        [quote(forward, "layer(", '"output"')],
        values={"layers": layers},
    )
