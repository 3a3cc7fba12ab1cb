// One scan in Check: what the server last said of it, and the draft as the reviewer has it.
// Every request names this scan and its version, whatever the page shows by then.
import { api } from "./shared.js";

export class Sheet {
  #saved;
  #isPreviewing = false;
  #onChange;
  // Answers about the exam can overtake one another.
  #asked = 0;
  #answered = 0;

  constructor(key, detail, onChange) {
    this.key = key;
    this.#onChange = onChange;
    this.detail = detail;
    this.draft = detail.draft;
    this.#saved = detail.draft;
    // `figures` are the record and the exam for the newest draft that the server has measured.
    this.figures = detail;
  }

  get isUnsaved() {
    return this.draft !== this.#saved;
  }

  edit(change) {
    this.draft = { ...this.draft, ...change };
    this.#preview();
  }

  revert(draft) {
    this.draft = draft;
    if (this.isUnsaved) this.#preview();
    else this.#show(this.detail);
  }

  // One request at a time; the newest draft goes as soon as the last answer is in.
  async #preview() {
    if (this.#isPreviewing) return;
    this.#isPreviewing = true;
    for (let sent; this.isUnsaved && sent !== this.draft; ) {
      sent = this.draft;
      const figures = await api(`scans/${this.key}/preview`, sent).catch(() => null);
      if (figures && this.isUnsaved) this.#show(figures);
    }
    this.#isPreviewing = false;
  }

  #show(figures) {
    this.figures = figures;
    this.#onChange(this);
  }

  // Says whether there was anything to keep.
  async keep() {
    if (!this.isUnsaved) return false;
    await this.act("edit");
    return true;
  }

  async act(action, version = this.detail.version) {
    const sent = this.draft;
    try {
      this.#take(await api(`scans/${this.key}/act`, { action, version, draft: sent }), sent);
    } catch (error) {
      // The page must not go on showing what the store lacks.
      const standing = await api(`scans/${this.key}`).catch(() => this.detail);
      this.#take(standing, this.draft);
      throw new Error(`Not saved. ${error.message}`);
    }
  }

  // Only the exam and the row: a scan must not change under the reviewer's hand. Says whether it is still the same.
  async refreshExam() {
    const asked = (this.#asked += 1);
    const { exam, row, version } = await api(`scans/${this.key}`).catch(() => this.detail);
    if (version !== this.detail.version) return false;
    if (asked < this.#answered) return true;
    this.#answered = asked;
    this.detail = { ...this.detail, exam, row };
    if (!this.isUnsaved) this.#show(this.detail);
    return true;
  }

  // Takes what another window has made of the scan, and says whether there was anything.
  async catchUp(isAtRest) {
    const detail = await api(`scans/${this.key}`);
    const isNew = detail.version !== this.detail.version && !this.isUnsaved && isAtRest();
    if (isNew) this.#take(detail, this.draft);
    return isNew;
  }

  // A drag may have moved the draft on since `sent`, and will keep its own result.
  #take(detail, sent) {
    this.detail = detail;
    this.#saved = detail.draft;
    if (this.draft === sent) this.draft = detail.draft;
    this.#show(this.isUnsaved ? this.figures : detail);
  }
}
