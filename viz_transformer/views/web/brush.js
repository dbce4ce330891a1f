// Boxes dragged over a heatmap. They are only listed in the address: Python gives them a meaning.

// [first cell, last cell]. A box that begins on a label takes whole rows or columns.
export function boxBetween(from, to, { rows, columns }) {
  const last = (name, count) => (from[name] === null ? count - 1 : (to[name] ?? from[name]));
  return [
    [from.row ?? 0, from.column ?? 0],
    [last("row", rows), last("column", columns)],
  ];
}

// Appended, so that no box is lost when the hand is faster than the server.
export function addBox(app, name, box) {
  const corners = new Set(box.map((cell) => cell.join(".")));
  const earlier = new URLSearchParams(app.readAddress()).get(name);
  app.set({ [name]: [earlier, [...corners].join("-")].filter(Boolean).join("_") });
}

export function drawBox(context, { x, y, cellWidth, cellHeight }, { ink, part }, [from, to]) {
  const span = (axis, first) => [
    Math.max(0, Math.min(from[axis], to[axis]) - first),
    Math.max(from[axis], to[axis]) - first + 1,
  ];
  const [[top, bottom], [left, right]] = [span(0, part.row), span(1, part.column)];
  const size = [(right - left) * cellWidth, (bottom - top) * cellHeight];
  Object.assign(context, { fillStyle: ink.accent, globalAlpha: 0.55 });
  context.fillRect(x + left * cellWidth, y + top * cellHeight, ...size);
}
