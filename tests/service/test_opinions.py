import numpy as np
import pytest
from scipy.special import softmax

from labelsure.errors import InvalidInput
from labelsure.offline import LocalModel
from tests.samples import blobs

POINTS, TRUTH, _ = blobs(300)
HABIT = np.where((TRUTH == 0) & (POINTS[:, 7] > -0.3), 1, TRUTH)
SAID = softmax(np.random.default_rng(1).normal(size=(300, 3)) + 3 * np.eye(3)[TRUTH], axis=1)
PRED_PROBS = [dict(zip("012", row.tolist(), strict=True)) for row in SAID]


def test_appended_predictions_count_in_the_dataset_at_the_endpoint_and_offline(client, tmp_path):
    dataset = client.upload({"id": range(300), "point": list(POINTS), "label": HABIT})
    client.append(dataset, {"id": range(300), "pred_probs": PRED_PROBS})
    model = client.train(dataset)
    assert client.report(model)["opinions"]["pred_probs"]["used"]
    stored = {int(row["id"]): row for row in client.scores_table(model).to_pylist()}
    wrong = np.flatnonzero(HABIT != TRUTH).tolist()
    assert np.mean([stored[at]["flagged"] for at in wrong]) > 0.7

    instances = [
        {"features": {"point": POINTS[at].tolist()}, "label": 1, "pred_probs": PRED_PROBS[at]}
        for at in wrong
    ]
    (path := tmp_path / "model.zip").write_bytes(
        client.call("GET", f"models/{model}/download").content
    )
    local = LocalModel(path)
    for scored in (client.score(model, instances), local.score(instances)):
        assert [row["confidence"] for row in scored] == pytest.approx(
            [stored[at]["confidence"] for at in wrong], abs=1e-3
        )
    for bad in (
        {"pred_probs": {"0": 2}},
        {"pred_probs": {"0": 0.5, "7": 0.5}},
        {"predicted_label": "7"},
    ):
        with pytest.raises(InvalidInput, match=r"instances\[1\]\.pred"):
            local.score([instances[0], instances[1] | bad])
