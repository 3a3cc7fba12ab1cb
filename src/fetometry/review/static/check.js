// Check. An edit changes the draft, which is kept at once. Only Enter and R decide.
import { caliperShapes, crossAxis, handleNear, handles, isInside, keptWithin, moveHandle, overlap, span } from "./calipers.js";
import { structureNamed, structures, structuresIn, views } from "./catalogue.js";
import { drawPanel } from "./panel.js";
import { askForLength, rulerHint, snapped, tickShapes } from "./ruler.js";
import { api, byId, press, say, shape, warn } from "./shared.js";
import { Sheet } from "./sheet.js";
import { Trail } from "./trail.js";
import { command, inTurn } from "./turns.js";
import { Worksheet } from "./worksheet.js";

const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// A shorter drag, in screen pixels, is a click.
const MIN_DRAG = 6;
// How far from a handle it can be taken hold of, in screen pixels.
const REACH = { touch: 24, other: 13 };
const LETTERS = [..."abcdef"];

export class Check {
  #sheet = null;
  #structure = null;
  #picked = null;
  #armed = null;
  #rulerLine = null;
  #trail = new Trail();
  #worksheet = new Worksheet(() => this.#sheet.refreshExam());

  markOf = (row) => row.review;
  firstFrame = (detail) => detail.draft.frame;

  keys = {
    Enter: () => (this.#armed === "ruler" && this.#rulerLine ? this.#askForScale() : this.#decide("accept")),
    r: () => this.#decide("reject"),
    w: () => this.#sheet.detail.has_decision && this.#act("withdraw"),
    z: () => this.#travel("undo"),
    y: () => this.#travel("redo"),
    c: () => byId("place").disabled || this.#arm(this.#armed === "place" ? null : "place"),
    s: () => byId("ruler").disabled || this.#arm(this.#armed === "ruler" ? null : "ruler"),
    g: () => this.#suggest(this.#viewToSuggest),
    n: () => this.#pickNext(),
    Home: () => this.page.showFrame(this.#draft.frame),
    Escape: () => this.#arm(null),
    Delete: () => this.#remove(),
    Backspace: () => this.#remove(),
    ...Object.fromEntries(LETTERS.map((letter) => [`Shift+${letter}`, () => this.#worksheet.assign(letter.toUpperCase())])),
    ...Object.fromEntries(views.map((view, place) => [place + 1, () => this.#changeView(view)])),
    ...Object.fromEntries(structures.map((each) => [`structure ${each.name}`, () => this.#workOn(each)])),
    ...Object.fromEntries(Object.entries(NUDGES).map(([key, step]) => [`Shift+${key}`, () => this.#nudge(step)])),
  };

  constructor(page) {
    this.page = page;
    this.viewer = page.viewer;
  }

  begin() {
    byId("mask").width = 0;
  }

  async enter(key, detail) {
    this.#sheet = new Sheet(key, detail, (sheet) => sheet === this.#sheet && this.#draw());
    this.#picked = null;
    this.#structure = null;
    await this.#arm(null);
  }

  frameChanged() {
    this.#draw();
  }

  // The page follows as the exam's other scans are measured, and as another window changes this one.
  async changed({ rows, exams }) {
    const sheet = this.#sheet;
    const { exam, row } = sheet?.detail ?? {};
    const isTouched = exams.some(({ code }) => code === exam?.code) || rows.some(({ number }) => number === row?.number);
    if (isTouched && !(await sheet.refreshExam())) inTurn(() => this.#catchUp(sheet));
  }

  async #catchUp(sheet) {
    const isAtRest = () => sheet === this.#sheet && this.viewer.tool === this && !this.viewer.isDragging;
    if (await sheet.catchUp(isAtRest)) this.page.changedUnasked("This was changed in another window, and is shown as it now stands.");
  }

  // None, where the network is to choose: the view is "other", or was judged on another frame.
  get #viewToSuggest() {
    const { view, frame } = this.#draft;
    const isAutomatic = structuresIn(view).some((each) => each.is_automatic);
    return isAutomatic || (view !== "other" && frame === this.viewer.frame) ? view : null;
  }

  get #draft() {
    return this.#sheet.draft;
  }

  // The calipers that handles and keys act on. A picture may hold others too.
  get #points() {
    return this.#draft.frame === this.viewer.frame ? (this.#draft.points[this.#structure?.name] ?? []) : [];
  }

  get #box() {
    const { panels, row } = this.#sheet.detail;
    return panels[row.panel];
  }

  #draw() {
    const { detail, draft } = this.#sheet;
    const placed = Object.keys(draft.points).map(structureNamed);
    const choices = [...placed, ...structuresIn(draft.view)];
    if (this.#armed !== "place" && !choices.includes(this.#structure)) this.#structure = choices[0];
    this.page.list.update([detail.row]);
    drawPanel(this.#sheet, { structure: this.#structure, frame: this.viewer.frame, hasRulerLine: Boolean(this.#rulerLine) });
    this.#worksheet.draw(this.#sheet.figures);
    this.viewer.markFrames(Object.keys(draft.points).length ? [draft.frame] : [], "Measured");
    this.viewer.draw();
  }

  marks() {
    const { toScreen, frame } = this.viewer;
    if (!this.#sheet || this.#sheet.detail.problem) return [];
    if (this.#armed === "ruler") return [...tickShapes(this.#ticks, toScreen), ...caliperShapes(this.#rulerLine ?? [], toScreen)];
    const shades = this.#otherPanels().map(([, [left, top, right, bottom]]) => {
      const [[x, y], [farX, farY]] = [toScreen([left - 0.5, top - 0.5]), toScreen([right - 0.5, bottom - 0.5])];
      return shape("rect", { class: "other-panel", x, y, width: farX - x, height: farY - y });
    });
    const calipers = Object.entries(this.#draft.frame === frame ? this.#draft.points : {}).flatMap(([name, points]) =>
      caliperShapes(points, toScreen, { picked: this.#picked, active: name === this.#structure?.name }),
    );
    return [...shades, shape("g", { class: this.#draft.doubt ? "doubtful" : "" }, ...calipers)];
  }

  // An inset lies within its larger panel, which then needs no shade.
  #otherPanels() {
    const { panels, row } = this.#sheet.detail;
    const [left, top, right, bottom] = this.#box;
    const holdsThis = (box) => isInside([left, top], box) && isInside([right - 1, bottom - 1], box);
    return [...panels.entries()].filter(([panel, box]) => panel !== row.panel && !holdsThis(box));
  }

  grab(start, event) {
    if (!this.#sheet || this.#sheet.detail.problem) return null;
    if (this.#armed === "ruler") return this.#rulerDrag(start);
    const reach = (REACH[event.pointerType] ?? REACH.other) / this.viewer.zoom;
    const handle = handleNear(this.#points, start, reach, this.viewer.aspect);
    if (handle !== null && !this.#armed) return this.#handleDrag(start, handle);
    const [other] = this.#otherPanels().find(([, box]) => isInside(start, box)) ?? [];
    if (other !== undefined) return this.#otherPanelDrag(start, other);
    return this.#armed === "place" && isInside(start, this.#box) ? this.#placingDrag(start) : null;
  }

  #handleDrag(start, handle) {
    const sheet = this.#sheet;
    const [before, points] = [this.#draft, this.#points];
    this.#picked = handle;
    const move = ([x, y]) => {
      const step = keptWithin(points, handle, [x - start[0], y - start[1]], this.#box);
      this.#setPoints(moveHandle(points, handle, step, this.viewer.aspect));
    };
    return { move, end: () => this.#keep(sheet), cancel: () => sheet.revert(before) };
  }

  #placingDrag(start) {
    const sheet = this.#sheet;
    const before = this.#draft;
    const move = (point) => this.#isDrag(start, point) && this.#place(start, point, before);
    const end = async () => {
      if (sheet.draft === before) return;
      await this.#arm(null);
      if (this.#structure.is_ellipse) say("hint", "Now drag the side handles onto the border, and accept");
      await this.#keep(sheet);
    };
    return { move, end, cancel: () => sheet.revert(before) };
  }

  // A click there opens that half of the screen. Calipers drawn there are that half's.
  #otherPanelDrag(start, panel) {
    const structure = this.#armed === "place" ? this.#structure : null;
    const key = `${this.#sheet.detail.row.number}/${panel}`;
    let last = start;
    const end = async () => {
      await this.page.open(key, structure ? this.viewer.frame : undefined);
      if (!structure || !this.#isDrag(start, last)) return;
      this.#structure = structure;
      this.#place(start, last, this.#draft);
      await this.#keep(this.#sheet);
    };
    return { move: (point) => (last = point), end, isCommand: true };
  }

  get #ticks() {
    return this.#sheet.detail.ruler?.ticks ?? [];
  }

  #rulerDrag(start) {
    const before = this.#rulerLine;
    const onTick = (point) => snapped(point, this.#ticks, this.viewer);
    const cancel = () => (this.#rulerLine = before);
    const end = async () => {
      if (this.#rulerLine !== before && this.#isDrag(...this.#rulerLine)) return this.#askForScale();
      cancel();
      this.viewer.draw();
    };
    return { move: (point) => (this.#rulerLine = [start, point].map(onTick)), end, cancel };
  }

  #askForScale() {
    const [sheet, line] = [this.#sheet, this.#rulerLine];
    askForLength().then((millimetres) =>
      command(async () => {
        await this.#arm(null);
        if (!millimetres) return;
        sheet.edit({ ruler_mm_per_px: millimetres / span(...line, this.viewer.aspect) });
        await this.#keep(sheet);
      }),
    );
  }

  #isDrag(start, end) {
    return span(start, end, this.viewer.aspect) * this.viewer.zoom >= MIN_DRAG;
  }

  // New calipers replace those of another view that they lie on. Any elsewhere stay, as on a split picture.
  #place(start, point, before) {
    const { aspect, frame } = this.viewer;
    const [left, top, right, bottom] = this.#box;
    const end = [Math.min(Math.max(point[0], left), right - 1), Math.min(Math.max(point[1], top), bottom - 1)];
    const { name, view, is_ellipse: isEllipse } = this.#structure;
    const points = [start, end, ...(isEllipse ? crossAxis(start, end, 0.8 * span(start, end, aspect), aspect) : [])];
    const others = Object.entries(before.frame === frame ? before.points : {}).filter(
      ([other, ends]) => other !== name && (structureNamed(other).view === view || !overlap(ends, points)),
    );
    const keepsView = others.some(([other]) => structureNamed(other).view === before.view);
    const all = { ...Object.fromEntries(others), [name]: points };
    this.#sheet.edit({ view: keepsView ? before.view : view, frame, points: all, doubt: null });
  }

  #setPoints(points) {
    this.#sheet.edit({ points: { ...this.#draft.points, [this.#structure.name]: points } });
  }

  async #keep(sheet) {
    if (await sheet.keep()) this.#trail.did(sheet);
  }

  async #edit(change) {
    if (this.#sheet.detail.problem) return;
    this.#sheet.edit(change);
    await this.#keep(this.#sheet);
  }

  async #act(action) {
    await this.#sheet.act(action);
    this.#trail.did(this.#sheet);
  }

  // Accepting never overturns a decision that has not been edited since; Withdraw does.
  async #decide(action) {
    const { problem, row } = this.#sheet.detail;
    const isDecided = row.review && (action === "accept" || row.review === "rejected");
    if (problem || isDecided) return this.page.moveOn();
    if (Object.keys(this.#draft.points).length && this.#draft.frame !== this.viewer.frame) {
      return warn(`The calipers are on frame ${this.#draft.frame}. Press Home to see them, or G to measure this frame.`);
    }
    if (this.viewer.isBare || this.#armed === "ruler") {
      this.viewer.hideOverlay(false);
      await this.#arm(null);
      return warn("The calipers were hidden. Look at them, and press again.");
    }
    await this.#act(action);
    await this.#arm(null);
    await this.page.moveOn();
  }

  // It goes back to the scan of this tab's last action, and otherwise acts on the one that shows.
  async #travel(action) {
    const last = this.#trail.last(action);
    if (last && last.key !== this.#sheet.key) await this.page.open(last.key);
    try {
      await this.#sheet.act(action, last?.version);
    } catch (error) {
      this.#trail.forget(this.#sheet.key);
      throw error;
    }
    this.#trail.travelled(action, this.#sheet);
    await this.#arm(null);
    if (this.#draft.frame !== this.viewer.frame) await this.page.showFrame(this.#draft.frame);
  }

  #pickNext() {
    this.#picked = ((this.#picked ?? -1) + 1) % (this.#points.length + 1);
    this.viewer.draw();
  }

  async #nudge(step) {
    const points = this.#points;
    if (!handles(points)[this.#picked]) return;
    this.#setPoints(moveHandle(points, this.#picked, keptWithin(points, this.#picked, step, this.#box), this.viewer.aspect));
    await this.#keep(this.#sheet);
  }

  async #remove() {
    if (!this.#points.length) return;
    const { [this.#structure.name]: removed, ...points } = this.#draft.points;
    await this.#arm(null);
    await this.#edit({ points, doubt: null });
  }

  async #workOn(structure) {
    if (this.#sheet.detail.problem) return;
    this.#picked = null;
    this.#structure = structure;
    await this.#arm(this.#points.length ? null : "place");
  }

  async #changeView(view) {
    if (view !== this.#draft.view || !this.#points.length) await this.#suggest(view);
  }

  // With no view, the likeliest is taken.
  async #suggest(wanted) {
    if (this.#sheet.detail.problem) return;
    const { frame } = this.viewer;
    const { view, points, doubt } = await api(`scans/${this.#sheet.key}/suggest`, { view: wanted, frame });
    const others = view === this.#draft.view && frame === this.#draft.frame ? this.#draft.points : {};
    await this.#arm(null);
    this.#structure = structuresIn(view)[0];
    await this.#edit({ view, frame, points: { ...others, ...points }, doubt });
    if (!this.#points.length && view !== "other") await this.#arm("place");
  }

  async #arm(tool) {
    const wasRuler = this.#armed === "ruler";
    this.#armed = tool;
    const found = tool === "ruler" ? this.#sheet.detail.ruler?.line : null;
    this.#rulerLine = found?.length ? found : null;
    press("place", tool === "place");
    press("ruler", tool === "ruler");
    byId("stage").classList.toggle("drawing", Boolean(tool));
    say("hint", { place: this.#structure?.hint, ruler: rulerHint(this.#rulerLine) }[tool]);
    // The ruler lies in the margin, which is otherwise blanked.
    if (wasRuler !== (tool === "ruler")) await this.viewer.showMargins(tool === "ruler");
    this.#draw();
  }
}
