// The lines of Teach's classes: each one's number, name and size here.
import { byId, element, keyButton, leaveOnEnter } from "./shared.js";

const sizeText = ({ area, piece_axes: [[long, short]], pieces, unit }) =>
  `${area.toFixed(1)} ${unit}², ${pieces > 1 ? `${pieces} pieces, longest ` : ""}${long.toFixed(1)} × ${short.toFixed(1)} ${unit}`;

export class ClassLines {
  #lines = byId("classes").children;
  #on;

  // `on` has what to do, with a line's place: `choose`, `rename` and `remove`.
  constructor(on) {
    this.#on = on;
  }

  // Lines are kept: if a box went while it was being typed in, the next letters would be shortcuts.
  draw({ names, inks }) {
    while (this.#lines.length > names.length) this.#lines[names.length].remove();
    names.forEach((name, place) => {
      if (!this.#lines[place]) byId("classes").append(this.#line(place, inks[place]));
      const [, box, remove] = this.#lines[place].children;
      if (document.activeElement !== box) box.value = name;
      Object.assign(remove, { ariaLabel: `Remove ${name}`, title: `Remove ${name}`, disabled: names.length === 1 });
    });
  }

  drawChoice(label) {
    for (const [place, line] of [...this.#lines].entries()) line.firstChild.setAttribute("aria-pressed", place + 1 === label);
  }

  drawSizes(names, sizes) {
    names.forEach((name, place) => {
      const found = sizes.filter((size) => size.name === name && size.pieces);
      this.#lines[place].lastChild.textContent = found.map(sizeText).join("; ") || "none here";
    });
  }

  #line(place, ink) {
    const pick = keyButton(String(place + 1), place + 1);
    pick.style.color = `rgb(${ink})`;
    const box = Object.assign(element("input", ""), { ariaLabel: `Name of class ${place + 1}` });
    box.addEventListener("focus", () => this.#on.choose(place));
    box.addEventListener("change", () => this.#on.rename(place, box.value));
    leaveOnEnter(box);
    const remove = element("button", "", "×");
    // A second click would land on the class that has moved up.
    remove.addEventListener("click", ({ detail }) => detail < 2 && this.#on.remove(place));
    return element("div", "class", pick, box, remove, element("span", "muted"));
  }
}
