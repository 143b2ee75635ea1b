// Small parts that several views share.

import { fill, h } from "./dom.js";
import { number } from "./format.js";

const MOST_CHIPS = 100;

export const card = (title, about, ...children) =>
  h("section.card", h("header", h("h2", title), about && h("p.soft", about)), children);

/** `tone` is `info`, `warning` or `error`. */
export const notice = (tone, text, ...actions) =>
  h(`div.notice.${tone}`, { role: tone === "error" ? "alert" : null }, h("p", text), actions);

export const empty = (title, text, ...actions) =>
  h("div.empty", h("h2", title), text && h("p.soft", text), h("div.row", actions));

export const loading = (text = "Loading") =>
  h("div.empty.loading", { role: "status" }, h("span.spinner"), h("p.soft", text));

export const field = (label, control) => h("label.field", h("span", label), control);

export const key = (name) => h("kbd", { "aria-hidden": true }, name);

export const chips = (names) =>
  h(
    "dd.chips",
    names.slice(0, MOST_CHIPS).map((name) => h("span.chip.clip", { title: name }, name)),
    names.length > MOST_CHIPS && h("span.soft", `and ${number(names.length - MOST_CHIPS)} more`),
  );

/** `options` are pairs of a value and its name. */
export const select = (options, chosen, attributes = {}) =>
  h(
    "select",
    attributes,
    options.map(([value, name]) => h("option", { value, selected: value === chosen }, name)),
  );

export const table = (headings, rows) =>
  h(
    "div.scrolls",
    { tabindex: 0 },
    h(
      "table.list",
      h(
        "thead",
        h(
          "tr",
          headings.map((heading) => h("th", { scope: "col" }, heading)),
        ),
      ),
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

/** Shows `load()`'s result when it comes, or its error with a way to try again. */
export function later(load, text) {
  const holder = h("div.stack");
  async function attempt() {
    fill(holder, loading(text));
    try {
      fill(holder, await load());
    } catch (error) {
      const again = h("button", { onclick: attempt }, "Try again");
      const back = h("a", { href: "#/" }, "All datasets");
      fill(holder, notice("error", error.message, error.status === 404 ? back : again));
    }
  }
  attempt();
  return holder;
}

/** A button that waits for `run`, and shows its error if it fails. */
export function action(selector, children, run, attributes = {}) {
  async function onclick() {
    if (button.ariaBusy) return;
    button.ariaBusy = true;
    try {
      await run();
    } catch (error) {
      if (error.name !== "AbortError") ask("That did not work", h("p", error.message));
    } finally {
      button.ariaBusy = null;
    }
  }
  const button = h(selector, { type: "button", onclick, ...attributes }, children);
  return button;
}

/** Opens a modal dialog. `build` gets the function that closes it and settles the promise. */
export function dialog(title, build) {
  return new Promise((resolve) => {
    const close = (answer) => {
      element.close();
      element.remove();
      resolve(answer);
    };
    const onclose = () => close(null);
    const onclick = (event) => event.target === element && close(null);
    const element = h("dialog", { "aria-label": title, onclose, onclick });
    element.append(h("div.stack", h("h2", title), build(close)));
    document.body.append(element);
    element.showModal();
  });
}

/** Resolves to true if the user presses the button named `danger`. */
export const ask = (title, body, danger) =>
  dialog(title, (close) => [
    body,
    h(
      "div.row.end",
      h("button", { onclick: () => close(false) }, danger ? "Cancel" : "Close"),
      danger && h("button.danger", { onclick: () => close(true) }, danger),
    ),
  ]);
