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
  // A drag has `move(point)`, and then `end()`, or `cancel()` if it turns out to be none.
  tool = null;
  #drag = null;
  // Where each pointer that is down is, on the stage.
  #pointers = new Map();

  constructor() {
    new ResizeObserver(() => this.fit()).observe(stage);
    stage.addEventListener("contextmenu", (event) => event.preventDefault());
    stage.addEventListener("pointerdown", (event) => this.#onDown(event));
    stage.addEventListener("pointermove", (event) => this.#onMove(event));
    for (const type of ["pointerup", "pointercancel"]) stage.addEventListener(type, (event) => this.#onUp(event));
    // A finger is first captured by the shape that it lands on, and then that shape's loss comes here too.
    stage.addEventListener("lostpointercapture", (event) => event.target === stage && this.#onUp(event));
    stage.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 500), this.#onStage(event));
    });
    byId("brightness").addEventListener("input", () => this.brighten(0));
  }

  get isDragging() {
    return Boolean(this.#drag);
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
    stage.style.setProperty("--width", stage.clientWidth);
    stage.style.setProperty("--height", stage.clientHeight);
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

  #onDown(event) {
    // Or a quick drag counts as a fling, and the next tap on a button only stops that. The touch goes
    // to the shape under the finger, and does not bubble once that has been drawn anew.
    if (event.pointerType === "touch") event.target.addEventListener("touchstart", (touch) => touch.preventDefault(), { once: true });
    if (this.#pointers.size > 1 || (this.#pointers.size && event.pointerType !== "touch")) return;
    document.activeElement?.blur();
    stage.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, this.#onStage(event));
    // A second finger makes it a pinch, so whatever the first one began is taken back.
    if (this.#pointers.size > 1) this.#endDrag({ isKept: false });
    else if (event.button === 0 && canDrag() && !this.isBare) this.#beginDrag(this.tool?.grab(this.#inScan(event), event));
    this.draw();
  }

  #onMove(event) {
    if (!this.#pointers.has(event.pointerId)) return;
    const before = gripOf(this.#pointers);
    this.#pointers.set(event.pointerId, this.#onStage(event));
    if (this.#drag) {
      this.#drag.move(this.#inScan(event));
      return this.draw();
    }
    const { centre, spread } = gripOf(this.#pointers);
    this.offset = this.offset.map((value, axis) => value + centre[axis] - before.centre[axis]);
    this.zoomBy(spread / before.spread, centre);
  }

  #onUp(event) {
    if (this.#pointers.delete(event.pointerId)) this.#endDrag({ isKept: event.type !== "pointercancel" });
  }

  // A drag takes its turn as it starts, so a key that is pressed meanwhile comes after it.
  #beginDrag(drag) {
    if (!drag) return;
    const { promise, resolve } = Promise.withResolvers();
    this.#drag = { ...drag, resolve };
    (drag.isCommand ? command : inTurn)(async () => (await promise) && drag.end());
  }

  #endDrag({ isKept }) {
    if (!isKept) this.#drag?.cancel?.();
    this.#drag?.resolve(isKept);
    this.#drag = null;
    this.draw();
  }
}

// The middle of one or two pointers, and how far apart they are.
function gripOf(pointers) {
  const [[x, y], [farX, farY] = [x, y]] = pointers.values();
  return { centre: [(x + farX) / 2, (y + farY) / 2], spread: Math.max(Math.hypot(x - farX, y - farY), 1) };
}
