import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labelsure.datasets import writers
from labelsure.datasets.dataset import IMAGE_SHARDS, ITEMS_PER_PART, ORIGINALS
from labelsure.datasets.export import cleaned_rows
from labelsure.datasets.image_shards import ImageReader
from labelsure.review import decisions as deciding
from labelsure.scoring.formats import CORRECTIONS
from labelsure.settings import Settings
from labelsure.store import Store, reviews
from tests.samples import csv_bytes, imported, picture, table_rows, upload

FORMATS = ("csv", "jsonl", "parquet")


def decide(dataset, scores=(), verdicts=(), corrections="all"):
    return deciding.decide(
        dataset.items,
        dataset.votes,
        pa.Table.from_pylist(list(scores), CORRECTIONS),
        pa.Table.from_pylist(list(verdicts), deciding.REVIEWS),
        corrections,
    )


def export(dataset, file_format, images=None, **evidence):
    originals = [io.BytesIO(path.read_bytes()) for path in sorted(dataset.folder.glob(ORIGINALS))]
    decisions = map(pa.table, decide(dataset, **evidence).to_batches(2))
    parts = cleaned_rows(dataset.manifest, originals, decisions, images)
    return b"".join(writers.write((rows for rows, _ in parts), file_format))


def lines(data):
    return [json.loads(line) for line in data.splitlines()]


def score(item_id, label, corrected, **more):
    return {"id": item_id, "label": label, "corrected_label": corrected, "confidence": 0.25} | more


def test_who_decides_each_label(read):
    dataset = read(
        "id,text,label,trusted_label,split\n"
        "model,a,x,,\nkept,b,x,,\nreviewed,c,x,y,\ntrusted,d,x,y,\ngone,e,x,,\nblank,f,,,\n"
        "held,g,,,test\nundone,h,x,,\noutvoted,i,x,,\noutvoted,,y,,\noutvoted,,y,,\nnew,j,y,,\n"
    )
    scores = [
        *(score(own, "x", "z") for own in ("model", "reviewed", "trusted", "gone", "outvoted")),
        *(score(own, None, "z", confidence=None) for own in ("blank", "held")),
        score("kept", "x", "x"),
        score("undone", "x", "y", trusted_label="y"),
    ]
    verdicts = [{"id": "reviewed", "label": "z", "reviewer": "r1"}, {"id": "gone"}]
    decisions = decide(dataset, scores, verdicts)
    assert decisions["label"].to_pylist() == [*"zxzyzz", None, *"xyy"]
    assert [tuple(change.values()) for change in deciding.changes(decisions).to_pylist()] == [
        ("model", "relabelled", "x", "z", "model", None, 0.25),
        ("reviewed", "relabelled", "x", "z", "review", "r1", 0),
        ("trusted", "relabelled", "x", "y", "trusted_label", None, 0),
        ("gone", "discarded", "x", None, "review", None, 0.25),
        ("blank", "labelled", None, "z", "model", None, None),
    ]
    by_people = deciding.changes(decide(dataset, scores, verdicts, "reviewed"))
    assert by_people["id"].to_pylist() == ["reviewed", "trusted", "gone"]


def test_the_users_columns_values_and_order_are_kept(read):
    rows = [
        {"uid": 9, "note": {"a": [1]}, "body": "Two  spaces\nand a line", "topic": 2},
        {"uid": 3, "note": None, "body": "b", "topic": 7},
    ]
    dataset = read("\n".join(map(json.dumps, rows)), text="body", label="topic")
    exported = lines(export(dataset, "jsonl", scores=[score("9", "2", "7")]))
    assert [list(row.items())[:4] for row in exported] == [
        list(row.items()) for row in (rows[0] | {"topic": 7}, rows[1])
    ]
    assert exported[0]["labelsure_original_label"] == "2"


def test_numbers_stay_as_typed_in_csv_and_are_numbers_elsewhere(read):
    dataset = read("size,count,label\n1.50,3,a\n-2e-3,4,b\n")
    assert export(dataset, "csv").splitlines()[2].startswith(b"1,-2e-3,4,b")
    assert list(lines(export(dataset, "jsonl"))[0].values())[:4] == ["0", 1.5, 3, "a"]


def test_appended_files_join_under_the_first_files_names(read):
    first = read("text,label,n\none,a,x\n,a,x\ntwo,b,y\n", text="text")
    dataset = read('{"uid": 7, "sentence": "three", "class": "b", "n": 1, "m": 2}', onto=first)
    dataset = read("id,label,worker\n0,a,w\n", onto=dataset)
    assert [list(row.values())[:5] for row in lines(export(dataset, "jsonl"))] == [
        ["0", "one", "a", "x", None],
        ["2", "two", "b", "y", None],
        ["7", "three", "b", "1", 2],
    ]


nasty = st.text("a1 =+-@',;\t\"\n\r\\é", min_size=1, max_size=6).filter(str.strip)


@pytest.mark.parametrize("file_format", FORMATS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(
    rows=st.lists(st.tuples(nasty, nasty, nasty), min_size=2, max_size=6, unique_by=lambda r: r[0])
)
def test_an_export_uploads_to_the_same_dataset(read, file_format, rows):
    records = [
        {"id": own, "text": text, "=note": note, "verdict": ["=yes", "'-no"][at % 2]}
        for at, (own, text, note) in enumerate(rows)
    ]
    dataset = read(json.dumps(records), label="verdict")
    exported = export(dataset, file_format)
    again = read(exported)
    assert (again.items, again.votes, again.rejects) == (dataset.items, dataset.votes, [])
    assert export(again, file_format) == exported
    if file_format == "csv":
        table = csv.reader(io.StringIO(exported.decode(), newline=""))
        risky = [cell for row in table for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
        assert all(set(cell[1:]) <= set("1,") for cell in risky)


def test_an_export_appended_to_its_dataset_adds_only_what_was_edited(read):
    dataset = read("text,label\none,a\ntwo,b\nthree,b\n")
    exported = export(dataset, "csv", scores=[score("0", "a", "b")])
    assert read(exported, onto=dataset).votes == dataset.votes
    edited = read(exported.replace(b"three,b", b"three,a"), onto=dataset)
    assert edited.labels == ["a", "b", "b", "a"]


def test_an_exports_added_columns_can_be_given_roles(read):
    exported = export(read("text,label\none,a\ntwo,b\n"), "csv", scores=[score("0", "a", "b")])
    undone = read(exported, label="labelsure_original_label", annotator="labelsure_decided_by")
    assert read(export(undone, "parquet")).labels == undone.labels == ["a", "b"]


def test_a_corrected_label_is_not_credited_to_the_annotator(read):
    dataset = read("id,text,label,worker\n1,one,a,w1\n2,two,a,w1\n3,six,a,w1\n3,,a,w2\n4,t,b,w2\n")
    again = read(export(dataset, "csv", scores=[score("1", "a", "b")]))
    assert again.votes["annotator"].to_pylist() == [None, "w1", None, "w2"]


def test_images_that_came_in_parquet_leave_in_parquet(read):
    images = [{"bytes": picture("red", seed), "path": None} for seed in (0, 1, 0)]
    pq.write_table(pa.table({"image": images, "label": list("aba")}), file := io.BytesIO())
    dataset = read(file.getvalue())
    again = read(export(dataset, "parquet", ImageReader(dataset.folder.glob(IMAGE_SHARDS))))
    assert again.items == dataset.items


def test_the_routes_apply_reviews_and_appends_made_after_the_model(client, data_dir):
    rows = table_rows()
    dataset_id = upload(client, csv_bytes(rows))
    model_id = client.train(dataset_id)

    def get(path, **params):
        return client.call("GET", f"models/{model_id}/{path}", params=params)

    assert get("changes").text.startswith("id,change,original_label,label")
    with Store(Settings(data_dir=data_dir)).database.writing() as session:
        verdicts = [
            reviews.ReviewRow(item_id="right-0", action="label", label="c"),
            reviews.ReviewRow(item_id="right-1", action="discard"),
        ]
        reviews.record(session, dataset_id, verdicts)
    upload(client, csv_bytes([rows[2] | {"id": "late"}]), f"datasets/{dataset_id}/items")
    imported(client, dataset_id)

    exported = list(csv.DictReader(io.StringIO(get("export", corrections="all").text)))
    assert [row["id"] for row in exported] == [row["id"] for row in rows if row != rows[1]] + [
        "late"
    ]
    assert list(exported[0])[:5] == list(rows[0])
    changed = [
        row["id"] for row in lines(get("changes", format="jsonl", corrections="all").content)
    ]
    assert changed[:2] == ["right-0", "right-1"]
    assert sum(own.startswith("wrong") for own in changed) >= 13
    assert [row["id"] for row in lines(get("changes", format="jsonl").content)] == changed[:2]
    relabelled = {row["id"] for row in exported if row["label"] != row["labelsure_original_label"]}
    assert relabelled == set(changed) - {"right-1"}
    reviewed = get("export", format="parquet").content
    labels = pq.ParquetFile(pa.BufferReader(reviewed)).read()["label"].to_pylist()
    assert labels == ["c", *(row["label"] for row in rows[2:]), rows[2]["label"]]

    tasks = get("export", format="label-studio", from_name="kind").json()
    assert [len(task["predictions"]) for task in tasks] == [1] * 149 + [0]
    chosen = [task["predictions"][0]["result"][0]["value"]["choices"][0] for task in tasks[:-1]]
    assert chosen == labels[:-1]
    assert tasks[0]["predictions"][0]["result"][0] == {
        "from_name": "kind",
        "to_name": "table",
        "type": "choices",
        "value": {"choices": ["c"]},
    }


def test_an_export_in_several_parts_keeps_each_row_with_its_own_decision(client):
    rows = table_rows(ITEMS_PER_PART + 300)
    dataset_id = upload(client, csv_bytes(rows[:300]))
    model_id = client.train(dataset_id)
    upload(client, csv_bytes(rows[300:]), f"datasets/{dataset_id}/items")
    imported(client, dataset_id)
    expected = {row["id"]: row["label"] for row in rows}
    expected |= {item["id"]: item["corrected_label"] for item in client.scores(model_id)}
    client.review(dataset_id, [{"id": rows[-1]["id"], "label": "b"}])
    expected[rows[-1]["id"]] = "b"
    reply = client.call(
        "GET", f"models/{model_id}/export", params={"format": "jsonl", "corrections": "all"}
    )
    assert [(row["id"], row["label"]) for row in lines(reply.content)] == list(expected.items())
