// Sorts and filters the exams, and draws a page of them at a time. Data reaches it only as text.
const PAGE_ROWS = 200;
const UNASSESSED = "not-assessed";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const flagTitles = new Map(data.flags);
const flagOrder = [...flagTitles.keys()];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A name is found with or without its accents.
const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const numberIn = (code) => Number(code.replace(/\D/g, ""));

const exams = data.rows.map((cells) => {
  const exam = Object.fromEntries(data.columns.map((column, place) => [column, cells[place]]));
  exam.flags = exam.flags ? exam.flags.split(";") : [];
  exam.urgency = Math.min(...exam.flags.map((flag) => flagOrder.indexOf(flag)), flagOrder.length);
  exam.group = exam.pregnancy_code ?? exam.exam_code;
  exam.groupNumber = numberIn(exam.group);
  const flagWords = exam.flags.flatMap((flag) => [flag, flagTitles.get(flag)]);
  exam.words = searchable([exam.group, exam.exam_code, exam.scan_date, ...flagWords, ...(exam.patient ?? [])].join(" "));
  return exam;
});

// A pregnancy is as pressing as its most pressing visit, and its visits stay together.
const urgencyOf = new Map();
for (const { group, urgency } of exams) urgencyOf.set(group, Math.min(urgency, urgencyOf.get(group) ?? Infinity));
exams.sort((a, b) => a.groupNumber - b.groupNumber || a.visit - b.visit);

function reportOf({ report, exam_code: code, fetus }) {
  const link = report ? element("a", { href: `./${report}` }, code) : code;
  return element("span", {}, link, fetus ? element("b", { className: "fetus" }, `Fetus ${fetus}`) : "");
}

function patientOf({ patient: [first, ...rest] }) {
  return element("span", { className: "patient" }, first, element("small", {}, rest.join(" · ")));
}

function tags({ flags, is_assessed: isAssessed }) {
  const shown = flags.filter((flag) => flag !== "below-10th" || !flags.includes("below-3rd"));
  const made = shown.map((flag) => element("span", { className: `tag ${flag}` }, flagTitles.get(flag)));
  return element("span", {}, ...made, isAssessed ? "" : element("span", { className: "tag none" }, "Not assessed"));
}

function plain(title, name) {
  const show = (exam) => String(exam[`${name}_text`] ?? exam[name]);
  return { title, key: (exam) => exam[name], show, isNumber: name !== "scan_date", isLabelled: true };
}

const hasPatients = exams.some((exam) => exam.patient);
const columns = [
  ...(hasPatients ? [{ title: "Patient", key: (exam) => exam.patient && searchable(exam.patient[0]), show: patientOf }] : []),
  { title: "Pregnancy", key: (exam) => exam.pregnancy_code && exam.groupNumber, show: (exam) => element("a", { href: `#${exam.group}` }, exam.group) },
  { title: "Exam", key: (exam) => numberIn(exam.exam_code), show: reportOf, isLabelled: true },
  plain("Visit", "visit"),
  plain("Scanned", "scan_date"),
  plain("Age by dates", "dates_age_days"),
  plain("Age by size", "age_days"),
  plain("Weight", "efw_g"),
  plain("Weight centile", "efw_centile"),
  plain("AC centile", "ac_centile"),
  { title: "Flags", key: (exam) => urgencyOf.get(exam.group), show: tags },
];

// The controls and the rows are both drawn from this, and the browser's history keeps it.
let view;

function restore() {
  view = history.state ?? { search: location.hash.slice(1), flag: "", column: "Flags", direction: 1, limit: PAGE_ROWS };
  byId("search").value = view.search;
  draw(view.limit);
}

function change(changes) {
  view = { ...view, limit: PAGE_ROWS, ...changes };
  draw(view.limit);
  history.replaceState(view, "");
}

const sortedColumn = () => columns.find((column) => column.title === view.column) ?? columns.at(-1);

function hasFlag({ flags, is_assessed: isAssessed }) {
  if (view.flag === UNASSESSED) return !isAssessed;
  return !view.flag || (view.flag === "any" ? flags.length : flags.includes(view.flag));
}

function matching() {
  const words = searchable(view.search).split(/[\s,^]+/);
  const { key } = sortedColumn();
  const keyed = exams
    .filter((exam) => hasFlag(exam) && words.every((word) => exam.words.includes(word)))
    .map((exam) => [key(exam), exam]);
  // Rows with no value go last, whichever way the rest are sorted.
  keyed.sort(([a], [b]) => (a === null) - (b === null) || view.direction * ((a > b) - (a < b)));
  return keyed.map(([, exam]) => exam);
}

function cell(column, exam) {
  const made = element("td", { className: column.isNumber ? "n" : "" });
  if (column.isLabelled) made.dataset.label = column.title;
  if (column.key(exam) !== null) made.append(column.show(exam));
  return made;
}

function draw(limit) {
  const found = matching();
  const rows = found.slice(0, limit).map((exam, place) => {
    const opens = place > 0 && exam.group !== found[place - 1].group;
    return element("tr", { className: opens ? "opens" : "" }, ...columns.map((column) => cell(column, exam)));
  });
  byId("rows").replaceChildren(...rows);
  byId("shown").textContent = `Showing ${rows.length} of ${found.length}`;
  byId("more").hidden = rows.length === found.length;
  for (const column of columns) {
    column.heading.ariaSort = column !== sortedColumn() ? null : view.direction > 0 ? "ascending" : "descending";
  }
  byId("flag").value = view.flag;
  byId("order").value = sortedColumn().title;
  const filters = [view.flag && byId("flag").selectedOptions[0].text, view.search].filter(Boolean);
  byId("filters").textContent = filters.length ? `Only: ${filters.join(" · ")}` : "";
}

for (const column of columns) {
  const sort = () => change({ column: column.title, direction: column === sortedColumn() ? -view.direction : 1 });
  column.heading = element("th", { className: column.isNumber ? "n" : "" }, element("button", { onclick: sort }, column.title));
  byId("headings").append(column.heading);
  byId("order").append(new Option(`By ${column.title.toLowerCase()}`, column.title));
}
for (const [value, title] of [...flagTitles, [UNASSESSED, "Not assessed"]]) byId("flag").append(new Option(title, value));
byId("search").placeholder = hasPatients ? "Search by name, ID, code, date or flag" : "Search by code, date or flag";
byId("search").oninput = () => change({ search: byId("search").value });
byId("flag").onchange = () => change({ flag: byId("flag").value });
byId("order").onchange = () => change({ column: byId("order").value, direction: 1 });
byId("more").onclick = () => change({ limit: view.limit + PAGE_ROWS });
addEventListener("popstate", restore);
addEventListener("beforeprint", () => draw(Infinity));
addEventListener("afterprint", () => draw(view.limit));

const countOf = (some, name) => new Set(some.map((exam) => exam[name]).filter(Boolean)).size;
const flagged = countOf(exams.filter((exam) => exam.flags.length), "exam_code");
byId("totals").textContent = `Pregnancies: ${countOf(exams, "pregnancy_code")} · exams: ${countOf(exams, "exam_code")} · flagged: ${flagged}`;
restore();
