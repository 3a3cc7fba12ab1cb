// Sorts and filters the exams, and draws a page of them at a time. Data reaches it only as text.
const PAGE_ROWS = 200;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const flagTitles = new Map(data.flags);
const flagOrder = [...flagTitles.keys()];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const exams = data.rows.map((cells) => {
  const exam = Object.fromEntries(data.columns.map((column, place) => [column, cells[place]]));
  exam.flags = exam.flags ? exam.flags.split(";") : [];
  exam.urgency = Math.min(...exam.flags.map((flag) => flagOrder.indexOf(flag)), flagOrder.length);
  exam.group = exam.pregnancy_code ?? exam.exam_code;
  const words = [exam.pregnancy_code, exam.exam_code, exam.scan_date, ...exam.flags];
  exam.words = [...words, ...exam.flags.map((flag) => flagTitles.get(flag))].join(" ").toLowerCase();
  return exam;
});

// A pregnancy is as pressing as its most pressing visit, and its visits stay together.
const urgencyOf = new Map();
for (const { group, urgency } of exams) urgencyOf.set(group, Math.min(urgency, urgencyOf.get(group) ?? Infinity));
const numberIn = (code) => Number(code.replace(/\D/g, ""));
exams.sort((a, b) => numberIn(a.group) - numberIn(b.group) || a.visit - b.visit);

const weeks = (days) => `${Math.floor(Math.round(days) / 7)}+${Math.round(days) % 7}`;
const centile = (value) => (value < 1 ? "<1" : value > 99 ? ">99" : value.toFixed(value > 12 && value < 88 ? 0 : 1));
const searchFor = (code) => element("a", { href: "#", onclick: (event) => narrowTo(event, code) }, code);
const reportOf = (exam) => (exam.report ? element("a", { href: `./${exam.report}` }, exam.exam_code) : exam.exam_code);

function tags({ flags }) {
  const shown = flags.filter((flag) => flag !== "below-10th" || !flags.includes("below-3rd"));
  return element("span", {}, ...shown.map((flag) => element("span", { className: `tag ${flag}` }, flagTitles.get(flag))));
}

function plain(title, name, text = String) {
  return { title, key: (exam) => exam[name], show: (exam) => text(exam[name]), isNumber: name !== "scan_date", isLabelled: true };
}

const columns = [
  { title: "Pregnancy", key: (exam) => exam.pregnancy_code && numberIn(exam.group), show: (exam) => searchFor(exam.group) },
  { title: "Exam", key: (exam) => numberIn(exam.exam_code), show: reportOf, isLabelled: true },
  plain("Visit", "visit"),
  plain("Scanned", "scan_date"),
  plain("Age by dates", "dates_age_days", weeks),
  plain("Age by size", "age_days", weeks),
  plain("Weight, g", "efw_g"),
  plain("Weight centile", "efw_centile", centile),
  plain("AC centile", "ac_centile", centile),
  { title: "Flags", key: (exam) => urgencyOf.get(exam.group), show: tags },
];
let order = { column: columns.at(-1), direction: 1 };
let limit = PAGE_ROWS;

function matching() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const flag = byId("flag").value;
  const hasFlag = ({ flags }) => !flag || (flag === "any" ? flags.length : flags.includes(flag));
  const keyed = exams
    .filter((exam) => hasFlag(exam) && words.every((word) => exam.words.includes(word)))
    .map((exam) => [order.column.key(exam), exam]);
  // Rows with no value go last, whichever way the rest are sorted.
  keyed.sort(([a], [b]) => (a === null) - (b === null) || order.direction * ((a > b) - (a < b)));
  return keyed.map(([, exam]) => exam);
}

function cell(column, exam) {
  const made = element("td", { className: column.isNumber ? "n" : "" });
  if (column.isLabelled) made.dataset.label = column.title;
  if (column.key(exam) !== null) made.append(column.show(exam));
  return made;
}

function draw() {
  const found = matching();
  const rows = found.slice(0, limit).map((exam, place) => {
    const opens = place > 0 && exam.group !== found[place - 1].group;
    return element("tr", { className: opens ? "opens" : "" }, ...columns.map((column) => cell(column, exam)));
  });
  byId("rows").replaceChildren(...rows);
  byId("shown").textContent = `Showing ${rows.length} of ${found.length}`;
  byId("more").hidden = rows.length === found.length;
  for (const column of columns) {
    column.heading.ariaSort = column !== order.column ? null : order.direction > 0 ? "ascending" : "descending";
  }
  byId("order").value = columns.indexOf(order.column);
}

function redraw() {
  limit = PAGE_ROWS;
  draw();
}

function sortBy(column) {
  order = { column, direction: column === order.column ? -order.direction : 1 };
  redraw();
}

function narrowTo(event, code) {
  event.preventDefault();
  byId("search").value = code;
  byId("flag").value = "";
  redraw();
}

columns.forEach((column, place) => {
  const button = element("button", { onclick: () => sortBy(column) }, column.title);
  column.heading = element("th", { className: column.isNumber ? "n" : "" }, button);
  byId("headings").append(column.heading);
  byId("order").append(element("option", { value: place }, `By ${column.title.toLowerCase()}`));
});
for (const [value, title] of flagTitles) byId("flag").append(element("option", { value }, title));
byId("search").oninput = byId("flag").onchange = redraw;
byId("order").onchange = () => sortBy(columns[byId("order").value]);
byId("more").onclick = () => {
  limit += PAGE_ROWS;
  draw();
};

const pregnancies = new Set(exams.map((exam) => exam.pregnancy_code).filter(Boolean));
const flagged = exams.filter((exam) => exam.flags.length);
byId("totals").textContent = `Pregnancies: ${pregnancies.size} · exams: ${exams.length} · flagged: ${flagged.length}`;
draw();
