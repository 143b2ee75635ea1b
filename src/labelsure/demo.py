"""The demo: scikit-learn's handwritten digits, with some labels made wrong on purpose."""

import csv
import tempfile
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table
from sklearn.datasets import load_digits

from labelsure.client import Client

WRONG_SHARE = 0.15
AUDITED = 100
SHOWN = 10


def write_digits(path: Path) -> list[str]:
    """Write the dataset as CSV, and return the true labels."""
    pixels, truth = load_digits(return_X_y=True)
    random = np.random.default_rng(0)
    slips = random.integers(1, 10, len(truth)) * (random.random(len(truth)) < WRONG_SHARE)
    audited = set(random.choice(len(truth), AUDITED, replace=False).tolist())
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "label", "trusted_label", *(f"pixel{at}" for at in range(64))])
        for row, (digit, slip) in enumerate(zip(truth, slips, strict=True)):
            trusted = digit if row in audited else ""
            writer.writerow([row, (digit + slip) % 10, trusted, *pixels[row].astype(int)])
    return [str(digit) for digit in truth]


def run(client: Client) -> None:
    console = Console(highlight=False)
    with tempfile.TemporaryDirectory() as folder, console.status("uploading") as status:
        truth = write_digits(path := Path(folder) / "digits.csv")
        dataset_id = client.upload(path, trusted_sample="random")
        model_id = client.train(dataset_id, lambda job: status.update(job["stage"]))
    scores = [item for item in client.scores(model_id) if item["trusted_label"] is None]

    table = Table("id", "label", "confidence", "corrected_label", "really", title="Least confident")
    for item in scores[:SHOWN]:
        confidence, really = f"{item['confidence']:.4f}", truth[int(item["id"])]
        table.add_row(item["id"], item["label"], confidence, item["corrected_label"], really)
    wrong = [item for item in scores if item["label"] != truth[int(item["id"])]]
    console.print(table)
    console.print(
        f"Of {len(scores)} unverified labels, {len(wrong)} were made wrong. labelsure flagged "
        f"{sum(item['flagged'] for item in scores)}, and {sum(item['flagged'] for item in wrong)} "
        f"of those are among them.\nAll scores: GET /v1/models/{model_id}/scores"
    )
    console.print(f"The report: {client.http.base_url.join(f'/#/{dataset_id}')}", soft_wrap=True)
