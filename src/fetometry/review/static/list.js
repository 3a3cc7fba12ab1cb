// The list of scans, under their exams. Only the lines in sight are in the page.
import { api, byId, element, leaveOnEnter, onChoice, recall, remember, say } from "./shared.js";

const LINE_HEIGHT = 44;
const POLL_MS = { first: 30, usual: 400, unanswered: 2000 };
const keyOf = (row) => `${row.number}/${row.place}`;
// A search pays no heed to case or accents.
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

export class ScanList {
  rows = new Map();
  exams = new Map();
  current = null;
  // Keys in the order shown, and the lines that show them: a key, or the rows of one exam.
  #order = [];
  #lines = [];
  #byExam = new Map();
  #markOf = () => null;
  #mode = "check";
  // The scan that was being worked on when a search or filter began. It comes back once it fits again.
  #held = null;

  #filters = {
    all: () => true,
    open: (row) => this.#isOpen(row),
    flagged: (row) => this.exams.get(row.exam)?.flags.length > 0,
    declined: (row) => ["declined", "failed"].includes(row.status),
    rejected: (row) => row.status === "rejected",
    unassigned: (row) => this.#letterOf(row) === "?",
    disagreeing: (row) => this.exams.get(row.exam)?.differing.some((name) => row.measures.includes(name)),
  };

  constructor(onPick, onNarrowed) {
    byId("list").addEventListener("scroll", () => this.#draw());
    addEventListener("resize", () => this.#draw());
    const pick = (event) => {
      const key = event.target.closest("[data-scan]")?.dataset.scan;
      if (!key) return;
      onPick(key);
      this.slide(false);
    };
    // A finger that goes down may only be scrolling, and then it never comes up here.
    byId("rows").addEventListener("pointerdown", (event) => event.pointerType === "mouse" && pick(event));
    byId("rows").addEventListener("pointerup", (event) => event.pointerType !== "mouse" && pick(event));
    // Its click would land on whatever the list covered.
    byId("rows").addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
    const narrow = () => {
      remember(`order ${this.#mode}`, byId("order").value);
      remember("filter", byId("filter").value);
      this.#arrange();
      onNarrowed();
    };
    byId("filter").value = recall("filter", "all");
    byId("search").addEventListener("input", narrow);
    leaveOnEnter(byId("search"));
    for (const id of ["filter", "order"]) onChoice(byId(id), narrow);
  }

  setMode(mode, markOf) {
    this.#mode = mode;
    this.#markOf = markOf;
    byId("order").value = recall(`order ${mode}`, mode === "teach" ? "doubt" : "exam");
    this.#arrange();
  }

  async follow(onChanges) {
    for (let since = 0; ; ) {
      // A tablet that has slept, or a tunnel that has dropped, answers again later.
      const reply = await api(`changes/${since}`).catch((error) => say("warning", error.message));
      if (!reply) {
        await sleep(POLL_MS.unanswered);
        continue;
      }
      since = reply.next;
      const isMeasuring = reply.done < reply.total;
      byId("progress").textContent = isMeasuring ? `Measuring ${reply.done} of ${reply.total}…` : "";
      say("warning", reply.warning);
      this.update(reply.rows, reply.exams);
      if (reply.has_more) continue;
      onChanges(reply);
      await sleep(this.rows.size || !isMeasuring ? POLL_MS.usual : POLL_MS.first);
    }
  }

  // A scan that is decided keeps its place, even under a filter that it no longer meets.
  update(rows, exams = []) {
    let hasMoved = exams.some((exam) => !this.exams.has(exam.code) || this.exams.get(exam.code).pregnancy !== exam.pregnancy);
    for (const exam of exams) this.exams.set(exam.code, exam);
    for (const row of rows) {
      const known = this.rows.get(keyOf(row));
      hasMoved ||= !known || (this.#mode === "teach" && "unsure" in row && row.unsure !== known.unsure);
      if (known) Object.assign(known, row);
      else this.#add(row);
    }
    if (hasMoved) this.#arrange();
    else if (rows.length || exams.length) this.#draw();
  }

  #add(row) {
    this.rows.set(keyOf(row), row);
    if (!this.#byExam.has(row.exam)) this.#byExam.set(row.exam, []);
    this.#byExam.get(row.exam).push(row);
  }

  #isOpen(row) {
    return !this.#markOf(row) && row.status !== "failed";
  }

  #arrange() {
    const before = this.#lines.indexOf(this.current);
    const words = plain(byId("search").value).split(/[\s,^]+/).filter(Boolean);
    const passes = this.#filters[byId("filter").value];
    const isShown = (row) => passes(row) && words.every((word) => this.#text(row).includes(word));
    this.#lines = byId("order").value === "exam" ? this.#linesByExam(isShown) : this.#linesByDoubt(isShown);
    this.#order = this.#lines.filter((line) => typeof line === "string");
    byId("rows").style.height = `${this.#lines.length * LINE_HEIGHT}px`;
    const after = this.#lines.indexOf(this.current);
    if (before >= 0 && after >= 0) byId("list").scrollTop += (after - before) * LINE_HEIGHT;
    this.#draw();
  }

  #text(row) {
    const exam = this.exams.get(row.exam);
    return plain([row.name, row.summary, row.exam, exam?.patient, exam?.pregnancy, exam?.date, exam?.accession].join(" "));
  }

  // With twins or more, whose scan it is: a letter, or "?" for values that are nobody's yet.
  #letterOf(row) {
    return this.exams.get(row.exam)?.is_multiple ? (row.fetus ?? (row.measures.length ? "?" : null)) : null;
  }

  #linesByDoubt(isShown) {
    const doubtOf = (row) => (this.#mode === "teach" ? (row.unsure ?? -1) : row.doubt);
    const shown = [...this.rows.values()].filter(isShown);
    return shown.sort((a, b) => doubtOf(b) - doubtOf(a) || a.number - b.number).map(keyOf);
  }

  // Pregnancies come in the order of their first files, and each one's visits by date.
  #linesByExam(isShown) {
    const pregnancies = new Map();
    for (const code of this.#byExam.keys()) {
      const pregnancy = this.exams.get(code)?.pregnancy ?? code;
      if (!pregnancies.has(pregnancy)) pregnancies.set(pregnancy, []);
      pregnancies.get(pregnancy).push(code);
    }
    const dateOf = (code) => this.exams.get(code)?.date ?? "";
    return [...pregnancies.values()]
      .flatMap((codes) => codes.sort((a, b) => dateOf(a).localeCompare(dateOf(b))))
      .flatMap((code) => {
        const keys = this.#byExam.get(code).filter(isShown).map(keyOf);
        return keys.length ? [this.#byExam.get(code), ...keys] : [];
      });
  }

  // The scan to show now that the list has been narrowed or widened.
  bestFit() {
    return [this.#held, this.current].find((key) => this.#order.includes(key)) ?? this.firstOpen();
  }

  hold(key) {
    this.#held = key;
  }

  // On a narrow screen, the list slides out over the scan.
  get isSlidOut() {
    return document.body.classList.contains("listing");
  }

  slide(isOut) {
    document.body.classList.toggle("listing", isOut);
    byId("show-list").setAttribute("aria-expanded", isOut);
  }

  select(key) {
    this.current = key;
    const list = byId("list");
    const top = this.#lines.indexOf(key) * LINE_HEIGHT;
    if (top >= 0) list.scrollTop = Math.min(Math.max(list.scrollTop, top + 3 * LINE_HEIGHT - list.clientHeight), top - LINE_HEIGHT);
    this.#draw();
  }

  neighbour(step) {
    return this.#order[this.#order.indexOf(this.current) + step];
  }

  firstOpen() {
    return this.#order.find((key) => this.#isOpen(this.rows.get(key))) ?? this.#order[0] ?? this.current;
  }

  // What is left of this exam comes before the next one.
  nextOpen() {
    const place = this.#order.indexOf(this.current);
    const onward = [...this.#order.slice(place + 1), ...this.#order.slice(0, Math.max(place, 0))];
    const open = onward.filter((key) => this.#isOpen(this.rows.get(key)));
    const { exam } = this.rows.get(this.current);
    return (byId("order").value === "exam" && open.find((key) => this.rows.get(key).exam === exam)) || open[0];
  }

  nameOf(row, { inFolder = "" } = {}) {
    const name = inFolder && row.name.startsWith(`${inFolder}/`) ? row.name.slice(inFolder.length + 1) : row.name;
    const which = [row.panel && `panel ${row.panel + 1}`, row.plane].filter(Boolean).join(", ");
    return which ? `${name} (${which})` : name;
  }

  #draw() {
    const first = Math.floor(byId("list").scrollTop / LINE_HEIGHT);
    const visible = this.#lines.slice(first, first + Math.ceil(byId("list").clientHeight / LINE_HEIGHT) + 1);
    const lines = visible.map((line) => (typeof line === "string" ? this.#scanLine(line) : this.#examLine(line)));
    lines.forEach((line, place) => (line.style.top = `${(first + place) * LINE_HEIGHT}px`));
    byId("rows").replaceChildren(...lines);
    let done = 0;
    for (const row of this.rows.values()) done += Boolean(this.#markOf(row));
    byId("tally").textContent = `${done} of ${this.rows.size} done`;
    byId("none-shown").hidden = this.#lines.length > 0 || !this.rows.size;
  }

  #scanLine(key) {
    const row = this.rows.get(key);
    const inFolder = byId("order").value === "exam" ? this.exams.get(row.exam)?.folder : "";
    const name = element("div", "name", element("bdi", "", this.nameOf(row, { inFolder })));
    const isEdited = row.is_edited && this.#mode === "check";
    const summary = element("div", "muted", isEdited ? "edited, not yet accepted" : this.#summaryOf(row));
    const letter = this.#mode === "check" && this.#letterOf(row);
    if (letter) summary.prepend(element("b", row.fetus ? "letter" : "letter flag", letter));
    const made = element("div", `row ${this.#mode === "check" ? row.status : ""} ${isEdited ? "edited" : this.#markOf(row) || ""}`, name, summary);
    made.title = this.nameOf(row);
    made.setAttribute("role", "option");
    made.setAttribute("aria-selected", key === this.current);
    made.dataset.scan = key;
    return made;
  }

  #summaryOf(row) {
    if (this.#mode === "check" || row.status === "failed") return row.summary;
    if (row.taught.length) return row.taught.length > 1 ? `${row.taught.length} frames accepted` : "mask accepted";
    return row.unsure === null ? "no mask yet" : `${Math.round(100 * row.unsure)}% unsure`;
  }

  #examLine(rows) {
    const exam = this.exams.get(rows[0].exam) ?? { code: rows[0].exam, flags: [] };
    const open = rows.filter((row) => this.#isOpen(row));
    const left = element("span", open.length ? "left" : "left none", open.length ? `${open.length} left` : "done");
    const title = element("div", "", element("span", "date", exam.date ?? ""), element("b", "", exam.patient ?? exam.pregnancy ?? exam.code));
    const flags = exam.flags.slice(0, 1).map((flag) => element("span", "flag", `${flag} · `));
    const made = element("div", "exam", title, element("div", "muted", left, ...flags, exam.folder || exam.code));
    made.title = [exam.patient, exam.code, exam.folder, ...exam.flags].filter(Boolean).join("\n");
    made.dataset.scan = keyOf(open[0] ?? rows[0]);
    return made;
  }
}
