// Asks for the API key.

import { h } from "../dom.js";
import { complaint, couldBeKey, signIn, signOut } from "../session.js";
import { field, notice } from "../widgets.js";

export function signInView() {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const remember = h("input", { type: "checkbox", checked: true });
  function onsubmit(event) {
    event.preventDefault();
    if (couldBeKey(key.value.trim())) signIn(key.value.trim(), remember.checked);
    else signOut("That is not a key: it holds a character that no key has.");
  }
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", "Sign in"),
    h(
      "p.soft",
      ["The key is in the file ", h("code", "api-key"), " in the service's data folder, "],
      ["or in ", h("code", "LABELSURE_API_KEY"), ". "],
      ["Or run ", h("code", "labelsure sign-in"), " for a link."],
    ),
    complaint && notice("error", complaint),
    h("input", { autocomplete: "username", value: "labelsure", hidden: true }),
    field("API key", key),
    h("label.row", remember, "Remember it in this browser"),
    h("button.primary", "Sign in"),
  );
}
