"""The page in a real Chromium."""

import os
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from grainsort.runtime import Model
from ui.workbench import HOSTILE_CLASSES, HOSTILE_FILE, PATIENCE, served
from vision.trays import blank, draw

HEAVY = ("sklearn", "scipy", "matplotlib", "amaranth", "cocotb")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        stop = pytest.fail if os.environ.get("GRAINSORT_REQUIRE_DATA") else pytest.skip
        stop("chromium is not on the PATH")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def visit(browser, address, width=1280):
    """A page that must end with no console error, and no request to anywhere else."""
    errors, requests = [], []
    viewport = {"width": width, "height": 800}
    with browser.new_context(viewport=viewport, reduced_motion="reduce") as context:
        context.set_default_timeout(1000 * PATIENCE)
        context.on("console", lambda said: said.type == "error" and errors.append(said.text))
        context.on("weberror", lambda thrown: errors.append(thrown.error))
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        page.goto(address)
        yield page
    assert errors == []
    own = address.partition("?")[0]
    assert requests and [url for url in requests if not url.startswith((own, "data:"))] == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose(page, name, path):
    with page.expect_file_chooser() as chooser:
        press(page, name)
    chooser.value.set_files(path)


def open_model(page, path):
    choose(page, "Open a model file", path)
    expect(page.get_by_role("combobox", name="Model").locator("option:checked")).to_contain_text(
        path.stem
    )


def tile(page, label):
    return page.locator(".tile", has_text=label).locator("strong")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture
def rice(data, tmp_path):
    """Class folders of real pictures, and a scan tiled from others: 8 basmati, then 4 karacadag."""
    others = []
    for variety, count in ("basmati", 8), ("karacadag", 4):
        pictures = sorted((data / "rice-varieties" / variety).glob("*.jpg"))
        (tmp_path / "rice" / variety).mkdir(parents=True)
        for picture in pictures[:25]:
            shutil.copy(picture, tmp_path / "rice" / variety)
        others += [np.asarray(Image.open(picture).convert("RGB")) for picture in pictures[-count:]]
    scan = np.vstack([np.hstack(others[start : start + 4]) for start in (0, 4, 8)])
    Image.fromarray(scan).save(tmp_path / "scan.png")
    return tmp_path / "rice", tmp_path / "scan.png"


def test_from_real_pictures_to_a_graded_lot_and_a_running_line(browser, rice, model_file, tmp_path):
    with served(tmp_path / "workspace", GRAINSORT_TOKEN="a-token-for-the-tests") as (_, address):
        with visit(browser, address) as page:
            choose(page, "Choose a folder", rice[0])
            expect(page.locator(".legend")).to_have_text("basmati1")
            expect(tile(page, "karacadag")).to_have_text("25")
            page.get_by_label("Recipe").first.select_option("seeds")
            press(page, "Train")
            page.get_by_role("img", name="Loss against iteration").wait_for()
            expect(page.frame_locator("iframe").locator("h1")).to_have_text("Training report")
            with page.expect_download() as download:
                follow(page, "Download the model")
            assert Model.load(download.value.path()).training.accuracy > 0.95

            follow(page, "Grade a lot")
            expect(page.locator("h1")).to_have_text("Grade a lot")
            choose(page, "Choose files", rice[1])
            expect(page.frame_locator("iframe").locator("h1")).to_have_text("Lot report")
            expect(tile(page, "Objects")).to_have_text("12")
            expect(page.locator(".legend")).to_contain_text("karacadag")
            box = page.locator(".viewer").bounding_box()
            cell = min(box["width"] / 4, box["height"] / 3)
            third_row = {"x": (box["width"] - cell) / 2, "y": box["height"] / 2 + cell}
            page.locator(".viewer").click(position=third_row)
            expect(page.locator(".kernel h2")).to_have_text("Item 10: karacadag")
            expect(page.locator(".features")).to_contain_text("area")
            page.locator(".correct").get_by_role("button", name="basmati").click()
            expect(page.locator(".kernel")).to_contain_text("kept for the next training")
            follow(page, "Train")
            page.locator("aside a[href^='#train/']").click()
            expect(page.get_by_label("Also learn from 1 kernel")).to_be_checked()

            follow(page, "Line")
            expect(page.locator("h1")).to_have_text("The line is stopped")
            open_model(page, model_file)
            page.get_by_label("starchy").check()
            press(page, "Start")
            expect(page.locator("h1")).to_have_text("Running, valves closed")
            press(page, "Arm")
            expect(tile(page, "Rejected")).not_to_have_text("0")
            expect(page.locator("h1")).to_have_text("Running, armed")
            seen = int(tile(page, "Objects").inner_text().replace(",", ""))

        with visit(browser, address, width=360) as page:
            follow(page, "Line armed")
            expect(page.locator("h1")).to_have_text("Running, armed")
            expect(tile(page, "Objects")).not_to_have_text(f"{seen:,}")
            assert fits(page)
            press(page, "Stop")
            expect(page.frame_locator("iframe").locator("h1")).to_have_text("Lot report")
            follow(page, "Hardware")
            expect(page.get_by_role("button", name="Synthesise")).to_be_enabled()
            assert fits(page)


@pytest.fixture
def light(tmp_path):
    """A workbench, with its jobs, that can import no more than the board has."""
    block = f"import sys; sys.modules.update(dict.fromkeys({HEAVY}))"
    (tmp_path / "sitecustomize.py").write_text(block)
    with served(tmp_path / "workspace", PYTHONPATH=str(tmp_path)) as (_, address):
        yield address


def test_hostile_names_stay_text_on_a_phone_with_the_light_install(
    browser, light, hostile_file, tray, tmp_path
):
    def shows_as_text(*names):
        for name in names:
            expect(page.locator("main")).to_contain_text(name)
        assert all(not frame.locator("img[src=x], h1 b").count() for frame in page.frames)
        assert fits(page)

    with visit(browser, light, width=360) as page:
        open_model(page, hostile_file)
        choose(page, "Choose files", shutil.copy(tray, tmp_path / HOSTILE_FILE))
        expect(page.frame_locator("iframe").locator("body")).to_contain_text(HOSTILE_CLASSES[0])
        expect(page.locator(".legend")).to_contain_text(HOSTILE_CLASSES[1])
        press(page, "Next most doubtful")
        expect(page.locator(".correct")).to_contain_text(HOSTILE_CLASSES[0])
        shows_as_text(HOSTILE_FILE, *HOSTILE_CLASSES)

        follow(page, "Line")
        page.get_by_label(HOSTILE_CLASSES[1]).check()
        press(page, "Start")
        expect(tile(page, "Objects")).to_have_text(re.compile("^[1-9]"))
        shows_as_text("<b>hacked", *HOSTILE_CLASSES)

        follow(page, "Hardware")
        shows_as_text("<b>hacked", "needs amaranth")
        follow(page, "Train")
        shows_as_text("needs sklearn")


def test_moving_a_tray_of_2000_kernels_redraws_no_outline(browser, light, model_file, tmp_path):
    rgb = blank(rows=1650, columns=2050)
    for index in range(2000):
        draw(rgb, 45 + index % 50 * 40, 45 + index // 50 * 40, 30, 14, 37 * index)
    Image.fromarray(rgb).save(tmp_path / "tray.png", compress_level=1, dpi=(150, 150))
    strokes_in_20_frames = """async (canvas) => {
        let strokes = 0;
        const context = canvas.getContext("2d"), stroke = context.stroke;
        context.stroke = (path) => (strokes++, stroke.call(context, path));
        const before = canvas.toDataURL(), later = window.setTimeout;
        window.setTimeout = () => {};  // a busy machine's slow frame is no pause
        for (let frame = 0; frame < 20; frame++) {
            canvas.dispatchEvent(new WheelEvent("wheel", {deltaY: -10, clientX: 500}));
            await new Promise(requestAnimationFrame);
        }
        window.setTimeout = later;
        return [strokes, canvas.toDataURL() !== before];
    }"""
    with visit(browser, light) as page:
        open_model(page, model_file)
        choose(page, "Choose files", tmp_path / "tray.png")
        expect(page.locator(".legend button").first).to_be_visible()
        assert (
            sum(int(n.replace(",", "")) for n in page.locator(".legend strong").all_inner_texts())
            == 2000
        )
        assert page.locator(".viewer").evaluate(strokes_in_20_frames) == [0, True]
