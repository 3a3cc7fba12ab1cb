// Painting a mask over the scan: each class in its colour, and shade where the model is unsure.
import { byId } from "./shared.js";

const FILL_ALPHA = 40;
const DOUBT_INK = [168, 85, 247];
const MIN_DOUBT = 12;

// The first channel of a grey PNG in base 64, at every fourth place.
async function decoded(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const picture = await createImageBitmap(new Blob([bytes]), { colorSpaceConversion: "none" });
  const context = new OffscreenCanvas(picture.width, picture.height).getContext("2d", { willReadFrequently: true });
  context.drawImage(picture, 0, 0);
  return context.getImageData(0, 0, picture.width, picture.height);
}

let paintings = 0;

export async function paintMask(view, inks) {
  const mine = (paintings += 1);
  const { data: labels, width, height } = await decoded(view.labels);
  const doubts = view.unsure && (await decoded(view.unsure)).data;
  // A stroke's preview must not land on top of its result.
  if (mine !== paintings) return;
  const painted = new ImageData(width, height);
  const across = 4 * Math.ceil(width / 800);
  const down = across * width;
  const paint = (at, [red, green, blue], alpha) => {
    painted.data[at] = red;
    painted.data[at + 1] = green;
    painted.data[at + 2] = blue;
    painted.data[at + 3] = alpha;
  };
  for (let at = 0; at < labels.length; at += 4) {
    const label = labels[at];
    const isBorder =
      label && (labels[at - across] !== label || labels[at + across] !== label || labels[at - down] !== label || labels[at + down] !== label);
    if (isBorder) paint(at, inks[label - 1], 255);
    else if (doubts && doubts[at] > MIN_DOUBT) paint(at, DOUBT_INK, 60 + doubts[at] / 2);
    else if (label) paint(at, inks[label - 1], FILL_ALPHA);
  }
  Object.assign(byId("mask"), { width, height });
  byId("mask").getContext("2d").putImageData(painted, 0, 0);
}
