"""The manual's commands and examples work, and its pages agree with the code."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

from grainsort.cli.main import main
from grainsort.runtime.line import sources
from grainsort.runtime.registers import Register
from grainsort.spec.registers import register_table

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "bitstreams/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXTENDING = ROOT / "docs/design/extending.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S))


def commands(text):
    lines = re.findall(r"^ *grainsort ([^|>\n]+)", text.replace("\\\n", " "), re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture(scope="module")
def followed(cli, tmp_path_factory):
    """The folder in which the tutorial has been followed."""
    folder = tmp_path_factory.mktemp("tutorial")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for arguments in commands(blocks(ROOT / "docs/start/tutorial.md", "sh")):
            cli(*arguments)
        yield folder


def test_the_tutorial_leaves_what_it_promises(followed):
    promised = ["kernels.csv", "training.html", "lot.html", "lot.csv", "project/manifest.json"]
    assert [name for name in promised if not (followed / name).stat().st_size] == []
    assert list(followed.glob("seen/*.png"))


def test_the_demo_grades_a_tray_on_the_virtual_board(followed):
    summary = json.loads((followed / "demo/summary.json").read_text())
    share = summary["vitreous_share"]
    assert summary["mismatches"] == 0 and summary["latency_cycles"] <= 12
    assert share["low"] < summary["true_vitreous_share"] < share["high"] < share["low"] + 0.25
    assert "module grainsort_core(" in (followed / "demo/hdl/grainsort_core.v").read_text()
    assert (followed / "demo/synthetic-tray-annotated.png").stat().st_size > 100_000


def test_the_api_page_runs(followed):
    names = {}
    exec(blocks(ROOT / "docs/reference/api.md", "python"), names)
    assert (
        set(names["names"]) >= {"vitreous", "starchy"} and names["manifest"]["core"] == "unrolled"
    )


@pytest.mark.long
def test_the_readme_runs(cli, followed, capsys):
    (followed / "kernels").symlink_to("demo/synthetic-durum")
    for arguments in commands(blocks(ROOT / "README.md", "sh")):
        cli(*arguments)
    exec(blocks(ROOT / "README.md", "python"), {})
    assert "vitreous" in capsys.readouterr().out


@each_page
def test_every_command_shown_has_those_options(page):
    shown = blocks(page, "sh") + "\n".join(re.findall(r"^    grainsort .*", page.read_text(), re.M))
    for arguments in commands(shown):
        command, context = main, click.Context(main)
        while isinstance(command, click.Group):
            command = command.get_command(context, arguments.pop(0))
        assert command is not None
        command.make_parser(click.Context(command)).parse_args(arguments)


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_register_page_is_the_map():
    assert register_table(Register) in (ROOT / "docs/reference/registers.md").read_text()


def test_the_commands_page_names_every_option():
    script = [sys.executable, ROOT / "scripts/commands_page.py"]
    fresh, page = (
        subprocess.check_output(script, text=True),
        (ROOT / "docs/commands.md").read_text(),
    )
    names = re.compile(r"^## .*|^  (?:-\w, )?--[\w-]+", re.M)
    assert names.findall(page) == names.findall(fresh)


def test_the_readme_lists_every_page():
    index = (ROOT / "README.md").read_text().partition("## Manual")[2]
    pages = [str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page})" not in index] == []


def test_the_extending_page_names_files_that_exist():
    paths = re.findall(r"\b\w+/[\w/]+\.py", EXTENDING.read_text())
    folders = [ROOT, *ROOT.glob("*/grainsort")]
    assert paths and [p for p in paths if not any((f / p).is_file() for f in folders)] == []


def test_the_extending_page_adds_a_source(monkeypatch, tmp_path):
    example = re.search(r"def _array_frames.*?(?=```)", EXTENDING.read_text(), re.S)[0]
    names = dict(vars(sources))
    exec(example, names)
    monkeypatch.setattr(sources, "SOURCE_KINDS", (names["kind"], *sources.SOURCE_KINDS))
    strip = np.random.default_rng(0).integers(0, 256, (24, 16, 3), np.uint8)
    np.save(tmp_path / "frames.npy", [strip[:16], strip[8:]])
    source = sources.open_source(str(tmp_path / "frames.npy"), advance=-8)
    assert np.array_equal(np.concatenate([chunk.rgb for chunk in source.chunks]), strip)


def test_only_the_commands_page_has_tables_of_options():
    assert [
        page.name for page in PAGES if re.search(r"^\| options? \|", page.read_text(), re.M)
    ] == []


def test_the_glossary_defines_each_word_once():
    words = re.findall(r"^\| \*\*(.+?)\*\*", (ROOT / "docs/start/glossary.md").read_text(), re.M)
    assert words and sorted(words) == sorted(set(words))
