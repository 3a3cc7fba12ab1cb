// Which scans this tab has changed, in order, so that Undo and Redo can go back to them.
// The steps themselves are in the store.
import { recall, remember } from "./shared.js";

const MAX_STEPS = 500;

export class Trail {
  #state = recall("trail", { undo: [], redo: [], versions: {} });

  last(action) {
    const key = this.#state[action].at(-1);
    return key && { key, version: this.#state.versions[key] };
  }

  did(sheet) {
    this.#state.redo = [];
    this.#add("undo", sheet);
  }

  travelled(action, sheet) {
    this.#state[action].pop();
    this.#add(action === "undo" ? "redo" : "undo", sheet);
  }

  forget(key) {
    for (const action of ["undo", "redo"]) this.#state[action] = this.#state[action].filter((each) => each !== key);
    remember("trail", this.#state);
  }

  #add(action, { key, detail }) {
    this.#state[action] = [...this.#state[action].slice(-MAX_STEPS), key];
    this.#state.versions[key] = detail.version;
    remember("trail", this.#state);
  }
}
