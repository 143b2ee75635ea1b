"""What `labelsure audit` prints at its end."""

from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from labelsure.client import Client, Json
from labelsure.errors import listed

SHOWN = 5
_HOW_TO_CHECK = (
    "Run `labelsure serve`, open the link that it prints, upload the data there, and choose "
    '"Start the quick check".'
)


def print_summary(
    client: Client, dataset_id: str, model_id: str, output: Path, page: str | None
) -> None:
    """`page` is the dataset's address on a service that keeps it."""
    dataset, report = client.dataset(dataset_id), client.report(model_id)
    rejects = _first(client, f"datasets/{dataset_id}/rejects")
    flagged = [item for item in _first(client, f"models/{model_id}/scores") if item["flagged"]]
    noise = report["noise_rate"]
    console = Console()

    def say(line: str, style: str = "") -> None:
        console.print(_plain(line, style), soft_wrap=True)

    columns = dataset["columns"]
    used = {role: names for role in ("text", "image", "features") if (names := columns[role])}
    kind = dataset["kind"] if len(used) == 1 else "mixed"
    say(f"{dataset['items']:,} {kind} items in {len(report['classes']):,} classes.")
    for role, names in used.items():
        say(f"  {role}: {listed([names] if isinstance(names, str) else names)}")
    if columns["unused"]:
        say("Columns that are not used:", "yellow")
    for name, reason in columns["unused"].items():
        say(f"  {name}: {reason}")
    if rejects:
        say(f"Left out: {dataset['rejected']:,}", "yellow")
    for reject in rejects:
        say(f"  {reject['file'] or 'row ' + str(reject['row'] or '?')}: {reject['reason']}")
    for warning in report["warnings"]:
        say(warning, "yellow")
    unpredicted = [
        name for name, own in report["per_class"].items() if own["content_predicts_labels"] is False
    ]
    if unpredicted and report["content_predicts_labels"]:
        say(f"The content does not predict these classes: {listed(unpredicted)}.", "yellow")
    say(f"{report['flagged']:,} labels are flagged. {_noise_rate(noise)}", "bold")
    if flagged:
        table = Table("id", "label", "confidence", "suggestion")
        for item in flagged:
            cells = item["id"], item["label"], f"{item['confidence']:.4f}", _suggestion(item)
            table.add_row(*map(_plain, cells))
        console.print(table)
    say(f"Every item is in {output}, least confident first.")
    if noise["estimate"] is None:
        start = f"Open {page}/check" if page else _HOW_TO_CHECK
        say(f"A quick check of 30 random items measures how many labels are wrong. {start}")
    elif not report["calibrated"]:
        say(f"The confidences are not calibrated. {report['calibration']['reason']}")
    if page:
        say(f"Review them at {page}/review")


def _noise_rate(rate: Json) -> str:
    if rate["estimate"] is None:
        return "The share of wrong labels is not measured, and may be far higher."
    if rate["low"] == rate["high"]:
        return f"{rate['estimate']:.1%} of all labels are wrong."
    return (
        f"About {rate['estimate']:.1%} of all labels are wrong "
        f"({rate['low']:.1%} to {rate['high']:.1%})."
    )


def _suggestion(item: Json) -> str:
    """The model flags more labels than it corrects."""
    others = [item[name] for name in ("corrected_label", "prediction")]
    return next((name for name in others if name != item["label"]), "")


def _first(client: Client, path: str) -> list[Json]:
    return list(client.call("GET", path, params={"limit": SHOWN}).json()["items"])


def _plain(text: str, style: str = "") -> Text:
    """Users' text is neither markup nor a command to the terminal."""
    return Text("".join(char if char.isprintable() else " " for char in text), style)
