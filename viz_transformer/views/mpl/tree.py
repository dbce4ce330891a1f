"""A search tree on paper. A long one continues in further bands, as text does in lines."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch
from matplotlib.path import Path

from viz_transformer.views.mpl.sheet import HATCHING, INK, LINE, MUTED, Sheet, wrapped
from viz_transformer.views.specs.text_width import ems
from viz_transformer.views.specs.tree import SIZES, Look, Node, SearchTree

PIXELS = 72  # to the inch, so that a pixel is a point
WIDEST_BAND = 1500
COLUMN_BAND = 440  # shrunk to a paper's column, its labels are still about 7 points
LEGEND_ENTRY = 140
MARKED = "#e8eefc"
LOOKS: dict[Look, dict[str, Any]] = {
    "kept": {"facecolor": "white", "edgecolor": MUTED, "linewidth": 1},
    "finished": {"facecolor": LINE, "edgecolor": INK, "linewidth": 1.6},
    "pruned": {"facecolor": "white", "edgecolor": HATCHING, "linewidth": 1, "linestyle": "--"},
}
FADED = "#7c8494"


def draw(picture: SearchTree, sheet: Sheet) -> None:
    narrow = max(COLUMN_BAND, picture.width / 4)  # a long tree must still fit on one page
    bands = split(picture, narrow if sheet.paper.final_width else WIDEST_BAND)
    width = max(span(picture, band) for band in bands) + 2 * picture.columns[0].x
    height = len(bands) * picture.height
    axes = sheet.axes(width / PIXELS, height / PIXELS)
    axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], frame_on=False)
    for number, band in enumerate(bands):
        Band(picture, sheet, axes, band, number * picture.height).draw()
    handles = [
        *(Line2D([], [], **pen(picture, sheet, path)) for path in range(len(picture.paths))),
        *(Patch(**LOOKS[look]) for look in picture.looks),
    ]
    names = [*(name for name, _ in picture.paths), *picture.looks.values()]
    place: dict[str, Any] = {
        "loc": "upper left",
        "bbox_to_anchor": (0, 0),
        "ncols": max(2, int(width // LEGEND_ENTRY)),
    }
    axes.legend(handles, list(map(sheet.say, names)), frameon=False, fontsize=12, **place)
    write_sentences(picture, sheet, width)


def write_sentences(picture: SearchTree, sheet: Sheet, width: float) -> None:
    """Above the tree, in their paths' colours. The wider the tree, the larger they are."""
    size, bottom = max(13, width / 62), sheet.figure.get_figheight() + 0.05
    colours = [INK, *(path.colour for path in picture.paths)]
    for sentence, colour in reversed(list(zip(picture.sentences, colours, strict=False))):
        if lines := wrapped(sheet.say(sentence), width / size):
            sheet.write(0, bottom, lines, size=size, color=colour, va="bottom")
            bottom += 1.5 * size * (lines.count("\n") + 1) / PIXELS


def pen(picture: SearchTree, sheet: Sheet, path: int) -> dict[str, Any]:
    if sheet.paper.grey:
        return {"color": INK, "linewidth": 2.5, "linestyle": ("-", ":", "-.")[path]}
    return {"color": picture.paths[path].colour, "linewidth": 2.5}


def span(picture: SearchTree, band: range) -> float:
    first, last = picture.columns[band[0]], picture.columns[band[-1]]
    return last.x + last.width - first.x


def split(picture: SearchTree, widest: float = WIDEST_BAND) -> list[range]:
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
        self, picture: SearchTree, sheet: Sheet, axes: Axes, columns: range, top: float
    ) -> None:
        self.picture, self.sheet, self.axes = picture, sheet, axes
        self.columns, self.top = columns, top

    def sides(self, column: int) -> tuple[float, float]:
        columns = self.picture.columns
        left = columns[column].x - columns[self.columns.start].x + columns[0].x
        return left, left + columns[column].width

    def draw(self) -> None:
        for column in self.columns:
            title = self.picture.columns[column].title
            middle = sum(self.sides(column)) / 2
            self.write(middle, 10, self.sheet.say(title), size=11, color=MUTED, ha="center")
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
        strands = [pen(self.picture, self.sheet, path) for path in node.paths]
        for index, strand in enumerate(strands or [{"color": LOOKS[node.look]["edgecolor"]}]):
            shift = self.top + SIZES["strand"] * (index - max(len(strands) - 1, 0) / 2)
            start, end = parent.y + shift, node.y + shift
            points = [(left, start), (left + bend, start), (right - bend, end), (right, end)]
            curve = Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])
            self.axes.add_artist(PathPatch(curve, fill=False, zorder=0.5, **strand))

    def box(self, node: Node, selected: bool) -> None:
        if selected:
            self.outline(node.column, node.y, -4, color=INK)
        self.outline(node.column, node.y, 0, **LOOKS[node.look])
        for depth, path in enumerate(node.paths):
            inset = SIZES["ring"] * (depth - (len(node.paths) - 1) / 2)
            ring: dict[str, Any] = {"color": self.picture.paths[path].colour, "lw": SIZES["ring"]}
            dashes = "--" if node.look == "pruned" else "-"
            self.outline(node.column, node.y, inset, fill=False, linestyle=dashes, **ring)
        left, right = self.sides(node.column)
        label, faded = self.sheet.say(node.label), node.look == "pruned" and not node.paths
        room = right - left - 2 * SIZES["padding"] - SIZES["number"] * ems(node.number)
        size = min(SIZES["font"], room / max(0.9 * ems(label), 0.1))  # for one spelt as U+1F408
        self.write(left + SIZES["padding"], node.y, label, size=size, color=FADED if faded else INK)
        number = {"size": SIZES["number"], "color": FADED if faded else MUTED, "ha": "right"}
        self.write(right - SIZES["padding"], node.y, node.number, **number)

    def outline(
        self, column: int, y: float, inset: float, height: float = SIZES["node"], **look: Any
    ) -> None:
        left, right = self.sides(column)
        corner = (left + inset, self.top + y - height / 2 + inset)
        size = (right - left - 2 * inset, height - 2 * inset)
        rounded = f"round,pad=0,rounding_size={min(5 - inset, 9)}"
        self.axes.add_artist(FancyBboxPatch(corner, *size, boxstyle=rounded, **look))

    def write(self, x: float, y: float, text: str, **font: Any) -> None:
        # Inside the axes anyway: measuring a thousand labels again would only cost time.
        self.axes.text(x, self.top + y + 4, text, va="baseline", in_layout=False, **font)
