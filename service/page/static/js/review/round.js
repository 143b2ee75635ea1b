// One round of reviews: the queue's items, the verdicts on them, and the place in them.

import { Contents } from "../content.js";
import * as outbox from "../outbox.js";

export const DISCARD = Symbol("discard");

/** Classes by the content alone, likeliest first. */
export const ranked = (item) =>
  Object.keys(item.distribution).sort((a, b) => item.distribution[b] - item.distribution[a]);

/** The best class other than the label. */
export const alternative = (item) =>
  [item.corrected_label, ...ranked(item)].find((name) => name !== item.label);

export class Round {
  /** The present item's index, or `items.length` for the summary. */
  at = 0;
  onChange = () => {};
  /** Each step holds the verdicts of one action, as pairs of an index and a class or DISCARD. */
  #steps = [];
  #verdicts = new Map();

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
    return this.#verdicts.size;
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  verdict(at) {
    return this.#verdicts.get(at);
  }

  /** `open`, `kept`, `changed` or `discarded`. */
  state(at) {
    const verdict = this.verdict(at);
    if (verdict === undefined) return "open";
    if (verdict === DISCARD) return "discarded";
    return verdict === this.items[at].label ? "kept" : "changed";
  }

  /** The first item without a verdict, from `start` on. */
  nextOpen(start) {
    const found = this.items.findIndex((_, at) => at >= start && !this.#verdicts.has(at));
    return found < 0 ? this.items.length : found;
  }

  go(at) {
    this.at = Math.max(0, Math.min(at, this.items.length));
    this.onChange();
  }

  decide(pairs, next) {
    const step = pairs.filter(([at, verdict]) => verdict !== this.verdict(at));
    if (step.length) {
      this.#send(step, (verdict) => (verdict === DISCARD ? { discard: true } : { label: verdict }));
      this.#steps.push(step);
      this.#verdicts = new Map(this.#steps.flat());
    }
    this.go(next());
  }

  undo() {
    const step = this.#steps.pop();
    if (!step) return;
    this.#send(step, () => ({ undo: true }));
    this.#verdicts = new Map(this.#steps.flat());
    this.go(step[0][0]);
  }

  #send(step, review) {
    const reviews = step.map(([at, verdict]) => ({ id: this.items[at].id, ...review(verdict) }));
    outbox.add(this.dataset.id, reviews);
  }
}
