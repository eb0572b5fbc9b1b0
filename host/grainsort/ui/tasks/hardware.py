"""Hardware's jobs that need the generator."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from grainsort.files import write_whole
from grainsort.hdl.building import build
from grainsort.hdl.cores import CHIP_LUTS
from grainsort.hdl.flow.synthesis import synthesise
from grainsort.hdl.line.project import build_line
from grainsort.hdl.project import Hardware, manifest_of, write_sources
from grainsort.runtime import Model
from grainsort.ui.form import Form
from grainsort.ui.tasks import announce
from grainsort.ui.workspace import Item, Workspace

_XC7Z020 = {"luts": CHIP_LUTS, "flip_flops": 106_400, "dsps": 220, "block_rams": 140}


def project(workspace: Workspace, item: Item, form: Form) -> None:
    """What `grainsort build` writes, as one archive."""
    announce("Generating Verilog")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "grainsort-project"
        write = build_line if form.ticked("line") else build
        manifest = write(Model.load(item.model_file), folder, core=form.text("core"))
        archive = shutil.make_archive(str(folder), "zip", scratch, folder.name)
        write_whole(item.folder / "project.zip", Path(archive).read_bytes())
    item.write("project", manifest)


def resources(workspace: Workspace, item: Item, form: Form) -> None:
    """Yosys's count for the core in its AXI shell."""
    announce("Generating Verilog")
    model = Model.load(item.model_file)
    hardware = Hardware.of(model.datapath, form.text("core"))
    manifest = manifest_of(model, hardware)
    announce("Synthesising")
    with tempfile.TemporaryDirectory() as scratch:
        write_sources(Path(scratch), hardware, manifest)
        top = manifest["shell_module"]
        used = synthesise(Path(scratch), [f"{top}.v"], top, "-noiopad", "-noclkbuf")
    item.write("resources", {**manifest, "used": asdict(used), "chip": _XC7Z020})
