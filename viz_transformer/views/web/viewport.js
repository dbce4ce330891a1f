// The part of a matrix that is on screen. It moves by whole cells, so no label is ever cut.

import { clamp } from "./dom.js";

const FEWEST = 4;

export class Viewport {
  constructor(rows, columns) {
    this.size = { rows, columns };
    this.scale = 1;
    this.middle = { x: 0.5, y: 0.5 }; // as shares of the whole matrix
  }

  get part() {
    const span = (cells, middle) => {
      const count = clamp(Math.round(cells / this.scale), Math.min(cells, FEWEST), cells);
      return [clamp(Math.round(middle * cells - count / 2), 0, cells - count), count];
    };
    const [row, rows] = span(this.size.rows, this.middle.y);
    const [column, columns] = span(this.size.columns, this.middle.x);
    return { row, rows, column, columns };
  }

  // Keeps the cell at `anchor` where it is on screen.
  zoom(factor, anchor) {
    const before = this.scale;
    const most = Math.max(1, Math.max(this.size.rows, this.size.columns) / FEWEST);
    this.scale = clamp(before * factor, 1, most);
    const towards = 1 - before / this.scale;
    const offset = (index, cells, middle) => (index == null ? 0 : index + 0.5 - middle * cells);
    this.pan(
      towards * offset(anchor?.row, this.size.rows, this.middle.y),
      towards * offset(anchor?.column, this.size.columns, this.middle.x),
    );
  }

  centre([row, column]) {
    this.middle = { x: (column + 0.5) / this.size.columns, y: (row + 0.5) / this.size.rows };
    this.pan(0, 0);
  }

  pan(rows, columns) {
    const half = 0.5 / this.scale;
    this.middle = {
      x: clamp(this.middle.x + columns / this.size.columns, half, 1 - half),
      y: clamp(this.middle.y + rows / this.size.rows, half, 1 - half),
    };
  }

  reveal({ row, column }) {
    const { part } = this;
    const beyond = (index, first, count) => index - clamp(index, first, first + count - 1);
    this.pan(beyond(row, part.row, part.rows), beyond(column, part.column, part.columns));
  }
}
