"""A reload and a lost connection, at every step of an upload, a job and the line."""

import os
import signal
import threading
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from grainsort.ui import jobs, line_controller
from ui.browser import (
    OFFLINE,
    REFUSED,
    begin_with,
    choose,
    field,
    follow,
    heading_is,
    press,
    report_is,
    tile,
    unfold,
    visit,
)
from ui.workbench import until

pytestmark = pytest.mark.long


@pytest.fixture
def held(monkeypatch):
    """Each job stands still from its start, until the test lets it go."""
    waiting, start = [], jobs.TaskProcess.__init__

    def hold(self, *given):
        start(self, *given)
        os.kill(self._process.pid, signal.SIGSTOP)
        waiting.append(self)

    monkeypatch.setattr(jobs.TaskProcess, "__init__", hold)
    return waiting


def tell(job, number):
    with suppress(ProcessLookupError):
        os.kill(job._process.pid, number)


def interrupt(page, held, task):
    """Reload and go offline at each step that the job names. It ends while the page is away."""
    panel, title = page.locator(".job"), None
    expect(panel).to_be_visible()
    job = held.pop(0)
    assert job.status()["task"] == task
    while job.running:
        title = job.status()["title"]
        page.reload()
        expect(page.locator(".job, .report").first).to_be_visible()
        if task == "grade" and not panel.count():  # it has saved all, and only has to exit
            return tell(job, signal.SIGCONT)
        expect(panel).to_contain_text(title)
        page.context.set_offline(True)
        expect(panel).to_contain_text("No connection")
        tell(job, signal.SIGCONT)
        until(lambda title=title: not job.running or job.status()["title"] != title)
        if job.running:
            tell(job, signal.SIGSTOP)
            page.wait_for_timeout(500)  # for what it had said already
        if job.running:
            page.context.set_offline(False)
            expect(panel).to_contain_text(job.status()["title"])
    page.context.set_offline(False)


def test_every_step_from_good_product_to_a_graded_lot(browser, address, held, durum, tray):
    with visit(browser, address, allowed=[OFFLINE]) as page:
        begin_with(page, "Good product alone", "Choose a folder", durum / "vitreous")
        interrupt(page, held, "preview")
        unfold(page, "More settings")
        field(page, "Number of kernels").fill("600")
        press(page, "Teach")
        interrupt(page, held, "train")
        expect(page.locator("main")).to_contain_text("What would be ejected")
        interrupt(page, held, "trial")
        expect(page.locator("main")).to_contain_text("600 kernels of")
        choose(page, "Open a picture or video", tray)
        interrupt(page, held, "look")
        expect(page.get_by_label("Picture", exact=True)).to_have_value("tray.png")
        expect(page.locator(".legend")).to_contain_text("passes")
        follow(page, "Grade a lot")
        heading_is(page, "Grade a lot")
        choose(page, "Choose files", tray)
        interrupt(page, held, "grade")
        report_is(page, "Lot report")
        follow(page, "Train")
        begin_with(page, "A mixed lot", "Choose files", tray)
        interrupt(page, held, "explore")
        expect(page.get_by_label("Name of group-01")).to_be_enabled()


def test_an_upload_is_whole_or_absent(browser, bench, address, model_file, tray):
    bench.add_model(model_file)
    files = [{"name": f"{k}.txt", "mimeType": "text/plain", "buffer": b"?"} for k in range(50)]
    with visit(browser, f"{address}#grade", allowed=[OFFLINE]) as page:
        page.route("**/uploads/*?name=40.txt*", lambda route: route.abort())
        choose(page, "Choose files", files)
        expect(page.locator(".drop progress")).to_have_js_property("value", 40)
        page.reload()
        expect(page.locator("#alert")).to_contain_text("interrupted, so none of it was kept")
        assert bench.get("workspace")["lots"] == [] and not list(bench.root.rglob("*.txt"))

        page.route("**/uploads/*/lots", lambda route: (route.fetch(), route.abort()), times=1)
        page.context.set_offline(True)
        choose(page, "Choose files", tray)
        expect(page.locator(".drop")).to_contain_text("No connection")
        page.context.set_offline(False)
        expect(tile(page, "Objects")).to_have_text("30")
        assert len(bench.get("workspace")["lots"]) == 1


def test_a_failed_lot_keeps_its_model_and_mass(
    browser, bench, address, model_file, hostile_file, tray
):
    older, _ = bench.add_model(model_file), bench.add_model(hostile_file)
    lot = bench.upload("lots", {"tray.png": tray.read_bytes()})
    bench.work(lot, "grade", "failed", model=older, mass="1.2", dpi="fine")
    with visit(browser, f"{address}#grade/{lot[5:]}") as page:
        expect(page.locator(".problem")).to_contain_text("“Scale, in dpi”: 'fine' is not a number")
        expect(field(page, "Model")).to_have_value(older)
        field(page, "Scale, in dpi").fill("")
        page.reload()
        press(page, "Grade")
        expect(tile(page, "Thousand-kernel weight")).to_have_text("40 g")
        unfold(page, "Grade again")
        field(page, "Sample's mass, in grams").fill("0.6")
        press(page, "Grade")
        expect(tile(page, "Thousand-kernel weight")).to_have_text("20 g")


def test_the_line_s_state_and_form_stay_true(
    browser, bench, address, model_file, hostile_file, monkeypatch
):
    other, model = bench.add_model(hostile_file), bench.add_model(model_file)
    with visit(browser, f"{address}#line", allowed=[OFFLINE, REFUSED]) as page:
        page.get_by_label("starchy").check()
        page.get_by_label("border").uncheck()
        for key in other, model:
            field(page, "Model").select_option(key)
        page.reload()
        expect(page.get_by_label("starchy")).to_be_checked()
        expect(page.get_by_label("border")).not_to_be_checked()

        page.context.set_offline(True)
        heading_is(page, "No connection")
        expect(page.get_by_role("button", name="Start")).to_be_disabled()
        key = bench.post("line/start", model=model, reject=["starchy"])["key"]  # from another page
        bench.post("line/arm", key=key)
        page.context.set_offline(False)
        heading_is(page, "Running, armed")
        expect(page.locator(".rule")).to_contain_text("starchy")

        page.route("**/api/line**", lambda route: None)  # silence, as from a pulled cable
        page.route("**/api/line/**", lambda route: None)
        heading_is(page, "No connection")
        expect(page.locator("main")).to_contain_text("may still be running and armed")
        page.unroute_all()
        heading_is(page, "Running, armed")

        unfold(page, "Change model")
        unfold(page, "Device")
        field(page, "Scale, in dpi").fill("0")
        press(page, "Change")
        for _ in range(2):
            expect(page.locator(".problem")).to_contain_text("not a usable scale")
            heading_is(page, "Running, armed")
            page.reload()
        expect(field(page, "Scale, in dpi")).to_have_value("0")

        prepare, ready = line_controller.prepare_run, threading.Event()
        monkeypatch.setattr(line_controller, "_compete", lambda *both: True)  # as on a board
        monkeypatch.setattr(
            line_controller, "prepare_run", lambda *given: ready.wait(99) and prepare(*given)
        )
        field(page, "Scale, in dpi").fill("")
        press(page, "Change")
        for _ in range(2):
            heading_is(page, "Starting, valves closed")
            page.reload()
        ready.set()
        heading_is(page, "Running, valves closed")
        expect(page.locator(".rule")).to_contain_text("starchy")
        assert bench.get("line")["key"] != key
