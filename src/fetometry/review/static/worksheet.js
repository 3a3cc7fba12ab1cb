// The exam beside its scan: sizes, age and weight, flags, the growth chart, and its dates.
import { api, apiUrl, byId, element, leaveOnEnter, onChoice, say, shape } from "./shared.js";
import { command } from "./turns.js";

const DATES = ["scan_date", "lmp", "edd"];
const millimetres = (value) => value?.toFixed(1) ?? "–";
const path = (points) => points.join(" ");

export class Worksheet {
  #exam = null;
  #row = null;

  constructor(onSaved) {
    for (const name of DATES) {
      byId(name).addEventListener("change", () => this.#saveDates(name, onSaved));
      leaveOnEnter(byId(name));
    }
    onChoice(byId("fetuses"), () => this.#saveCount(onSaved));
    onChoice(byId("fetus"), () => this.#saveFetus(onSaved));
  }

  #saveCount(onSaved) {
    const exam = this.#exam;
    const count = Number(byId("fetuses").value) || null;
    command(async () => {
      const before = (this.#exam.code === exam.code ? this.#exam : exam).fetuses.set;
      await api(`exams/${numberOf(exam)}/fetuses`, { before, count }).finally(onSaved);
    });
  }

  #saveFetus(onSaved) {
    const exam = this.#exam;
    const scan = pathOf(this.#row);
    const fetus = byId("fetus").value;
    command(async () => {
      const before = (pathOf(this.#row) === scan ? this.#exam : exam).fetus.set;
      await api(`${scan}/fetus`, { before, fetus }).finally(onSaved);
    });
  }

  // The exam is the one that showed as the date was typed. A last period and a due date replace each other.
  #saveDates(name, onSaved) {
    const exam = this.#exam;
    const value = byId(name).value;
    const cleared = { lmp: { edd: "" }, edd: { lmp: "" } }[name];
    command(async () => {
      const before = (this.#exam.code === exam.code ? this.#exam : exam).typed;
      const typed = { ...before, ...(value.trim() && cleared), [name]: value };
      await api(`exams/${numberOf(exam)}/dates`, { before, typed }).finally(onSaved);
    });
  }

  draw({ exam, record, row }) {
    const isAnother = exam.code !== this.#exam?.code;
    this.#exam = exam;
    this.#row = row;
    const shown = exam.fetus?.shown && `Fetus ${exam.fetus.shown}`;
    byId("exam-title").textContent = [shown, exam.code, exam.pregnancy].filter(Boolean).join(" · ");
    say("exam-problem", exam.problem);
    byId("worksheet").hidden = Boolean(exam.problem);
    if (exam.problem) return;
    say("flags", exam.flags.join(" · "));
    say("assessment", exam.assessment);
    drawFetusMenus(exam);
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
    }
  }
}

const numberOf = (exam) => Number(exam.code.split("-")[1]);
const pathOf = (row) => `scans/${row.number}/${row.place}`;

function drawFetusMenus({ fetus, fetuses }) {
  const counts = Array.from({ length: fetuses.most }, (_, place) => [place + 1, place + 1]);
  fill("fetuses", [["", fetuses.set ? "Not set" : `Not set (${fetuses.count})`], ...counts], fetuses.set);
  fill("fetus", [["", "Either fetus"], ...fetus.choices.map((letter) => [letter, `Fetus ${letter}`])], fetus.set);
  byId("fetus-label").hidden = !fetus.choices.length;
}

function fill(id, choices, chosen) {
  byId(id).replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  byId(id).value = chosen ?? "";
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
