"""What `labelsure audit` prints at its end."""

from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from labelsure.client import Client, Json

SHOWN = 5


def print_summary(client: Client, dataset_id: str, model_id: str, output: Path) -> None:
    dataset, report = client.dataset(dataset_id), client.report(model_id)
    rejects = _first(client, f"datasets/{dataset_id}/rejects")
    flagged = [item for item in _first(client, f"models/{model_id}/scores") if item["flagged"]]
    noise = report["noise_rate"]
    console = Console()

    def say(line: str, style: str = "") -> None:
        console.print(_plain(line, style), soft_wrap=True)

    say(f"{dataset['items']:,} {dataset['kind']} items in {len(report['classes']):,} classes.")
    if rejects:
        say(f"Left out: {dataset['rejected']:,}", "yellow")
    for reject in rejects:
        say(f"  {reject['file'] or 'row ' + str(reject['row'] or '?')}: {reject['reason']}")
    for warning in report["warnings"]:
        say(warning, "yellow")
    say(
        f"{report['flagged']:,} labels are flagged. About {noise['estimate']:.1%} of all labels "
        f"are wrong ({noise['low']:.1%} to {noise['high']:.1%}).",
        "bold",
    )
    if flagged:
        table = Table("id", "label", "confidence", "corrected_label")
        for item in flagged:
            cells = item["id"], item["label"], f"{item['confidence']:.4f}", item["corrected_label"]
            table.add_row(*map(_plain, cells))
        console.print(table)
    if not report["calibrated"]:
        say(f"The confidences are not calibrated. {report['calibration']['reason']}")
    say(f"Every item is in {output}, least confident first.")


def _first(client: Client, path: str) -> list[Json]:
    return list(client.call("GET", path, params={"limit": SHOWN}).json()["items"])


def _plain(text: str, style: str = "") -> Text:
    """Users' text is neither markup nor a command to the terminal."""
    return Text("".join(char if char.isprintable() else " " for char in text), style)
