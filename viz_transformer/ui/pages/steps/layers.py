"""The steps around attention: into the stack, through "Add & Norm" and feed-forward, and out."""

from viz_transformer.models.native.vocabulary import Vocabulary
from viz_transformer.models.tasks import translation_run
from viz_transformer.nn.layers import FeedForward, Residual
from viz_transformer.nn.models import Network
from viz_transformer.nn.positions import alibi_bias, rotate, sinusoidal
from viz_transformer.nn.stacks import AddPositions, Decoder, Encoder
from viz_transformer.strings import Message
from viz_transformer.trace import Floats
from viz_transformer.ui.components.blocks import Block, Chip, Chips, Group, Paragraph
from viz_transformer.ui.pages.steps.scene import Row, Scene, editor, figure, shared_scale, through
from viz_transformer.ui.pages.steps.source import quote
from viz_transformer.ui.pages.steps.state import StepsState
from viz_transformer.views.builders.captions import token_label

NORMS = {
    "layer": r"\text{Norm}(x) = \gamma \, \frac{x - \mu}{\sigma} + \beta",
    "rms": r"\text{Norm}(x) = \gamma \, \frac{x}{\text{RMS}(x)}",
}
MANY_TOKENS = 40


def tokens(page: StepsState) -> Scene:
    trace = page.walk.trace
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
        return Scene("target_tokens", formula, [shown], [quote(translation_run, "written =")])
    formula = r"\text{text} \; \to \; (t_0, t_1, \dots, t_{n-1})"
    uses_ours = page.walk.config and not page.numbers
    return Scene("tokens", formula, [shown], [quote(Vocabulary.tokens)] if uses_ours else [])


def embeddings(page: StepsState) -> Scene:
    assert page.walk.config
    vectors = figure(page, "embeddings", page.of_stack("embeddings"))
    return Scene(
        "embeddings",
        r"e_i = \sqrt{d_{\text{model}}} \; E[t_i]",
        [editor(page, "E"), "→", vectors] if page.numbers else [vectors],
        [quote(Network.embed)],
        values={"vocabulary": page.walk.config.vocab_size, "width": page.walk.config.d_model},
    )


def positions(page: StepsState) -> Scene:
    assert page.walk.config
    scheme, x = page.walk.config.positions, page.of_stack("input")
    if scheme not in ("sinusoidal", "learned"):
        elsewhere = {"rotary": [quote(rotate)], "alibi": [quote(alibi_bias)], "none": []}
        unchanged = figure(page, "input", x)
        return Scene(f"positions_{scheme}", "x_i = e_i", [unchanged], elsewhere[scheme])
    vectors, table = page.of_stack("embeddings"), page.of_stack("positions")
    scale = shared_scale(vectors, table, x)
    formula, quotes = "x_i = e_i + P[i]", [quote(AddPositions.forward, '"positions"')]
    if scheme == "sinusoidal":
        formula += r"\quad P[i]_{2j} = \sin \frac{i}{10000^{2j / d_{\text{model}}}}"
        quotes.insert(0, quote(sinusoidal))
    parts: Row = [
        figure(page, "embeddings", vectors, scale=scale),
        "+",
        editor(page, "P") or figure(page, "positions", table, scale=scale),
        "=",
        figure(page, "input", x, scale=scale),
    ]
    return Scene(f"positions_{scheme}", formula, parts, quotes)


def stack_input(page: StepsState) -> Scene:
    row: Row = [figure(page, "input", page.of_stack("input"))]
    return Scene("input", r"X = \text{Embed}(t_0, \dots, t_{n-1})", row)


def layer_input(page: StepsState) -> Floats:
    if not page.layer:
        return page.of_stack("input")
    return page.walk.trace.internals[page.step.side, page.layer - 1, "output"]


def sublayer(page: StepsState) -> tuple[str, Floats, Floats]:
    """Which sublayer this step is about, and the running sum before and after it."""
    seen, step = page.walk.trace.internals, page.step
    if step.name.endswith("_again"):
        has_cross = step.side == "decoder" and "cross" in page.walk.trace.stacks
        before = seen["cross" if has_cross else step.side, page.layer, "after_attention"]
        return "feed_forward", before, page.of_layer("output")
    is_cross = step.stack == "cross"
    before = seen["decoder", page.layer, "after_attention"] if is_cross else layer_input(page)
    return "attention", before, page.of_layer("after_attention")


def norm(page: StepsState) -> Scene:
    assert page.walk.config
    name, before, _ = sublayer(page)
    normed = page.of_layer(f"{name}_input")
    kind = page.walk.config.norm
    row: Row = [figure(page, "stream", before), "→", figure(page, "normed", normed)]
    return Scene(f"norm_{kind}", NORMS[kind], row, [quote(Residual.forward, "self.norm(x)")])


def add(page: StepsState) -> Scene:
    assert page.walk.config
    name, before, after = sublayer(page)
    change = page.of_layer(f"{name}_output")
    total = after if page.walk.config.pre_norm else before + change
    scale = shared_scale(before, change, total)
    row: Row = [
        figure(page, "stream", before, scale=scale),
        "+",
        figure(page, f"{name}_output", change, scale=scale),
        "=",
        figure(page, "sum", total, scale=scale),
    ]
    function = r"\text{FFN}" if name == "feed_forward" else r"\text{MultiHead}"
    if page.walk.config.pre_norm:
        formula = rf"X \leftarrow X + {function}(\text{{Norm}}(X))"
        return Scene("add", formula, row, [quote(Residual.forward, "self.norm(x)")])
    return Scene(
        "add_norm",
        rf"X \leftarrow \text{{Norm}}(X + {function}(X)) \quad {NORMS[page.walk.config.norm]}",
        [*row, "→", figure(page, "normed", after)],
        [quote(Residual.forward, "self.norm(x +")],
    )


def feed_forward(page: StepsState) -> Scene:
    assert page.walk.config
    x, hidden, result = (page.of_layer(f"feed_forward_{n}") for n in ("input", "hidden", "output"))
    activation = page.walk.config.activation
    inner = r"\max(0, X W_1 + b_1)" if activation == "relu" else r"\text{GELU}(X W_1 + b_1)"
    row: Row = [
        figure(page, "sublayer_input", x),
        *(["×", editor(page, "W_1"), "→"] if page.numbers else ["→"]),
        figure(page, "hidden", hidden),
        *through(page, "W_2"),
        figure(page, "feed_forward_output", result),
    ]
    return Scene(
        f"feed_forward_{activation}",
        rf"\text{{FFN}}(X) = {inner} \, W_2 + b_2",
        row,
        [quote(FeedForward.forward, "self.w_")],
        values={"width": x.shape[1], "hidden": hidden.shape[1], "zeros": (hidden == 0).mean()},
    )


def layer(page: StepsState) -> Scene:
    row: Row = [figure(page, "layer_output", page.of_layer("output"))]
    if page.layer or (page.step.side, None, "input") in page.walk.trace.internals:
        row = [figure(page, "layer_input", layer_input(page)), "→", *row]
    return Scene("layer", r"X \leftarrow \text{Layer}(X)", row)


def stack_output(page: StepsState) -> Scene:
    trace, side = page.walk.trace, page.step.side
    layers = trace.shapes[side][0]
    row: Row = [figure(page, "output", page.of_stack("output"))]
    if layers > 1 and (side, page.layer, "output") in trace.internals:
        between = "→" if page.layer == layers - 1 else "→⋯→"
        row = [figure(page, "layer_output", page.of_layer("output")), between, *row]
    nested = r"\text{Layer}_0(X)"
    if layers > 1:
        nested = rf"\text{{Layer}}_{{{layers - 1}}}(\dots {nested} \dots)"
    is_normed = page.walk.config and page.walk.config.pre_norm
    forward = Encoder.forward if side == "encoder" else Decoder.forward
    return Scene(
        "memory" if side == "encoder" and "cross" in trace.stacks else "output",
        rf"H = \text{{Norm}}({nested})" if is_normed else f"H = {nested}",
        row,
        [quote(forward, "layer(", '"output"')],
        values={"layers": layers},
    )
