// Joins the list, the viewer and the two modes, and routes keys and buttons to them.
import { Check } from "./check.js";
import { ScanList } from "./list.js";
import { api, byId, element, press, recall, remember, say } from "./shared.js";
import { Teach } from "./teach.js";
import { command } from "./turns.js";
import { Viewer } from "./viewer.js";

// Nobody has judged a scan that the page moved on to this recently.
const GLANCE_MS = 250;
const SIGNING_KEYS = ["Enter", "r"];

const viewer = new Viewer();
const list = new ScanList((key) => command(() => open(key)));
const page = { viewer, list, open, moveOn, showFrame };
const modes = { check: new Check(page), teach: new Teach(page) };
let mode;
let movedOnAt = -Infinity;
let touched = false;

// Everything is fetched before anything changes, so the page is never half of one scan and half of another.
async function open(key, frame) {
  if (!key) return;
  const detail = await api(`scans/${key}`);
  frame ??= mode.firstFrame(detail);
  const picture = detail.problem ? null : await viewer.fetch(detail.row.number, frame);
  viewer.open(detail, picture, frame);
  byId("name").replaceChildren(element("bdi", "", list.nameOf(detail.row)));
  say("problem", detail.problem);
  list.select(key);
  await mode.enter(key, detail);
}

async function moveOn() {
  const next = list.nextOpen();
  if (!next) return say("hint", "Nothing else in this list is open");
  await open(next);
  movedOnAt = performance.now();
}

async function showFrame(frame) {
  await viewer.showFrame(frame);
  await mode.frameChanged();
}

async function switchTo(name) {
  document.body.dataset.mode = name;
  remember("mode", name);
  for (const each in modes) press(`mode-${each}`, each === name);
  mode = modes[name];
  viewer.tool = mode;
  list.setMode(name, mode.markOf);
  await mode.begin();
  await open(list.current);
}

const keys = {
  ArrowDown: () => open(list.neighbour(1)),
  ArrowUp: () => open(list.neighbour(-1)),
  ArrowRight: () => showFrame(viewer.frame + 1),
  ArrowLeft: () => showFrame(viewer.frame - 1),
  "+": () => viewer.zoomBy(1.25),
  "-": () => viewer.zoomBy(0.8),
  0: () => viewer.fit(),
  "]": () => viewer.brighten(0.2),
  "[": () => viewer.brighten(-0.2),
  h: () => viewer.hideOverlay(!viewer.isBare),
  m: () => viewer.showMargins(!viewer.margins),
  "?": () => byId("help").showModal(),
};
Object.assign(keys, { j: keys.ArrowDown, k: keys.ArrowUp, "=": keys["+"] });

// It does not wait its turn, or the letters that follow would be shortcuts.
function startSearch() {
  byId("search").focus();
  byId("search").select();
}

function act(key) {
  const atOnce = key === "/" ? startSearch : mode?.toolKeys?.[key];
  if (atOnce) {
    atOnce();
    return true;
  }
  const action = mode?.keys[key] ?? keys[key];
  if (!action || !list.current) return Boolean(action);
  const isForThisPicture = key in mode.keys && !["z", "y"].includes(key);
  if (SIGNING_KEYS.includes(key) && performance.now() - movedOnAt < GLANCE_MS) return true;
  // A key is meant for the picture that showed when it was pressed, and for no other.
  const meant = viewer.showing;
  command(() => (isForThisPicture && viewer.showing !== meant ? null : action()));
  return true;
}

function keyOf(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : (event.shiftKey ? "Shift+" : "") + event.key;
  if (key === "z" && event.shiftKey) return "y";
  const isForBrowser = (event.ctrlKey || event.metaKey || event.altKey) && !["z", "y"].includes(key);
  return isForBrowser ? null : key;
}

addEventListener("keydown", (event) => {
  touched = true;
  const key = keyOf(event);
  const isTyping = event.target.matches("select, input:not([type=range])");
  if (isTyping && key === "Escape") event.target.blur();
  const isForControl = isTyping || (key === "Enter" && event.target.matches("button, a"));
  const isHeld = event.repeat && SIGNING_KEYS.includes(key);
  if (!document.querySelector("dialog[open]") && !isForControl && !isHeld && act(key)) event.preventDefault();
});
addEventListener("pointerdown", () => (touched = true));
addEventListener("click", (event) => {
  const button = event.target.closest("button, a");
  const key = button?.dataset.key;
  const isSecondClick = event.detail > 1 && SIGNING_KEYS.includes(key);
  if (key && !isSecondClick) act(key);
  // After a mouse click, Enter should accept rather than press that button again.
  if (event.detail) button?.blur();
});
byId("help").addEventListener("click", () => byId("help").close());
byId("frame").addEventListener("input", ({ target: { valueAsNumber: frame } }) => {
  byId("frame").wanted = frame;
  command(() => frame === byId("frame").wanted && showFrame(frame));
});
byId("frame-marks").addEventListener("click", ({ target }) => {
  if (target.value) command(() => showFrame(Number(target.value)));
});
for (const name in modes) byId(`mode-${name}`).addEventListener("click", () => command(() => switchTo(name)));

// Until the reviewer does something, the page keeps to the first open scan as results arrive.
function onChanges(reply) {
  if ((!touched || !list.current) && list.current !== list.firstOpen()) {
    command(() => (!touched || !list.current) && open(list.firstOpen()));
  }
  mode.changed(reply);
}

command(async () => {
  await switchTo(recall("mode", "check"));
  list.follow(onChanges).catch((error) => say("warning", error.message));
});
