import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from grainsort import training
from grainsort.runtime import Model
from grainsort.vision.synthetic import render_tray, write_training_folder
from ui.workbench import HOSTILE_CLASSES, PATIENCE, opened, serving


@pytest.fixture(scope="session")
def durum(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic") / "durum"
    write_training_folder(folder, scans=2, count=30, dpi=150)
    return folder


@pytest.fixture(scope="session")
def model_file(durum):
    options = training.Options(features=("stream",), hidden=())
    training.train(training.load(durum, options), options).model.save(durum.with_suffix(".json"))
    return durum.with_suffix(".json")


@pytest.fixture(scope="session")
def hostile_file(model_file):
    path = model_file.with_name("<b>hacked.json")
    replace(Model.load(model_file), classes=HOSTILE_CLASSES).save(path)
    return path


@pytest.fixture(scope="session")
def tray(durum):
    render_tray(30, seed=5, dpi=150).save(path := durum.with_name("tray.png"))
    return path


@pytest.fixture(scope="module")
def browser(missing_tool):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing_tool("chromium is not on the PATH")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def address(bench):
    with serving(bench) as address:
        yield address


@pytest.fixture
def bench(tmp_path):
    with opened(tmp_path / "workspace") as bench:
        yield bench
