// Joins the list, the viewer and the two modes, and routes keys and buttons to them.
import { Check } from "./check.js";
import { ScanList } from "./list.js";
import { api, byId, element, inTurn, press, warn } from "./shared.js";
import { Teach } from "./teach.js";
import { Viewer } from "./viewer.js";

const viewer = new Viewer();
const list = new ScanList((key) => inTurn(() => open(key)));
const modes = { check: new Check(viewer, list, open), teach: new Teach(viewer, list, open) };
let mode = (viewer.tool = modes.check);
let touched = false;

async function open(key, frame) {
  if (!key) return;
  const detail = await api(`scans/${key}`);
  await viewer.open(detail.row.index, detail, frame);
  byId("mask").width = 0;
  byId("name").replaceChildren(element("bdi", "", detail.row.name));
  list.select(key);
  await mode.enter(key, detail);
}

async function showFrame(frame) {
  await viewer.showFrame(frame);
  await mode.frameChanged?.();
}

async function switchTo(name) {
  document.body.dataset.mode = name;
  for (const each in modes) press(`mode-${each}`, each === name);
  mode = viewer.tool = modes[name];
  list.markOf = mode.markOf;
  await mode.begin?.();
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
  h: () => press("hide", byId("stage").classList.toggle("bare")),
  m: () => viewer.showMargins(!viewer.margins),
  "?": () => byId("help").showModal(),
};
Object.assign(keys, { j: keys.ArrowDown, k: keys.ArrowUp, "=": keys["+"] });

function act(key) {
  const action = mode.keys[key] ?? keys[key];
  if (action && list.current) inTurn(action);
  return Boolean(action);
}

addEventListener("keydown", (event) => {
  touched = true;
  const key = event.key.length === 1 ? event.key.toLowerCase() : (event.shiftKey ? "Shift+" : "") + event.key;
  const forControl = event.target.matches("select") || (key === "Enter" && event.target.matches("button"));
  const forBrowser = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
  // A held key must not sign off scans unseen.
  const held = event.repeat && ["Enter", "r"].includes(key);
  if (!document.querySelector("dialog[open]") && !forControl && !forBrowser && !held && act(key)) event.preventDefault();
});
addEventListener("pointerdown", () => (touched = true));
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.key) act(button.dataset.key);
  // After a mouse click, Enter should accept rather than press that button again.
  if (event.detail) button?.blur();
});
byId("help").onclick = () => byId("help").close();
byId("frame").oninput = ({ target: { valueAsNumber: frame } }) => {
  byId("frame").wanted = frame;
  inTurn(() => frame === byId("frame").wanted && showFrame(frame));
};
for (const name in modes) byId(`mode-${name}`).onclick = () => inTurn(() => switchTo(name));

// Until the reviewer does something, the page keeps to the top of the list as results arrive.
const follow = () => inTurn(() => (!touched || !list.current) && list.current !== list.order[0] && open(list.order[0]));
list.follow(follow).catch((error) => warn(error.message));
