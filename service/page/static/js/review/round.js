// One round: the queue's items, their reviews, and the place in them.

import { Contents } from "../content.js";
import * as outbox from "../outbox.js";

export const DISCARD = Symbol("discard");

export class Round {
  /** The present item's index, or `items.length` for the summary. */
  at = 0;
  onChange = () => {};
  /** Each step holds the reviews of one action, as pairs of an index and a class or DISCARD. */
  #steps = [];
  #reviews = new Map();

  constructor(dataset, queue) {
    this.dataset = dataset;
    this.queue = queue;
    this.items = queue.items;
    this.contents = new Contents(dataset);
  }

  get item() {
    return this.items[this.at];
  }

  get decided() {
    return this.#reviews.size;
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  review(at) {
    return this.#reviews.get(at);
  }

  /** `open`, `kept`, `changed` or `discarded`. */
  state(at) {
    const review = this.review(at);
    if (review === undefined) return "open";
    if (review === DISCARD) return "discarded";
    return review === this.items[at].label ? "kept" : "changed";
  }

  /** The first item without a review, from `start` on. */
  nextOpen(start) {
    const found = this.items.findIndex((_, at) => at >= start && !this.#reviews.has(at));
    return found < 0 ? this.items.length : found;
  }

  go(at) {
    this.at = Math.max(0, Math.min(at, this.items.length));
    this.onChange();
  }

  /** With `bulk`, the items were not examined one by one, and the service is told so. */
  decide(pairs, next, bulk = false) {
    const step = pairs.filter(([at, review]) => review !== this.review(at));
    if (step.length) {
      this.#send(step, (label) => (label === DISCARD ? { discard: true } : { label, bulk }));
      this.#steps.push(step);
      this.#reviews = new Map(this.#steps.flat());
    }
    this.go(next());
  }

  undo() {
    const step = this.#steps.pop();
    if (!step) return;
    this.#send(step, () => ({ undo: true }));
    this.#reviews = new Map(this.#steps.flat());
    this.go(step[0][0]);
  }

  #send(step, fields) {
    const reviews = step.map(([at, review]) => ({ id: this.items[at].id, ...fields(review) }));
    outbox.add(this.dataset.id, reviews);
  }
}
