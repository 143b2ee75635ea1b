import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labelsure.errors import InvalidInput

ITEMS = {"id": ["a", "b", "c"], "text": ["One", "Two", "Three"], "label": ["cat", "dog", "eel"]}
GIVEN = [{"cat": 0.7, "dog": 0.2, "eel": 0.1}, None, {"Eel": 0.8}]
READ = [[0.7, 0.2, 0.1], [0, 0, 0], [0.1, 0.1, 0.8]]


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def jsonl(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(json.dumps(dict(zip(columns, row, strict=True))) for row in rows)


@pytest.mark.parametrize(
    "file",
    [
        jsonl(**ITEMS, pred_probs=GIVEN),
        jsonl(**ITEMS, pred_probs=[READ[0], None, [{"label": "eel", "score": 0.8}]]),
        parquet(**ITEMS, pred_probs=GIVEN),
        parquet(**ITEMS, pred_probs=pa.array(GIVEN, pa.map_(pa.string(), pa.float64()))),
        parquet(**ITEMS, pred_probs=[json.dumps(one) for one in GIVEN]),
        parquet(**ITEMS, pred_probs=[str(GIVEN[0]), "", "{'eel': np.float64(0.8)}"]),
        parquet(**ITEMS, pred_probs=[READ[0], None, READ[2]]),
        parquet(**ITEMS, pred_probs=["[0.7 0.2 0.1]", None, "[0.1, 0.1, 0.8]"]),
    ],
)
def test_each_way_to_write_probabilities_is_read_as_neither_votes_nor_content(read, file):
    dataset = read(file)
    assert dataset.opinions["pred_probs"] == pytest.approx(np.array(READ))
    summary = dataset.summary
    assert (summary.votes, summary.opinions, summary.rejected) == (3, {"pred_probs": 2}, 0)
    assert (summary.columns.features, summary.columns.unused) == (None, {})


def test_a_list_follows_numbered_classes_by_value_and_the_import_says_so(read):
    dataset = read(jsonl(x=[0.5, 1.5], label=[10, 2], pred_probs=[[0.1, 0.9], [0.8, 0.2]]))
    assert dataset.summary.classes == ["10", "2"] and dataset.summary.columns.features == ["x"]
    assert dataset.opinions["pred_probs"][0] == pytest.approx([0.9, 0.1])
    assert any("order '2', '10'" in warning for warning in dataset.summary.warnings)


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ({"cat": 70}, "70 is not a probability"),
        ({"cat": -0.1}, "-0.1 is not a probability"),
        ({"cat": "high"}, "not a number"),
        ({"cat": 0}, "all 0"),
        ({"fox": 1}, "none of the classes"),
        ([0.5, 0.5], "2 probabilities for 3 classes"),
        (0.9, "{class: probability}"),
        ("{broken", "{class: probability}"),
    ],
)
def test_a_bad_opinion_is_named_by_its_row_and_costs_no_label(read, cell, reason):
    dataset = read(jsonl(**ITEMS, pred_probs=[GIVEN[0], cell, None]))
    assert (dataset.summary.votes, dataset.summary.opinions) == (3, {"pred_probs": 1})
    assert any("row 2" in one and reason in one for one in dataset.summary.warnings)


def test_opinions_are_appended_by_id_and_outlast_new_items_and_classes(read):
    first = read(jsonl(**ITEMS))
    judged = read("id,verdict\nb,cat\nc,eel\nnobody,cat", first, predicted_label="verdict")
    assert judged.summary.opinions == {"predicted_label": 2}
    assert [reject.id for reject in judged.rejects] == ["nobody"]
    grown = read("id,text,label\nd,Four,ant", judged)
    again = read("id,verdict\nb,dog\nc,", grown)
    assert again.opinions["predicted_label"].argmax(1).tolist() == [0, 2, 3, 0]
    assert again.opinions["predicted_label"].sum(1).tolist() == [0, 1, 1, 0]
    assert again.labels == ["cat", "dog", "eel", "ant"]
    with pytest.raises(InvalidInput, match=r"no usable second opinion.*row 2"):
        read("id,predicted_label\na,fox", again)
    with pytest.raises(InvalidInput, match="no usable item"):
        read("id,predicted_label\nnobody,cat", again)


def test_a_rejected_row_gives_no_opinion(read):
    dataset = read("id,text,predicted_label\na,Other,dog\nb,Two,dog", read(jsonl(**ITEMS)))
    assert dataset.opinions["predicted_label"].sum(1).tolist() == [0, 1, 0]


def test_the_mapping_can_still_give_those_names_another_role(read):
    file = "id,x,predicted_label,label\na,0.5,cat,cat\nb,1.5,cat,dog"
    dataset = read(file, features=["x", "predicted_label"])
    assert not read("id,x,predicted_label,label\nc,2.5,dog,dog", dataset).opinions
    assert read(file, label="predicted_label", trusted_label="label").labels == ["cat", "cat"]


def test_label_studios_predictions_count_on_request_but_never_our_own(read):
    def answer(label, **fields):
        return {"result": [{"from_name": "kind", "value": {"choices": [label]}}], **fields}

    theirs, ours = answer("dog", model_version="v1"), answer("cat", model_version="labelsure-1")
    tasks = [
        {
            "id": 1,
            "data": {"text": "One"},
            "annotations": [answer("cat")],
            "predictions": [theirs, ours],
        },
        {
            "id": 2,
            "data": {"text": "Two"},
            "annotations": [answer("dog")],
            "predictions": [ours, 7],
        },
    ]
    assert not read(json.dumps(tasks)).opinions
    dataset = read(json.dumps(tasks), predicted_label="predictions")
    assert dataset.opinions["predicted_label"].tolist() == [[0, 1], [0, 0]]
