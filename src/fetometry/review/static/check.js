// Check: every change to the draft is previewed by the server, and saved as the drag ends.
import { caliperShapes, crossAxis, handles, moveHandle, span } from "./calipers.js";
import { structures, structuresIn, views } from "./catalogue.js";
import { drawPanel } from "./panel.js";
import { api, byId, inTurn, press, say, warn } from "./shared.js";

const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Check {
  history = [];
  armed = null;
  markOf = (row) => row.review;

  keys = {
    Enter: () => this.#saveAndMoveOn(false),
    r: () => this.#saveAndMoveOn(true),
    z: () => this.#undo(),
    c: () => byId("place").disabled || this.#arm(this.armed === "place" ? null : "place"),
    s: () => byId("ruler").disabled || this.#arm(this.armed === "ruler" ? null : "ruler"),
    g: () => this.#suggest(this.draft.view),
    n: () => {
      this.picked = ((this.picked ?? -1) + 1) % (this.#points.length + 1);
      this.viewer.draw();
    },
    Escape: () => this.#arm(null),
    Delete: () => this.#remove(),
    ...Object.fromEntries(views.map((view, place) => [place + 1, () => this.#changeView(view)])),
    ...Object.fromEntries(structures.map((each) => [`structure ${each.name}`, () => this.#workOn(each)])),
    ...Object.fromEntries(Object.entries(NUDGES).map(([key, step]) => [`Shift+${key}`, () => this.#nudge(step)])),
  };

  constructor(viewer, list, open) {
    Object.assign(this, { viewer, list, open });
    byId("ruler-cancel").onclick = () => byId("ruler-dialog").close();
    byId("ruler-set").onclick = () => this.#setScale();
    byId("ruler-mm").onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      event.stopPropagation();
      this.#setScale();
    };
    byId("ruler-dialog").onclose = () => inTurn(() => this.#arm(null));
  }

  async enter(key, detail) {
    Object.assign(this, { key, picked: null, structure: null });
    this.#settle(detail);
    await this.#arm(null);
  }

  #settle(detail) {
    Object.assign(this, { detail, draft: structuredClone(detail.draft), previewed: null });
    const choices = structuresIn(this.draft?.view);
    const placed = choices.find(({ name }) => name in this.draft.points);
    this.#choose(choices.includes(this.structure) ? this.structure : (placed ?? choices[0]));
    this.list.update([detail.row]);
    drawPanel(detail, false);
    this.viewer.draw();
  }

  #choose(structure) {
    this.structure = structure;
    for (const button of byId("structures").children) button.ariaPressed = button.value === structure?.name;
  }

  // The calipers that handles and keys act on. A picture may hold others too.
  get #points() {
    return this.draft?.points[this.structure?.name] ?? [];
  }

  // All calipers lie on one frame, so those of another go.
  #withPoints(points, frame = this.draft.frame) {
    return { frame, points: { ...(frame === this.draft.frame && this.draft.points), [this.structure.name]: points } };
  }

  marks() {
    const { toScreen, frame } = this.viewer;
    if (this.armed === "ruler") return caliperShapes(this.rulerLine ?? [], toScreen);
    if (this.draft?.frame !== frame) return [];
    return Object.entries(this.draft.points).flatMap(([name, points]) =>
      caliperShapes(points, toScreen, { picked: this.picked, active: name === this.structure?.name }),
    );
  }

  grab(start, event) {
    const { aspect, frame } = this.viewer;
    if (this.armed === "ruler") {
      const end = () => {
        if (!this.rulerLine) return;
        byId("ruler-dialog").showModal();
        byId("ruler-mm").select();
      };
      return { move: (point) => (this.rulerLine = [start, point]), end };
    }
    if (this.armed === "place") {
      const isEllipse = this.structure.is_ellipse;
      const move = (point) => {
        const across = isEllipse ? crossAxis(start, point, 0.8 * span(start, point, aspect), aspect) : [];
        this.#preview(this.#withPoints([start, point, ...across], frame));
      };
      // A new ellipse's width is only a guess, so it waits for the reviewer to set or accept it.
      const end = async () => {
        await this.#arm(null);
        if (!this.previewed) return;
        if (isEllipse) say("hint", "Now drag the side handles onto the border");
        else await this.#save(this.draft);
      };
      return { move, end: () => inTurn(end) };
    }
    const index = Number(event.target.dataset.handle);
    if (Number.isNaN(index)) return null;
    const points = this.#points;
    this.picked = index;
    return {
      move: ([x, y]) => this.#preview(this.#withPoints(moveHandle(points, index, [x - start[0], y - start[1]], aspect))),
      end: () => this.#points !== points && inTurn(() => this.#save(this.draft)),
    };
  }

  // One request at a time; the newest draft goes as soon as the last answer is in.
  async #preview(change) {
    this.previewed = this.draft = { ...this.draft, ...change, reject: false };
    if (this.previewing) return;
    this.previewing = true;
    for (let sent; this.previewed && sent !== this.previewed; ) {
      sent = this.previewed;
      const detail = await api(`scans/${this.key}/preview`, sent).catch(() => null);
      if (detail && this.previewed) drawPanel(detail, true);
    }
    this.previewing = false;
  }

  async #save(draft) {
    const before = this.detail;
    say("hint", "");
    try {
      this.#settle(await api(`scans/${this.key}/decision`, draft));
    } catch (error) {
      this.#settle(before);
      throw new Error(`Not saved. ${error.message}`);
    }
    this.history.push({ key: this.key, draft: before.record.review ? before.draft : null });
  }

  async #saveAndMoveOn(reject) {
    if (this.draft) await this.#save({ ...this.draft, reject });
    const next = this.list.nextOpen();
    if (next) await this.open(next);
    else say("hint", "Every scan has been checked");
  }

  async #undo() {
    if (this.previewed) return this.enter(this.key, this.detail);
    const last = this.history.at(-1);
    if (!last) return warn("There is nothing to undo.");
    await api(`scans/${last.key}/decision`, last.draft);
    this.history.pop();
    await this.open(last.key);
  }

  async #nudge(step) {
    if (!handles(this.#points)[this.picked]) return;
    const moved = moveHandle(this.#points, this.picked, step, this.viewer.aspect);
    await this.#save({ ...this.draft, reject: false, ...this.#withPoints(moved) });
  }

  async #remove() {
    if (!this.#points.length) return;
    const { [this.structure.name]: removed, ...points } = this.draft.points;
    await this.#save({ ...this.draft, reject: false, points });
  }

  // A structure of another view changes the view, and is then placed by hand if it cannot be found.
  async #workOn(structure) {
    if (!this.draft) return;
    if (structure.view !== this.draft.view) await this.#suggest(structure.view);
    this.picked = null;
    this.#choose(structure);
    await this.#arm(this.#points.length ? null : "place");
  }

  async #changeView(view) {
    if (this.draft && (view !== this.draft.view || !this.#points.length)) await this.#suggest(view);
  }

  async #suggest(view) {
    const { frame } = this.viewer;
    const { points, reason } = await api(`scans/${this.key}/suggest`, { view, frame });
    const found = Object.keys(points).length > 0;
    const isSameView = view === this.draft.view;
    const others = isSameView && frame === this.draft.frame ? this.draft.points : {};
    if (!found && isSameView) warn(reason);
    else await this.#save({ ...this.draft, reject: false, view, frame, points: { ...others, ...points } });
    await this.#arm(found || view === "other" ? null : "place");
  }

  async #arm(tool) {
    // The ruler lies in the margin, which is otherwise blanked.
    if (tool === "ruler" && !this.viewer.margins) await this.viewer.showMargins((this.marginsForRuler = true));
    if (tool !== "ruler" && this.marginsForRuler) await this.viewer.showMargins((this.marginsForRuler = false));
    Object.assign(this, { armed: tool, rulerLine: null });
    press("place", tool === "place");
    press("ruler", tool === "ruler");
    byId("stage").classList.toggle("drawing", Boolean(tool));
    say("hint", { place: this.structure?.hint, ruler: "Drag between two marks on the image's own ruler" }[tool]);
    this.viewer.draw();
  }

  #setScale() {
    const millimetres = Number(byId("ruler-mm").value.replace(",", "."));
    if (!(millimetres > 0)) return byId("ruler-mm").select();
    const ruler_mm_per_px = millimetres / span(...this.rulerLine, this.viewer.aspect);
    inTurn(() => this.#save({ ...this.draft, ruler_mm_per_px }));
    byId("ruler-dialog").close();
  }
}
