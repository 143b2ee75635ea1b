"""A data folder that commit 1377eb7 wrote, with a text, an image and a table model.

The zip also holds its tiny encoders, a downloaded model, and what the API answered then, with the
encoders in single precision. The data is made up. Never rewrite it.
"""

import json
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest

from labelsure.models.encoders import runtimes
from labelsure.offline import LocalModel
from tests.deployments import InProcess
from tests.samples import csv_bytes, picture, table_rows, text_rows, zip_bytes
from tests.store.test_formats import assert_keeps

APPENDS = {
    "text": csv_bytes([row | {"id": f"new {row['id']}"} for row in text_rows(3, seed=1)]),
    "image": zip_bytes({f"red/new{at}.png": picture("red", 100 + at) for at in range(3)}),
    "table": csv_bytes([row | {"id": f"new {row['id']}", "serial": 1e8} for row in table_rows(3)]),
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with zipfile.ZipFile(Path(__file__).with_name("format-1-models.zip")) as archive:
        archive.extractall(folder)
    # The models name their encoders by relative paths.
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtimes, "_INT8_INSTRUCTIONS", ())
        patch.setenv("LABELSURE_CACHE_DIR", str(folder / "cache"))
        service = InProcess(
            data_dir=folder, text_encoder="encoders/text", image_encoder="encoders/image"
        )
        yield service, json.loads((folder / "expected.json").read_bytes())


@pytest.mark.parametrize("kind", APPENDS)
def test_a_released_model_scores_as_it_did_and_its_dataset_carries_on(released, kind):
    service, then = released[0], released[1][kind]
    api, dataset = service.api, f"/v1/datasets/{then['dataset']}"
    reply = api.post(f"/v1/models/{then['model']}/score", json={"instances": then["instances"]})
    assert_keeps(reply.json()["results"], then["results"])

    shown = {"ids": [item["id"] for item in then["content"]["items"]], "side": 16}
    content = api.post(f"{dataset}/content", json=shown).json()
    for now, before in zip(content["items"], then["content"]["items"], strict=True):
        # A table's numbers are no longer rounded.
        assert_keeps(now, before | {"features": now["features"]} if kind == "table" else before)

    items = api.get(dataset).json()["items"]
    assert service.trained(then["dataset"])
    service.imported(APPENDS[kind], then["dataset"])
    assert api.post(f"{dataset}/content", json=shown).json() == content
    export = api.get(f"/v1/models/{service.trained(then['dataset'])}/export?format=jsonl")
    assert len(export.content.splitlines()) == items + 3


def test_a_released_download_scores_as_it_did(released):
    then = released[1]["text"]
    assert_keeps(LocalModel("text-model.zip").score(then["instances"]), then["results"])
