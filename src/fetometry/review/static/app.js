// Joins the list, the viewer and the two modes, and routes keys and buttons to them.
import { Check } from "./check.js";
import { ScanList } from "./list.js";
import { api, byId, element, inform, press, recall, remember, retireToast, say } from "./shared.js";
import { Teach } from "./teach.js";
import { command } from "./turns.js";
import { Viewer } from "./viewer.js";

// Nobody has judged a scan that the page moved on to this recently.
const GLANCE_MS = 250;
const SIGNING_KEYS = ["Enter", "r"];

const viewer = new Viewer();
const list = new ScanList(
  (key) => command(() => open(key)),
  () => command(showBestFit),
);
const page = { viewer, list, open, moveOn, showFrame, changedUnasked };
const modes = { check: new Check(page), teach: new Teach(page) };
let mode;
let movedOnAt = -Infinity;
// A reload comes back to the scan that the reviewer was on.
const reloaded = recall("scan", null);
let touched = Boolean(reloaded);

// Everything is fetched before anything changes, so the page is never half of one scan and half of another.
async function show(key, frame) {
  const detail = await api(`scans/${key}`);
  frame ??= mode.firstFrame(detail);
  const picture = detail.problem ? null : await viewer.fetch(detail.row.number, frame);
  viewer.open(detail, picture, frame);
  byId("name").replaceChildren(element("bdi", "", list.nameOf(detail.row)));
  say("problem", detail.problem);
  list.select(key);
  // The buttons stay in sight, so the scan and its values must come back into it.
  for (const each of [window, document.querySelector(".check .scroll")]) each.scrollTo(0, 0);
  if (touched) remember("scan", key);
  await mode.enter(key, detail);
}

async function open(key, frame) {
  if (!key) return;
  list.hold(key);
  await show(key, frame);
}

async function showBestFit() {
  const key = list.bestFit();
  if (key === list.current) list.select(key);
  else await show(key);
}

async function moveOn() {
  const next = list.nextOpen();
  if (!next) return inform("Nothing else in this list is open.");
  await open(next);
  movedOnAt = performance.now();
}

// Keys that were pressed before the reviewer could see the change are not meant for it.
function changedUnasked(message) {
  viewer.showing += 1;
  movedOnAt = performance.now();
  inform(message);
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
  l: () => list.slide(!list.isSlidOut),
  "?": () => byId("help").showModal(),
};
Object.assign(keys, { j: keys.ArrowDown, k: keys.ArrowUp, "=": keys["+"] });

// It does not wait its turn, or the letters that follow would be shortcuts.
function startSearch() {
  list.slide(true);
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
  if (isForBrowser) return null;
  const shifted = `Shift+${key}`;
  return event.shiftKey && mode?.keys[shifted] ? shifted : key;
}

function onInput() {
  touched = true;
  if (list.current) remember("scan", list.current);
  retireToast();
}

addEventListener("keydown", (event) => {
  onInput();
  const key = keyOf(event);
  const isTyping = event.target.matches("select, input:not([type=range])");
  if (isTyping && key === "Escape") event.target.blur();
  if (key === "Escape" || (key === "Enter" && isTyping)) list.slide(false);
  const isForControl = isTyping || (key === "Enter" && event.target.matches("button, a"));
  const isHeld = event.repeat && SIGNING_KEYS.includes(key);
  const isAsking = Boolean(document.querySelector("dialog[open]"));
  // The key that raised a question must not answer it by being held.
  if (isAsking && isHeld && key === "Enter") event.preventDefault();
  if (!isAsking && !isForControl && !isHeld && act(key)) event.preventDefault();
});
addEventListener("pointerdown", onInput);
addEventListener("click", (event) => {
  const button = event.target.closest("button, a");
  const key = button?.dataset.key;
  const isSecondClick = event.detail > 1 && SIGNING_KEYS.includes(key);
  if (key && !isSecondClick) act(key);
  // After a mouse click, Enter should accept rather than press that button again.
  if (event.detail) button?.blur();
});
byId("shade").addEventListener("click", () => list.slide(false));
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
  const isAdrift = () => !touched || !list.current;
  const first = () => reloaded ?? list.firstOpen();
  if (isAdrift() && list.current !== first()) command(() => isAdrift() && open(first()));
  mode.changed(reply);
}

command(async () => {
  await switchTo(recall("mode", "check"));
  list.follow(onChanges);
});
