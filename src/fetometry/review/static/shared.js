// Talking to the server, and small helpers. Text reaches the page only as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A button that does what a key does.
export function keyButton(text, key) {
  const made = element("button", "", text);
  made.dataset.key = key;
  return made;
}

// Not `onkeydown`: such a handler cancels the key whenever it returns false.
export function leaveOnEnter(box) {
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing) box.blur();
  });
}

// A menu is left after a click. Under the keyboard it waits for Enter, or the next letter would be a shortcut.
export function onChoice(menu, chosen) {
  let wasClicked = false;
  menu.addEventListener("pointerdown", () => (wasClicked = true));
  menu.addEventListener("keydown", () => (wasClicked = false));
  menu.addEventListener("change", () => {
    if (wasClicked) menu.blur();
    chosen();
  });
  leaveOnEnter(menu);
}

// For a menu whose choice is saved. The keys step through its other choices, so theirs waits for Enter or Tab.
export function onFinalChoice(menu, chosen) {
  let isStepping = false;
  let before = null;
  menu.addEventListener("pointerdown", () => (isStepping = false));
  menu.addEventListener("keydown", ({ key, altKey }) => {
    isStepping = key !== " " && !altKey;
    if (key === "Escape") menu.value = before;
  });
  menu.addEventListener("focus", () => (before = menu.value));
  menu.addEventListener("change", () => isStepping || menu.blur());
  menu.addEventListener("blur", () => menu.value !== before && chosen());
  leaveOnEnter(menu);
}

export const press = (id, on) => byId(id).setAttribute("aria-pressed", on);

export function say(id, text) {
  byId(id).textContent = text ?? "";
  byId(id).hidden = !text;
}

export const apiUrl = (path) => new URL(`api/${path}`, import.meta.url);

export async function api(path, body) {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(apiUrl(path), options).catch(() => {
    throw new Error("The review server has stopped. Start it again and open its new link; what was saved is kept.");
  });
  if (!response.ok) throw new Error(await response.text());
  const isPicture = response.headers.get("Content-Type") === "image/png";
  return isPicture ? createImageBitmap(await response.blob()) : response.json();
}

const TOAST_MS = { least: 1500, most: 8000 };
let toastTimer;
let toastShownAt = 0;

function endToastAt(age) {
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => say("toast", ""), toastShownAt + age - performance.now());
}

export function warn(message, kind = "") {
  say("toast", message);
  byId("toast").className = kind;
  toastShownAt = performance.now();
  endToastAt(TOAST_MS.most);
}

export const inform = (message) => warn(message, "news");

// A message is about the last action, so the next one ends it, once there has been time to see it.
export const retireToast = () => endToastAt(TOAST_MS.least);

// What this tab keeps over a reload. Another run of the server has another address for its API.
const memoryKey = (name) => `${apiUrl("").pathname}${name}`;
export const recall = (name, otherwise) => JSON.parse(sessionStorage.getItem(memoryKey(name))) ?? otherwise;
export const remember = (name, value) => sessionStorage.setItem(memoryKey(name), JSON.stringify(value));
