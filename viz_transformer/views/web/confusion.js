// A confusion matrix: a heatmap whose labels are written out, where a token's would be shortened.

import * as heatmap from "./heatmap.js";
import * as matrix from "./matrix.js";

function withWholeLabels(scene) {
  const { picture, part } = scene;
  const rows = picture.rows.labels.slice(part.row, part.row + part.rows);
  const columns = picture.columns.labels.slice(part.column, part.column + part.columns);
  return { ...scene, rows, columns };
}

const view = {
  ...heatmap,
  layOut: (context, scene, ...size) => heatmap.layOut(context, withWholeLabels(scene), ...size),
  drawMarks: (context, layout, scene) => heatmap.drawMarks(context, layout, withWholeLabels(scene)),
};

export const create = (app, frame) => matrix.create(app, frame, { heatmap: view });
