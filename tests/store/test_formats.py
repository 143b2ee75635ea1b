"""Each zip is a data folder as one format version wrote it, with what the API answered then.

They hold made-up data. Never rewrite one: a new format adds its own.
"""

import json
import zipfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from labelsure import migrations
from labelsure.service.app import create_app
from labelsure.settings import Settings
from labelsure.store import Store, pairing
from tests.samples import KEY


def assert_keeps(now, then):
    """Fields may have been added."""
    if isinstance(then, dict):
        for name in then:
            assert_keeps(now[name], then[name])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_keeps(*pair)
    else:
        assert now == (pytest.approx(then, abs=1e-3) if isinstance(then, float) else then)


def with_guesses(report):
    """A report's rates that no audit measured are no longer stated, but they are kept."""
    if guesses := report.get("details", {}).get("unmeasured_rates"):
        assert report["noise_rate"] == {"estimate": None, "low": 0, "high": 1}
        report["noise_rate"] = guesses["noise_rate"]
        for name, rate in guesses["per_class"].items():
            report["per_class"][name]["noise_rate"] = rate
        for seen in report["annotators"]:
            seen["accuracy"] = guesses["annotators"][seen["annotator"]]
    return report


@pytest.mark.parametrize("name", ["format-1.zip"])
def test_a_data_folder_opens_whole(name, tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
        archive.extractall(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_bytes())
    store = Store(Settings(data_dir=tmp_path))
    migrations.upgrade(store.database)
    pairing.require(store)
    api = TestClient(create_app(store, KEY), headers={"Authorization": f"Bearer {KEY}"})

    for call in expected["calls"]:
        if "/queue" in call["path"]:
            # Half was the default share then, and the summary rested on a guessed noise rate.
            call["path"] += "&audit_share=0.5"
            del call["reply"]["advice"], call["reply"]["expected_errors"]
        reply = api.request(call["method"], f"/v1/{call['path']}", json=call["body"])
        assert_keeps(with_guesses(reply.json()), call["reply"])
    export = api.get(f"/v1/models/{expected['model']}/export", params={"corrections": "all"})
    assert export.text == expected["export"]
    ids = {"ids": ["blue/right-0.png"]}
    (image,) = api.post(f"/v1/datasets/{expected['images']}/content", json=ids).json()["items"]
    assert image["thumbnail"].startswith("data:image/png")
