// The picture: zoom, pan, brightness and frames. Points are (x, y) pixel centres of the scan.
import { api, byId, element, press } from "./shared.js";
import { canDrag, command, inTurn } from "./turns.js";

const stage = byId("stage");

export class Viewer {
  size = [1, 1];
  aspect = 1;
  frames = 1;
  frame = 0;
  margins = false;
  isBare = false;
  // It rises whenever another picture shows.
  showing = 0;
  zoom = 1;
  offset = [0, 0];
  // The mode in force: `grab(point, event)` may return a drag, and `marks()` gives SVG shapes.
  tool = null;

  constructor() {
    new ResizeObserver(() => this.fit()).observe(stage);
    stage.addEventListener("contextmenu", (event) => event.preventDefault());
    stage.addEventListener("pointerdown", (event) => this.#drag(event));
    stage.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 500), this.#onStage(event));
    });
    byId("brightness").addEventListener("input", () => this.brighten(0));
  }

  fetch(number, frame) {
    return api(`pictures/${number}/${frame}/${Number(this.margins)}`);
  }

  // A scan with a `problem` has no picture.
  open({ row, size = [1, 1], frames = 1, record }, picture, frame) {
    Object.assign(this, { number: row.number, size, frames, aspect: record.aspect, hasPicture: Boolean(picture) });
    this.showing += 1;
    this.#show(picture, frame);
    this.fit();
  }

  async showFrame(frame) {
    if (!this.hasPicture) return;
    frame = Math.min(Math.max(frame, 0), this.frames - 1);
    const picture = await this.fetch(this.number, frame);
    if (frame !== this.frame) this.showing += 1;
    this.#show(picture, frame);
    this.draw();
  }

  async showMargins(on) {
    this.margins = on;
    press("margins", on);
    await this.showFrame(this.frame);
  }

  hideOverlay(on) {
    this.isBare = stage.classList.toggle("bare", on);
    press("hide", on);
  }

  markFrames(frames, word) {
    const buttons = frames.map((frame) => Object.assign(element("button", "", `${word}: ${frame}`), { value: frame }));
    for (const button of buttons) button.setAttribute("aria-pressed", Number(button.value) === this.frame);
    byId("frame-marks").replaceChildren(...buttons);
  }

  #show(picture, frame) {
    this.frame = frame;
    [byId("image").width, byId("image").height] = this.size;
    if (picture) byId("image").getContext("2d").drawImage(picture, 0, 0);
    byId("cine").hidden = this.frames < 2;
    Object.assign(byId("frame"), { max: this.frames - 1, value: frame });
    byId("frame-number").textContent = `Frame ${frame} (0 to ${this.frames - 1})`;
  }

  fit() {
    const [width, height] = [this.size[0], this.size[1] * this.aspect];
    this.zoom = Math.min(stage.clientWidth / width, stage.clientHeight / height);
    this.offset = [(stage.clientWidth - width * this.zoom) / 2, (stage.clientHeight - height * this.zoom) / 2];
    this.draw();
  }

  zoomBy(factor, about = [stage.clientWidth / 2, stage.clientHeight / 2]) {
    factor = Math.min(Math.max(this.zoom * factor, 0.05), 30) / this.zoom;
    this.zoom *= factor;
    this.offset = this.offset.map((value, axis) => about[axis] + (value - about[axis]) * factor);
    this.draw();
  }

  brighten(step) {
    byId("brightness").valueAsNumber += step;
    byId("image").style.filter = `brightness(${byId("brightness").value})`;
  }

  toScreen = ([x, y]) => [this.offset[0] + (x + 0.5) * this.zoom, this.offset[1] + (y + 0.5) * this.zoom * this.aspect];

  draw() {
    const [x, y] = this.offset;
    byId("picture").style.transform = `translate(${x}px, ${y}px) scale(${this.zoom}, ${this.zoom * this.aspect})`;
    byId("marks").replaceChildren(...(this.tool?.marks() ?? []));
  }

  #onStage(event) {
    const box = stage.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  #inScan(event) {
    const [x, y] = this.#onStage(event);
    return [(x - this.offset[0]) / this.zoom - 0.5, (y - this.offset[1]) / this.zoom / this.aspect - 0.5];
  }

  // A drag takes its turn as it starts, so a key that is pressed meanwhile comes after it.
  #drag(down) {
    if (stage.onpointermove) return;
    const drag = down.button === 0 && canDrag() && !this.isBare && this.tool?.grab(this.#inScan(down), down);
    const [x, y] = this.offset;
    document.activeElement?.blur();
    stage.setPointerCapture(down.pointerId);
    stage.onpointermove = (event) => {
      if (drag) drag.move(this.#inScan(event));
      else this.offset = [x + event.clientX - down.clientX, y + event.clientY - down.clientY];
      this.draw();
    };
    const released = new Promise((resolve) => {
      stage.onlostpointercapture = stage.onpointerup = () => {
        stage.onpointermove = null;
        resolve();
      };
    });
    if (drag) (drag.isCommand ? command : inTurn)(() => released.then(drag.end));
    this.draw();
  }
}
