// The picture: zoom, pan, brightness and frames. Points are (x, y) pixel centres of the scan.
import { api, byId, press } from "./shared.js";

const stage = byId("stage");

export class Viewer {
  size = [1, 1];
  aspect = 1;
  frames = 1;
  frame = 0;
  margins = false;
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

  async open(index, { size = [1, 1], frames = 1, record }, frame = record.frame) {
    const picture = record.status === "failed" ? null : await this.#fetch(index, frame);
    Object.assign(this, { index, size, frames, aspect: record.aspect });
    this.#show(picture, frame);
    this.fit();
  }

  async showFrame(frame) {
    frame = Math.min(Math.max(frame, 0), this.frames - 1);
    this.#show(await this.#fetch(this.index, frame), frame);
    this.draw();
  }

  async showMargins(on) {
    press("margins", (this.margins = on));
    await this.showFrame(this.frame);
  }

  #fetch(index, frame) {
    return api(`pictures/${index}/${frame}/${Number(this.margins)}`);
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

  #drag(down) {
    const drag = down.button === 0 && this.tool?.grab(this.#inScan(down), down);
    const [x, y] = this.offset;
    stage.setPointerCapture(down.pointerId);
    stage.onpointermove = (event) => {
      if (drag) drag.move(this.#inScan(event));
      else this.offset = [x + event.clientX - down.clientX, y + event.clientY - down.clientY];
      this.draw();
    };
    stage.onpointerup = stage.onpointercancel = () => {
      stage.onpointermove = stage.onpointerup = stage.onpointercancel = null;
      if (drag) drag.end();
    };
    this.draw();
  }
}
