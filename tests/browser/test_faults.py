"""Keys, and what the page does when the network or the service fails."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import FAILED_CALL, button, expect_saved, judge, link, record, shown_id
from tests.samples import csv_bytes, table_rows, upload, wait_for

pytestmark = pytest.mark.browser


@pytest.fixture
def dataset_id(client, page):
    """A scored dataset, with its review tab open."""
    client.train(dataset_id := upload(client, csv_bytes(table_rows())))
    page.goto(f"/#/{dataset_id}/review")
    shown_id(page)
    return dataset_id


def test_the_key_leaves_the_address_and_can_be_forgotten(page, key, provoked):
    assert key not in page.url
    button(page, "Sign out").click()
    assert key not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    provoked.append(FAILED_CALL)
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not know that key")
    page.get_by_label("API key").fill(f" {key} ")
    page.get_by_label("Remember").uncheck()
    button(page, "Sign in").click()
    expect(page.get_by_text("Drop a file or a folder")).to_be_visible()
    assert key not in page.evaluate("JSON.stringify(localStorage)")


def test_the_policy_lets_no_string_become_markup(page, provoked):
    provoked += ["Violation of require-trusted-types-for", "This document requires 'TrustedHTML'"]
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>bold</b>'")


def test_reviews_outlast_a_dropped_network_and_a_closed_tab(
    page, context, client, dataset_id, provoked
):
    provoked.append(FAILED_CALL)
    context.set_offline(True)
    first, second = judge(page, "k"), judge(page, "x")
    page.keyboard.press("u")
    expect(page.locator("#saving")).to_contain_text("3 reviews kept here")
    assert record(client, dataset_id) == []
    page.close()

    context.set_offline(False)
    (page := context.new_page()).goto("/")
    expect_saved(page)
    reviews = [(review["id"], review["action"]) for review in record(client, dataset_id)]
    assert reviews == [(first, "label"), (second, "discard"), (second, "undo")]


def test_a_review_is_repeated_under_one_key_until_it_is_taken(page, client, dataset_id, provoked):
    provoked.append(FAILED_CALL)
    keys = []
    answers = [
        lambda route: route.abort(),
        lambda route: route.fulfill(status=429, headers={"Retry-After": "1"}),
        lambda route: route.fulfill(content_type="text/html", body="A proxy's sign-in page"),
        lambda route: route.continue_(),
    ]

    def answer(route):
        keys.append(route.request.headers["idempotency-key"])
        answers.pop(0)(route)

    page.route("**/v1/datasets/*/reviews*", answer)
    item_id = judge(page, "k")
    expect_saved(page)
    assert keys == keys[:1] * 4
    assert [review["id"] for review in record(client, dataset_id)] == [item_id]


def test_a_refused_review_is_kept_until_the_user_decides(page, client, dataset_id, provoked):
    provoked.append(FAILED_CALL)
    refusal = {"status": 403, "json": {"detail": "This key only reads."}}
    page.route("**/v1/datasets/*/reviews*", lambda route: route.fulfill(**refusal), times=1)
    ids = [judge(page, "k"), judge(page, "k")]
    expect(page.get_by_role("alert")).to_contain_text("This key only reads")
    assert record(client, dataset_id) == []
    button(page, "Try again").click()
    expect_saved(page)
    assert [review["id"] for review in record(client, dataset_id)] == ids


def test_no_review_on_an_unseen_item_or_by_a_held_key_or_a_double_click(page, dataset_id):
    page.keyboard.down("k")
    page.keyboard.down("k")
    page.keyboard.up("k")
    expect(page.get_by_text("1 of 75 reviewed")).to_be_visible()
    page.locator(".option").first.dblclick()
    expect(page.get_by_text("2 of 75 reviewed")).to_be_visible()
    expect_saved(page)
    held = []
    page.route("**/v1/datasets/*/content*", lambda route: held.append(route))
    page.reload()
    expect(page.locator(".item .placeholder")).to_be_visible()
    page.keyboard.press("k")
    wait_for(lambda: page.title() and held)[0].continue_()
    shown_id(page)
    expect(page.get_by_text("0 of 75 reviewed")).to_be_visible()


def test_a_large_export_goes_straight_to_a_file(page, client, dataset_id):
    claimed = client.dataset(dataset_id) | {"items": 500_000}
    page.route(f"**/datasets/{dataset_id}?*", lambda route: route.fulfill(json=claimed))
    page.reload()
    # No test can answer the system's own dialog, so the file is one of the browser's.
    page.evaluate(
        """() => { window.showSaveFilePicker = async () => window.chosen =
            await (await navigator.storage.getDirectory()).getFileHandle("out", {create: true}) }"""
    )
    link(page, "Export").click()
    button(page, "Download: Scores").click()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    written = page.evaluate("async () => (await window.chosen.getFile()).text()")
    assert len(written.splitlines()) == 151
