import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from labelsure.datasets.limits import RATIO_APPLIES_FROM
from labelsure.errors import InvalidInput
from tests.samples import csv_bytes, image_bytes, picture, zip_bytes

FILES = {"a/1.png": picture("red"), "b/2.png": picture("blue"), "b/3.png": picture("green")}
TABLE = b"text,label\n" + b"the same text,a\nanother text,b\n" * 5000


def tar_bytes(files, mode="w:gz"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return file.getvalue()


def parquet_bytes(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def repeated(text, rows):
    return pa.DictionaryArray.from_arrays(pa.repeat(0, rows), [text])


PACKERS = {
    "zip": lambda data: zip_bytes({"t.csv": data}),
    "tar": lambda data: tar_bytes({"t.csv": data}),
    "gzip": gzip.compress,
}


@pytest.mark.parametrize("pack", [*PACKERS.values(), bz2.compress, lzma.compress])
def test_unpacked_bytes_and_a_small_file_at_any_ratio(read, pack):
    assert read(pack(TABLE), settings={"max_unpack_ratio": 2}).summary.items == 10_000
    with pytest.raises(InvalidInput, match="LABELSURE_MAX_UNPACKED_BYTES"):
        read(pack(TABLE), settings={"max_unpacked_bytes": 10**5})


@pytest.mark.parametrize("kind", PACKERS)
def test_the_unpack_ratio(read, kind):
    with pytest.raises(InvalidInput, match="LABELSURE_MAX_UNPACK_RATIO"):
        read(PACKERS[kind](bytes(RATIO_APPLIES_FROM + 1)), settings={"max_unpack_ratio": 100})


@pytest.mark.parametrize(
    "column",
    [
        repeated("long " * 20_000, 100_000),
        pa.ListArray.from_arrays([0, 100_000], repeated("long " * 20_000, 100_000)),
        pa.nulls(10**7),
    ],
    ids=["texts", "texts in a list", "rows"],
)
def test_a_small_parquet_file_of_a_huge_table(read, column):
    with pytest.raises(InvalidInput, match="LABELSURE_MAX_UNPACK_RATIO"):
        read(parquet_bytes({"text": column}, store_schema=False))


def test_a_zip_member_larger_than_the_zip_says_is_not_unpacked(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (FILES | {"a/big.png": bytes(10**6)}).items():
            archive.writestr(name, data)
        archive.getinfo("a/big.png").file_size = 10
    (reject,) = read(file.getvalue()).rejects
    assert (reject.file, "damaged" in reject.reason) == ("a/big.png", True)


def test_a_zips_paths_and_links_reach_nothing(read, tmp_path):
    (outside := tmp_path / "outside.png").write_bytes(picture("red", 5))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        link = zipfile.ZipInfo("link.png")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, str(outside))
        rows = f"1.png,a\n../written.png,b\nlink.png,a\n{outside},a\n"
        archive.writestr("labels.csv", f"image,label\n{rows}")
        archive.writestr("1.png", picture("red"))
        archive.writestr("../written.png", picture("blue"))
    dataset = read(file.getvalue())
    assert [reject.row for reject in dataset.rejects] == [4, 5]
    assert not list(tmp_path.parent.rglob("written.png"))


@pytest.mark.parametrize("pack", [zip_bytes, tar_bytes])
def test_files(read, pack):
    assert read(pack(FILES), settings={"max_files": 3}).summary.items == 3
    with pytest.raises(InvalidInput, match="LABELSURE_MAX_FILES"):
        read(pack(FILES), settings={"max_files": 2})


WIDE = [{"a": at, "b": 1, "c": 2, "label": at} for at in range(2)]


@pytest.mark.parametrize(
    "file",
    [
        csv_bytes(WIDE),
        json.dumps(WIDE),
        parquet_bytes(pa.Table.from_pylist(WIDE)),
        json.dumps([{"embedding": [1, 2, 3, at], "label": at} for at in range(2)]),
    ],
    ids=["csv", "json", "parquet", "vector"],
)
def test_columns(read, file):
    assert read(file, settings={"max_columns": 4}).summary.items == 2
    with pytest.raises(InvalidInput, match="LABELSURE_MAX_COLUMNS"):
        read(file, settings={"max_columns": 3})


def test_a_text_over_the_limit_is_rejected_by_row(read):
    dataset = read("text,label\nfive5,a\nsix666,a\nok,b\n", settings={"max_text_length": 5})
    (reject,) = dataset.rejects
    assert (reject.row, "LABELSURE_MAX_TEXT_LENGTH" in reject.reason) == (3, True)


def test_an_image_over_the_limit_is_rejected_by_name(read):
    large = {"a/large.png": image_bytes(Image.new("1", (100, 100)))}
    (reject,) = read(zip_bytes(FILES | large), settings={"max_pixels": 9999}).rejects
    assert (reject.file, "LABELSURE_MAX_PIXELS" in reject.reason) == ("a/large.png", True)


def test_too_many_classes_are_refused_before_any_image_is_read(read):
    with pytest.raises(InvalidInput, match=r"LABELSURE_MAX_CLASSES.*GB of memory"):
        read(
            zip_bytes({f"{at}/1.png": "not an image" for at in range(20)}),
            settings={"max_classes": 3},
        )
