// What the page shows of the model's opinion. A random draw tests the model, so it shows none.

export const isDraw = (item) => item.reason === "audit";

/** Classes by the content alone, likeliest first. */
export const ranked = (item) =>
  Object.keys(item.distribution).sort((a, b) => item.distribution[b] - item.distribution[a]);

/** The class to suggest, which may be the label. The model flags more labels than it corrects. */
export function suggestion(item) {
  if (isDraw(item)) return undefined;
  const uncorrected = item.flagged && item.corrected_label === item.label;
  return uncorrected ? item.prediction : item.corrected_label;
}

/** The class to offer beside the label. A draw has one only if there is no other. */
export function alternative(item) {
  const others = ranked(item).filter((name) => name !== item.label);
  if (isDraw(item)) return others.length === 1 ? others[0] : undefined;
  return others.find((name) => name === suggestion(item)) ?? others[0];
}
