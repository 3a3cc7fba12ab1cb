// The exam beside its scan: sizes, age and weight, flags, the growth chart, and its dates.
import { api, apiUrl, byId, element, keyButton, leaveOnEnter, onFinalChoice, say, shape, warn } from "./shared.js";
import { inTurn } from "./turns.js";

const DATES = ["scan_date", "lmp", "edd"];
const millimetres = (value) => value?.toFixed(1) ?? "–";
const path = (points) => points.join(" ");

export class Worksheet {
  #exam = null;
  #row = null;
  #onSaved;

  constructor(onSaved) {
    this.#onSaved = onSaved;
    for (const name of DATES) {
      const box = byId(name);
      box.addEventListener("change", () => this.#saveDate(name, box.value));
      box.addEventListener("keydown", ({ key }) => {
        if (key === "Escape") box.value = this.#exam.typed[name];
      });
      leaveOnEnter(box);
      byId(`clear-${name}`).addEventListener("click", () => this.#saveDate(name, ""));
    }
    onFinalChoice(byId("fetuses"), () => this.#saveCount());
  }

  #saveCount() {
    const exam = this.#exam;
    const count = Number(byId("fetuses").value) || null;
    inTurn(async () => {
      const before = (this.#exam.code === exam.code ? this.#exam : exam).fetuses.set;
      await api(`exams/${numberOf(exam)}/fetuses`, { before, count }).finally(this.#onSaved);
    });
  }

  // The letter that the scan has already takes it off again.
  async assign(letter) {
    const { choices = [], set: before } = this.#exam.fetus ?? {};
    if (!choices.includes(letter)) return warn(`This exam has no fetus ${letter}. Set the number of fetuses first.`);
    const request = { before, fetus: letter === before ? "" : letter };
    await api(`scans/${this.#row.number}/${this.#row.place}/fetus`, request).finally(this.#onSaved);
  }

  // The exam is the one that showed as the date was typed. A last period and a due date replace each other.
  #saveDate(name, value) {
    const exam = this.#exam;
    const cleared = { lmp: { edd: "" }, edd: { lmp: "" } }[name];
    inTurn(async () => {
      const before = (this.#exam.code === exam.code ? this.#exam : exam).typed;
      const typed = { ...before, ...(value.trim() && cleared), [name]: value };
      await api(`exams/${numberOf(exam)}/dates`, { before, typed }).finally(this.#onSaved);
    });
  }

  draw({ exam, record, row }) {
    const isAnother = exam.code !== this.#exam?.code;
    this.#exam = exam;
    this.#row = row;
    const shown = exam.fetus?.shown && `Fetus ${exam.fetus.shown}`;
    byId("exam-title").textContent = [shown, exam.code, exam.pregnancy].filter(Boolean).join(" · ");
    say("patient", exam.patient);
    say("exam-problem", exam.problem);
    byId("fetus-choice").hidden = !exam.fetus?.choices.length;
    byId("worksheet").hidden = Boolean(exam.problem);
    if (exam.problem) return;
    say("flags", exam.flags.join(" · "));
    say("assessment", exam.assessment);
    drawFetuses(exam);
    byId("sizes").replaceChildren(...sizeRows(exam.sizes, record.image_code));
    const figures = Object.entries(exam.figures).flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text ?? "–")]);
    byId("figures").replaceChildren(...figures);
    const leftOut = exam.sizes.map((size) => size.left_out[record.image_code]).find(Boolean);
    const notes = [...(leftOut ? [`This image does not count: ${leftOut}.`] : []), ...exam.notes];
    byId("notes").replaceChildren(...notes.map((note) => element("p", "muted", note)));
    byId("chart").replaceChildren(...(exam.chart ? [chart(exam.chart)] : []));
    byId("report").href = apiUrl(`exams/${numberOf(exam)}/report`);
    for (const name of DATES) {
      if (isAnother || document.activeElement !== byId(name)) byId(name).value = exam.typed[name];
      byId(`clear-${name}`).disabled = !exam.typed[name];
    }
  }
}

const numberOf = (exam) => Number(exam.code.split("-")[1]);

// Controls are made again only when their choices change, or they would lose the focus.
function drawFetuses({ fetus, fetuses }) {
  const menu = byId("fetuses");
  if (menu.length === 1) menu.append(...Array.from({ length: fetuses.most }, (_, place) => new Option(place + 1)));
  menu.options[0].text = fetuses.set ? "Not set" : `Not set (${fetuses.count})`;
  if (document.activeElement !== menu) menu.value = fetuses.set ?? "";
  const buttons = byId("fetus");
  if (buttons.textContent !== fetus.choices.join("")) buttons.replaceChildren(...fetus.choices.map(letterButton));
  for (const button of buttons.children) button.setAttribute("aria-pressed", button.textContent === fetus.set);
}

function letterButton(letter) {
  return Object.assign(keyButton(letter, `Shift+${letter.toLowerCase()}`), { title: `Shift+${letter}` });
}

function sizeRows(sizes, image) {
  const cells = (tag, texts) => texts.map((text) => element(tag, "", text));
  const hasTheirs = sizes.some((size) => size.sonographer);
  const rows = sizes.map((size) => {
    const total = size.used.length + Object.keys(size.left_out).length;
    const which = size.used.includes(image) ? (size.used.length > 1 ? ", with this" : ", this") : "";
    const images = size.in_doubt ? "in doubt" : total ? `${size.used.length} of ${total}${which}` : "";
    const theirs = hasTheirs ? [element("td", size.differs ? "flag" : "", millimetres(size.sonographer))] : [];
    const row = element("tr", "", ...cells("td", [size.name, millimetres(size.value)]), ...theirs, element("td", "muted", images));
    const leftOut = Object.entries(size.left_out).map(([code, why]) => `${code}: ${why}`);
    row.title = [...size.used.map((code) => `${code} counts`), ...leftOut].join("\n");
    return row;
  });
  const headings = cells("th", ["mm", "Exam", ...(hasTheirs ? ["Sonographer"] : []), "Images"]);
  return rows.length ? [element("tr", "", ...headings), ...rows] : [];
}

function chart({ name, curves, visits, x_ticks: weeks, y_ticks: values }) {
  const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);
  return shape(
    "svg",
    { viewBox: "0 0 320 198", role: "img", "aria-label": `${name} on its growth chart` },
    shape("polygon", { class: "band", points: path([...curves[10], ...[...curves[90]].reverse()]) }),
    ...[3, 50, 97].map((centile) => shape("polyline", { class: "centile", points: path(curves[centile]) })),
    ...[3, 97].map((centile) => label(298, curves[centile].at(-1)[1] + 4, "start", centile)),
    ...weeks.map(([x, week]) => label(x, 194, "middle", week)),
    ...values.map(([y, value]) => label(39, y + 4, "end", value)),
    label(50, 18, "start", `${name} by week`),
    shape("polyline", { class: "course", points: path(visits) }),
    ...visits.map(([cx, cy]) => shape("circle", { cx, cy, r: 4 })),
  );
}
