// Says whether the verdicts have reached the service, and lets the user settle a refused one.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import * as outbox from "../outbox.js";
import { notice } from "../widgets.js";

const status = document.querySelector("#saving");
const banner = document.querySelector("#refused");
const verdicts = (entries) => count(entries.flatMap(({ body }) => body.reviews).length, "verdict");

export function showSaving() {
  const waiting = outbox.entries();
  const refused = waiting.find(outbox.refusalOf);
  const stalled = waiting.length && (outbox.isStalled() || refused);
  if (stalled) status.textContent = `${verdicts(waiting)} kept here, waiting to be sent`;
  else if (waiting.length) status.textContent = "Saving…";
  else if (status.textContent) status.textContent = "All verdicts saved";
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
        `The service refused ${verdicts([refused])}. ${outbox.refusalOf(refused)}`,
        button("Try again", outbox.retry),
        button("Give up on it", outbox.remove),
      ),
  );
}
