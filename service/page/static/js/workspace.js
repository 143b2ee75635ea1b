// One dataset as the page knows it: its summary, its latest job and its latest model's report.

import { get, post, sleep } from "./api.js";
import * as outbox from "./outbox.js";

export const isActive = (job) => ["queued", "running"].includes(job?.status);

export class Workspace extends EventTarget {
  dataset = null;
  job = null;
  report = null;
  /** How many of the dataset's items the report does not speak for. */
  unscored = 0;
  /** Why the last look at the service failed, if it did. */
  failure = null;
  /** The round of reviews in hand, and how to choose the next. Both outlast a change of tab. */
  round = null;
  filters = { strategy: "uncertain", label: "", annotator: "", budget: "75" };
  layout = "single";
  /** What the user chose in the export tab. */
  exportChoices = null;
  /** Whether the reviewer asked for a new round, and waits for its model. */
  awaitsRound = false;
  #following = false;

  constructor(id, signal) {
    super();
    this.id = id;
    this.signal = signal;
  }

  link(tab) {
    return `#/${this.id}/${tab}`;
  }

  async load() {
    const newest = async (list) =>
      (await get(list, { dataset_id: this.id, limit: 1 })).items[0] ?? null;
    const [dataset, job] = await Promise.all([get(`datasets/${this.id}`), newest("jobs")]);
    // Asked after the job, so that a job that has succeeded is never seen without its model.
    const model = await newest("models");
    Object.assign(this, { dataset, job });
    if (model) await this.#useModel(model.id);
    this.#follow();
  }

  /** Learns from every review so far, by default with the options that last worked. */
  async train(options = this.report?.options ?? this.job?.options) {
    await outbox.delivered(this.id);
    this.job = await post("jobs", { ...options, dataset_id: this.id });
    this.round = null;
    this.awaitsRound = true;
    this.#changed();
    this.#follow();
  }

  cancel() {
    return post(`jobs/${this.job.id}/cancel`);
  }

  async #follow() {
    if (this.#following) return;
    this.#following = true;
    while (!this.signal.aborted && (this.dataset.status === "importing" || isActive(this.job))) {
      try {
        await this.#look();
        this.failure = null;
      } catch (error) {
        this.failure = error;
      }
      this.#changed();
      if (this.failure?.status === 404) break;
      if (this.failure || !isActive(this.job)) await sleep(this.failure ? 3 : 0.5);
    }
    this.#following = false;
  }

  async #look() {
    const job = isActive(this.job) ? await get(`jobs/${this.job.id}`, { wait: 0.5 }) : null;
    if (this.dataset.status === "importing") this.dataset = await get(`datasets/${this.id}`);
    if (job?.status === "succeeded") await this.#useModel(job.model_id);
    if (job && job.id === this.job.id) this.job = job;
    this.awaitsRound &&= isActive(this.job);
  }

  async #useModel(id) {
    const report = await get(`models/${id}`);
    // Discarded items are missing from a report too, and the queue tells the two apart.
    const queue = report.items < this.dataset.items && get(`models/${id}/queue`, { budget: 0 });
    Object.assign(this, { report, unscored: queue ? (await queue).unscored : 0 });
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
