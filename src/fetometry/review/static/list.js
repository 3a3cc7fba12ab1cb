// The list of scans. Only the rows in sight are in the page, so any number scrolls smoothly.
import { api, byId, element, warn } from "./shared.js";

const ROW_HEIGHT = 48;
const keyOf = (row) => `${row.index}/${row.panel}`;

export class ScanList {
  rows = new Map();
  order = [];
  current = null;
  markOf = (row) => row.review;

  constructor(onPick) {
    byId("list").addEventListener("scroll", () => this.draw());
    addEventListener("resize", () => this.draw());
    byId("rows").addEventListener("pointerdown", (event) => {
      const key = event.target.closest(".row")?.dataset.key;
      if (key) onPick(key);
    });
  }

  async follow(onRows) {
    for (let since = 0; ; ) {
      const reply = await api(`changes/${since}`);
      since = reply.next;
      const measuring = reply.done < reply.total;
      byId("progress").textContent = reply.error || (measuring ? `Measuring ${reply.done} of ${reply.total}…` : "");
      if (reply.rows.length) {
        this.update(reply.rows);
        onRows();
      } else if (reply.error) return warn(reply.error);
      else if (!measuring) return;
      await new Promise((wake) => setTimeout(wake, this.order.length ? 400 : 30));
    }
  }

  update(rows) {
    const before = this.order.indexOf(this.current);
    for (const row of rows) this.rows.set(keyOf(row), row);
    if (this.rows.size > this.order.length) {
      const sorted = [...this.rows.values()].sort((a, b) => b.doubt - a.doubt || a.index - b.index);
      this.order = sorted.map(keyOf);
      byId("rows").style.height = `${this.order.length * ROW_HEIGHT}px`;
      if (before >= 0) byId("list").scrollTop += (this.order.indexOf(this.current) - before) * ROW_HEIGHT;
    }
    this.draw();
  }

  select(key) {
    this.current = key;
    const list = byId("list");
    const top = this.order.indexOf(key) * ROW_HEIGHT;
    list.scrollTop = Math.min(Math.max(list.scrollTop, top + 3 * ROW_HEIGHT - list.clientHeight), top - ROW_HEIGHT);
    this.draw();
  }

  neighbour(step) {
    return this.order[this.order.indexOf(this.current) + step];
  }

  nextOpen() {
    const after = this.order.indexOf(this.current) + 1;
    const onward = [...this.order.slice(after), ...this.order.slice(0, after)];
    return onward.find((key) => !this.markOf(this.rows.get(key)) && this.rows.get(key).status !== "failed");
  }

  draw() {
    const first = Math.floor(byId("list").scrollTop / ROW_HEIGHT);
    const visible = this.order.slice(first, first + Math.ceil(byId("list").clientHeight / ROW_HEIGHT) + 1);
    byId("rows").replaceChildren(...visible.map((key, place) => this.#row(key, first + place)));
    const marked = [...this.rows.values()].filter(this.markOf).length;
    byId("tally").textContent = `${marked} of ${this.rows.size} done`;
  }

  #row(key, position) {
    const row = this.rows.get(key);
    const name = element("div", "name", element("bdi", "", row.name));
    const made = element("div", `row ${row.status} ${this.markOf(row) || ""}`, name, element("div", "muted", row.summary));
    Object.assign(made, { title: row.name, role: "option", ariaSelected: key === this.current });
    made.dataset.key = key;
    made.style.top = `${position * ROW_HEIGHT}px`;
    return made;
  }
}
