"""The page in a real Chromium, as a person uses it."""

import re
from contextlib import contextmanager
from urllib.parse import urljoin

from playwright.sync_api import expect

from ui.workbench import PATIENCE

# What Chromium itself writes to the console for a refusal, and for a request with no answer.
REFUSED, OFFLINE = "status of 40", "net::ERR_"
CUT_OFF = """() => [...document.querySelectorAll("html, main *, body > *, .scroll")]
    .filter((e) => e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0)
    .filter((e) => e.localName === "html" || getComputedStyle(e).overflowX !== "visible")
    .filter((e) => !["input", "select"].includes(e.localName))
    .map((e) => `${e.localName}.${e.className}: ${e.textContent.slice(0, 60)}`)"""


@contextmanager
def visit(browser, address, width=1280, allowed=()):
    """A page that must end with no console error, and no request to anywhere else."""
    errors, requests = [], []
    viewport = {"width": width, "height": 800}
    with browser.new_context(viewport=viewport, reduced_motion="reduce") as context:
        context.set_default_timeout(1000 * PATIENCE)
        context.on("console", lambda said: said.type == "error" and errors.append(said.text))
        context.on("weberror", lambda thrown: errors.append(str(thrown.error)))
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        try:
            yield page
        finally:
            print(*set(errors), sep="\n")
    assert [error for error in errors if not any(text in error for text in allowed)] == []
    own = urljoin(address, "/")
    assert requests and [url for url in requests if not url.startswith((own, "data:"))] == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose(page, name, path, within=None):
    with page.expect_file_chooser() as chooser:
        press(within or page, name)
    chooser.value.set_files(path)


def begin_with(page, kind, name, path):
    choose(page, name, path, page.get_by_role("region", name=kind))


def field(page, label):
    """By the start of its label, which also holds its hint and its choices."""
    own = page.locator(f"xpath=//label[normalize-space(text()[1])={label!r}]")
    return own.locator("input, select")


def unfold(page, summary):
    page.locator("details:not([open]) > summary", has_text=summary).click()


def open_model(page, path):
    choose(page, "Open a model file", path)
    expect(field(page, "Model").locator("option:checked")).to_contain_text(path.stem)


def tile(page, label):
    return page.locator(".tile > :first-child", has_text=re.compile(f"^{label}")).locator(
        "+ strong"
    )


def number(locator):
    return float(locator.inner_text().rstrip("%\u00a0").replace(",", ""))


def heading_is(page, text):
    expect(page.locator("h1")).to_have_text(text)


def report_is(page, title):
    expect(page.frame_locator("iframe").locator("h1")).to_have_text(title)


def cut_off(page):
    """What is wider than its place, in the page or in its report."""
    return [found for frame in page.frames for found in frame.evaluate(CUT_OFF)]
