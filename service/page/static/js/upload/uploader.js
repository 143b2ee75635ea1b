// Takes a file or a folder, by a drop or a choice, and shows its upload.

import { fill, h, svg } from "../dom.js";
import { percent, size } from "../format.js";
import { notice } from "../widgets.js";
import { packChosen, packDropped } from "./folder.js";
import { upload } from "./send.js";

const ARROW = "M12 15V4m0 0L7.5 8.5M12 4l4.5 4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3";

/** With `kept`, a file from before, one button sends that again. `onDone` gets the new id. */
export function uploader({ readOptions, signal, kept, onDone }) {
  const holder = h("div.stack");

  async function start(getFile) {
    const cancel = new AbortController();
    const text = h("p", "Reading…");
    const bar = h("progress", { "aria-label": "Upload" });
    const stop = h("button", { onclick: () => cancel.abort() }, "Cancel");
    fill(holder, h("div.drop", text, bar, stop));
    const warn = (event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    try {
      const file = await getFile();
      const show = (share) => {
        text.textContent = `Uploading ${file.name}: ${percent(share)} of ${size(file.size)}`;
        bar.value = share;
      };
      const id = await upload(file, readOptions(), show, cancel.signal);
      await onDone?.();
      if (!signal.aborted) location.hash = `#/${id}/overview`;
    } catch (error) {
      fill(holder, !cancel.signal.aborted && notice("error", error.message), idle());
    } finally {
      removeEventListener("beforeunload", warn);
    }
  }

  function idle() {
    if (!kept) return dropZone(start);
    const again = h("button.primary", { onclick: () => start(() => kept) }, "Import again");
    return h("div.row", again, chooser("button", "Choose another file", start));
  }

  fill(holder, idle());
  return holder;
}

function chooser(selector, name, start, folder = false) {
  const input = h("input", { type: "file", webkitdirectory: folder, hidden: true });
  input.addEventListener("change", () => {
    const files = [...input.files];
    if (files.length) start(() => (folder ? packChosen(files) : files[0]));
  });
  return [h(selector, { onclick: () => input.click() }, name), input];
}

function dropZone(start) {
  function ondrop({ dataTransfer }) {
    zone.classList.remove("over");
    const files = [...dataTransfer.files];
    const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (entries.length > 1 || entries[0]?.isDirectory) start(() => packDropped(entries));
    else if (files.length) start(() => files[0]);
  }
  const zone = h(
    "div.drop",
    {
      ondrop,
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
    },
    svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ARROW })),
    h("h2", "Drop a file or a folder"),
    h(
      "p.soft",
      "Texts or a table as CSV, JSONL or Parquet. Images in one folder a class, or a zip.",
    ),
    h(
      "div.row",
      chooser("button.primary", "Choose a file", start),
      chooser("button", "Choose a folder", start, true),
    ),
  );
  return zone;
}
