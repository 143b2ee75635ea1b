// What the browser remembers. Its storage may be full or forbidden, and the page still works.

const PREFIX = "labelsure:";

function attempt(use, otherwise) {
  try {
    return use();
  } catch {
    return otherwise;
  }
}

function open(area) {
  return {
    get: (name) => attempt(() => JSON.parse(window[area].getItem(PREFIX + name)), null),
    /** Returns whether the value was stored. */
    set: (name, value) =>
      attempt(() => window[area].setItem(PREFIX + name, JSON.stringify(value)) ?? true, false),
    remove: (name) => attempt(() => window[area].removeItem(PREFIX + name)),
    names: (start) =>
      attempt(() => Object.keys(window[area]), [])
        .filter((name) => name.startsWith(PREFIX + start))
        .map((name) => name.slice(PREFIX.length)),
  };
}

export const lasting = open("localStorage");
export const forTab = open("sessionStorage");
