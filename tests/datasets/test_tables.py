import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labelsure.datasets.table_features import read_instance
from labelsure.errors import InvalidInput
from tests.samples import csv_bytes, table_rows, zip_bytes

CLEAN = "id,size,shop,label\na,1.5,café,x\nb,-1200.25,north,y\nc,,café,x\nd,4,north,y\n"


def parquet_bytes(table):
    pq.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def jsonl(rows):
    return "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "".join(", ".join(row.split(",")[::-1]) + "\n" for row in CLEAN.split()),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "Shops, March\n\n" + CLEAN.replace("\nc", "\n,,,\n\nc"),
        CLEAN.replace("id,size,shop,label", " ID ,size,shop,Class"),
        ",id,size,shop,label\n" + "".join(f"{n},{r}\n" for n, r in enumerate(CLEAN.split()[1:])),
        CLEAN.replace("-1200.25", '"−1,200.25"').replace("c,,", "c,n/a,"),
        CLEAN.replace("c,,", "c,inf,").replace(",y\n", ", y \n"),
        "".join(",".join(row.split(",")[::-1]) + "\n" for row in CLEAN.split()),
        gzip.compress(CLEAN.encode()),
        zip_bytes({"export/shops.csv": CLEAN}),
    ],
    ids=lambda _: "",
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, variant):
    clean, other = read(CLEAN), read(variant)
    assert other.items["key"] == clean.items["key"]
    assert (other.ids, other.labels, other.rejects) == (clean.ids, clean.labels, [])


def test_csv_jsonl_json_and_parquet_agree(read):
    rows = table_rows(30)
    files = (
        csv_bytes(rows),
        jsonl(rows),
        "// exported\n" + jsonl(dict(reversed(row.items())) for row in rows).replace("\n", ",\n"),
        json.dumps(rows),
        parquet_bytes(pa.Table.from_pylist(rows)),
    )
    first, *others = map(read, files)
    assert [feature.type for feature in first.manifest.features] == ["number", "number", "category"]
    assert all(other.items["key"] == first.items["key"] for other in others)


def test_embeddings_are_read_from_lists_and_a_ragged_one_is_rejected(read):
    vectors = [[at + 0.5] * 20 for at in range(5)] + [[1.0]]
    rows = [{"embedding": vector, "label": at % 2} for at, vector in enumerate(vectors)]
    for file in (jsonl(rows), csv_bytes(rows), parquet_bytes(pa.Table.from_pylist(rows))):
        dataset = read(file)
        assert dataset.table_values().numbers.tolist() == vectors[:5]
        assert "list of 20 numbers" in dataset.rejects[0].reason


def test_labels_are_names(read):
    labels = ["007", 7, "7", 7.0, "7.0", "NA", 27, None, ""]
    dataset = read(jsonl({"text": f"t{at}", "label": label} for at, label in enumerate(labels)))
    assert dataset.summary.classes == ["007", "27", "7", "NA"]
    assert (dataset.summary.items, dataset.summary.unlabelled) == (9, 2)


def test_a_rare_spelling_is_merged_but_two_full_classes_stay(read):
    labels = ["cat"] * 50 + ["Cat"] + ["a"] * 20 + ["A"] * 15
    dataset = read(csv_bytes([{"text": f"t{at}", "label": name} for at, name in enumerate(labels)]))
    assert dataset.summary.classes == ["A", "a", "cat"]
    assert "'Cat'" in dataset.summary.warnings[0]


def test_bad_rows_are_listed_and_shift_no_id(read):
    dataset = read('text,label\none,a\n,b\ntwo, parts,a\n"open,b\nfive,a\nsay "hi",b\n')
    assert dataset.ids == ["0", "3", "4", "5"]
    assert dataset.texts() == ["one", '"open', "five", 'say "hi"']
    assert sorted((reject.row, reject.reason[:14]) for reject in dataset.rejects) == [
        (3, "it has no text"),
        (4, "it has 3 cells"),
    ]


def test_a_broken_json_line_is_listed(read):
    dataset = read('{"text": "a", "label": 1}\n{"text": \n[1]\n{"text": "b", "label": 2}\n')
    assert (dataset.ids, [reject.row for reject in dataset.rejects]) == (["0", "3"], [2, 3])


def test_rows_with_one_id_are_votes_and_a_later_vote_replaces(read):
    dataset = read("id,text,worker,label\n1,hi,w1,a\n1,,w2,b\n1,hi,w1,b\n2,yo,w1,a\n2,other,w2,a\n")
    votes = [tuple(vote.values())[:3] for vote in dataset.votes.to_pylist()]
    assert votes == [(0, "w2", "b"), (0, "w1", "b"), (1, "w1", "a")]
    assert "different content" in dataset.rejects[0].reason


def test_appending_continues_ids_adds_votes_and_ignores_a_repeat(read):
    more = "text,label\nthree,a\n"
    dataset = read(more, onto=read(more, onto=read("text,label\none,a\ntwo,b\n")))
    dataset = read("id,annotator,label\n2,w,b\n9,w,b\n", onto=dataset)
    assert (dataset.ids, dataset.labels) == (["0", "1", "2"], ["a", "b", "a", "b"])
    assert [reject.id for reject in dataset.rejects] == ["9"]


def test_other_labels_and_our_own_scores_are_never_features(read):
    extra = {"split": "train", "confidence": 0.5, "flagged": False, "corrected_label": "a"}
    rows = [
        row | extra | {"second": row["label"], "n": at} for at, row in enumerate(table_rows(30))
    ]
    dataset = read(csv_bytes(rows))
    assert dataset.summary.columns.features == ["size", "weight", "shop"]
    assert dataset.summary.columns.annotator_confidence is None
    assert "'second'" in dataset.summary.warnings[0]
    assert read(csv_bytes(rows), features=["second"]).summary.columns.features == ["second"]


def test_a_binary_feature_beside_binary_classes_stays(read):
    dataset = read("smoker,truth,label\n0,0,0\n1,1,1\n1,0,0\n0,1,0\n")
    assert dataset.summary.columns.features == ["smoker"]


@pytest.mark.parametrize(
    "typed",
    [
        ("1/3/2024", "13/3/2024"),
        ("03/01/24", "03/13/24"),
        ("01.03.2024", "13.03.2024"),
        ("1 Mar 2024", "13 Mar 2024"),
    ],
)
def test_typed_dates_are_read_as_iso_dates_are(read, typed):
    file = "seen,label\n{},a\n{},b\n"
    dataset = read(file.format(*typed))
    assert dataset.items["key"] == read(file.format("2024-03-01", "2024-03-13")).items["key"]
    sent = read_instance({"seen": typed[0]}, dataset.manifest.features)
    assert sent.numbers[0] == dataset.table_values().numbers[0]


def test_dates_that_could_be_read_two_ways_are_not_guessed(read):
    dataset = read("seen,label\n01/02/2024,a\n03/04/2024,b\n")
    assert dataset.manifest.features[0].type == "category"
    assert "day or the month first" in dataset.summary.warnings[0]


def test_a_word_among_numbers_is_missing_and_reported(read):
    dataset = read("size,label\n" + "1,a\n2,b\n" * 5 + "tall,a\n")
    assert np.isnan(dataset.table_values().numbers[-1, 0])
    assert "'tall' in row 12" in dataset.summary.warnings[0]


@pytest.mark.parametrize(
    "cells", [("87%", "5%"), ('"0,87"', '"0,05"'), ("87", "5"), ("0.87", "5 %")]
)
def test_confidences_in_any_usual_form(read, cells):
    dataset = read("text,label,confidence\na,x,{}\nb,y,{}\n".format(*cells))
    assert dataset.votes["annotator_confidence"].to_pylist() == pytest.approx([0.87, 0.05])


def test_a_confidence_on_another_scale_names_its_row(read):
    dataset = read("text,label,confidence\na,x,0.9\nb,y,0.8\nc,y,87\n")
    assert [reject.row for reject in dataset.rejects] == [4]


def test_hugging_face_class_names_are_used_and_kept(read):
    feature = {"_type": "ClassLabel", "names": ["neg", "pos", "unused"]}
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    dataset = read(
        parquet_bytes(pa.table({"text": list("abc"), "label": [1, 0, -1]}, metadata=metadata))
    )
    assert (dataset.labels, dataset.summary.classes) == (["pos", "neg"], feature["names"])
    assert "no items: 'unused'" in dataset.summary.warnings[0]


def test_a_class_without_a_trusted_item_is_named(read):
    dataset = read("text,label,trusted_label\n" + "t,a,a\nu,b,\n" * 3)
    assert dataset.summary.warnings == ["These classes have no trusted item: 'b'."]


def test_an_appended_files_columns_keep_their_roles(read):
    first = read("body,mood,label\none,a,x\ntwo,b,x\n", text="body", label="mood")
    assert read("label,mood,body\nx,b,three\n", onto=first).labels == ["a", "b", "b"]


def test_unusual_column_names_are_worked_out_or_mapped(read):
    file = csv_bytes([{"blurb": f"it was day {at}", "mood": "ab"[at % 2]} for at in range(8)])
    columns = read(file).summary.columns
    assert (columns.text, columns.label) == ("blurb", "mood")
    assert read("a,b\n1,x\n2,y\n", label="B").labels == ["x", "y"]
    with pytest.raises(InvalidInput, match="does not have"):
        read(file, label="feeling")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ("text,label\n", "no usable rows"),
        ("a,b\n1,2\n3,4\n", "No column holds the labels"),
        ("id,label\n1,a\n2,b\n", "No column holds the items' content"),
        ("text,label\na,x\nb,x\n", "only the class 'x'"),
        ("text,label\n,x\n,y\n", "no usable item"),
        ("text,label,label\na,x,y\n", "two columns called 'label'"),
        ("text,class,annotation\na,x,y\n", "could each be the label"),
        ("image,width,label\na.png,3,x\nb.png,4,y\n", "one zip"),
        ("image,label\na.png,x\nb.png,y\n", "one zip"),
        ('{"text": "a", "label": ["x", "y"]}\n{"text": "b", "label": ["x"]}', "Multi-label"),
        ('[{"text": "a"', "not valid JSON"),
        ("text,label,confidence\na,x,4\nb,y,5\n", "row 2"),
        (b"PAR1 and nothing more", "damaged"),
        (b"PK\x03\x04 and nothing more", "damaged"),
        (bytes(range(256)) * 4, "not in a supported format"),
    ],
)
def test_an_unusable_file_fails_with_its_cause(read, data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(data)


def test_too_many_classes_are_refused_with_the_memory_needed(read):
    rows = np.arange(200_000)
    with pytest.raises(InvalidInput, match=r"5,000 classes.* 122\.2 GB of memory"):
        read(parquet_bytes(pa.table({"size": rows / 7, "label": rows % 5000})))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("ab ,;|\t\"'\n\\é", min_size=1).filter(str.strip), min_size=2, max_size=8))
def test_any_text_survives_a_csv_file(read, texts):
    dataset = read(csv_bytes([{"text": text, "label": at % 2} for at, text in enumerate(texts)]))
    assert dataset.texts() == [" ".join(text.split()) for text in texts]
