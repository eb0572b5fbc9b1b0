"""ARM instructions of `device.run` through the driver, and in C on the board's own processor.

    python benchmarks/driver.py [--host FOLDER]

They are counted under qemu's Cortex-A9, with Debian's ARM Python and numpy, which are downloaded
once. Needs gcc, and Debian's qemu-user and gcc-arm-linux-gnueabihf. With --host, the code that is
counted is that folder of another checkout.
"""

import argparse
import json
import os
import shutil
import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from networks import NETWORKS, model_of, random_network
from scipy.optimize import nnls

from grainsort.bench import arm
from grainsort.bench.simulated import Transfers
from grainsort.runtime import Model
from grainsort.sim.board import library_for
from grainsort.tools import cache_folder, run_tool

HERE, ROOT = Path(__file__).resolve().parent, Path(__file__).resolve().parents[1]
EARLIER_INSTRUCTIONS = 619_000  # of one 15-10-2 kernel at commit 1978444, by --host
MOST_ACCESSES = 10
CROSS_COMPILER = "arm-linux-gnueabihf-gcc"


def models():
    wider = {"16-16-7": random_network(16, 16, 7), "30-120-2": random_network(30, 120, 2)}
    for name, network in (NETWORKS | wider).items():
        yield name, model_of(network)
    for name in ("15-10-2", "100-51-3"):
        yield f"{name}, boxes alone", model_of(NETWORKS[name], ellipsoids=False)
    for name in ("som", "anfis"):
        yield name.upper(), Model.load(ROOT / f"tests/released/stored/{name}.json")


def arm_python(folder):
    """The command, with the plugin that counts."""
    unpacked = cache_folder("armhf")
    if not (unpacked / "complete").exists():
        run_tool(["bash", str(ROOT / "tests/board/unpack-armhf")], unpacked)
    root = unpacked / "root"
    major = int(run_tool(["qemu-arm", "--version"], folder).split()[2].partition(".")[0])
    options = f"-DPLUGIN_VERSION={1 if major < 9 else 2}", "-O2", "-shared", "-fPIC", "-ocounter.so"
    run_tool(["gcc", *options, str(HERE / "arm/counter.c")], folder)
    libraries = root / "usr/lib/arm-linux-gnueabihf"
    return [
        *("qemu-arm", "-plugin", "./counter.so", "-cpu", "cortex-a9", "-L", str(root)),
        *("-E", f"PYTHONHOME={root}/usr", "-E", f"CC={CROSS_COMPILER}", "-E", "PYTHONHASHSEED=0"),
        *("-E", f"LD_LIBRARY_PATH={libraries}/blas:{libraries}/lapack"),
        f"{root}/usr/bin/python3",
    ]


def pynq_package():
    folder = cache_folder("pynq-3.1.2")
    if not (folder / "pynq").exists():
        install = "-m", "pip", "install", "--no-deps", "--no-compile", "--target=.", "pynq==3.1.2"
        run_tool([sys.executable, *install], folder)
    return folder / "pynq"


def count(named, host):
    """Instructions by model, side and batch: the median of three calls."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, rng = Path(scratch), np.random.default_rng(0)
        for name, model in named.items():
            model.save(folder / f"{name}.json")
            units = rng.normal(0, 0.4, (320, len(model.features)))
            np.save(folder / f"{name}.npy", model.scaling.centre + model.scaling.reach * units)
        places = HERE / "arm/board_side.py", host, sysconfig.get_path("purelib"), pynq_package()
        files = [f"{name}.json" for name in named]
        printed = run_tool([*arm_python(folder), *map(os.fspath, places), *files], folder)
    counts, marks = {}, []
    for line in map(json.loads, printed.splitlines()):
        if isinstance(line, int):
            marks.append(line)
        else:
            counts[tuple(line)], marks = np.median(np.diff(marks)[::2]), []
    marking = counts.pop(("nothing",))
    return {key: int(value - marking) for key, value in counts.items()}


def estimate_holds(side, costs, work_of, named, counts):
    """Prints the costs that fit the counts best, and how far off those of `bench` are."""
    keys = [key for key in counts if key[1] == side]
    works = [work_of(named[name].datapath, batch) for name, _, batch in keys]
    found = np.array([counts[key] for key in keys])
    fitted, _ = nnls(np.array([[*work.values()] for work in works]) / found[:, None], found / found)
    ratios = np.array([arm.instructions(costs, work) for work in works]) / found
    print(f"{side}: the best costs are", dict(zip(costs, fitted.round(2).tolist(), strict=True)))
    print(f"  `bench` estimates {ratios.min():.2f} to {ratios.max():.2f} of the counts")
    return np.abs(ratios - 1).max() <= arm.TOLERANCE


def transfers_of(model, core):
    rows = np.tile(model.scaling.centre, (64, 1))
    return Transfers.observe(model, rows, library_for(model.datapath, core))


def show_races(named):
    print(
        "| network | core | beats the ARM from batch | gain on large batches |\n|---|---|---|---|"
    )
    for name in NETWORKS:
        model = named[name]
        for core in ["engine"] if name == "100-51-3" else ["unrolled", "engine"]:
            time = partial(transfers_of(model, core).microseconds, model.datapath)
            race = arm.race(core, model.datapath, time)
            print(f"| {name} | {core} | {race.wins_from_batch or 'none'} | {race.gain:.1f} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--host", type=Path, default=ROOT / "host")
    host, named = parser.parse_args().host.resolve(), dict(models())
    if not (shutil.which("qemu-arm") and shutil.which(CROSS_COMPILER)):
        sys.exit(
            "not run: `scripts/provide qemu-arm arm-linux-gnueabihf-gcc` installs what it needs"
        )
    counts = count(named, host)
    print("| model | driver: one kernel | each further one | C: one kernel | each further one |")
    print("|---|---|---|---|---|")
    for name in named:
        cells = [name]
        for side in ("driver", "C"):
            one, some, many = (counts[name, side, batch] for batch in (1, 32, 320))
            cells += [f"{one:,}", f"{(many - some) / (320 - 32):,.0f}"]
        print(f"| {' | '.join(cells)} |")
    print()
    show_races(named)
    model, share = named["15-10-2"], counts["15-10-2", "driver", 1] / EARLIER_INSTRUCTIONS
    accesses = transfers_of(model, "unrolled").accesses
    targets = {
        f"The driver's estimate within {arm.TOLERANCE:.0%}": estimate_holds(
            "driver", arm.DRIVER, arm.driver_work, named, counts
        ),
        f"The C's estimate within {arm.TOLERANCE:.0%}": estimate_holds(
            "C", arm.NATIVE_C, arm.native_work, named, counts
        ),
        f"A fifth of the earlier instructions ({share:.3f})": share <= 1 / 5,
        f"At most {MOST_ACCESSES} register accesses ({accesses})": accesses <= MOST_ACCESSES,
    }
    for target, met in targets.items():
        print(f"{target} is {'met' if met else 'MISSED'}")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
