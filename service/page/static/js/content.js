// Fetches items' pictures, texts and values in batches, and shows them.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { action } from "./widgets.js";

/** A picture's side in pixels, and how many to ask for at once. */
const PICTURES = { large: [1024, 4], small: [320, 12] };
const OTHERS_AT_ONCE = 1000;
const PARALLEL_CALLS = 2;
const WHOLE_TEXT = 2 ** 25;

export class Contents {
  #entries = new Map();
  #waiting = [];
  #calls = 0;

  constructor(dataset) {
    this.path = `datasets/${dataset.id}/content`;
    this.kind = dataset.kind;
  }

  /** Starts to fetch the item. `size` is `large` or `small`. */
  want(id, size) {
    if (this.kind !== "image") size = "large";
    const name = `${size}:${id}`;
    if (!this.#entries.has(name)) {
      const entry = { id, size, name };
      entry.arrived = new Promise((resolve) => (entry.settle = resolve));
      this.#entries.set(name, entry);
      this.#waiting.push(entry);
      queueMicrotask(() => this.#fetch());
    }
    return this.#entries.get(name);
  }

  has(id, size) {
    return Boolean(this.want(id, size).content);
  }

  view(id, size) {
    const holder = h(`div.content.${this.kind}.${size}`);
    const draw = async () => {
      const entry = this.want(id, size);
      if (!entry.content) {
        // What is on the screen comes before what was asked for ahead of time.
        entry.urgent = true;
        fill(holder, h("div.placeholder", { role: "img", "aria-label": "Loading" }));
        await entry.arrived;
      }
      const failed = [h("p.soft", entry.failure), h("button", { onclick: draw }, "Try again")];
      fill(holder, entry.content ? this.#shown(entry, size, draw) : h("div.empty", failed));
    };
    draw();
    return holder;
  }

  async #fetch() {
    if (this.#calls >= PARALLEL_CALLS || !this.#waiting.length) return;
    this.#waiting.sort((a, b) => Boolean(b.urgent) - Boolean(a.urgent));
    const { size } = this.#waiting[0];
    const [side, most] = this.kind === "image" ? PICTURES[size] : [undefined, OTHERS_AT_ONCE];
    const batch = this.#waiting.filter((entry) => entry.size === size).slice(0, most);
    this.#waiting = this.#waiting.filter((entry) => !batch.includes(entry));
    this.#calls++;
    let failure = "The dataset no longer has this item.";
    const { items } = await this.#ask(batch, { side }).catch((error) => {
      failure = error.message;
      return { items: [] };
    });
    for (const entry of batch) {
      entry.content = items.find((item) => item.id === entry.id);
      entry.failure = failure;
      if (!entry.content) this.#entries.delete(entry.name);
      entry.settle();
    }
    this.#calls--;
    this.#fetch();
  }

  // It changes nothing, so it has no Idempotency-Key, under which the answer would be stored.
  #ask(entries, options) {
    return call("POST", this.path, { body: { ids: entries.map(({ id }) => id), ...options } });
  }

  #shown(entry, size, draw) {
    const { id, thumbnail, text, features, truncated } = entry.content;
    if (this.kind === "image") {
      const tiny = thumbnail?.startsWith("data:image/png");
      return h(tiny ? "img.tiny" : "img", { src: thumbnail, alt: id });
    }
    if (this.kind === "table") {
      const pair = ([name, value]) =>
        h("div", h("dt", { title: name }, name), h("dd", value ?? "–"));
      const left = features.length ? "Some columns are not shown." : `Item ${id}`;
      return [
        h("dl", features.slice(0, size === "large" ? undefined : 6).map(pair)),
        truncated && (size === "large" || !features.length) && h("p.soft", left),
      ];
    }
    if (size === "small") return h("p", { dir: "auto" }, text.slice(0, 1000));
    const showAll = async () => {
      [entry.content] = (await this.#ask([entry], { characters: WHOLE_TEXT })).items;
      draw();
    };
    return [
      h("p", { dir: "auto" }, text),
      truncated && action("button", "Show all of it", showAll),
    ];
  }
}
