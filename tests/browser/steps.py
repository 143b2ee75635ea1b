"""What a user does in the page."""

import csv

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
FAILED_CALL = "Failed to load resource"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def choose_file(page, name, data):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a file").click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def dataset_id_of(page):
    return page.url.split("/")[-2]


def shown_id(page):
    """Waits until the item can be seen."""
    expect(page.locator(".item .content :is(img, p, dl)").first).to_be_visible()
    return page.locator(".item .id").text_content()


def judge(page, key):
    """Presses a review's key, and returns the id of the item that got it."""
    item_id = shown_id(page)
    page.keyboard.press(key)
    return item_id


def expect_saved(page):
    expect(page.locator("#saving")).to_have_text("All reviews saved")


def record(client, dataset_id):
    """The service's record of reviews, oldest first."""
    reviews = client.call("GET", f"datasets/{dataset_id}/reviews", params={"limit": 1000})
    return reviews.json()["items"][::-1]


def download(page, title):
    with page.expect_download() as started:
        button(page, f"Download: {title}").click()
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
