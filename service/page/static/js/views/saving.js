// Says whether the reviews have reached the service, and lets the user settle a refused one.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import * as outbox from "../outbox.js";
import { notice } from "../widgets.js";

const status = document.querySelector("#saving");
const banner = document.querySelector("#refused");
const reviews = (entries) => count(entries.flatMap(({ body }) => body.reviews).length, "review");

export function showSaving() {
  const waiting = outbox.entries();
  const refused = waiting.find(outbox.refusalOf);
  const stalled = waiting.length && (outbox.isStalled() || refused);
  if (stalled) status.textContent = `${reviews(waiting)} kept here, waiting to be sent`;
  else if (waiting.length) status.textContent = "Saving…";
  else if (status.textContent) status.textContent = "All reviews saved";
  status.className = stalled ? "badge warning" : "soft";

  if (banner.dataset.entry === (refused?.name ?? "")) return;
  banner.dataset.entry = refused?.name ?? "";
  const button = (name, settle) =>
    h("button", { onclick: () => (settle(refused), outbox.flush()) }, name);
  fill(
    banner,
    refused &&
      notice(
        "error",
        `The service refused ${reviews([refused])}. ${outbox.refusalOf(refused)}`,
        button("Try again", outbox.retry),
        button("Give up on it", outbox.remove),
      ),
  );
}
