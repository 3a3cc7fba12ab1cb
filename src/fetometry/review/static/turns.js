// Actions run one after another, and wait for a drag to end, so each finds the page at rest.
import { warn } from "./shared.js";

let queue = Promise.resolve();
let waiting = 0;
let commands = 0;

export function inTurn(action) {
  waiting += 1;
  document.body.setAttribute("aria-busy", true);
  queue = queue
    .then(action)
    .catch((error) => warn(error.message))
    .finally(() => {
      waiting -= 1;
      document.body.setAttribute("aria-busy", waiting > 0);
    });
}

// A key or button may change what is shown, so no drag starts until it is done.
export function command(action) {
  commands += 1;
  inTurn(action);
  inTurn(() => (commands -= 1));
}

export const canDrag = () => commands === 0;
