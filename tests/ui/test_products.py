"""A product, set up from start to end in a real Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from ui.browser import (
    begin_with,
    choose,
    cut_off,
    field,
    follow,
    heading_is,
    number,
    press,
    report_is,
    tile,
    unfold,
    visit,
)
from ui.workbench import save_video, until

A_SHARE = re.compile(r"\d\s%")


def sized(small, large):
    return pytest.mark.parametrize("count", [small, pytest.param(large, marks=pytest.mark.long)])


def pictures(data, variety, count):
    return sorted((data / "rice-varieties" / variety).glob("*.jpg"))[:count]


@sized(40, 300)
def test_from_good_rice_alone_to_a_running_full_chute(browser, bench, address, data, count):
    with visit(browser, address) as page:
        begin_with(page, "Good product alone", "Choose files", pictures(data, "jasmine", count))
        expect(tile(page, "good")).to_have_text(str(count))
        unfold(page, "More settings")
        field(page, "Number of kernels").fill(str(15 * count))
        press(page, "Teach")

        expect(page.locator(".legend")).to_contain_text("passes")
        seen = []
        for step in "0", "6":
            page.get_by_label("Sensitivity").fill(step)
            passing = page.locator(".legend button", has_text="passes").locator("strong")
            curve = page.get_by_role("img", name="Defects removed").evaluate("c => c.toDataURL()")
            seen.append((number(tile(page, "Good grain lost")), -number(passing), curve))
        assert seen[0][0] < seen[1][0] and seen[0][1] < seen[1][1] and seen[0][2] != seen[1][2]
        assert number(tile(page, "Defects removed")) > 80
        expect(page.locator(".legend")).to_contain_text("spotted")
        expect(page.locator("main")).to_contain_text("The defects are made from your good kernels")

        follow(page, "Run the line")
        expect(page.locator("main")).to_contain_text("About 20")
        press(page, "Start")
        heading_is(page, "Running, valves closed")
        press(page, "Arm")
        heading_is(page, "Running, armed")
        now = bench.get("line")
        assert (now["width"], len(now["spans"]), now["sensitivity"]) == (2048, 64, 0.2)
        page.get_by_label("Sensitivity").fill("3")
        expect(tile(page, "Ejected")).to_have_text(re.compile("^[1-9]"))
        for figure in "Defects removed", "Good grain lost":
            expect(tile(page, figure)).to_have_text(A_SHARE)
        # The page may still show the last sensitivity's figures, which the report would not have.
        until(lambda: (now := bench.get("line"))["sensitivity"] == 0.02 and now["separation"])
        page.set_viewport_size({"width": 360, "height": 700})
        assert cut_off(page) == []
        press(page, "Stop")
        report_is(page, "Lot report")
        expect(page.locator("main")).to_contain_text("about 2")
        assert number(tile(page, "Good grain lost")) < 15


@sized(15, 100)
def test_from_a_mixed_lot_to_a_model(browser, bench, address, data, tmp_path, count):
    varieties = ["basmati", "karacadag", "ipsala"][: 2 + (count > 15)]
    (lot := tmp_path / "lot").mkdir()
    for variety in varieties:
        for picture in pictures(data, variety, count):
            shutil.copy(picture, lot / f"{variety}-{picture.name}")
    with visit(browser, address) as page:
        begin_with(page, "A mixed lot", "Choose a folder", lot)
        expect(page.get_by_label("Name of group-01")).to_be_enabled()
        for group in page.locator(".class").all():  # as a person would, by what most look like
            shown = [img.get_attribute("alt").split("/")[1] for img in group.locator("img").all()]
            usual = max(varieties, key=lambda name: sum(f.startswith(name) for f in shown))
            group.locator("input").fill(usual)
        press(page, "Apply the names")
        expect(page.locator(".class input")).to_have_count(len(varieties))
        expect(page.get_by_label("Name of basmati")).to_have_value("basmati")
        field(page, "Recipe").select_option("seeds")
        press(page, "Train")
        report_is(page, "Training report")
        assert number(tile(page, "Accuracy")) > 90
    (model,) = bench.get("workspace")["models"]
    assert model["classes"] == sorted(varieties) and model["samples"] == count * len(varieties)


@pytest.mark.long
def test_from_captured_kernels_to_a_sorted_video(browser, address, tmp_path):
    with visit(browser, address) as page:
        press(page.get_by_role("region", name="Good product alone"), "Capture with a camera")
        field(page, "Source").select_option("clip")
        choose(page, "Open a picture or video", save_video(tmp_path / "belt.avi", kernels=100))
        expect(field(page, "Picture or video")).not_to_have_value("")
        field(page, "Kernels to capture").fill("60")
        press(page, "Capture")
        expect(page.locator(".class")).to_contain_text("60 pictures")
        unfold(page, "More settings")
        field(page, "Number of kernels").fill("600")
        press(page, "Teach")
        expect(tile(page, "Defects removed")).to_have_text(A_SHARE)
        follow(page, "Run the line")
        heading_is(page, "The line is stopped")
        field(page, "Source").select_option("clip")
        press(page, "Start")
        heading_is(page, "Running, valves closed")
        report_is(page, "Lot report")
        assert number(tile(page, "Objects")) >= 85  # some touch, and are not parted
        assert number(page.locator("main tr", has_text="good").locator("td").nth(1)) >= 70
