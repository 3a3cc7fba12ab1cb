// Teach: strokes go to the server's CRF, which answers with each pixel's probability.
import { api, byId, inTurn, press, say, shape, warn } from "./shared.js";

export class Teach {
  state = { accepted: [], model: null };
  // Work on each frame stays while the page is open, so stepping away loses nothing.
  work = new Map();
  foreground = true;
  unsure = false;
  start = "blank";
  markOf = (row) => this.state.accepted.some(([index]) => index === row.index) && "accepted";

  keys = {
    f: () => this.#brush(true),
    b: () => this.#brush(false),
    u: () => {
      press("unsure", (this.unsure = !this.unsure));
      this.#paint();
    },
    z: () => this.#undo(),
    r: () => this.#discard(),
    t: () => this.#train(),
    Enter: () => this.#accept(),
  };

  constructor(viewer, list, open) {
    Object.assign(this, { viewer, list, open });
    byId("start").onchange = () => {
      this.request.start = byId("start").value;
      if (this.request.start !== "saved") this.start = this.request.start;
      byId("start").blur();
      inTurn(() => this.#redraw());
    };
  }

  async begin() {
    this.#take(await api("teach"));
    if (this.state.model) this.start = "model";
  }

  async enter(key, detail) {
    this.readable = detail.record.status !== "failed";
    byId("stage").classList.add("drawing");
    await this.frameChanged();
  }

  async frameChanged() {
    const { index, frame } = this.viewer;
    this.id = `${index}/${frame}`;
    if (!this.work.get(this.id)?.strokes.length) {
      this.work.set(this.id, { frame, strokes: [], start: this.#isAccepted() ? "saved" : this.start });
    }
    this.request = this.work.get(this.id);
    await this.#redraw();
  }

  #isAccepted() {
    return this.state.accepted.some((place) => place.join("/") === this.id);
  }

  marks() {
    const { toScreen, zoom } = this.viewer;
    return (this.request?.strokes ?? []).map(({ foreground, width, points }) =>
      shape("polyline", {
        class: `stroke ${foreground ? "inside" : "outside"}`,
        "stroke-width": width * zoom,
        points: [points[0], ...points].map(toScreen).join(" "),
      }),
    );
  }

  grab(start) {
    if (!this.readable) return null;
    const stroke = { foreground: this.foreground, width: byId("brush").valueAsNumber / this.viewer.zoom, points: [start] };
    this.request.strokes.push(stroke);
    this.justAccepted = null;
    return { move: (point) => stroke.points.push(point), end: () => inTurn(() => this.#redraw()) };
  }

  #brush(foreground) {
    press("brush-foreground", (this.foreground = foreground));
    press("brush-background", !foreground);
  }

  async #redraw() {
    byId("start").value = this.request.start;
    byId("start").querySelector("[value=saved]").disabled = !this.#isAccepted();
    const untouched = this.request.start === "blank" && !this.request.strokes.length;
    say("hint", untouched ? "Brush across the structure (F), then around it (B)" : "");
    this.marginals = this.readable ? await api(`teach/${this.viewer.index}/marginals`, this.request) : null;
    this.#paint();
    this.viewer.draw();
  }

  #paint() {
    const canvas = byId("mask");
    const [width, height] = ([canvas.width, canvas.height] = this.viewer.size);
    if (!this.marginals) return;
    const context = canvas.getContext("2d", { willReadFrequently: true });
    context.drawImage(this.marginals, 0, 0);
    const chances = context.getImageData(0, 0, width, height).data;
    const painted = new ImageData(width, height);
    const reach = 4 * Math.ceil(width / 500);
    for (let at = 0; at < chances.length; at += 4) {
      const inside = chances[at] > 127;
      const doubt = this.unsure ? 127 - Math.abs(chances[at] - 127) : 0;
      const border =
        inside &&
        Math.min(chances[at - reach], chances[at + reach], chances[at - reach * width], chances[at + reach * width]) <= 127;
      if (border) painted.data.set([255, 214, 10, 255], at);
      else if (doubt > 6) painted.data.set([168, 85, 247, 60 + doubt], at);
      else if (inside) painted.data.set([255, 214, 10, 40], at);
    }
    context.putImageData(painted, 0, 0);
  }

  #take(state) {
    this.state = state;
    const count = state.accepted.length;
    say("accepted", `${count} ${count === 1 ? "mask" : "masks"} accepted${count < 2 ? "; two are enough to train." : "."}`);
    say("outlook", state.model);
    say("taught-folder", `Masks and model are saved in ${state.folder}`);
    byId("train").disabled = count < 2;
    byId("start").querySelector("[value=model]").disabled = !state.model;
    this.list.draw();
  }

  async #accept() {
    const wasAccepted = this.#isAccepted();
    if (this.request.start !== "saved" || this.request.strokes.length) {
      this.#take(await api(`teach/${this.viewer.index}/accept`, this.request));
      this.justAccepted = wasAccepted ? null : { key: this.list.current, index: this.viewer.index, request: this.request };
      this.work.delete(this.id);
    }
    await this.open(this.list.nextOpen() ?? this.list.current);
  }

  async #undo() {
    if (this.justAccepted) {
      const { key, index, request } = this.justAccepted;
      this.#take(await api(`teach/${index}/withdraw`, request));
      this.work.set(`${index}/${request.frame}`, request);
      this.justAccepted = null;
      return this.open(key, request.frame);
    }
    if (!this.request.strokes.pop()) return warn("There is nothing to undo.");
    await this.#redraw();
  }

  async #discard() {
    if (this.#isAccepted()) {
      if (!confirm("Delete the accepted mask of this scan?")) return;
      this.#take(await api(`teach/${this.viewer.index}/withdraw`, this.request));
    }
    this.work.delete(this.id);
    await this.frameChanged();
  }

  async #train() {
    say("outlook", "Training…");
    try {
      this.state = await api("teach/train", {});
    } finally {
      this.#take(this.state);
    }
    this.start = "model";
    await this.frameChanged();
  }
}
