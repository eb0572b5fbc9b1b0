"""The page in a real Chromium."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from grainsort.runtime import Model
from ui.browser import begin_with, choose, cut_off, field, follow, open_model, press, tile, visit
from ui.workbench import HOSTILE_CLASSES, HOSTILE_FILE, served
from vision.trays import blank, draw

HEAVY = ("sklearn", "scipy", "matplotlib", "amaranth", "cocotb")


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
            begin_with(page, "Sorted classes", "Choose a folder", rice[0])
            expect(page.locator(".legend")).to_have_text("basmati1")
            expect(tile(page, "karacadag")).to_have_text("25")
            field(page, "Recipe").select_option("seeds")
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
            expect(tile(page, "Ejected")).not_to_have_text("0")
            expect(page.locator("h1")).to_have_text("Running, armed")
            seen = int(tile(page, "Objects").inner_text().replace(",", ""))

        with visit(browser, address, width=360) as page:
            follow(page, "Line armed")
            expect(page.locator("h1")).to_have_text("Running, armed")
            expect(tile(page, "Objects")).not_to_have_text(f"{seen:,}")
            assert cut_off(page) == []
            press(page, "Stop")
            expect(page.frame_locator("iframe").locator("h1")).to_have_text("Lot report")
            follow(page, "Hardware")
            expect(page.get_by_role("button", name="Synthesise")).to_be_enabled()
            assert cut_off(page) == []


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
        assert cut_off(page) == []

    with visit(browser, light, width=360) as page:
        open_model(page, hostile_file)
        choose(page, "Choose files", shutil.copy(tray, tmp_path / HOSTILE_FILE))
        expect(page.frame_locator("iframe").locator("body")).to_contain_text(HOSTILE_CLASSES[0])
        expect(page.locator(".legend")).to_contain_text(HOSTILE_CLASSES[1])
        press(page, "Next most doubtful")
        expect(page.locator(".correct")).to_contain_text(HOSTILE_CLASSES[0])
        shows_as_text(HOSTILE_FILE, *HOSTILE_CLASSES)

        follow(page, "Line")
        page.get_by_role("checkbox", name=HOSTILE_CLASSES[1]).check()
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
