import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)

# The policy's violations reach the console as errors too. This catches any that would not.
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error(`Violation of ${event.violatedDirective}`))"""


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium")
    assert path, "The browser tests need `chromium` on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def provoked():
    """A test adds the start of each console error that it causes on purpose."""
    return []


@pytest.fixture
def context(browser, client, provoked):
    """Fails the test on a console error, an exception, an alert, or a call to another host."""
    url, faults = str(client.http.base_url), []

    def on_dialog(dialog):
        if dialog.type != "beforeunload":
            faults.append(f"Dialog: {dialog.message}")
        dialog.accept()

    with browser.new_context(base_url=url) as context:
        context.set_default_timeout(60_000)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("console", lambda line: line.type == "error" and faults.append(line.text))
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("dialog", on_dialog)
        own = (url, f"blob:{url}", "data:")
        context.on("request", lambda call: call.url.startswith(own) or faults.append(call.url))
        yield context
    assert [fault for fault in faults if not fault.startswith(tuple(provoked))] == []


@pytest.fixture
def key(client):
    return client.http.headers["Authorization"].removeprefix("Bearer ")


@pytest.fixture
def page(context, key):
    """The first view, opened by the link that `serve` prints."""
    page = context.new_page()
    page.goto(f"/#key={key}")
    expect(page.get_by_text("Drop a file or a folder")).to_be_visible()
    return page
