"""Signing in and out, and the record of imports."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import FAILED_CALL, MARKUP, button
from tests.samples import csv_bytes, imported, table_rows, upload

pytestmark = pytest.mark.browser

HOME = "Drop a file or a folder"


def test_a_link_signs_in_once(context, deployment, client, key, provoked):
    link = deployment.command("sign-in", "--url", str(client.http.base_url)).strip()
    page = context.new_page()
    page.goto(link)
    expect(page.get_by_text(HOME)).to_be_visible()
    assert "sign-in" not in page.url
    assert key not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    with page.expect_response("**/v1/sign-out*"):
        button(page, "Sign out").click()
    provoked.append(FAILED_CALL)
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("was used or has expired")


def test_signing_out_reaches_other_tabs(context, key):
    tabs = open_tab, away, last = [context.new_page() for _ in range(3)]
    for tab in tabs:
        tab.goto("/")
        tab.get_by_label("API key").fill(key)
        tab.get_by_label("Remember").set_checked(tab is last)
        button(tab, "Sign in").click()
        expect(tab.get_by_text(HOME)).to_be_visible()
    away.goto("about:blank")
    button(last, "Sign out").click()
    expect(open_tab.get_by_label("API key")).to_be_visible()
    away.goto("/")
    for tab in tabs:
        expect(tab.get_by_label("API key")).to_be_visible()
        assert key not in tab.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_failed_append_is_shown_after_a_good_one(page, client):
    rows = table_rows(60)
    dataset_id = upload(client, csv_bytes(rows[:40]))
    client.call("POST", f"datasets/{dataset_id}/items", files={"file": (MARKUP, b"a,b\n1,2\n")})
    upload(client, csv_bytes(rows[40:]), f"datasets/{dataset_id}/items")
    imported(client, dataset_id)
    page.goto(f"/#/{dataset_id}/import")
    expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text("Failed")
    good = page.get_by_role("row").filter(has_text="Succeeded")
    expect(good.locator("td:nth-child(4)")).to_have_text(["20", "40"])
