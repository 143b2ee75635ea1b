"""Whatever a file holds, it gives a dataset or a clear error, and no row goes missing."""

import csv
import datetime
import decimal
import gzip
import io
import json
import uuid

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from labelsure.errors import InvalidInput
from tests.datasets.test_export import FORMATS, export
from tests.datasets.test_limits import FILES, parquet_bytes, tar_bytes
from tests.datasets.test_platforms import cvat_xml, manifest, manifest_line, task
from tests.datasets.test_workbooks import ROWS, workbook
from tests.samples import csv_bytes, picture, table_rows, zip_bytes

with_fixture = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25
)

TAGS = (
    '<image name="1.png"><tag label="cat"/></image><image name="2.png"><tag label="dog"/></image>'
)
SAMPLES = {
    "csv": csv_bytes(table_rows(6)),
    "json": json.dumps(table_rows(6)).encode(),
    "parquet": parquet_bytes(pa.Table.from_pylist(table_rows(6))),
    "image parquet": parquet_bytes({"image": list(FILES.values()), "label": list("abb")}),
    "workbook": workbook(data=ROWS),
    "zip": zip_bytes(FILES),
    "tar": tar_bytes(FILES, "w"),
    "gzip": gzip.compress(csv_bytes(table_rows(6))),
    "cvat": cvat_xml(TAGS).encode(),
    "tasks": json.dumps([task(at, {"text": at}, "x", "y") for at in range(2)]).encode(),
    "manifest": manifest(*(manifest_line({"source": name}, name) for name in "ab")).encode(),
}


# CVAT's file names images, and comes with them.
BESIDE = {"cvat": {"1.png": picture("red"), "2.png": picture("blue")}}


def exports(dataset):
    assert dataset.summary.items == len(set(dataset.ids)) > 0
    for file_format in FORMATS:
        assert export(dataset, file_format)
    return dataset


def exports_or_refuses(read, data):
    try:
        dataset = read(data)
    except InvalidInput:
        return
    exports(dataset)


def packed(sample, data):
    return zip_bytes({"annotations.xml": data} | BESIDE[sample]) if sample in BESIDE else data


@pytest.mark.parametrize("sample", SAMPLES)
@with_fixture
@example(edits=[])
@given(
    edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), max_size=3)
)
def test_a_damaged_file(read, sample, edits):
    data = bytearray(SAMPLES[sample])
    for where, length, replacement in edits:
        at = int(where * len(data))
        data[at : at + (length or len(replacement))] = replacement
    if data == SAMPLES[sample]:
        assert not exports(read(packed(sample, SAMPLES[sample]))).rejects
    else:
        exports_or_refuses(read, packed(sample, bytes(data)))


@with_fixture
@given(st.sampled_from([sample[:8] for sample in SAMPLES.values()] + [b""]), st.binary())
def test_any_bytes(read, start, rest):
    exports_or_refuses(read, start + rest)
    # A file that is not the table does a sound archive no harm.
    archive = zip_bytes({"labels.csv": SAMPLES["csv"], "notes.bin": start + rest})
    assert exports(read(archive)).summary.items == 6


KEYS = st.sampled_from(
    [
        *("id", "text", "label", "trusted_label", "annotator", "confidence", "split", "image"),
        *("features", "size", "data", "annotations", "result", "value", "choices", "source"),
        *("source-ref", "x", "x-metadata", "class-name", "labelsure_label"),
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


@with_fixture
@given(
    st.sampled_from(["json", "tasks", "manifest"]),
    st.lists(st.dictionaries(KEYS, VALUES), max_size=3),
)
def test_any_values_among_good_records(read, sample, changes):
    text = SAMPLES[sample].decode()
    records = json.loads(text if text[0] == "[" else f"[{text.replace(chr(10), ',')}]")
    assert exports(read(json.dumps(records))).summary.items == len(records)
    exports_or_refuses(read, json.dumps(records + [records[0] | change for change in changes]))


ODD_COLUMNS = [
    pa.array([decimal.Decimal("1.5"), None]),
    pa.array([b"\xff", b"b"]),
    pa.array([datetime.date(2024, 1, 1), None]),
    pa.array([1, 2**62], pa.timestamp("ns", "UTC")),
    pa.array([1, 2**62], pa.timestamp("us")),
    pa.array([1, 2], pa.duration("s")),
    pa.array([1, 2], pa.time32("s")),
    pa.array([1, 2**64 - 1], pa.uint64()),
    pa.array([1.0, 2.0]).cast(pa.float16()),
    pa.array(["a", "b"], pa.string_view()),
    pa.array(["a", "b"]).dictionary_encode(),
    pa.array([uuid.UUID(int=at).bytes for at in (1, 2)], pa.uuid()),
    pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
    pa.array([{"a": 1}, {"a": None}]),
    pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
    pa.array([[[1]], [[2]]]),
    pa.array([["a"], ["b"]]),
    pa.nulls(2),
]


@pytest.mark.parametrize("column", ODD_COLUMNS, ids=lambda column: str(column.type))
def test_any_parquet_type_in_any_role(read, column):
    for name in ("id", "label", "text", "confidence", "other"):
        exports_or_refuses(read, parquet_bytes({"size": [1, 2], "label": ["a", "b"], name: column}))
    sound = {"text": ["one", "two"], "label": ["a", "b"], "other": column}
    assert exports(read(parquet_bytes(sound))).labels == ["a", "b"]


@with_fixture
@given(
    st.lists(st.lists(st.sampled_from(["", "a", "b", "c d"]), min_size=1, max_size=5), max_size=12)
)
def test_every_row_is_a_vote_an_unlabelled_item_or_a_reject(read, rows):
    rows = [["x", "a", "n"], ["y", "b", "n"], *rows]
    csv.writer(text := io.StringIO()).writerows([["text", "label", "note"], *rows])
    summary = read(text.getvalue()).summary
    assert summary.votes + summary.unlabelled + summary.rejected == sum(map(any, rows))


@pytest.mark.parametrize(
    "write", [csv_bytes, json.dumps, lambda rows: parquet_bytes(pa.Table.from_pylist(rows))]
)
@with_fixture
@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=2, max_size=6))
def test_numbers_come_back_exactly(read, write, numbers):
    dataset = read(
        write([{"size": size, "label": "ab"[at % 2]} for at, size in enumerate(numbers)])
    )
    assert dataset.table_values().numbers.sum(1).tolist() == numbers
    for file_format in FORMATS:
        assert read(export(dataset, file_format)).items["key"] == dataset.items["key"]
