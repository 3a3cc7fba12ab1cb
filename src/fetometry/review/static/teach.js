// Teach. The server holds each frame's mask; the page sends strokes, and paints what comes back.
import { paintMask } from "./mask.js";
import { api, byId, element, keyButton, leaveOnEnter, onChoice, press, recall, remember, say, shape } from "./shared.js";
import { command, inTurn } from "./turns.js";

// Whether each tool takes away, and whether it paints only where it is drawn.
const TOOLS = {
  structure: { removes: false, isPlain: false },
  background: { removes: true, isPlain: false },
  brush: { removes: false, isPlain: true },
  eraser: { removes: true, isPlain: true },
};
const BADGES = { edited: "Edited, not yet accepted", accepted: "Accepted", fresh: "Not yet accepted" };

export class Teach {
  #state = { names: [], inks: [], accepted: 0, model: null };
  // The frame that shows, with the server's last word on it. Null for a scan that cannot be read.
  #frame = null;
  #strokes = [];
  #tool = "structure";
  #label = 1;
  #isShaded = false;
  #wasMeasuring = true;

  markOf = (row) => row.taught?.length > 0 && "accepted";
  firstFrame = ({ row, draft }) => this.page.list.rows.get(`${row.number}/${row.place}`)?.taught[0] ?? draft.frame;

  // These only set up the next stroke, so they do not wait for the last one's answer.
  toolKeys = {
    f: () => this.#use("structure"),
    b: () => this.#use("background"),
    p: () => this.#use("brush"),
    e: () => this.#use("eraser"),
    ...Object.fromEntries(Array.from({ length: 12 }, (_, place) => [place + 1, () => this.#choose(place + 1)])),
  };

  keys = {
    u: () => {
      this.#isShaded = !this.#isShaded;
      press("unsure", this.#isShaded);
      return this.frameChanged();
    },
    z: () => this.#act(this.#frame, { action: "undo" }),
    y: () => this.#act(this.#frame, { action: "redo" }),
    r: () => this.#act(this.#frame, { action: "withdraw" }),
    t: () => this.#train(),
    Enter: () => this.#accept(),
  };

  constructor(page) {
    this.page = page;
    this.viewer = page.viewer;
    onChoice(byId("start"), () => {
      const frame = this.#frame;
      remember("start", byId("start").value);
      const hasOwnMask = frame?.view.is_edited || frame?.view.is_accepted;
      command(() => (hasOwnMask ? this.#act(frame, { action: "restart" }) : this.frameChanged()));
    });
    byId("add-class").addEventListener("click", () => this.#rename((names) => [...names, `class ${names.length + 1}`]));
  }

  async begin() {
    this.#take(await api("teach"));
    byId("stage").classList.add("drawing");
  }

  async enter(key, detail) {
    this.isReadable = !detail.problem;
    await this.frameChanged();
  }

  // Masks from files are taken in once every scan is known.
  changed({ done, total }) {
    if (this.#wasMeasuring && done === total) inTurn(() => this.#catchUp());
    this.#wasMeasuring = done < total;
  }

  // The user did not ask for this, so the frame stays, and a stroke may begin on it meanwhile.
  async #catchUp() {
    if (this.viewer.tool !== this) return;
    this.#take(await api("teach"));
    if (!this.#frame) return;
    this.#frame.view = await api(`${this.#frame.path}/view`, this.#options);
    await this.#draw();
  }

  async frameChanged() {
    this.#frame = null;
    byId("mask").width = 0;
    const { number, frame } = this.viewer;
    if (!this.isReadable) return this.viewer.draw();
    const path = `teach/${number}/${frame}`;
    this.#frame = { number, path, view: await api(`${path}/view`, this.#options) };
    await this.#draw();
  }

  get #options() {
    return { start: byId("start").value, unsure: this.#isShaded };
  }

  async #draw() {
    const { number, view } = this.#frame;
    const state = view.is_edited ? "edited" : view.is_accepted ? "accepted" : "fresh";
    byId("mask-badge").className = `badge ${state}`;
    byId("mask-badge").textContent = BADGES[state];
    byId("discard").firstChild.textContent = view.is_accepted ? "Withdraw " : "Clear ";
    const isEmpty = view.sizes.every((size) => !size.pieces);
    say("hint", view.note ?? (isEmpty ? "Brush across the structure (F), or draw round it" : ""));
    this.#drawSizes(view.sizes);
    const { list } = this.page;
    for (let place = 0; list.rows.has(`${number}/${place}`); place += 1) list.update([{ number, place, taught: view.taught }]);
    this.viewer.markFrames(view.taught, "Labelled");
    await paintMask(view, this.#state.inks);
    this.viewer.draw();
  }

  #drawSizes(sizes) {
    this.#state.names.forEach((name, place) => {
      const found = sizes.filter((size) => size.name === name && size.pieces);
      const texts = found.map((size) => `${size.area.toFixed(1)} ${size.unit}², ${size.longest_diameter.toFixed(1)} ${size.unit} long`);
      byId("classes").children[place].lastChild.textContent = texts.join("; ") || "none here";
    });
  }

  marks() {
    const { toScreen, zoom } = this.viewer;
    return this.#strokes.map(({ label, width, points }) =>
      shape("polyline", {
        class: "stroke",
        stroke: label ? `rgb(${this.#state.inks[label - 1]})` : "#f87171",
        "stroke-width": width * zoom,
        points: [points[0], ...points].map(toScreen).join(" "),
      }),
    );
  }

  grab(start) {
    const frame = this.#frame;
    if (!frame) return null;
    const { removes, isPlain } = TOOLS[this.#tool];
    const width = byId("brush").valueAsNumber / this.viewer.zoom;
    const stroke = { action: "stroke", label: removes ? 0 : this.#label, is_plain: isPlain, width, points: [start] };
    this.#strokes.push(stroke);
    const end = () =>
      this.#act(frame, stroke).finally(() => {
        this.#strokes.shift();
        this.viewer.draw();
      });
    return { move: (point) => stroke.points.push(point), end, cancel: () => this.#strokes.pop() };
  }

  async #act(frame, request) {
    if (!frame) return;
    try {
      frame.view = await api(`${frame.path}/act`, { ...request, ...this.#options, version: frame.view.version });
    } catch (error) {
      frame.view = await api(`${frame.path}/view`, this.#options);
      throw error;
    } finally {
      if (frame === this.#frame) await this.#draw();
    }
    if (request.action !== "stroke") this.#take(await api("teach"));
  }

  async #accept() {
    const view = this.#frame?.view;
    if (view && (view.is_edited || !view.is_accepted)) await this.#act(this.#frame, { action: "accept" });
    await this.page.moveOn();
  }

  #use(tool) {
    this.#tool = tool;
    for (const each in TOOLS) press(`tool-${each}`, each === tool);
  }

  #choose(label) {
    if (label <= this.#state.names.length) this.#label = label;
    for (const [place, line] of [...byId("classes").children].entries()) {
      line.firstChild.setAttribute("aria-pressed", place + 1 === this.#label);
    }
  }

  // The change is made in its turn, since an earlier one may still be on its way.
  #rename(change) {
    command(async () => {
      const before = this.#state.names;
      const names = change(before);
      try {
        this.#take(await api("teach/names", { before, names }));
        if (names.length > before.length) this.#choose(names.length);
      } catch (error) {
        this.#take(await api("teach"));
        throw error;
      } finally {
        await this.frameChanged();
      }
    });
  }

  #take(state) {
    this.#state = state;
    this.#drawClasses();
    this.#choose(this.#label);
    const count = state.accepted;
    say("accepted", `${count} ${count === 1 ? "mask" : "masks"} accepted${count < 2 ? "; two are enough to train." : "."}`);
    say("outlook", state.model);
    say("model-problem", state.problem);
    say("taught-folder", `Masks and model are saved in ${state.folder}`);
    byId("train").disabled = count < 2;
    byId("start").querySelector("[value=model]").disabled = !state.model;
    byId("start").value = recall("start", state.model ? "model" : "blank");
  }

  // Lines are kept: if a box went while it was being typed in, the next letters would be shortcuts.
  #drawClasses() {
    const lines = byId("classes").children;
    const { names } = this.#state;
    while (lines.length > names.length) lines[names.length].remove();
    names.forEach((name, place) => {
      if (!lines[place]) byId("classes").append(this.#classLine(place));
      const box = lines[place].querySelector("input");
      if (document.activeElement !== box) box.value = name;
    });
  }

  #classLine(place) {
    const pick = keyButton(String(place + 1), place + 1);
    pick.style.color = `rgb(${this.#state.inks[place]})`;
    const box = Object.assign(element("input", ""), { ariaLabel: `Name of class ${place + 1}` });
    box.addEventListener("change", () => {
      const typed = box.value;
      this.#rename((names) => names.with(place, typed));
    });
    leaveOnEnter(box);
    return element("div", "class", pick, box, element("span", "muted"));
  }

  async #train() {
    say("outlook", "Training…");
    try {
      this.#state = await api("teach/train", {});
      remember("start", "model");
    } finally {
      this.#take(this.#state);
    }
    await this.frameChanged();
  }
}
