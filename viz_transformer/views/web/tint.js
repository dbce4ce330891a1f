// An image in grey, with each patch tinted in the colour of its level, as in mpl/overlay.py.

export const aspectOf = ({ image }) => image.shape[1] / image.shape[0];

// The patch under a point, both as shares of the image; outside the grid where no patch covers it.
export function patchAt({ covered }, axis, share, count) {
  const [from, to] = axis === "x" ? [covered[0], covered[2]] : [covered[1], covered[3]];
  return Math.floor(((share - from) / (to - from)) * count);
}

function greys({ image }, width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(image.data, 0, 0, width, height);
  const { data } = context.getImageData(0, 0, width, height);
  const grey = new Uint8Array(width * height);
  for (let i = 0; i < grey.length; i++) grey[i] = 0.3 * data[4 * i] + 0.59 * data[4 * i + 1] + 0.11 * data[4 * i + 2];
  return grey;
}

// Each item is [colours, box]: an image with a pixel a patch, and its place on `target`. All the
// boxes have one size.
export function stampOnImage(target, backdrop, items) {
  const [[first, { width, height }]] = items;
  const [grey, pixels, { tint }] = [greys(backdrop, width, height), target.data, backdrop];
  const under = (axis, length, count) =>
    Int32Array.from({ length }, (_, i) => patchAt(backdrop, axis, (i + 0.5) / length, count));
  const [columns, rows] = [under("x", width, first.width), under("y", height, first.height)];
  const [columnCount, rowCount] = [first.width, first.height];
  for (const [{ data: colours }, box] of items) {
    for (let y = 0; y < height; y++) {
      const rowInside = rows[y] >= 0 && rows[y] < rowCount;
      let to = 4 * ((box.y + y) * target.width + box.x);
      for (let x = 0; x < width; x++, to += 4) {
        const from = rowInside && columns[x] >= 0 && columns[x] < columnCount ? 4 * (rows[y] * columnCount + columns[x]) : -1;
        const rest = (1 - tint) * grey[y * width + x];
        for (let c = 0; c < 3; c++) pixels[to + c] = from < 0 ? rest : rest + tint * colours[from + c];
        pixels[to + 3] = 255;
      }
    }
  }
}
