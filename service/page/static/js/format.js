// Numbers and dates as the page writes them.

export const number = (value) => Math.round(value).toLocaleString("en");

export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${Math.round(value) === 1 ? one : many}`;

/** Never rounds a doubt to 0% or 100%. */
export function percent(share, digits = 0) {
  const step = 10 ** -digits;
  if (share > 0 && share * 100 < step / 2) return `<${step}%`;
  if (share < 1 && share * 100 >= 100 - step / 2) return `>${100 - step}%`;
  return `${(share * 100).toFixed(digits)}%`;
}

export function size(bytes) {
  const power = Math.min(3, Math.max(1, Math.floor(Math.log10(bytes) / 3)));
  return `${(bytes / 1000 ** power).toFixed(1)} ${["kB", "MB", "GB"][power - 1]}`;
}

export function duration(seconds) {
  if (seconds < 90) return count(Math.max(1, seconds), "second");
  return seconds < 5400 ? count(seconds / 60, "minute") : count(seconds / 3600, "hour");
}

export const date = (text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const NOUNS = { image: "image", text: "text", table: "row" };

export function describe({ items, kind, classes, columns }) {
  if (!kind) return null;
  const isMixed = [columns.text, columns.image, columns.features].filter(Boolean).length > 1;
  const noun = isMixed || Array.isArray(columns.text) ? "item" : NOUNS[kind];
  return `${count(items, noun)} · ${count(classes.length, "class", "classes")}`;
}
