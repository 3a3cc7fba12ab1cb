// Talking to the server, and small helpers. Text reaches the page only as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

export const press = (id, on) => byId(id).setAttribute("aria-pressed", on);

export function say(id, text) {
  byId(id).textContent = text ?? "";
  byId(id).hidden = !text;
}

export async function api(path, body) {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(new URL(`api/${path}`, import.meta.url), options).catch(() => {
    throw new Error("The review server has stopped. Start it again and open its new link; saved decisions are kept.");
  });
  if (!response.ok) throw new Error(await response.text());
  const isPicture = response.headers.get("Content-Type") === "image/png";
  return isPicture ? createImageBitmap(await response.blob()) : response.json();
}

let toastTimer;
export function warn(message) {
  say("toast", message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => say("toast", ""), 6000);
}

// Actions run one after another, so a quick key never lands on a scan that is not yet shown.
let queue = Promise.resolve();
let waiting = 0;
export function inTurn(action) {
  document.body.ariaBusy = ++waiting > 0;
  queue = queue
    .then(action)
    .catch((error) => warn(error.message))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}
