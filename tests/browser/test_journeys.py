"""From upload through review to export."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    FAILED_CALL,
    MARKUP,
    button,
    choose_file,
    dataset_id_of,
    download,
    expect_saved,
    judge,
    link,
    record,
    shown_id,
)
from tests.samples import csv_bytes, image_files, table_rows, text_rows

pytestmark = pytest.mark.browser


def test_texts_one_by_one(page, client):
    rows = [
        {
            "id": f"{row['id']}/../{MARKUP}",
            "text": f"{row['text']} {MARKUP}",
            "label": row["label"].replace("food", MARKUP),
            "annotator": MARKUP if at % 2 else "other",
        }
        for at, row in enumerate(text_rows())
    ]
    labels = {row["id"]: row["label"] for row in rows}
    choose_file(page, f"{MARKUP}.csv", csv_bytes([*rows, rows[0] | {"id": ""}]))
    link(page, "See why").click()
    expect(page.get_by_role("cell", name="its 'id' is empty")).to_be_visible()
    expect(page.locator(".chip", has_text=MARKUP)).to_be_visible()

    link(page, "Overview").click()
    for title in ("Confidence", "Flagged by class", "Calibration"):
        expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()
    expect(page.locator(".interval", has_text=MARKUP).first).to_be_visible()
    page.locator(".interval", has_text="other").click()
    page.get_by_label("Reviewer").fill("first shift")
    page.keyboard.press("Enter")

    kept = judge(page, "k")
    expect(page.locator(".item .content")).to_contain_text(MARKUP)
    offered = page.locator(".option strong").last.text_content()
    changed, discarded, undone = judge(page, "a"), judge(page, "x"), judge(page, "x")
    page.keyboard.press("u")
    assert judge(page, "1") == undone
    searched = judge(page, "/")
    page.keyboard.type("weath\n")
    expect(page.get_by_text("5 of 75 reviewed")).to_be_visible()
    expect_saved(page)
    assert {review["reviewer"] for review in record(client, dataset_id_of(page))} == {"first shift"}

    button(page, "End round").click()
    expect(button(page, "Learn and start the next round")).to_be_visible()
    page.keyboard.press("n")
    expect(page.get_by_text("0 of 70 reviewed")).to_be_visible()
    assert shown_id(page) not in (kept, changed, discarded, undone, searched)
    expect(page.locator(".neighbours .content").first).to_contain_text(MARKUP)

    link(page, "Export").click()
    expect(page.get_by_label("Only reviews")).to_be_checked()
    cleaned = {row["id"]: row["label"] for row in download(page, "Cleaned dataset")}
    del labels[discarded]
    assert cleaned == labels | {changed: offered, undone: MARKUP, searched: "weather"}
    assert {changed, discarded} <= {row["id"] for row in download(page, "Log of changes")}


def test_a_folder_of_images_in_the_grid(page, client, tmp_path):
    files = {name.replace("red/", f"{MARKUP}/"): data for name, data in image_files().items()}
    files[f"blue/{'long é' * 30}.png"] = files.pop("blue/right-0.png")
    for name, data in (files | {".hidden/key.png": b"private"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a folder").click()
    chooser.value.set_files(tmp_path)
    link(page, "Start reviewing").click()
    assert shown_id(page) in files
    expect(page.locator(".item img")).to_have_js_property("naturalWidth", 16)

    page.get_by_label("Queue").select_option("suspect")
    page.get_by_label("Class").select_option(MARKUP)
    expect(page.get_by_text("0 of 30 reviewed")).to_be_visible()
    button(page, "Grid").click()
    expect(page.locator(".tile img")).to_have_count(12)
    ids = [picture.get_attribute("alt") for picture in page.locator(".tile img").all()]
    wrong = [own for own in ids if "wrong" in own]
    assert wrong == ids[:3]
    page.locator(".tile").first.get_by_role("button", name="Change to green").click()
    page.keyboard.press("a")
    page.keyboard.press("a")
    button(page, "Keep their labels").click()
    expect(page.get_by_text("12 of 30 reviewed")).to_be_visible()

    link(page, "Export").click()
    cleaned = {row["image"]: row["label"] for row in download(page, "Cleaned dataset")}
    assert cleaned == {own: own.split("/")[0] for own in files} | dict.fromkeys(wrong, "green")
    assert [review["id"] for review in record(client, dataset_id_of(page))] == ids
    page.get_by_label("Reviews and the model's corrections").check()
    assert len(download(page, "Log of changes")) == 9


def test_a_failed_import_is_settled_and_the_dataset_later_deleted(page, client, provoked):
    # An import can fail before the page has asked for its job, which is then refused.
    provoked.append(f"{FAILED_CALL}: the server responded with a status of 422")
    rows = [{"grade": row.pop("label"), "confidence": 0.8} | row for row in table_rows()]
    page.get_by_text("Options").click()
    page.get_by_label("Method").select_option("ilfc")
    dropped = page.evaluate_handle(
        """(text) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "grades.csv"));
            return transfer;
        }""",
        csv_bytes(rows).decode(),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("alert")).to_contain_text("No column holds the labels")
    expect(page.locator("datalist option[value=grade]")).to_be_attached()
    page.get_by_label("Label", exact=True).fill("grade")
    button(page, "Import again").click()
    expect(page.get_by_role("img", name="Training loss by epoch")).to_be_visible()
    dataset_id = dataset_id_of(page)

    link(page, "Datasets").click()
    page.reload()
    page.get_by_role("link", name="grades.csv").click()
    link(page, "Review").click()
    expect(page.locator(".item dt")).to_have_text(["size", "weight", "shop"])
    link(page, "Datasets").click()
    button(page, "Delete grades.csv").click()
    button(page, "Delete").click()
    expect(page.get_by_role("link", name="grades.csv")).to_have_count(0)
    assert client.http.get(f"/v1/datasets/{dataset_id}").status_code == 404
