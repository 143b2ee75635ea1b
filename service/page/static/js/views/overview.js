// The latest model's report.

import { get } from "../api.js";
import { calibrationChart } from "../charts/calibration.js";
import { trainingCurves } from "../charts/curves.js";
import { heatMap } from "../charts/heat-map.js";
import { histogram } from "../charts/histogram.js";
import { intervals, isMeasured } from "../charts/intervals.js";
import { Contents } from "../content.js";
import { h } from "../dom.js";
import { count, date, number, percent } from "../format.js";
import { suggestion } from "../review/suggestions.js";
import { card, chips, later, notice, table } from "../widgets.js";
import { unusedColumns, usedColumns } from "./columns.js";

// How much of the scores to fetch in search of examples.
const MOST_PROBABILITIES = 20_000;

export function overviewView(workspace) {
  const { dataset, report } = workspace;
  const review = (filter) => () => {
    Object.assign(workspace.filters, { label: "", annotator: "" }, filter);
    workspace.round = null;
    location.hash = workspace.link("review");
  };
  const why = h("a", { href: workspace.link("import") }, "See why");
  const charts = h(
    "div.charts",
    histogram(report),
    classNoise(report, review),
    // Without a measurement, the transition matrix is only the model's guess.
    isMeasured(report.noise_rate) && heatMap(report),
    calibrationChart(report),
    report.annotators.length > 0 && annotators(report, review),
    columns(dataset, report),
    aboutModel(report),
    oddItems(report),
  );
  // A deleted job takes its history with it, and the rest stands without it.
  get(`jobs/${report.job_id}`).then(
    ({ history }) => charts.append(...trainingCurves(history)),
    () => {},
  );
  const left = dataset.rejected;
  return h(
    "div.stack",
    left > 0 && notice("warning", `Left out: ${count(left, "row or file", "rows or files")}.`, why),
    report.warnings.map((text) => notice("warning", text)),
    headline(workspace),
    report.flagged > 0 && suspects(workspace),
    charts,
  );
}

function headline(workspace) {
  const { report, awaitsRound } = workspace;
  const { noise_rate: noise, flagged, items, calibrated, calibration } = report;
  const figure = (title, value, about) =>
    h("div", h("dt", title), h("dd", value), h("dd.soft", about));
  const link = (selector, tab, name) => h(selector, { href: workspace.link(tab) }, name);
  const measured = isMeasured(noise);
  const range = `Likely ${percent(noise.low, 1)} to ${percent(noise.high, 1)}`;
  const wrong = measured
    ? [
        percent(noise.estimate, 1),
        noise.low < noise.high ? `${range}, by a random audit` : "Every label is verified",
      ]
    : awaitsRound
      ? ["Scoring…", "From your reviews"]
      : ["Not measured", "A quick check of 30 random items tells you"];
  const among =
    report.content_predicts_labels === false
      ? "The content does not predict the labels"
      : `of ${count(items, "item")}`;
  const needed = `${count(calibration.reviews_needed, "random review")} to go`;
  return h(
    "section.card.headline",
    h(
      "dl",
      figure("Wrong labels", ...wrong),
      figure("Flagged", number(flagged), among),
      measured &&
        figure(
          "Calibrated",
          calibrated ? "Yes" : "Not yet",
          calibrated ? `By ${count(calibration.audited, "random review")}` : needed,
        ),
    ),
    !measured && !awaitsRound && link("a.button.primary.big", "check", "Start the quick check"),
    link(measured ? "a.button.primary.big" : "a.button.big", "review", "Start reviewing"),
  );
}

function suspects({ dataset, report }) {
  const contents = new Contents(dataset);
  const tile = (item) =>
    h(
      "li",
      contents.view(item.id, "small"),
      h("s.clip.soft", { title: item.label }, item.label),
      h("strong.clip", { title: suggestion(item) }, suggestion(item)),
    );
  const load = async () => {
    // Labels that a person has already found wrong come first, and are no news.
    const limit = Math.min(
      report.flagged,
      Math.ceil(MOST_PROBABILITIES / report.classes.length),
      5000,
    );
    const { items } = await get(`models/${report.id}/scores`, { limit });
    const found = items.filter((item) => !item.trusted_label && item.label !== suggestion(item));
    element.hidden = !found.length;
    const shown = found.slice(0, contents.kind === "image" ? 8 : 4);
    return h(`ul.suspects.${contents.kind}`, shown.map(tile));
  };
  const element = card("Most suspect", "Each with its label, and the likelier one.", later(load));
  return element;
}

function columns(dataset, { views }) {
  const weights = Object.entries(views ?? {}).sort(([, a], [, b]) => b - a);
  const weight = ([name, share]) => `${name} ${percent(share)}`;
  return card(
    "Columns",
    "What the labels are checked against.",
    h(
      "dl.roles",
      usedColumns(dataset, ["text", "image", "features"]),
      weights.length > 1 && [h("dt", "Weights"), chips(weights.map(weight))],
    ),
    unusedColumns(dataset),
  );
}

function aboutModel({ method, encoder, accuracy, out_of_fold, created_at }) {
  const facts = {
    Method: method,
    Encoder: encoder,
    Accuracy: `${percent(accuracy.model, 1)}, on ${accuracy.measured_on}`,
    "Linear baseline": percent(accuracy.baseline, 1),
    Scores: out_of_fold ? "Out of fold" : "From a model that saw the items",
    Made: date(created_at),
  };
  const pairs = Object.entries(facts).map(([name, value]) => [h("dt", name), h("dd", value)]);
  return card("The model", "Each round of reviews makes a new one.", h("dl.roles", pairs));
}

function oddItems({ conflicting_duplicates: copies, outliers }) {
  const rows = [
    ...copies.map(({ ids, labels }) => [ids.join(", "), `Copies labelled ${labels.join(", ")}`]),
    ...outliers.map(({ id }) => [id, "Unlike all others"]),
  ];
  const about = "Copies whose labels differ, and outliers.";
  return rows.length > 0 && card("Odd items", about, table(["Id", "Why"], rows));
}

function classNoise(report, review) {
  const note = (entry) =>
    (entry.too_little_evidence && "Too few to judge") ||
    (entry.content_predicts_labels === false && "The content does not predict it");
  const rows = Object.entries(report.per_class)
    .filter(([, { noise_rate }]) => noise_rate)
    .map(([label, entry]) => ({
      name: label,
      rate: entry.noise_rate,
      labels: entry.items,
      flagged: entry.flagged,
      note: note(entry),
      onclick: review({ label }),
    }));
  return breakdown("class", "Choose a class to review it.", rows);
}

function annotators(report, review) {
  const rows = report.annotators.map(({ annotator, accuracy, votes, flagged, confusions }) => ({
    name: annotator,
    rate: {
      estimate: isMeasured(accuracy) ? 1 - accuracy.estimate : null,
      low: 1 - accuracy.high,
      high: 1 - accuracy.low,
    },
    labels: votes,
    flagged,
    note: confusions[0] && `Top suspect: ${confusions[0].observed} for ${confusions[0].true}`,
    onclick: review({ annotator }),
  }));
  return breakdown("annotator", "Choose one to review their work.", rows);
}

function breakdown(by, about, rows) {
  const measured = rows.filter(({ rate }) => isMeasured(rate)).length;
  const partly = measured > 0 && measured < rows.length;
  return card(
    `${measured ? "Wrong labels" : "Flagged"} by ${by}`,
    about + (partly ? " Those with too few random draws show their flags." : ""),
    intervals(rows),
  );
}
