"""A cocotb bench of your own, with grainsort's drivers and scoreboard.

grainsort build MODEL -o build
python own_bench.py build
"""

import os
import sys
from pathlib import Path

import cocotb
import numpy as np
from cocotb_tools.runner import get_results, get_runner

from grainsort.program.scaling import ONE
from grainsort.runtime import Model
from grainsort.runtime.registers import IDENTITY, Register
from grainsort.runtime.words import pack_records, record_words
from grainsort.sim.benches import CoreBench, Scoreboard, ShellBench

KERNELS = 60


def model_and_codes():
    """Random feature codes. For kernels of your own, use `model.scaling.codes(rows)`."""
    model = Model.load(os.environ["MODEL"])
    random = np.random.default_rng(cocotb.RANDOM_SEED)
    return model, random.integers(-ONE, ONE, (KERNELS, len(model.features)))


@cocotb.test()
async def bare_core(dut):
    model, codes = model_and_codes()
    program = model.datapath.program
    inputs = program.inputs_of(codes)
    scores = program.scores(inputs)
    scoreboard = Scoreboard(np.column_stack([scores.argmax(axis=1), scores]))

    bench = CoreBench(dut, program)
    await bench.reset()
    traffic = await bench.stream(inputs, gaps=0.2, stalls=0.5)
    scoreboard.check(range(KERNELS), traffic.outputs)


@cocotb.test()
async def axi_shell(dut):
    model, codes = model_and_codes()
    scoreboard = Scoreboard(pack_records(model.datapath.run(codes)))

    bench = ShellBench(dut)
    await bench.reset()
    assert await bench.read(Register.IDENTITY) == IDENTITY
    bench.pace(gaps=0.2, stalls=0.5)
    bench.send(codes)
    records = await bench.receive(record_words(len(model.classes)), KERNELS)
    scoreboard.check(range(KERNELS), records)
    await bench.expect_silence()


def main(build):
    """Runs each test on its design, under Icarus Verilog, and returns how many failed."""
    failed, runner = 0, get_runner("icarus")
    for top, test in [("grainsort_core", "bare_core"), ("grainsort_axi", "axi_shell")]:
        runner.build(
            sources=[build / f"{top}.v"],
            hdl_toplevel=top,
            build_dir=build / "sim" / top,
            timescale=("1ns", "1ps"),
        )
        environment = {"MODEL": str(build / "grainsort.model.json")}
        results = runner.test(Path(__file__).stem, top, testcase=test, extra_env=environment)
        failed += get_results(results)[1]
    return failed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
