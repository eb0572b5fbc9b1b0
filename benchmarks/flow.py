"""The virtual board's speed beside Amaranth's simulator, and the demo's time and memory."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from amaranth.sim import Simulator

from grainsort.hdl.shell import Shell
from grainsort.hdl.unrolled import UnrolledProcessor
from grainsort.runtime import Model, open_device
from grainsort.runtime.words import pack_kernels


def run_demo(folder: Path) -> float:
    """Seconds for the whole process. Its board is compiled afresh into `folder`."""
    grainsort = Path(sys.executable).with_name("grainsort")
    started = time.perf_counter()
    subprocess.run([grainsort, "demo", "-o", folder], check=True, capture_output=True)
    return time.perf_counter() - started


def board_speed(model: Model, codes: np.ndarray) -> float:
    with open_device(model, "sim", "unrolled") as device:
        cycles, started = device.board.cycles, time.perf_counter()
        device.run_codes(codes)
        return (device.board.cycles - cycles) / (time.perf_counter() - started)


def amaranth_speed(model: Model, codes: np.ndarray) -> float:
    shell, words = Shell(UnrolledProcessor(model.datapath)), pack_kernels(codes).ravel().tolist()

    async def feed(ctx):
        ctx.set(shell.s_axis.tvalid, 1)
        ctx.set(shell.m_axis.tready, 1)
        for word in words:
            ctx.set(shell.s_axis.tdata, word)
            await ctx.tick()

    simulator = Simulator(shell)
    simulator.add_clock(1e-8)
    simulator.add_testbench(feed)
    started = time.perf_counter()
    simulator.run()
    return len(words) / (time.perf_counter() - started)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["GRAINSORT_CACHE"] = str(folder / "cache")
        first, again = run_demo(folder / "demo"), run_demo(folder / "demo")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"demo: {first:.0f} s with an empty cache, then {again:.0f} s; {peak:.0f} MB at most")
        model = Model.load(folder / "demo" / "durum.json")
        codes = np.random.default_rng(0).integers(-4096, 4096, (500_000, len(model.features)))
        ours, peer = board_speed(model, codes), amaranth_speed(model, codes[:200])
        print(
            f"virtual board, {model.training.description}: {ours / 1e6:.2f} million cycles a "
            f"second, {ours / peer:,.0f} times Amaranth's simulator"
        )


if __name__ == "__main__":
    main()
