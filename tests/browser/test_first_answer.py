"""What a new user is told, and what can and cannot count as an audit."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.steps import button, expect_saved, judge, link, record, shown_id
from tests.samples import csv_bytes, table_rows, upload

pytestmark = pytest.mark.browser


@pytest.fixture
def dataset_id(client):
    rows = [row | {"annotator": f"desk {at % 2}"} for at, row in enumerate(table_rows())]
    client.train(dataset_id := upload(client, csv_bytes(rows)))
    return dataset_id


def section(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def test_no_rate_is_shown_until_the_quick_check_has_measured_one(page, client, dataset_id):
    page.goto(f"/#/{dataset_id}")
    headline = page.locator(".headline")
    expect(headline).to_contain_text("Not measured")
    expect(page.locator(".suspects li")).to_have_count(4)
    for part in (
        headline,
        section(page, "Flagged by class"),
        section(page, "Flagged by annotator"),
    ):
        expect(part).to_contain_text("lagged")
        assert "%" not in part.inner_html()
    expect(section(page, "How labels go wrong")).to_have_count(0)

    link(page, "Start the quick check").click()
    shown_id(page)
    assert "%" not in page.locator(".single").inner_text()
    expect(page.locator(".suggested, .near")).to_have_count(0)
    judge(page, "x")
    skipped, judged = judge(page, "ArrowRight"), []
    for _ in range(30):
        judged.append(item_id := shown_id(page))
        page.keyboard.press(str(int(item_id.split("-")[1]) % 3 + 1))
    assert judged[28] == skipped

    expect(headline).to_contain_text("Likely")
    report = client.report(client.call("GET", "models").json()["items"][0]["id"])
    assert report["calibration"]["audited"] == 30
    expect(headline).to_contain_text(f"{report['noise_rate']['high']:.1%}")
    expect(page.get_by_role("rowheader", name="a", exact=True)).to_be_visible()
    expect(link(page, "Start the quick check")).to_have_count(0)


def test_after_an_append_the_page_says_what_its_figures_leave_out(page, client, dataset_id):
    rows = table_rows(180)[150:]
    client.append(dataset_id, {name: [row[name] for row in rows] for name in rows[0]})
    page.goto(f"/#/{dataset_id}")
    expect(page.get_by_text("leave out 30 newer items")).to_be_visible()
    button(page, "Score again").click()
    expect(page.locator(".headline")).to_contain_text("of 180 items")
    expect(page.get_by_text("newer items")).to_have_count(0)


def test_content_that_does_not_predict_the_labels_is_said_to(page, client):
    labels = np.random.default_rng(0).choice(["a", "b", "c"], 150)
    rows = [row | {"label": label} for row, label in zip(table_rows(), labels, strict=True)]
    client.train(dataset_id := upload(client, csv_bytes(rows)))
    page.goto(f"/#/{dataset_id}")
    expect(page.locator(".headline")).to_contain_text("The content does not predict the labels")


def test_the_bulk_buttons_settle_no_random_draw(page, client, dataset_id):
    page.goto(f"/#/{dataset_id}/review")
    shown_id(page)
    button(page, "Grid").click()
    expect(page.get_by_text("8 random draws to judge one by one")).to_be_visible()
    expect(button(page, "Take the suggestions")).to_be_disabled()
    expect(button(page, "Keep their labels")).to_be_disabled()
    expect(page.locator(".tile .suggested")).to_have_count(0)

    for _ in range(4):
        button(page, "Next").press("Enter")
    expect(page.get_by_text("4 random draws to judge one by one")).to_be_visible()
    button(page, "Take the suggestions").click()
    expect(page.get_by_text("4 of 75 reviewed")).to_be_visible()
    page.locator(".tile.open").first.get_by_role("button", name="Keep").press("Enter")
    expect(page.get_by_text("5 of 75 reviewed")).to_be_visible()
    expect_saved(page)
    made = [(review["reason"], review["bulk"]) for review in record(client, dataset_id)]
    assert made == [("uncertain", True)] * 4 + [("audit", False)]


def test_only_the_user_changes_what_the_export_applies(page, client):
    rows = [row | {"trusted_label": "abc"[at % 3]} for at, row in enumerate(table_rows())]
    model_id = client.train(dataset_id := upload(client, csv_bytes(rows), trusted_sample="random"))
    assert client.report(model_id)["calibrated"]
    page.goto(f"/#/{dataset_id}/export")
    expect(page.get_by_label("Only reviews")).to_be_checked()

    everything = page.get_by_label("Reviews and the model's corrections")
    everything.check()
    page.get_by_label("Format: Scores").select_option("parquet")
    link(page, "Review").click()
    button(page, "Learn and start the next round").click()
    expect(page.get_by_text("Learning from your reviews")).to_be_visible()
    page.go_back()
    expect(everything).to_be_checked()
    expect(page.locator(".job")).to_have_count(0)
    expect(everything).to_be_checked()
    page.reload()
    expect(everything).to_be_checked()
    expect(page.get_by_label("Format: Scores")).to_have_value("parquet")
