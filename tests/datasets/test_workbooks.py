import datetime
import io
import zipfile

import openpyxl
import pytest

from labelsure.errors import InvalidInput
from tests.samples import picture, zip_bytes

ROWS = [
    ["id", "size", "seen", "label"],
    ["007", 1.5, datetime.datetime(2024, 3, 1, 12), 1],
    [8, None, datetime.date(2024, 3, 2), 2.0],
    [9, -4, datetime.date(2024, 3, 3), "1"],
]
CSV = "id,size,seen,label\n007,1.5,2024-03-01T12:00,1\n8,,2024-03-02,2\n9,-4,2024-03-03,1\n"


def workbook(change=lambda _: None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "file",
    [
        workbook(data=ROWS),
        workbook(data=[[], [None, "March"], [], *([None, *row] for row in ROWS)]),
        workbook(notes=[["Made by", "a script"], ["In", "March"]], data=ROWS),
        workbook(
            lambda book: setattr(book["old"], "sheet_state", "hidden"), old=ROWS[:2], data=ROWS
        ),
        workbook(lambda book: setattr(book["data"]["XFD1048576"], "style", "Good"), data=ROWS),
        zip_bytes({"shops.xlsx": workbook(data=ROWS)}),
    ],
    ids=["plain", "title", "notes", "hidden", "far format", "zipped"],
)
def test_a_workbook_gives_the_csv_files_result(read, file):
    dataset, clean = read(file), read(CSV)
    assert (dataset.ids, dataset.labels, dataset.rejects) == (clean.ids, clean.labels, [])
    assert dataset.items["key"] == clean.items["key"]


def test_several_sheets_of_labels_need_the_mapping(read):
    file = workbook(first=ROWS, second=ROWS[:3])
    with pytest.raises(InvalidInput, match='"sheet": "first"'):
        read(file)
    assert read(file, sheet="second").ids == ["007", "8"]
    with pytest.raises(InvalidInput, match="sheets are"):
        read(file, sheet="third")


def test_a_merged_label_counts_for_each_row_and_rows_are_numbered_as_in_excel(read):
    rows = [["text", "label"], ["one", "a"], ["two", None], ["three", "b"], [None, "b"]]
    file = workbook(
        lambda book: book["data"].merge_cells("C4:C5"), data=[[], [], *([None, *r] for r in rows)]
    )
    dataset = read(file)
    assert (dataset.labels, dataset.rejects[0].row) == (["a", "a", "b"], 7)


def test_a_workbook_names_the_images_beside_it(read):
    table = workbook(data=[["file", "class"], ["1.png", "a"], ["2.png", "b"]])
    files = {"labels.xlsx": table, "1.png": picture("red"), "2.png": picture("blue")}
    assert read(zip_bytes(files)).ids == ["1.png", "2.png"]


def with_part(name, change):
    with zipfile.ZipFile(io.BytesIO(workbook(data=ROWS))) as book:
        parts = {part: book.read(part) for part in book.namelist()}
    return zip_bytes(parts | {name: change(parts[name])})


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (workbook(lambda book: book["data"].cell(1048576, 16384, "x"), data=ROWS), "MAX_UNPACK"),
        (with_part("xl/worksheets/sheet2.xml", lambda xml: xml + b" " * 10**6), "UNPACKED_BYTES"),
        (with_part("xl/workbook.xml", b'<!DOCTYPE a [<!ENTITY a "a">]>'.__add__), "entities"),
        (with_part("xl/worksheets/sheet2.xml", lambda xml: xml[:700]), "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "damaged"),
        (workbook(), "no visible sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_workbook_that_cannot_be_used(read, file, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(file, settings={"max_unpacked_bytes": 10**6})


def test_an_opendocument_spreadsheet(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in [("text", "label"), ("rain", "weather"), ("soup", "food")]
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Labels">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>",
    }
    assert read(zip_bytes(parts)).labels == ["weather", "food"]
