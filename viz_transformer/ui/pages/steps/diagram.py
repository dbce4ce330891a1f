"""Lays a model's boxes out as in the paper's Figure 1: from the bottom up, encoder on the left."""

from collections.abc import Iterator, Sequence

from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Figure
from viz_transformer.ui.pages.steps.boxes import POSITION_BOXES, Box
from viz_transformer.ui.pages.steps.state import StepsState
from viz_transformer.views.specs.diagram import Diagram, DiagramShape, Role

Arrow = list[tuple[float, float]]

HEIGHT, GAP = 22, 10
FRAME = 10  # more room where a layer begins and ends
LANE = 9  # between a box and the residual connection that goes round it
GUTTER = 34
WIDTHS = {1: 190, 2: 118}  # of a box, by the number of columns
PLAIN = "#7b8494"
COLOURS = {
    "#c2418f": ("embeddings", "positions", *POSITION_BOXES.values(), "input"),
    "#e8811a": ("encoder_attention", "decoder_attention", "cross_attention"),
    "#b5a000": ("norm", "add", "add_norm", "final_norm"),
    "#3aaed8": ("feed_forward", "layer"),
    "#1a9e77": ("logits", "probabilities", "loss"),
}


def diagram(page: StepsState) -> Figure:
    sides = list(dict.fromkeys(step.side for step in page.steps))
    width = WIDTHS[len(sides)]
    shapes: list[DiagramShape] = []
    arrows: list[Arrow] = []
    columns = []
    for index, side in enumerate(sides):
        boxes = [box for box in page.boxes if box.steps[0].side == side and not box.aside]
        column = stacked(page, boxes, index * (width + GUTTER), width)
        outwards = 1 if side == "decoder" else -1
        shapes += [*surroundings(page, side, boxes, column, outwards), *column]
        arrows += connections(boxes, column, outwards)
        columns.append(column)
    if len(columns) == 2:
        cross = next(shape for shape in columns[1] if shape.name == "cross_attention")
        arrows.append(across(columns[0][-1], cross))
    asides = [box for box in page.boxes if box.aside]
    y = min(columns[-1][-1].y + len(asides) * (HEIGHT + GAP), columns[0][-1].y - GAP)
    for count, box in enumerate(asides, 1):
        shapes.append(button(page, box, 0, y - count * (HEIGHT + GAP), width))
    title, model = Message("steps.diagram"), page.trace.model
    picture = Diagram(title=title, model=model, shapes=shapes, arrows=arrows)
    return Figure("architecture", picture, style="fill")


def button(page: StepsState, box: Box, x: float, y: float, width: float) -> DiagramShape:
    label, change = Message(f"steps.box_{box.name}"), page.go_to(box.steps[0])
    role: Role = "aside" if box.aside else "box"
    colour = next((colour for colour, names in COLOURS.items() if box.name in names), PLAIN)
    return DiagramShape(label, role, x, y, width, HEIGHT, box.name, colour, box == page.box, change)


def stacked(page: StepsState, boxes: Sequence[Box], x: float, width: float) -> list[DiagramShape]:
    column, y, in_layer = [], 0.0, False
    for box in boxes:
        y -= HEIGHT + GAP + (FRAME * (1 + in_layer / 2) if box.in_layer != in_layer else 0)
        column.append(button(page, box, x, y, width))
        in_layer = box.in_layer
    return column


def surroundings(
    page: StepsState, side: str, boxes: Sequence[Box], column: Sequence[DiagramShape], outwards: int
) -> list[DiagramShape]:
    """The frame around what is repeated, and the name under the column."""
    inside = [shape for box, shape in zip(boxes, column, strict=True) if box.in_layer]
    first, top = inside[0], inside[-1].y - 18
    far_lane = LANE * any(box.branch for box in boxes)
    x = first.x - 6 - (LANE if outwards < 0 else far_lane)
    width, height = first.width + 12 + LANE + far_lane, first.y + HEIGHT + 13 - top
    frame = DiagramShape(f"× {page.trace.shapes[side][0]}", "frame", x, top, width, height)
    name = DiagramShape(Message(f"steps.side_{side}"), "name", first.x, -GAP + 2, first.width, 18)
    return [frame, name]


def connections(
    boxes: Sequence[Box], column: Sequence[DiagramShape], outwards: int
) -> Iterator[Arrow]:
    middle = column[0].x + column[0].width / 2
    edge = middle + outwards * column[0].width / 2
    lane = edge + outwards * LANE
    for index in range(1, len(column)):
        shape = column[index]
        if boxes[index].branch:  # it leaves the residual connection, and attention goes round it
            level, add = shape.y + HEIGHT / 2, column[index + 2].y + HEIGHT / 2
            start = column[index - 1].y + HEIGHT / 2
            far_edge, far_lane = 2 * middle - edge, 2 * middle - lane
            yield [(lane, level), (edge, level)]
            yield [(far_edge, start), (far_lane, start), (far_lane, add), (far_edge, add)]
        else:
            yield [(middle, column[index - 1].y), (middle, shape.y + HEIGHT)]
        if skips := boxes[index].skips:
            start, end = column[index - skips].y + HEIGHT + 0.7 * GAP, shape.y + HEIGHT / 2
            yield [(middle, start), (lane, start), (lane, end), (edge, end)]


def across(output: DiagramShape, cross: DiagramShape) -> Arrow:
    """From the encoder's output to the decoder's cross-attention."""
    middle, start, end = cross.x - GUTTER / 2, output.y + HEIGHT / 2, cross.y + HEIGHT / 2
    return [(output.x + output.width, start), (middle, start), (middle, end), (cross.x, end)]
