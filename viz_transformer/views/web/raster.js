// Turns a matrix of colour levels into pixels.

export const MASKED = 255;
const MIDDLE = 127;

export const rgbOf = (hexColour) => hexColour.match(/\w\w/g).map((hex) => parseInt(hex, 16));

// The colour of text on each level of a palette.
export const textColours = (app, ramp) => (level) => (app.palettes.is_dark[ramp][app.theme][level] ? "#fff" : "#101828");

export const pack = (palette) =>
  new Uint32Array(Uint8Array.from(palette.flatMap((rgb) => [...rgb, 255])).buffer);

// The first cell under each pixel, and one past the last: 5 cells on 2 pixels → [0, 2, 5].
const edges = (first, cells, pixels) =>
  Int32Array.from({ length: pixels + 1 }, (_, i) => first + Math.floor((i * cells) / pixels));

// Paints part of a matrix at no more than one pixel a cell. Masked cells stay transparent.
// Cells that share a pixel are max-pooled, since sampling could drop a thin line altogether.
export function raster(levels, stride, part, maxWidth, maxHeight, palette, signed = false) {
  const width = Math.max(1, Math.min(part.columns, Math.floor(maxWidth)));
  const height = Math.max(1, Math.min(part.rows, Math.floor(maxHeight)));
  const across = edges(part.column, part.columns, width);
  const down = edges(part.row, part.rows, height);
  const image = new ImageData(width, height);
  const colours = (palette.packed ??= pack(palette));
  const pixels = new Uint32Array(image.data.buffer);
  const zero = signed ? MIDDLE : 0;
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      let strength = -1;
      for (let row = down[y]; row < down[y + 1]; row++) {
        for (let column = across[x]; column < across[x + 1]; column++) {
          const level = levels[row * stride + column];
          if (level === MASKED || Math.abs(level - zero) <= strength) continue;
          strength = Math.abs(level - zero);
          pixels[y * width + x] = colours[level];
        }
      }
    }
  }
  return image;
}

export function drawPixels(context, image, x, y, width, height) {
  const source = new OffscreenCanvas(image.width, image.height);
  source.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(source, x, y, width, height);
}

// Stretches a small image into a box of a larger one, hatching where it is transparent.
// For hundreds of thumbnails, this is far quicker than as many calls of `drawImage`.
export function stamp(target, image, { x, y, width, height }, hatching) {
  const [from, to] = [new Uint32Array(image.data.buffer), new Uint32Array(target.data.buffer)];
  const across = edges(0, image.width, width);
  const period = Math.round(5 * devicePixelRatio);
  for (let down = 0; down < height; down++) {
    const row = Math.floor((down * image.height) / height) * image.width;
    const start = (y + down) * target.width + x;
    for (let i = 0; i < width; i++) {
      to[start + i] = from[row + across[i]] || ((i + down) % period < devicePixelRatio ? hatching : 0);
    }
  }
}

export function hatch(context, { paper, hatching }, x, y, width, height) {
  context.save();
  context.beginPath();
  context.rect(x, y, width, height);
  context.clip();
  context.fillStyle = paper;
  context.fill();
  context.beginPath();
  for (let offset = 0; offset < width + height; offset += 7) {
    context.moveTo(x + offset, y);
    context.lineTo(x + offset - height, y + height);
  }
  context.strokeStyle = hatching;
  context.stroke();
  context.restore();
}
