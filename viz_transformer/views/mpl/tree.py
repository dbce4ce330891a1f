"""Paints a search tree. A long one continues in further bands, as text does in lines."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch
from matplotlib.path import Path

from viz_transformer.views.mpl.layout import HATCHING, INK, LINE, MUTED, POINTS, Layout, wrapped
from viz_transformer.views.specs.tree import SIZES, Node, NodeStatus, SearchTree
from viz_transformer.views.text import text_width

MAX_BAND_WIDTH = 1500
COLUMN_BAND = 440  # shrunk to a paper's column, its labels are still about 7 points
LEGEND_ENTRY = 140
MARKED = "#e8eefc"
STYLES: dict[NodeStatus, dict[str, Any]] = {
    "kept": {"facecolor": "white", "edgecolor": MUTED, "linewidth": 1},
    "finished": {"facecolor": LINE, "edgecolor": INK, "linewidth": 1.6},
    "pruned": {"facecolor": "white", "edgecolor": HATCHING, "linewidth": 1, "linestyle": "--"},
}
FADED = "#7c8494"


def draw(picture: SearchTree, layout: Layout) -> None:
    narrow = max(COLUMN_BAND, picture.width / 4)  # a long tree must still fit on one page
    bands = split(picture, narrow if layout.preset.final_width else MAX_BAND_WIDTH)
    width = max(span(picture, band) for band in bands) + 2 * picture.columns[0].x
    height = len(bands) * picture.height
    axes = layout.axes(width / POINTS, height / POINTS)
    axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], frame_on=False)
    for number, band in enumerate(bands):
        Band(picture, layout, axes, band, number * picture.height).draw()
    handles = [
        *(
            Line2D([], [], **line_style(picture, layout, path))
            for path in range(len(picture.paths))
        ),
        *(Patch(**STYLES[status]) for status in picture.statuses),
    ]
    names = [*(name for name, _ in picture.paths), *picture.statuses.values()]
    place: dict[str, Any] = {
        "loc": "upper left",
        "bbox_to_anchor": (0, 0),
        "ncols": max(2, int(width // LEGEND_ENTRY)),
    }
    axes.legend(handles, list(map(layout.render, names)), frameon=False, fontsize=12, **place)
    write_sentences(picture, layout, width)


def write_sentences(picture: SearchTree, layout: Layout, width: float) -> None:
    """Above the tree, in their paths' colours. The wider the tree, the larger they are."""
    size, bottom = max(13, width / 62), layout.figure.get_figheight() + 0.05
    colours = [INK, *(path.colour for path in picture.paths)]
    for sentence, colour in reversed(list(zip(picture.sentences, colours, strict=False))):
        if lines := wrapped(layout.render(sentence), width / size):
            layout.write(0, bottom, lines, size=size, color=colour, va="bottom")
            bottom += 1.5 * size * (lines.count("\n") + 1) / POINTS


def line_style(picture: SearchTree, layout: Layout, path: int) -> dict[str, Any]:
    if layout.preset.grey:
        return {"color": INK, "linewidth": 2.5, "linestyle": ("-", ":", "-.")[path]}
    return {"color": picture.paths[path].colour, "linewidth": 2.5}


def span(picture: SearchTree, band: range) -> float:
    first, last = picture.columns[band[0]], picture.columns[band[-1]]
    return last.x + last.width - first.x


def split(picture: SearchTree, widest: float = MAX_BAND_WIDTH) -> list[range]:
    """Each band begins with the last column of the one before, so that no branch is lost."""
    bands = [range(1)]
    for column in range(1, picture.nodes[-1].column + 1):
        if span(picture, longer := range(bands[-1].start, column + 1)) <= widest:
            bands[-1] = longer
        else:
            bands.append(range(column - 1, column + 1))
    return bands


class Band:
    def __init__(
        self, picture: SearchTree, layout: Layout, axes: Axes, columns: range, top: float
    ) -> None:
        self.picture, self.layout, self.axes = picture, layout, axes
        self.columns, self.top = columns, top

    def sides(self, column: int) -> tuple[float, float]:
        columns = self.picture.columns
        left = columns[column].x - columns[self.columns.start].x + columns[0].x
        return left, left + columns[column].width

    def draw(self) -> None:
        for column in self.columns:
            title = self.picture.columns[column].title
            middle = sum(self.sides(column)) / 2
            self.write(middle, 10, self.layout.render(title), size=11, color=MUTED, ha="center")
            if column == self.picture.marked:
                height = self.picture.height
                self.outline(column, height / 2, -7, height - 14, color=MARKED, zorder=0)
        for index, node in enumerate(self.picture.nodes):
            if node.column in self.columns[1:]:
                self.branches(node)
            if node.column in self.columns:
                self.box(node, selected=index == self.picture.selected)

    def branches(self, node: Node) -> None:
        assert node.parent is not None
        parent = self.picture.nodes[node.parent]
        left, right = self.sides(parent.column)[1], self.sides(node.column)[0]
        bend = SIZES["bend"]
        strands = [line_style(self.picture, self.layout, path) for path in node.paths]
        for index, strand in enumerate(strands or [{"color": STYLES[node.status]["edgecolor"]}]):
            shift = self.top + SIZES["strand"] * (index - max(len(strands) - 1, 0) / 2)
            start, end = parent.y + shift, node.y + shift
            points = [(left, start), (left + bend, start), (right - bend, end), (right, end)]
            curve = Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])
            self.axes.add_artist(PathPatch(curve, fill=False, zorder=0.5, **strand))

    def box(self, node: Node, selected: bool) -> None:
        if selected:
            self.outline(node.column, node.y, -4, color=INK)
        self.outline(node.column, node.y, 0, **STYLES[node.status])
        for depth, path in enumerate(node.paths):
            inset = SIZES["ring"] * (depth - (len(node.paths) - 1) / 2)
            ring: dict[str, Any] = {"color": self.picture.paths[path].colour, "lw": SIZES["ring"]}
            dashes = "--" if node.status == "pruned" else "-"
            self.outline(node.column, node.y, inset, fill=False, linestyle=dashes, **ring)
        left, right = self.sides(node.column)
        label, faded = self.layout.render(node.label), node.status == "pruned" and not node.paths
        room = right - left - 2 * SIZES["padding"] - SIZES["number"] * text_width(node.number)
        # Smaller for a label that is spelt as U+1F408.
        size = min(SIZES["font"], room / max(0.9 * text_width(label), 0.1))
        self.write(left + SIZES["padding"], node.y, label, size=size, color=FADED if faded else INK)
        number = {"size": SIZES["number"], "color": FADED if faded else MUTED, "ha": "right"}
        self.write(right - SIZES["padding"], node.y, node.number, **number)

    def outline(
        self, column: int, y: float, inset: float, height: float = SIZES["node"], **style: Any
    ) -> None:
        left, right = self.sides(column)
        corner = (left + inset, self.top + y - height / 2 + inset)
        size = (right - left - 2 * inset, height - 2 * inset)
        rounded = f"round,pad=0,rounding_size={min(5 - inset, 9)}"
        self.axes.add_artist(FancyBboxPatch(corner, *size, boxstyle=rounded, **style))

    def write(self, x: float, y: float, text: str, **font: Any) -> None:
        # Inside the axes anyway: measuring a thousand labels again would only cost time.
        self.axes.text(x, self.top + y + 4, text, va="baseline", in_layout=False, **font)
