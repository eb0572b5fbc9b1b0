"""One engine runs the model of every recipe, on every real kernel, beside the CPU.

Cycles are simulated, on the virtual board. Area and clock are estimated by Yosys and nextpnr.

    python benchmarks/engine.py $DATA [--models DIR] [--route]
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from grainsort.backends.engine.image import image_of
from grainsort.bench.board import busy_cycles
from grainsort.hdl.design import Design
from grainsort.hdl.flow import implement
from grainsort.runtime import Model, open_device
from grainsort.spec.registers import CLOCK_MHZ
from grainsort.training import Options, load, train

DATA_SETS = {
    "vitreousness": "rice-varieties",
    "seeds": "seeds-uci/seeds_dataset.txt",
    "wheat-type": "wheat-xray",
    "pear-shape": "pear-shapes",
    "leaf-disease": "tomato-leaves",
}
COLUMNS = ["recipe", "data", "model", "kernels", "records that differ"]
COLUMNS += ["latency", "interval", "bytes written"]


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
            latency = busy_cycles(engine, rows[:1])
            interval = (busy_cycles(engine, rows[:11]) - latency) // 10
            differ = int(engine.run(rows).differs_from(open_device(model, "cpu").run(rows)).sum())
            written = 4 * len(image_of(model.datapath).writes)
            figures = [len(rows), differ, latency, interval, written]
            row = [f"`{recipe}`", name.split("/")[0], model.training.description]
            print(f"| {' | '.join([*row, *(f'{n:,}' for n in figures)])} |", flush=True)
            wrong += differ
    return wrong


def route(folder: Path) -> bool:
    """Prints the area and clock of the engine in its shell, and says whether it meets 100 MHz."""
    design = Design()
    result = implement(design.verilog(design.top), design.top, design.board, folder, dsps=True)
    print(result["resources"], f"{result['fmax_mhz']} MHz, {result['fmax_basis']}", sep="\n")
    return result["fmax_mhz"] >= CLOCK_MHZ


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path, help="where trained models are kept and reused")
    parser.add_argument("--route", action="store_true", help="place and route the engine too")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        models = arguments.models or Path(scratch)
        models.mkdir(parents=True, exist_ok=True)
        wrong = run_recipes(arguments.data, models)
        too_slow = arguments.route and not route(Path(scratch))
    sys.exit(bool(wrong or too_slow))


if __name__ == "__main__":
    main()
