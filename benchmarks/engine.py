"""One engine runs the model of every recipe, on every real kernel, beside the CPU.

Cycles are simulated, on the virtual board. Resources are Yosys's, for the engine in its shell.

    python benchmarks/engine.py $DATA [--models DIR] [--synthesis]
"""

import argparse
import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from grainsort.backends.engine.image import image_of
from grainsort.hdl.engine import EngineProcessor
from grainsort.hdl.export import axi_design
from grainsort.hdl.flow.synthesis import Resources
from grainsort.hdl.shell import Shell
from grainsort.hdl.yosys import run_yosys
from grainsort.runtime import Model, open_device
from grainsort.runtime.registers import Register
from grainsort.training import Options, load, train

DATA_SETS = {
    "vitreousness": "rice-varieties",
    "seeds": "seeds-uci/seeds_dataset.txt",
    "wheat-type": "wheat-xray",
    "pear-shape": "pear-shapes",
    "leaf-disease": "tomato-leaves",
}
COLUMNS = ["recipe", "data", "model", "kernels", "records that differ", "cycles", "bytes written"]


def model_and_rows(recipe: str, data: Path, models: Path):
    options, file = Options(recipe=recipe), models / f"{recipe}.json"
    samples = load(data / DATA_SETS[recipe], options)
    if not file.exists():
        train(samples, options).model.save(file)
    model = Model.load(file)
    return model, samples.features[:, [samples.names.index(name) for name in model.features]]


def run_recipes(data: Path, models: Path) -> int:
    """Prints the table, and returns the number of records that differ."""
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    engine, wrong = None, 0
    with ExitStack() as stack:
        for recipe, name in DATA_SETS.items():
            model, rows = model_and_rows(recipe, data, models)
            if engine is None:
                engine = stack.enter_context(open_device(model, "sim", "engine"))
            else:
                engine.change_model(model)
            engine.run(rows[:1])
            cycles = engine.shell[Register.BUSY_CYCLES]
            differ = int(engine.run(rows).differs_from(open_device(model, "cpu").run(rows)).sum())
            figures = [len(rows), differ, cycles, 4 * len(image_of(model.datapath).writes)]
            row = [f"`{recipe}`", name.split("/")[0], model.training.description]
            print(f"| {' | '.join([*row, *(f'{n:,}' for n in figures)])} |", flush=True)
            wrong += differ
    return wrong


def resources(folder: Path) -> Resources:
    """From RTLIL, since Yosys takes minutes to parse the memories' zeros in Verilog."""
    design = axi_design(Shell(EngineProcessor()))
    (folder / "engine.il").write_text(design.rtlil)
    run_yosys(
        "read_rtlil engine.il; "
        f"synth_xilinx -family xc7 -flatten -abc9 -noiopad -noclkbuf -top {design.top}; "
        "tee -q -o cells.json stat -json",
        folder,
    )
    statistics = json.loads((folder / "cells.json").read_text())
    return Resources.of(statistics["design"]["num_cells_by_type"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path, help="where trained models are kept and reused")
    parser.add_argument("--synthesis", action="store_true", help="count the resources too")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        models = arguments.models or Path(scratch)
        models.mkdir(parents=True, exist_ok=True)
        wrong = run_recipes(arguments.data, models)
        if arguments.synthesis:
            print(resources(Path(scratch)))
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
