"""The tasks of the Hardware page."""

import shutil
import tempfile
from pathlib import Path

from grainsort.commands.bench import BenchOptions, bench
from grainsort.commands.build import BuildOptions, build, count_resources
from grainsort.commands.verify import VerifyOptions, verify
from grainsort.files import write_whole
from grainsort.progress import announce
from grainsort.spec.boards import DEFAULT_BOARD
from grainsort.ui.form import Form
from grainsort.ui.workspace import Item, Workspace


def build_project(workspace: Workspace, model: Item, form: Form) -> None:
    announce("Generating Verilog")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "grainsort-project"
        options = form.options(
            BuildOptions, "board core line", model_file=model.model_file, output=folder
        )
        manifest = build(options).json
        archive = shutil.make_archive(str(folder), "zip", scratch, folder.name)
        write_whole(model.folder / "project.zip", Path(archive).read_bytes())
    model.write("project", manifest)


def synthesise(workspace: Workspace, model: Item, form: Form) -> None:
    announce("Generating Verilog")
    board = form.text("board") or DEFAULT_BOARD
    model.write("resources", count_resources(model.model_file, form.text("core"), board))


def run_verify(workspace: Workspace, model: Item, form: Form) -> None:
    announce("Generating Verilog")
    paths = {"model_file": model.model_file, "output": model.folder}
    model.write("verify", verify(form.options(VerifyOptions, "core vectors", **paths)).json)


def run_bench(workspace: Workspace, model: Item, form: Form) -> None:
    announce("Preparing the comparison")
    options = form.options(BenchOptions, "core", model_file=model.model_file, draw=False)
    comparison = bench(options).value
    model.write("bench", {**comparison.as_json(), "verdict": comparison.verdict.sentences})
