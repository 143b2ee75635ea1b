import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labelsure.errors import InvalidInput
from tests.datasets import test_export
from tests.samples import csv_bytes, picture, zip_bytes

EXPORTS = Path(__file__).parent / "label-studio"
NAMES = [f"img{at}.png" for at in range(7)]
NAMES[2] = "img 2 é.png"
IMAGES = {f"images/{name}": picture("red", at) for at, name in enumerate(NAMES)}
RED, GREEN, BLUE = map(picture, ("red", "green", "blue"))


def export(name):
    return (EXPORTS / name).read_bytes()


def votes(dataset):
    return [
        (dataset.ids[vote["item"]], vote["annotator"], vote["label"])
        for vote in dataset.votes.to_pylist()
    ]


def task(own, data, *labels, control="label"):
    results = [[{"from_name": control, "to_name": "x", "value": {"choices": [c]}}] for c in labels]
    made = [{"completed_by": at, "result": result} for at, result in enumerate(results)]
    return {"id": own, "data": data, "annotations": made}


TEXT_VOTES = [
    *(("1", who, "positive") for who in "123"),
    *(("2", "1", "negative"), ("2", "2", "negative"), ("2", "3", "neutral")),
    *(("3", "2", "positive"), ("5", "3", "negative")),
]


def test_label_studio_json(read):
    assert votes(read(export("text.tasks-api.json"))) == TEXT_VOTES[:7]
    dataset = read(export("text.all-tasks.json"))
    assert (dataset.ids, votes(dataset), dataset.rejects) == (list("1234567"), TEXT_VOTES, [])
    assert dataset.items["trusted_label"].to_pylist() == [None, None, "neutral", *[None] * 4]
    assert (dataset.texts()[5], dataset.summary.unlabelled) == ("007", 3)
    warnings = " ".join(dataset.summary.warnings)
    for counted in ("skipped, and are not votes: 2", "no choice, and are not votes: 1", "lled: 1"):
        assert counted in warnings


@pytest.mark.parametrize("name", ["text.all-tasks.min.json", "text.all-tasks.csv"])
def test_label_studio_flat_exports_lose_only_ground_truth_and_skips(read, name):
    dataset = read(export(name))
    assert dataset.ids == list("123567")
    assert votes(dataset) == sorted([*TEXT_VOTES, ("3", "1", "neutral")])
    assert (dataset.summary.columns.label, dataset.summary.columns.text) == ("sentiment", "text")


@pytest.mark.parametrize(
    ("name", "items", "count"),
    [
        ("image.all-tasks.json", range(7), 8),
        ("image.snapshot-expanded.json", range(7), 8),
        ("image.all-tasks.min.json", [0, 1, 2, 4, 5, 6], 9),
        ("image.csv", [0, 1, 2, 4, 5], 9),
    ],
)
def test_label_studio_images_beside_the_export(read, name, items, count):
    dataset = read(zip_bytes({name: export(name)} | IMAGES))
    assert dataset.items["image"].to_pylist() == [f"images/{NAMES[at]}" for at in items]
    assert (dataset.ids, dataset.summary.votes) == ([str(8 + at) for at in items], count)
    assert votes(dataset)[3:6] == [("9", "1", "green"), ("9", "2", "green"), ("9", "3", "blue")]
    with pytest.raises(InvalidInput, match="one zip"):
        read(export(name))


@pytest.mark.parametrize("name", ["multi.json", "multi.min.json", "multi.csv"])
def test_label_studio_multi_label_is_refused_and_another_control_can_be_chosen(read, name):
    with pytest.raises(InvalidInput, match=r"Multi-label.*'topics'.*\"label\": \"spam\""):
        read(export(name))
    with pytest.raises(InvalidInput, match="Multi-label"):
        read(export(name), label="topics")
    with pytest.raises(InvalidInput, match="only the class 'no'"):
        read(export(name), label="spam")


def test_a_tasks_own_fields_are_not_taken_for_the_annotation(read):
    data = {"id": "mine", "label": "old", "confidence": 0.1, "annotator": "script"}
    tasks = [task(1, data | {"text": "a"}, "x"), {"data": 3}, task(2, data | {"text": "b"}, "y")]
    dataset = read(json.dumps(tasks))
    assert votes(dataset) == [("1", "0", "x"), ("2", "0", "y")]
    assert dataset.summary.columns.annotator_confidence is None
    assert (dataset.rejects[0].row, "`data`" in dataset.rejects[0].reason) == (2, True)


def test_a_flat_export_that_does_not_show_its_control_asks_for_it(read):
    own = {"annotator": 1, "created_at": "", "lead_time": 1, "updated_at": ""}
    rows = [
        own | {"id": at, "annotation_id": at, "text": at, "label": at % 2, "mood": "ab"[at % 2]}
        for at in range(6)
    ]
    file = csv_bytes([dict(sorted(row.items())) for row in rows])
    with pytest.raises(InvalidInput, match="could be in 'label', 'mood'"):
        read(file)
    assert read(file, label="mood").summary.classes == ["a", "b"]


def test_uploads_of_one_name_are_matched_only_when_unambiguous(read):
    names = ["1a2b3c4d-cat.png", "ffffffff-cat.png", "00000000-dog_1.png", "11111111-owl.png"]
    tasks = [task(at, {"image": f"/data/upload/1/{n}"}, n[9:12]) for at, n in enumerate(names)]
    files = {"cat.png": RED, "dog (1).png": GREEN, "owl.png": BLUE}
    dataset = read(zip_bytes({"export.json": json.dumps(tasks)} | files))
    assert dataset.items["image"].to_pylist() == ["dog (1).png", "owl.png"]
    assert [reject.reason[:15] for reject in dataset.rejects] == ["several uploads"] * 2


def cvat_xml(images, prologue=""):
    labels = "".join(
        f"<label><name>{name}</name><type>{kind}</type></label>"
        for name, kind in {"cat": "tag", "dog": "tag", "owl": "tag", "eye": "rectangle"}.items()
    )
    meta = f"<version>1.1</version><meta><task><labels>{labels}</labels></task></meta>"
    return (
        f'<?xml version="1.0" encoding="utf-8"?>{prologue}<annotations>{meta}{images}</annotations>'
    )


def test_a_cvat_task(read):
    images = (
        '<image id="0" name="a/é.png" subset="default"><tag label="cat" source="manual"/></image>'
        '<image id="1" name="frame_01"><box label="eye"/><tag label="dog" source="auto"/></image>'
        '<image id="2" name="c.png"/>'
    )
    files = {"images/a/é.png": RED, "images/frame_01.PNG": GREEN, "images/c.png": BLUE}
    dataset = read(zip_bytes({"annotations.xml": cvat_xml(images)} | files))
    assert dataset.ids == list(files)
    assert [vote[1:] for vote in votes(dataset)] == [("manual", "cat"), ("auto", "dog")]
    assert dataset.summary.classes == ["cat", "dog", "owl"]


def test_a_cvat_project_may_use_one_name_in_each_subset(read):
    images = "".join(
        f'<image id="0" name="1.png" subset="{subset}" task_id="1"><tag label="{label}"/></image>'
        for subset, label in (("Train", "cat"), ("Test", "dog"))
    )
    files = {"images/Train/1.png": RED, "images/Test/1.png": BLUE}
    dataset = read(zip_bytes({"annotations.xml": cvat_xml(images)} | files))
    assert (dataset.ids, dataset.labels) == (list(files), ["cat", "dog"])
    assert dataset.items["evaluation"].to_pylist() == [False, True]


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (cvat_xml('<image name="a.png"><tag label="cat"/><tag label="dog"/></image>'), "Multi-lab"),
        (cvat_xml('<image name="a.png"><box label="eye"/></image>'), "no tagged images"),
        (cvat_xml('<image name="a.png">'), "not valid XML"),
        (cvat_xml('<image name="&a;"/>', '<!DOCTYPE a [<!ENTITY a "aaaa">]>'), "entities"),
    ],
)
def test_cvat_files_that_cannot_be_used(read, xml, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(zip_bytes({"annotations.xml": xml, "images/a.png": RED}))


def test_imagenet_folders(read):
    files = {"cat/x/1.png": RED, "cat/2.png": BLUE, "dog/2.png": BLUE, "no_label/3.png": GREEN}
    dataset = read(zip_bytes(files))
    assert (dataset.labels, dataset.summary.unlabelled) == (["cat", "cat", "dog"], 1)
    assert "'dog/2.png'. Multi-label" in dataset.summary.warnings[0]


def test_imagenet_lists(read):
    files = {"a.png": RED, "my dog.png": GREEN, "c.png": BLUE}
    lists = {
        "synsets.txt": "cat\ndog\n",
        "train.txt": '"my dog".png 1\nc.png\nd.png 2\n',
        "val.txt": "a.png 0\n",
    }
    dataset = read(zip_bytes(lists | files))
    assert votes(dataset) == [("my dog.png", None, "dog"), ("a.png", None, "cat")]
    assert dataset.items["evaluation"].to_pylist() == [False, False, True]
    assert [reject.row for reject in dataset.rejects] == [3]
    with pytest.raises(InvalidInput, match="Multi-label"):
        read(zip_bytes(lists | files | {"val.txt": "a.png 0 1"}))


@pytest.mark.parametrize(
    "tables",
    [
        {
            "metadata.csv": "file_name,kind\n"
            "train/1.png,a\ntrain/2.png,b\ntrain/3.png,a\ntest/1.png,b"
        },
        {
            "train/metadata.jsonl": "\n".join(
                json.dumps({"file_name": f"{at + 1}.png", "kind": "aba"[at]}) for at in range(3)
            ),
            "test/metadata.jsonl": '{"file_name": "1.png", "kind": "b"}',
        },
    ],
)
def test_a_hugging_face_imagefolder(read, tables):
    files = {"train/1.png": RED, "train/2.png": GREEN, "train/3.png": RED, "test/1.png": BLUE}
    dataset = read(zip_bytes(tables | files | {"dataset_infos.json": "{}", "README.md": "Pets"}))
    assert (dataset.ids, dataset.labels, dataset.rejects) == (list(files), list("abab"), [])
    assert dataset.items["evaluation"].to_pylist() == [False, False, False, True]


def test_hugging_face_shards(read):
    def shard(label, data):
        features = {"label": {"_type": "ClassLabel", "names": ["cat", "dog"]}}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        columns = {"image": [{"bytes": data, "path": "x.png"}], "label": [label]}
        pq.write_table(pa.table(columns, metadata=metadata), file := io.BytesIO())
        return file.getvalue()

    shards = {
        "data/test-00000-of-00001.parquet": shard(-1, RED),
        "data/train-00000-of-00002.parquet": shard(1, GREEN),
        "data/train-00001-of-00002.parquet": shard(0, BLUE),
    }
    dataset = read(zip_bytes(shards))
    assert (dataset.ids, dataset.labels) == (["0", "1", "2"], ["dog", "cat"])
    assert dataset.items["evaluation"].to_pylist() == [False, False, True]
    with pytest.raises(InvalidInput, match="several tables"):
        read(zip_bytes({"train.csv": "text,label", "train_notes.csv": "text,label"}))


def manifest_line(source, name, confidence=0.9, job="pets", human="yes"):
    metadata = {"class-name": name, "confidence": confidence, "human-annotated": human}
    return source | {job: 0, f"{job}-metadata": metadata}


def manifest(*lines):
    return "\n".join(map(json.dumps, lines))


def test_a_sagemaker_text_manifest(read):
    single = {"class-map": {"1": "dog"}, "confidence-map": {"1": 0.5}}
    dataset = read(
        manifest(
            {"source": "unlabelled"},
            manifest_line({"source": "a"}, "cat", 0.0),
            manifest_line({"source": "b"}, "dog", 0.75, human="no"),
            {"source": "c", "pets": [1], "pets-metadata": single},
            {"source": "d", "pets-metadata": {"failure-reason": "expired"}},
        )
    )
    assert votes(dataset) == [
        ("1", "workers", "cat"),
        ("2", "automatic", "dog"),
        ("3", "workers", "dog"),
    ]
    assert dataset.votes["annotator_confidence"].to_pylist() == [None, 0.75, 0.5]
    assert dataset.summary.unlabelled == 2


def test_a_chained_sagemaker_image_manifest(read):
    lines = [
        manifest_line(manifest_line({"source-ref": f"s3://b/in/{at}.png"}, "pet"), name, job="kind")
        for at, name in enumerate(["cat", "dog"])
    ]
    file = zip_bytes({"output.manifest": manifest(*lines), "0.png": RED, "1.png": BLUE})
    with pytest.raises(InvalidInput, match="could be in 'pets', 'kind'"):
        read(file)
    assert votes(read(file, label="kind")) == [
        ("0.png", "workers", "cat"),
        ("1.png", "workers", "dog"),
    ]


@pytest.mark.parametrize("file_format", test_export.FORMATS)
@pytest.mark.parametrize(
    "files",
    [
        {"tasks.json": export("text.all-tasks.json")},
        {"tasks.csv": export("text.all-tasks.csv")},
        {"tasks.json": export("image.all-tasks.json")} | IMAGES,
        {"train/a/1.png": RED, "train/b/2.png": GREEN, "test/b/3.png": BLUE},
        {"0.png": RED, "1.png": BLUE}
        | {
            "x.manifest": manifest(
                *(manifest_line({"source-ref": f"s3://b/{n}.png"}, n) for n in "01")
            )
        },
    ],
    ids=["tasks", "flat", "images", "folders", "manifest"],
)
def test_a_platforms_dataset_can_be_exported_and_uploaded_again(read, files, file_format):
    dataset = read(zip_bytes(files))
    images = {name: data for name, data in files.items() if name.endswith(".png")}
    again = read(zip_bytes({"cleaned.csv": test_export.export(dataset, file_format)} | images))
    assert (again.items, again.rejects) == (dataset.items, [])


def test_sagemaker_multi_label_and_boxes_are_refused(read):
    several = {"class-map": {"0": "a", "1": "b"}, "confidence-map": {"0": 0.5, "1": 0.5}}
    with pytest.raises(InvalidInput, match="Multi-label"):
        read(manifest({"source": "a", "x": [0, 1], "x-metadata": several}))
    with pytest.raises(InvalidInput, match="classification job"):
        read(manifest({"source-ref": "s3://b/1.png", "x": {}, "x-metadata": {"class-map": {}}}))


def test_a_wide_table_has_a_column_an_annotator(read):
    file = "id,text,first,second\n1,hi,a,b\n2,yo,,b\n2,other,a,a\n3,,a,a\n4,new,,\n"
    with pytest.raises(InvalidInput, match='"annotators"'):
        read(file + "5,more,b,a\n")
    dataset = read(file, annotators=["first", "second"])
    assert votes(dataset) == [("1", "first", "a"), ("1", "second", "b"), ("2", "second", "b")]
    assert (dataset.ids, [reject.row for reject in dataset.rejects]) == (["1", "2", "4"], [4, 5])
    assert votes(read("id,second\n4,a\n", onto=dataset))[-1] == ("4", "second", "a")
    numbered = read("size,Annotator 1,Annotator 2\n1.5,a,b\n2.5,b,b\n")
    assert (numbered.summary.columns.features, numbered.summary.votes) == (["size"], 4)
