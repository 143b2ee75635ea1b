"""Which columns become content when there are several, and what is said of the others."""

import json

import numpy as np
import pytest

from labelsure.datasets.keys import key_of
from labelsure.errors import InvalidInput
from tests.datasets.test_export import FORMATS, export
from tests.datasets.test_platforms import task
from tests.samples import csv_bytes, picture, text_rows, zip_bytes


def tickets(count=60):
    random = np.random.default_rng(0)
    return [
        {
            "id": row["id"],
            "subject": f"{row['text'].split()[0]} {'abcdefghij'[at % 10] * (1 + at // 10)}",
            "body": row["text"],
            "product": str(random.choice(["card", "loan", "a savings account"])),
            "price": round(random.uniform(1, 99), 2),
            "label": row["label"],
        }
        for at, row in enumerate(text_rows(count))
    ]


def content_columns(dataset):
    columns = dataset.summary.columns
    return columns.text, columns.image, columns.features


def test_every_column_is_content_and_the_main_text_gives_the_key(read):
    dataset = read(csv_bytes(rows := tickets()))
    assert content_columns(dataset) == (["body", "subject"], None, ["product", "price"])
    assert (dataset.summary.kind, dataset.summary.columns.unused) == ("text", {})
    assert dataset.items["key"][0].as_py() == key_of(rows[0]["body"].encode())
    for file_format in FORMATS:
        again = read(export(dataset, file_format))
        assert again.items["content_keys"] == dataset.items["content_keys"]


@pytest.mark.parametrize(
    ("names", "texts"),
    [
        (("premise", "hypothesis"), ["hypothesis", "premise"]),
        (("sentence", "question"), ["sentence", "question"]),
    ],
)
def test_both_texts_of_a_pair_are_read(read, names, texts):
    rows = [
        {names[0]: f"a cat sat {at // 3}", names[1]: f"is there a cat {at}", "label": at % 2}
        for at in range(30)
    ]
    assert read(json.dumps(rows)).summary.columns.text == texts


def test_a_mapping_names_all_the_content_and_what_the_api_shows_is_a_mapping(read):
    file = csv_bytes(tickets())
    dataset = read(file, text=["subject", "body"], features=["price"])
    assert content_columns(dataset) == (["subject", "body"], None, ["price"])
    assert dataset.summary.columns.unused == {"product": "the mapping names other content"}
    again = read(file, **dataset.summary.columns.model_dump())
    assert again.items == dataset.items
    assert content_columns(read(file, text=["body"])) == ("body", None, None)


def test_columns_that_would_mislead_are_left_out_with_their_reasons(read):
    def extras(at, row):
        return {
            "topic": ({"food": "F", "sport": "S", "weather": "W"}[row["label"]], "other names"),
            "second": (row["label"], "another set of labels"),
            "explanation": (f"clearly {row['label']} in case {at}", "the labelling"),
            "customer_id": (at * 7 % 13, "an id"),
            "HITId": (f"3K{at % 20}", "an id"),
            "source": (f"https://example.org/{row['label']}/{at % 9}", "web addresses"),
            "meta": ({"note": f"one two {at}"}, "nested"),
            "language": ("en", "the same value"),
            "n": (at, "numbers the rows"),
            "token": (f"x{at}y", "a value of its own"),
            "created_at": (f"2024-01-{at % 28 + 1:02}", "bookkeeping"),
            "flagged": (at % 2, "own outputs"),
            "blank": (None, "empty"),
            "size": (at % 5, "the mapping ignores it"),
        }

    rows = [
        row | {name: value for name, (value, _) in extras(at, row).items()}
        for at, row in enumerate(tickets())
    ]
    dataset = read(json.dumps(rows), ignore=["size"])
    assert content_columns(dataset) == (["body", "subject"], None, ["product", "price"])
    unused, expected = dataset.summary.columns.unused, extras(0, rows[0])
    assert unused.keys() == expected.keys()
    assert all(reason in unused[name] for name, (_, reason) in expected.items())


FROM_LABEL = {
    "subclass": lambda at, label: f"{label[0]}{at % 4}",
    "group": lambda at, label: "outdoors" if label != "food" else "indoors",
    "partly filled": lambda at, label: label[0].upper() if at % 4 else "",
    "filled for one class": lambda at, label: at * 1.5 if label == "food" else "",
}


@pytest.mark.parametrize("made", FROM_LABEL)
def test_a_column_that_was_filled_in_from_the_labels_is_left_out_beside_a_text(read, made):
    def with_desk(labels):
        desks = (FROM_LABEL[made](at, label) for at, label in enumerate(labels))
        rows = [row | {"desk": desk} for row, desk in zip(tickets(), desks, strict=True)]
        return read(csv_bytes(rows)).summary

    given = [row["label"] for row in tickets()]
    leaking = with_desk(given)
    assert leaking.columns.unused.keys() == {"desk"}
    assert "'desk' is not used" in leaking.warnings[0]
    # One that disagrees with a few labels is evidence against them.
    assert "desk" in with_desk(given[1:7] + given[6:]).columns.features


def test_a_column_that_describes_the_votes_costs_no_vote(read):
    rows = [
        row | {"annotator": who, "seconds": at + ord(who) / 7, "remark": f"{who} saw this at {at}"}
        for at, row in enumerate(tickets())
        for who in "vw"
    ]
    rows[-1]["price"] = 0
    dataset = read(csv_bytes(rows))
    assert dataset.summary.columns.unused.keys() == {"seconds", "remark"}
    assert (dataset.summary.items, dataset.summary.votes) == (60, 119)
    assert "different content" in dataset.rejects[0].reason


def test_an_item_may_lack_some_content_and_a_vote_may_repeat_only_some(read):
    rows = tickets()
    rows[0]["body"] = None
    first = read(csv_bytes(rows))
    assert first.items["key"][0].as_py() == key_of(rows[0]["subject"].encode())
    later = [
        {"id": rows[1]["id"], "message": rows[1]["body"], "label": "food", "mood": "calm"},
        {"id": "new", "message": "rice and soup", "label": "food", "mood": "calm"},
    ]
    dataset = read(csv_bytes(later), onto=first, text="message")
    assert (dataset.summary.items, dataset.summary.votes, dataset.rejects) == (61, 62, [])
    assert (dataset.texts(0)[-1], dataset.texts(1)[-1]) == ("rice and soup", None)
    assert "lacks the columns 'subject', 'product', 'price'" in dataset.summary.warnings[0]
    assert "first file" in dataset.summary.columns.unused["mood"]
    assert json.loads(export(dataset, "jsonl").splitlines()[-1])["body"] == "rice and soup"


def test_without_ids_a_repeat_has_all_the_same_content(read):
    rows = [{name: row[name] for name in list(row)[1:]} for row in tickets()]
    dataset = read(csv_bytes([rows[0], rows[1] | {"price": 1.5}]), onto=read(csv_bytes(rows)))
    assert dataset.summary.items == 61


def test_an_image_stands_beside_texts_and_columns_but_not_its_class_folder(read):
    rows = [
        {
            "file": f"{row['label']}/{at}.png",
            "folder": f"{row['label']}_images",
            "text": row["body"],
        }
        | {name: row[name] for name in ("price", "label")}
        for at, row in enumerate(tickets(30))
    ]
    files = {row["file"]: picture("red", at) for at, row in enumerate(rows)}
    dataset = read(zip_bytes(files | {"labels.csv": csv_bytes(rows)}))
    assert (dataset.summary.kind, content_columns(dataset)) == (
        "image",
        ("text", "file", ["price"]),
    )
    assert list(dataset.summary.columns.unused) == ["folder"]
    assert dataset.items["key"][0].as_py() == key_of(files[rows[0]["file"]])


def test_a_label_studio_tasks_other_fields_are_content(read):
    tasks = [
        task(
            at, {"text": row["body"], "title": row["subject"], "price": row["price"]}, row["label"]
        )
        for at, row in enumerate(tickets())
    ]
    assert content_columns(read(json.dumps(tasks))) == (["text", "title"], None, ["price"])


def test_an_appended_files_image_is_found_under_another_usual_name(read):
    def archive(column, first):
        rows = [{column: f"{at}.png", "text": "a b", "label": at % 2} for at in (first, first + 1)]
        files = {row[column]: picture("red", first + at) for at, row in enumerate(rows)}
        return zip_bytes(files | {"labels.csv": csv_bytes(rows)})

    dataset = read(archive("file_name", 2), onto=read(archive("image", 0)))
    assert dataset.ids == ["0.png", "1.png", "2.png", "3.png"]


def test_a_category_is_not_taken_for_the_label_of_a_file_that_has_none(read):
    rows = [{name: row[name] for name in list(row)[:-1]} for row in tickets()]
    with pytest.raises(InvalidInput, match="No column holds the labels"):
        read(csv_bytes(rows))
