// Teach. The server holds each frame's mask; the page sends strokes, and paints what comes back.
import { ClassLines } from "./classes.js";
import { paintMask } from "./mask.js";
import { ask } from "./question.js";
import { api, byId, onFinalChoice, press, recall, remember, say, shape } from "./shared.js";
import { command, inTurn } from "./turns.js";

// Whether each tool takes away, and whether it paints only where it is drawn.
const TOOLS = {
  structure: { removes: false, isPlain: false },
  background: { removes: true, isPlain: false },
  brush: { removes: false, isPlain: true },
  eraser: { removes: true, isPlain: true },
};
const BADGES = { edited: "Edited, not yet accepted", accepted: "Accepted", fresh: "Not yet accepted" };
const isEmpty = (view) => view.sizes.every((size) => !size.pieces);

export class Teach {
  #state = { names: [], inks: [], accepted: 0, model: null };
  // The frame that shows, with the server's last word on it. Null for a scan that cannot be read.
  #frame = null;
  #strokes = [];
  #tool = "structure";
  #label = 1;
  #isShaded = false;
  #wasMeasuring = true;
  #isPreviewing = false;
  #unpreviewed = null;
  #classLines = new ClassLines({
    choose: (place) => this.#choose(place + 1),
    // It changes no mask, so a stroke may begin at once, as one does that leaves the box.
    rename: (place, name) => inTurn(() => this.#changeClasses("names", { names: this.#state.names.with(place, name) })),
    remove: (place) => command(() => this.#removeClass(place)),
  });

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
    onFinalChoice(byId("start"), () => {
      const frame = this.#frame;
      remember("start", byId("start").value);
      command(() => this.#restart(frame));
    });
    byId("add-class").addEventListener("click", () => command(() => this.#addClass()));
    byId("brush").addEventListener("input", () => this.#drawCursor());
  }

  async begin() {
    this.#take(await api("teach"));
    byId("stage").classList.add("drawing");
    this.#drawCursor();
  }

  async enter(key, detail) {
    this.isReadable = !detail.problem;
    await this.frameChanged();
  }

  // Masks from files are taken in once every scan is known, and another window may change anything.
  changed({ done, total, rows, teaching }) {
    const isTouched = teaching !== this.#state.revision || rows.some(({ number }) => number === this.#frame?.number);
    if (isTouched || (this.#wasMeasuring && done === total)) inTurn(() => this.#catchUp());
    this.#wasMeasuring = done < total;
  }

  // The user did not ask for this, so the frame stays, and a stroke may begin on it meanwhile.
  async #catchUp() {
    if (this.viewer.tool !== this) return;
    const before = this.#frame?.view;
    await this.#refresh(await api("teach"));
    if (before && before.labels !== this.#frame.view.labels) this.page.changedUnasked("This mask has just changed, and is shown as it now stands.");
  }

  async #refresh(state) {
    this.#take(state);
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

  get #start() {
    return recall("start", this.#state.model ? "model" : "blank");
  }

  get #options() {
    return { start: this.#start, unsure: this.#isShaded };
  }

  async #draw() {
    const { number, view } = this.#frame;
    const state = view.is_edited ? "edited" : view.is_accepted ? "accepted" : "fresh";
    byId("mask-badge").className = `badge ${state}`;
    byId("mask-badge").textContent = state === "accepted" && isEmpty(view) ? "Accepted as empty" : BADGES[state];
    const signing = state === "accepted" ? "Next open scan " : isEmpty(view) ? "Accept as empty " : "Accept mask and next ";
    byId("accept-mask").firstChild.textContent = signing;
    byId("discard").firstChild.textContent = view.is_accepted ? "Withdraw " : "Clear ";
    say("hint", view.note ?? (isEmpty(view) && state !== "accepted" ? "Brush across the structure (F), or draw round it" : ""));
    this.#classLines.drawSizes(this.#state.names, view.sizes);
    const { list } = this.page;
    for (let place = 0; list.rows.has(`${number}/${place}`); place += 1) list.update([{ number, place, taught: view.taught }]);
    this.viewer.markFrames(view.taught, "Labelled");
    await paintMask(view, this.#state.inks);
    this.viewer.draw();
  }

  // The pointer is as wide as the brush.
  #drawCursor() {
    const radius = byId("brush").valueAsNumber / 2;
    const middle = Math.ceil(radius) + 2;
    const ring = (colour, width) => `<circle cx="${middle}" cy="${middle}" r="${Math.max(radius, 1.5)}" fill="none" stroke="${colour}" stroke-width="${width}"/>`;
    const picture = `<svg xmlns="http://www.w3.org/2000/svg" width="${2 * middle}" height="${2 * middle}">${ring("black", 3)}${ring("white", 1)}</svg>`;
    byId("stage").style.setProperty("--brush", `url("data:image/svg+xml,${encodeURIComponent(picture)}") ${middle} ${middle}`);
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
    const move = (point) => {
      stroke.points.push(point);
      if (!isPlain) this.#preview(frame, stroke);
    };
    const end = () =>
      this.#act(frame, stroke).finally(() => {
        this.#strokes.shift();
        this.viewer.draw();
      });
    const cancel = () => {
      this.#strokes.pop();
      inTurn(() => this.#frame && this.#draw());
    };
    return { move, end, cancel };
  }

  // While a stroke is drawn, the mask shows what it would take. One request goes at a time.
  async #preview(frame, stroke) {
    this.#unpreviewed = { frame, stroke };
    if (this.#isPreviewing) return;
    this.#isPreviewing = true;
    // By the time that an answer comes, it may be another stroke that waits.
    while (this.#unpreviewed) {
      ({ frame, stroke } = this.#unpreviewed);
      this.#unpreviewed = null;
      if (!this.#isBeingDrawn(stroke)) continue;
      const preview = await api(`${frame.path}/preview`, { ...stroke, ...this.#options }).catch(() => null);
      if (preview && this.#isBeingDrawn(stroke)) await paintMask({ ...frame.view, ...preview }, this.#state.inks);
    }
    this.#isPreviewing = false;
  }

  #isBeingDrawn(stroke) {
    return this.#strokes[0] === stroke && this.#strokes.length === 1 && this.viewer.isDragging;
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

  // An empty mask teaches that the structure is absent, so one that was not cleared is asked about.
  async #accept() {
    const view = this.#frame?.view;
    if (view && (view.is_edited || !view.is_accepted)) {
      const question = "Nothing is outlined. Teach that this scan shows none of the classes?";
      if (isEmpty(view) && !view.is_edited && !(await ask(question, "Accept as empty", { isHarmless: true }))) return;
      await this.#act(this.#frame, { action: "accept" });
    }
    await this.page.moveOn();
  }

  async #restart(frame) {
    const view = frame?.view;
    if (!view?.is_edited && !view?.is_accepted) return this.frameChanged();
    const own = view.is_edited ? "your strokes on this scan" : "this scan's accepted mask";
    const question = `Scans with no mask will start from that. Replace ${own} too?`;
    if ((view.is_edited && isEmpty(view)) || (await ask(question, "Replace"))) await this.#act(frame, { action: "restart" });
  }

  #use(tool) {
    this.#tool = tool;
    for (const each in TOOLS) press(`tool-${each}`, each === tool);
  }

  #choose(label) {
    if (label <= this.#state.names.length) this.#label = label;
    this.#classLines.drawChoice(this.#label);
  }

  async #changeClasses(path, change) {
    try {
      const state = await api(`teach/${path}`, { ...change, before: this.#state.names });
      await this.#refresh(state);
      return state;
    } catch (error) {
      await this.#refresh(await api("teach"));
      throw error;
    }
  }

  async #addClass() {
    const { names } = this.#state;
    let number = names.length + 1;
    while (names.includes(`class ${number}`)) number += 1;
    await this.#changeClasses("names", { names: [...names, `class ${number}`] });
    this.#choose(names.length + 1);
  }

  async #removeClass(place) {
    const [name, chosen] = [this.#state.names[place], this.#label];
    const { held_by: count } = await this.#changeClasses("remove", { place });
    if (count) {
      const question = `${name} is outlined on ${count} ${count === 1 ? "scan" : "scans"}. Remove it there too? This cannot be undone.`;
      if (!(await ask(question, "Remove"))) return;
      await this.#changeClasses("remove", { place, is_confirmed: true });
    }
    this.#choose(Math.max(chosen > place ? chosen - 1 : chosen, 1));
  }

  #take(state) {
    this.#state = state;
    this.#classLines.draw(state);
    this.#choose(Math.min(this.#label, state.names.length));
    const count = state.accepted;
    say("accepted", `${count} ${count === 1 ? "mask" : "masks"} accepted${count < 2 ? "; two are enough to train." : "."}`);
    say("outlook", state.model);
    say("model-problem", state.problem);
    say("taught-folder", `Masks and model are saved in ${state.folder}`);
    byId("train").disabled = count < 2;
    byId("start").querySelector("[value=model]").disabled = !state.model;
    if (document.activeElement !== byId("start")) byId("start").value = this.#start;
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
