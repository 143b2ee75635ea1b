// Fetches items' content in batches, and shows them.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { largeItem, layoutOf, smallItem } from "./item.js";
import { action } from "./widgets.js";

/** An image's side in pixels, and how many to ask for at once. */
const IMAGES = { large: [1024, 4], small: [320, 12] };
const OTHERS_AT_ONCE = 1000;
const PARALLEL_CALLS = 2;
const CHARACTERS = 10_000;
const WHOLE_TEXT = 2 ** 25;

export class Contents {
  #entries = new Map();
  #waiting = [];
  #calls = 0;

  constructor(dataset) {
    this.path = `datasets/${dataset.id}/content`;
    this.kind = layoutOf(dataset);
    this.roles = dataset.columns;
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
    const [side, most] = this.kind === "image" ? IMAGES[size] : [undefined, OTHERS_AT_ONCE];
    const batch = this.#waiting.filter((entry) => entry.size === size).slice(0, most);
    this.#waiting = this.#waiting.filter((entry) => !batch.includes(entry));
    this.#calls++;
    let failure = "The dataset no longer has this item.";
    const { items } = await this.#ask(batch, { side, characters: CHARACTERS }).catch((error) => {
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
    const { content } = entry;
    if (size === "small") return smallItem(content, this.roles);
    const showAll = async () => {
      const [whole] = (await this.#ask([entry], { characters: WHOLE_TEXT })).items;
      Object.assign(entry, { content: { ...whole, thumbnail: content.thumbnail }, isWhole: true });
      draw();
    };
    const { image, written } = largeItem(content, this.roles);
    const isCut = !entry.isWhole && content.columns.some(([, text]) => text?.length >= CHARACTERS);
    if (content.truncated)
      written.push(
        isCut
          ? action("button", "Show all of it", showAll)
          : h("p.soft", "Some columns are not shown."),
      );
    return [image, written.length > 0 && h("div.written", written)];
  }
}
