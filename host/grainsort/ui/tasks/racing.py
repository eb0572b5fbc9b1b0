"""Hardware's job that times the CPU beside the FPGA."""

from grainsort.bench.comparison import compare
from grainsort.runtime import Model
from grainsort.ui.form import Form
from grainsort.ui.tasks import announce
from grainsort.ui.workspace import Item, Workspace


def bench(workspace: Workspace, item: Item, form: Form) -> None:
    announce("Setting up the contenders")
    comparison = compare(Model.load(item.model_file), core=form.text("core"))
    item.write("bench", {**comparison.as_json(), "verdict": comparison.verdict.sentences})
