"""The page's words, its phone layout and its print, on a workspace from release 0.1.0."""

import ast
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from grainsort import ui
from ui.browser import (
    CUT_OFF,
    choose,
    cut_off,
    field,
    follow,
    open_model,
    press,
    report_is,
    tile,
    unfold,
    visit,
)
from ui.workbench import opened

STORED = Path(__file__).parents[1] / "released/stored"
SOURCE = Path(ui.__file__).parents[1]
# The page sets these with controls of other names.
INDIRECT = (
    "good-only good-loss confidence reject keep reject-band price optimise references backing"
)


@pytest.fixture
def bench(tmp_path):
    with opened(shutil.copytree(STORED / "workspace", tmp_path / "workspace")) as bench:
        yield bench


def messages():
    for package in "data", "lot", "runtime/line", "training", "vision", "ui":
        for file in (SOURCE / package).rglob("*.py"):
            nodes = [] if "importing" in file.parts else list(ast.walk(ast.parse(file.read_text())))
            docs = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docs)
            yield from (text for text in texts if isinstance(text, str) and "--" in text)


def test_messages_name_the_page_s_fields(browser, address):
    reword = "async (texts) => texts.map((await import('/static/labels.js')).reworded)"
    with visit(browser, address) as page:
        said = page.evaluate(reword, [*messages(), "--dpi.png: is cut; clear --mass"])
    assert len(said) > 80 and said.pop() == "--dpi.png: is cut; clear “Sample's mass, in grams”"
    left = set(re.findall(r"--[a-z][a-z-]+", re.sub("`.*?`", "", "\n".join(said))))
    scripts = "".join(file.read_text() for file in (SOURCE / "ui/static").rglob("*.js"))
    fields = re.findall(r'form\.(?:field|tick)\("(\w+)"', scripts)
    own = {f"--{name.replace('_', '-')}" for name in [*fields, *INDIRECT.split()]}
    assert len(own) > 40 and own & left <= {"--line"}  # in the advice to build a bitstream


@pytest.mark.long
def test_a_released_workspace_opens_whole_on_a_phone(browser, bench, address):
    keys = {
        kind: items[0]["key"]
        for kind in ("data", "models", "lots", "runs")
        for items in [bench.get("workspace")[kind]]
    }
    with visit(browser, f"{address}#train/{keys['data']}", width=320) as page:
        expect(tile(page, "starchy")).to_have_text("12")
        expect(page.get_by_label("Also learn from 1 kernel")).to_be_checked()
        unfold(page, "More settings")
        expect(field(page, "Scale, in dpi")).to_have_value("100")
        assert cut_off(page) == []
        for view, report in (
            (f"model/{keys['models']}", "Training report"),
            (f"line/{keys['runs']}", "Lot report"),
            (f"grade/{keys['lots']}", "Lot report"),
        ):
            page.goto(f"{address}#{view}")
            page.reload()
            report_is(page, report)
            assert page.main_frame.evaluate(CUT_OFF) == []
        expect(page.locator(".grade").first).to_contain_text("US durum subclass")
        expect(page.locator(".legend")).to_contain_text("starchy3")
        press(page, "Next most doubtful")
        expect(page.locator(".features")).to_contain_text("stream grey variance")
        assert page.main_frame.evaluate(CUT_OFF) == []
        for tab, title in ("Hardware", "Synthetic durum"), ("Line", "The line is stopped"):
            follow(page, tab)
            expect(page.locator("h1")).to_contain_text(title)
            assert cut_off(page) == []
        expect(page.get_by_label("starchy")).to_be_checked()


@pytest.mark.long
def test_a_lot_has_the_user_s_own_grade_on_top_and_prints_as_its_report(
    browser, address, tray, model_file
):
    with visit(browser, f"{address}#grade", width=320) as page:
        open_model(page, model_file)
        choose(page, "Load your own standard", STORED / "grades.json")
        expect(field(page, "Standard").locator("option:checked")).to_contain_text("Mill contract")
        choose(page, "Choose files", tray)
        report_is(page, "Lot report")
        expect(page.locator("main .card > :first-child").first).to_contain_text(
            re.compile("^Mill contract")
        )
        assert cut_off(page) == []
        page.set_viewport_size({"width": 700, "height": 1000})
        page.locator("iframe").evaluate("frame => { frame.style.width = '680px'; }")  # of A4
        assert page.frames[1].evaluate(CUT_OFF) == []
        page.emulate_media(media="print")
        for hidden in "header", "aside", "iframe", ".inspect":
            expect(page.locator(hidden)).to_be_hidden()
        assert page.locator(".paper").bounding_box()["height"] > 1000
        assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf())) <= 4
