"""Items with several texts, an image and table columns."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import MARKUP, button, choose_file, download, judge, link, shown_id
from tests.samples import COLOURS, csv_bytes, picture, text_rows, zip_bytes

pytestmark = pytest.mark.browser

ROWS = [
    {
        "id": row["id"],
        "image": f"photos/{at}.png",
        "subject": other["text"][:30],
        "body, in full": f"{row['text']}\n{row['text']} {MARKUP}",
        "opened": f"2024-02-{at % 28 + 1:02}",
        "postcode": ["00501", "01002"][at % 2],
        "price": str(987654321 + at % 7 * 11),
        "row": str(at),
        "label": row["label"],
    }
    for at, (row, other) in enumerate(zip(text_rows(60), text_rows(60, seed=1), strict=True))
]
BY_ID = {row["id"]: row for row in ROWS}
PHOTOS = {row["image"]: picture(list(COLOURS)[at % 3], at) for at, row in enumerate(ROWS)}


def test_a_mixed_file_from_upload_to_export(page):
    choose_file(page, "tickets.zip", zip_bytes({"tickets.csv": csv_bytes(ROWS), **PHOTOS}))
    columns = page.locator(".card", has=page.get_by_role("heading", name="Columns"))
    for name in ("image", "subject", "body, in full", "opened", "postcode", "price"):
        expect(columns.get_by_title(name, exact=True)).to_be_visible()
    expect(columns).to_contain_text(re.compile(r"Weights.*subject [<>]?\d+%"))
    expect(columns.get_by_role("row").last.get_by_role("cell").first).to_have_text("row")
    expect(columns.get_by_role("row").last).to_contain_text("numbers the rows")

    link(page, "Start reviewing").click()
    row, item = BY_ID[shown_id(page)], page.locator(".item")
    expect(item.locator("img")).to_have_js_property("naturalWidth", 16)
    assert set(item.locator(".written p").all_text_contents()) == {
        row["subject"],
        row["body, in full"],
    }
    cells = ["opened", "postcode", "price", "row"]
    expect(item.locator("dt")).to_have_text(cells)
    expect(item.locator("dd")).to_have_text([row[name] for name in cells])
    changed = judge(page, "2" if row["label"] == "food" else "1")

    button(page, "Grid").click()
    tile = page.locator(".tile").first
    expect(tile.locator("img")).to_be_visible()
    expect(tile.locator("p")).to_have_count(2)
    expect(tile).to_contain_text(row["postcode"])

    link(page, "Export").click()
    corrected = row | {"label": "sport" if row["label"] == "food" else "food"}
    cleaned = {
        own["id"]: {name: own[name] for name in row} for own in download(page, "Cleaned dataset")
    }
    assert cleaned == BY_ID | {changed: corrected}


def test_the_options_name_several_texts_and_a_long_one_is_shown_whole(page):
    rows = [row | {"subject": f"{row['subject']} {'rain ' * 2100}the end"} for row in ROWS[:12]]
    for row in rows:
        del row["image"]
    page.get_by_text("Options").click()
    page.get_by_label("Text", exact=True).fill('"body, in full", subject')
    choose_file(page, "tickets.csv", csv_bytes(rows))
    link(page, "Start reviewing").click()
    expect(page.locator(".item h3")).to_have_text(
        ["subject", "body, in full", "Not read by the model"]
    )
    expect(page.locator(".item")).not_to_contain_text("the end")
    button(page, "Show all of it").click()
    expect(page.locator(".item")).to_contain_text("the end")
    link(page, "Import").click()
    expect(page.get_by_role("row", name="price")).to_contain_text("The mapping names other content")
