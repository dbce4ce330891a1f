"""Lays a model's boxes out as in the paper's Figure 1: from the bottom up, encoder on the left."""

from collections.abc import Iterator, Sequence

from viz_transformer.strings import Message
from viz_transformer.ui.pages.steps.blocks import Diagram, Shape
from viz_transformer.ui.pages.steps.route import Box
from viz_transformer.ui.pages.steps.state import Page

Arrow = list[tuple[float, float]]

HEIGHT, GAP = 22, 10
FRAME = 10  # more room where a layer begins and ends
LANE = 9  # between a box and the residual connection that goes round it
GUTTER = 34
WIDTHS = {1: 190, 2: 118}  # of a box, by the number of columns


def diagram(page: Page) -> Diagram:
    sides = list(dict.fromkeys(step.side for step in page.steps))
    width = WIDTHS[len(sides)]
    shapes: list[Shape] = []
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
        cross = next(shape for shape in columns[1] if "cross_attention" in shape.style)
        arrows.append(across(columns[0][-1], cross))
    asides = [box for box in page.boxes if box.aside]
    y = min(columns[-1][-1].y + len(asides) * (HEIGHT + GAP), columns[0][-1].y - GAP)
    for count, box in enumerate(asides, 1):
        shapes.append(button(page, box, 0, y - count * (HEIGHT + GAP), width))
    left, top = min(s.x for s in shapes) - 3, min(s.y for s in shapes) - 3
    right, bottom = max(s.x + s.width for s in shapes), max(s.y + s.height for s in shapes)
    bounds = (left, top, right - left + 3, bottom - top)
    return Diagram(Message("steps.diagram", model=page.walk.trace.model), bounds, shapes, arrows)


def button(page: Page, box: Box, x: float, y: float, width: float) -> Shape:
    style = " ".join(["box", box.name, *["aside"] * box.aside, *["current"] * (box == page.box)])
    label = Message(f"steps.box_{box.name}")
    return Shape(label, style, x, y, width, HEIGHT, page.go_to(box.steps[0]))


def stacked(page: Page, boxes: Sequence[Box], x: float, width: float) -> list[Shape]:
    column, y, in_layer = [], 0.0, False
    for box in boxes:
        y -= HEIGHT + GAP + (FRAME * (1 + in_layer / 2) if box.in_layer != in_layer else 0)
        column.append(button(page, box, x, y, width))
        in_layer = box.in_layer
    return column


def surroundings(
    page: Page, side: str, boxes: Sequence[Box], column: Sequence[Shape], outwards: int
) -> list[Shape]:
    """The frame around what is repeated, and the name under the column."""
    inside = [shape for box, shape in zip(boxes, column, strict=True) if box.in_layer]
    first, top = inside[0], inside[-1].y - 18
    x = first.x - 6 - (LANE if outwards < 0 else 0)
    width, height = first.width + 12 + LANE, first.y + HEIGHT + 13 - top
    frame = Shape(f"× {page.walk.trace.shapes[side][0]}", "repeated", x, top, width, height)
    name = Shape(Message(f"steps.side_{side}"), "side", first.x, -GAP + 2, first.width, 18)
    return [frame, name]


def connections(boxes: Sequence[Box], column: Sequence[Shape], outwards: int) -> Iterator[Arrow]:
    middle = column[0].x + column[0].width / 2
    edge = middle + outwards * column[0].width / 2
    lane = edge + outwards * LANE
    for index in range(1, len(column)):
        shape = column[index]
        yield [(middle, column[index - 1].y), (middle, shape.y + HEIGHT)]
        if skips := boxes[index].skips:
            start, end = column[index - skips].y + HEIGHT + 0.7 * GAP, shape.y + HEIGHT / 2
            yield [(middle, start), (lane, start), (lane, end), (edge, end)]


def across(output: Shape, cross: Shape) -> Arrow:
    """From the encoder's output to the decoder's cross-attention."""
    middle, start, end = cross.x - GUTTER / 2, output.y + HEIGHT / 2, cross.y + HEIGHT / 2
    return [(output.x + output.width, start), (middle, start), (middle, end), (cross.x, end)]
