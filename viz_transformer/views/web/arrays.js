// Arrays arrive as {dtype, shape} with their bytes inline, or with an id to fetch them by.

import { FetchError } from "./errors.js";

const TYPES = { uint8: Uint8Array, float32: Float32Array };
const KEPT = 24;
const fetched = new Map();

export const isArray = (value) => "dtype" in value && "shape" in value;

export async function fetchBlob(id) {
  const bytes = await fetch(new URL(`../../blob/${id}`, import.meta.url))
    .then((response) => response.ok && response.arrayBuffer())
    .catch(() => null);
  if (!bytes) throw new FetchError(`the server did not give ${id}`);
  return bytes;
}

async function cachedBlob(id) {
  const bytes = fetched.get(id) ?? (await fetchBlob(id));
  fetched.delete(id); // a Map keeps insertion order, so the first key is the least recently used
  fetched.set(id, bytes);
  if (fetched.size > KEPT) fetched.delete(fetched.keys().next().value);
  return bytes;
}

function decodeBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes.buffer;
}

const bitmaps = new WeakMap(); // an image stays the same from head to head

function bitmap(bytes) {
  if (!bitmaps.has(bytes)) bitmaps.set(bytes, createImageBitmap(new Blob([bytes])));
  return bitmaps.get(bytes);
}

// Gives the array a `data` property: a flat typed array, or an image's bitmap.
export async function load(array) {
  if (!array.data) {
    const bytes = array.id ? await cachedBlob(array.id) : decodeBase64(array.base64);
    // Not enumerable, so that comparing two blocks as JSON stays cheap.
    const value = array.dtype === "jpeg" ? await bitmap(bytes) : new TYPES[array.dtype](bytes);
    Object.defineProperty(array, "data", { value, configurable: true });
  }
  return array.data;
}
