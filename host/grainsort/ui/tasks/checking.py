"""Hardware's job that needs a simulator."""

from grainsort.hdl.project import Hardware
from grainsort.runtime import Model
from grainsort.sim import verification
from grainsort.sim.stimulus import stimulus
from grainsort.ui.form import Form
from grainsort.ui.tasks import announce
from grainsort.ui.workspace import Item, Workspace


def verify(workspace: Workspace, item: Item, form: Form) -> None:
    announce("Generating Verilog")
    model = Model.load(item.model_file)
    real = model.scaling.codes(model.training.examples.reshape(-1, len(model.features)))
    codes = stimulus(model.datapath, real, form.count("vectors") or None, 0)
    hardware = Hardware.of(model.datapath, form.text("core"))
    announce(f"Simulating {len(codes):,} vectors")
    verdict = verification.verify(hardware, codes, item.folder)
    record = {
        "core": hardware.core.name.lower(),
        "vectors": verdict.vectors,
        "mismatches": verdict.mismatches,
        "tests": verdict.tests,
        "failures": verdict.failures,
        "waveforms": list(map(str, verdict.waveforms)),
    }
    item.write("verify", record)
