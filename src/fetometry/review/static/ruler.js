// Placing a line on the image's ruler, and asking how long it is.
import { span } from "./calipers.js";
import { byId, say, shape } from "./shared.js";

const LENGTH = /^\s*(\d*[.,]?\d+)\s*(mm|cm)?\s*$/i;

// On the screen, in pixels.
const SNAP_DISTANCE = 8;

export const rulerHint = (line) =>
  line
    ? "Give this line's length (Enter), or drag between two other ticks"
    : "Drag between two marks on the image's own ruler";

export const tickShapes = (ticks, toScreen) =>
  ticks.map(toScreen).map(([x, y]) => shape("path", { class: "cross tick", d: `M${x + 12} ${y}h6` }));

export function snapped(point, ticks, { aspect, zoom }) {
  const distance = (tick) => span(point, tick, aspect) * zoom;
  const [nearest] = ticks.toSorted((a, b) => distance(a) - distance(b));
  return nearest && distance(nearest) <= SNAP_DISTANCE ? nearest : point;
}

function millimetresIn(text) {
  const [, number, unit = "mm"] = LENGTH.exec(text) ?? [];
  return Number(number?.replace(",", ".")) * (unit.toLowerCase() === "cm" ? 10 : 1);
}

// Gives millimetres, or null if the reviewer cancels.
export function askForLength() {
  const dialog = byId("ruler-dialog");
  let answer = null;
  const set = () => {
    const millimetres = millimetresIn(byId("ruler-mm").value);
    if (!(millimetres > 0)) return say("ruler-problem", "Give a length, such as 40 mm or 4 cm.");
    answer = millimetres;
    dialog.close();
  };
  byId("ruler-set").onclick = set;
  byId("ruler-cancel").onclick = () => dialog.close();
  byId("ruler-mm").onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    event.stopPropagation();
    set();
  };
  say("ruler-problem", "");
  dialog.showModal();
  byId("ruler-mm").select();
  return new Promise((resolve) => (dialog.onclose = () => resolve(answer)));
}
