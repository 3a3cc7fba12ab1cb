// Asking how long a line on the image's ruler is.
import { byId, say } from "./shared.js";

const LENGTH = /^\s*(\d*[.,]?\d+)\s*(mm|cm)?\s*$/i;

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
