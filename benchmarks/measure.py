"""`grainsort measure` beside scikit-image, as whole processes; and how it grows with its input.

Usage: python benchmarks/measure.py [peer] [growth] [a4]
The trays are synthetic. Needs Linux, and scikit-image for `peer`. Both sides run with compiled
bytecode, as after an install. The target is in wall time, so it needs an idle computer.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

KERNELS, TRAYS, TARGET = 1600, 12, 10
GRAINSORT = (sys.executable, "-c", "from grainsort.cli.main import main; main()", "measure")
PEER = (sys.executable, str(Path(__file__).with_name("measure_peer.py")))


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    megabytes: float  # the peak of the largest process
    rows: int

    def __str__(self):
        return (
            f"{self.wall:6.2f} s {self.cpu:6.2f} CPU s {self.megabytes:5.0f} MB {self.rows:7} rows"
        )


def run(*command):
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            sys.exit(f"failed: {command[:5]}")
        output.seek(0)
        rows = sum(1 for _ in output) - 1
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, rows)


def ours(paths):
    return *GRAINSORT, "--features", "size,colour", *paths


def draw(folder, name):
    """Runs in a process of its own, since a child's peak memory starts at its parent's."""
    import numpy as np
    from PIL import Image

    from grainsort.vision.synthetic import render_tray

    if name == "a4":
        tile = render_tray(30, dpi=1200, touching=0.2).rgb
        rgb = np.tile(tile, (14031 // len(tile) + 1, 9921 // tile.shape[1] + 1, 1))[:14031, :9921]
    else:
        rgb = render_tray(KERNELS, touching=0.2 if name == "touching" else 0).rgb
    Image.fromarray(rgb).save(Path(folder) / f"{name}.jpg", quality=92)


def tray(folder, name):
    if not (path := folder / f"{name}.jpg").exists():
        subprocess.run((sys.executable, __file__, "draw", folder, name), check=True)
    return path


def peer(folder):
    run(*ours([tray(folder, "apart")]))  # fills the caches, for both
    run(*PEER, tray(folder, "apart"))
    gains = []
    for count, name, options in (
        (TRAYS, "apart", ()),
        (1, "apart", ()),
        (1, "touching", ["--split"]),
    ):
        paths = [tray(folder, name)] * count
        runs = sorted((run(*ours(paths)) for _ in range(3)), key=lambda each: each.wall)
        mine, theirs = runs[1], run(*PEER, *options, *paths)
        gains.append(theirs.wall / mine.wall)
        print(f"{count} x {KERNELS} kernels, {name}")
        print(f"  grainsort    {mine} ({runs[0].wall:.2f} to {runs[-1].wall:.2f} s)")
        print(f"  scikit-image {theirs}")
        print(f"  speed x {gains[-1]:.1f}, by CPU time x {theirs.cpu / mine.cpu:.1f}")
    print(f"{TARGET} times on {TRAYS} trays is {'met' if gains[0] >= TARGET else 'MISSED'}")
    return gains[0] < TARGET


def growth(folder):
    few, many = (run(*ours([tray(folder, "touching")] * count)) for count in (4, 40))
    print(f" 4 trays {few}\n40 trays {many}")
    print(f"  CPU time x {many.cpu / few.cpu:.1f}, memory x {many.megabytes / few.megabytes:.2f}")


def a4(folder):
    print(f"A4 at 1200 dpi {run(*ours([tray(folder, 'a4')]))}")


if __name__ == "__main__":
    PARTS = {"peer": peer, "growth": growth, "a4": a4}
    if sys.argv[1:2] == ["draw"]:
        draw(*sys.argv[2:])
    elif set(sys.argv[1:]) - set(PARTS):
        sys.exit(__doc__)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.update(PYTHONPYCACHEPREFIX=f"{scratch}/code", PYTHONDONTWRITEBYTECODE="")
            misses = [PARTS[part](Path(scratch)) for part in sys.argv[1:] or PARTS]
        sys.exit(any(misses))
