"""CPU time and memory of the commands that have no peer, on a small and a larger input.

    python benchmarks/commands.py DATA [CASE...] [--work DIR]

Each run is a whole process on one core, with its simulators and with compiled bytecode, as after
an install. A case runs if its name starts with a CASE. The exit status is 1 if one passes its
limit, which is about twice what it took on an AMD EPYC.
"""

import argparse
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

GRAINSORT = sys.executable, "-c", "from grainsort.cli.main import main; main()"
SEEDS, BEANS = "data/seeds-uci/seeds_dataset.txt", "data/sorting-tables/Dry_Bean_Dataset.xlsx"
RICE, JETS = "data/rice-varieties", "data/field-cases/onnx/three_layer_pytorch.onnx"
TRIAL = f"trial rice.json {RICE} --reject ipsala --kernels"
SORT = "sort durum.json --source synthetic --reject starchy --record out --kernels"
CAPTURE = "line capture --source synthetic -o out --kernels"
CASES = {  # the command, and its limit in CPU seconds
    "train, 210 seeds": (f"train {SEEDS} -o out", 4),
    "compare, 210 seeds": (f"compare {SEEDS}", 18),
    "compare, 13,611 beans": (f"compare {BEANS}", 75),
    "evaluate, 13,611 beans in XLSX": (f"evaluate beans.json {BEANS}", 2),
    "explore, 300 pictures": (f"explore {RICE}/basmati -o out", 3.5),
    "explore, 1,500 pictures": (f"explore {RICE} -o out", 10),
    "import, 16-64-32-32-5, 200 rows": (f"import {JETS} jets-200.csv -o out", 3),
    "import, 16-64-32-32-5, 20,000 rows": (f"import {JETS} jets-20000.csv -o out", 4),
    "build, the seeds' model": ("build seeds.json -o out", 4),
    "build, the beans' model": ("build beans.json -o out", 6),
    "verify, the seeds' model": ("verify seeds.json -o out", 10),
    "verify, the beans' model": ("verify beans.json -o out", 28),
    "trial, 2,000 kernels": (f"{TRIAL} 2000", 12),
    "trial, 20,000 kernels": (f"{TRIAL} 20000", 26),
    "sort, 1,000 kernels": (f"{SORT} 1000", 1.5),
    "sort, 10,000 kernels": (f"{SORT} 10000", 7),
    "line delay": ("line delay --distance 100 --speed 3", 0.5),
    "line capture, 300 kernels": (f"{CAPTURE} 300", 1.5),
    "line capture, 3,000 kernels": (f"{CAPTURE} 3000", 8),
    "ui, to its first page": ("ui --port 0 --workspace out", 0.7),
}
MODELS = {
    "seeds.json": SEEDS,
    "beans.json": BEANS,
    "rice.json": f"{RICE} --recipe line --hidden 8",
    "durum.json": "durum --recipe line --hidden 4",
}
RUNS, BRIEF_SECONDS = 3, 4  # a longer case runs once


def write_inputs(data):
    """Runs in a process of its own, since a child's peak memory starts at its parent's."""
    import numpy as np

    from grainsort.training.importing.onnx_file import OnnxFile
    from grainsort.vision.synthetic import BELT_DPI, write_training_folder

    Path("data").symlink_to(data)
    write_training_folder(Path("durum"), 0, scans=2, count=75, dpi=BELT_DPI)
    rows = np.random.default_rng(0).normal(size=(20_000, 16))
    names = tuple(f"f{k}" for k in range(16))
    labels = OnnxFile(Path(JETS)).source(names, rows).answers(rows)
    header = ",".join([*names, "class"])
    for count in 200, 20_000:
        table = np.column_stack([rows, labels])[:count]
        np.savetxt(f"jets-{count}.csv", table, "%g", ",", header=header, comments="")


def cost(command):
    """CPU seconds and peak megabytes."""
    shutil.rmtree("out") if Path("out").is_dir() else Path("out").unlink(missing_ok=True)
    with Path("errors").open("w+") as errors:
        arguments = *GRAINSORT, *shlex.split(command)
        child = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=errors, text=True)
        if command.startswith("ui") and (address := child.stdout.readline()):
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).read()
            finally:
                os.kill(child.pid, signal.SIGTERM)
        child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"`{command}` failed: {errors.seek(0) or errors.read()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def show(name):
    """Print a row. Says whether the case kept its limit."""
    command, limit = CASES[name]
    for model, data in MODELS.items():
        if model in command and not Path(model).exists():
            cost(f"train {data} -o {model}")
    runs = [cost(command)]
    if runs[0][0] < BRIEF_SECONDS:  # the first run also compiles bytecode
        runs = [cost(command) for _ in range(RUNS)]
    times, megabytes = zip(*runs, strict=True)
    seconds = statistics.median(times)
    spread = f" ({min(times):.2f} to {max(times):.2f})" if len(times) > 1 else ""
    verdict = f"{limit:g}" + ", MISSED" * (seconds > limit)
    print(f"| {name} | {seconds:.2f}{spread} | {max(megabytes):.0f} | {verdict} |", flush=True)
    return seconds <= limit


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--work", type=Path, help="keep the inputs and models here, and reuse them")
    parser.add_argument("--write-inputs", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    data, script = arguments.data.resolve(), Path(__file__).resolve()
    if arguments.write_inputs:
        return write_inputs(data)
    if not (names := [name for name in CASES if name.startswith(tuple(arguments.cases) or "")]):
        parser.error("there is no such case")
    with tempfile.TemporaryDirectory() as scratch:
        (work := arguments.work or Path(scratch)).mkdir(exist_ok=True)
        os.chdir(work)
        code = os.environ.get("PYTHONPYCACHEPREFIX", f"{scratch}/code")
        os.environ.update(PYTHONPYCACHEPREFIX=code, PYTHONDONTWRITEBYTECODE="")
        os.environ.update(LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        if not Path("data").exists():
            subprocess.run([sys.executable, script, data, "--write-inputs"], check=True)
        print("| command | CPU s | peak MB | limit, s |\n|---|---|---|---|")
        met = [show(name) for name in names]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
