// Asking before work is replaced, or something is taught that may be a slip.
import { byId } from "./shared.js";

// Gives whether the answer is yes. Enter says yes only where that `isHarmless`.
export function ask(question, yes, { isHarmless = false } = {}) {
  const dialog = byId("question");
  const { promise, resolve } = Promise.withResolvers();
  byId("question-text").textContent = question;
  byId("yes").textContent = yes;
  byId("yes").onclick = () => dialog.close("yes");
  byId("no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.onclose = () => resolve(dialog.returnValue === "yes");
  dialog.showModal();
  byId(isHarmless ? "yes" : "no").focus();
  return promise;
}
