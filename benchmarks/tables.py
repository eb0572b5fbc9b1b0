"""CPU time and memory of `classify --json` on large tables, beside peers that only parse them.

    python benchmarks/tables.py [--quick]

Each run is a process of its own, with 2 GB of address space and with compiled bytecode, as after
an install, and with an empty cache. The tables are synthetic.
The exit status is 1 if a target is missed.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from grainsort.data.limits import MAX_ROWS

COLUMNS, CLASSES = 16, 7
HEADER = [*(f"f{i}" for i in range(COLUMNS)), "class"]
TARGET_ROWS, TARGET_RATIO = 300_000, 2.5  # CPU time over numpy.loadtxt's
TARGET_PAIRS = 15  # of runs, whose median ratio counts
TARGET_MEGABYTES = 400  # for a million rows
GRAINSORT = "from grainsort.cli.main import main; main()"
LOADTXT = f"import numpy; numpy.loadtxt(path, delimiter=',', skiprows=1, usecols=range({COLUMNS}))"
OPENPYXL = "import openpyxl\nfor _ in openpyxl.load_workbook(path, True).active.values: pass"


def cost(code, *arguments, refused=False):
    """CPU seconds, peak megabytes, and the cause of a refusal. The last argument is the table."""
    path = arguments[-1]
    bytecode = {"PYTHONPYCACHEPREFIX": str(path.parent / "cache"), "PYTHONDONTWRITEBYTECODE": ""}
    # A model's C, left by an earlier run, would flatter this one.
    cache = {"GRAINSORT_CACHE": tempfile.mkdtemp(dir=path.parent)}
    child = subprocess.Popen(
        [sys.executable, "-c", f"import sys; path = sys.argv[-1]\n{code}", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, **bytecode, **cache, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2),
    )
    error = child.stderr.read().strip()
    _, status, usage = os.wait4(child.pid, 0)
    if bool(status) != refused:
        sys.exit(f"{path} should have been {'refused' if refused else 'read'}: {error}")
    cause = error.rpartition(f"{path}: ")[2].partition(";")[0] if refused else ""
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, cause


def thousand_rows():
    random = np.random.default_rng(0)
    centres = random.uniform(100, 250, (CLASSES, COLUMNS))
    values = random.normal(centres[np.arange(1000) % CLASSES], 20).round(6)
    return [[*row, f"variety {i % CLASSES}"] for i, row in enumerate(values.tolist())]


def write_text(path, rows, separator=",", mark="."):
    block = "".join(separator.join(map(str, row)) + "\n" for row in thousand_rows())
    with path.open("w") as file:
        print(*HEADER, sep=separator, file=file)
        for _ in range(rows // 1000):
            file.write(block.replace(".", mark))
    return path


def write_workbook(path, rows):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [HEADER, *thousand_rows() * (rows // 1000)]:
        sheet.append(row)
    book.save(path)
    return path


def write_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("xl/worksheets/sheet1.xml", "w") as part:
            for _ in range(50):
                part.write(b"<row/>" * 10**6)
    return path


def show(title, path, peer=None, runs=1, refused=False):
    """Print a row. Returns the median ratio to the peer, and the peak megabytes."""
    command = GRAINSORT, "classify", "--json", "--device", "cpu", path.with_name("model.json"), path
    ours, ratios = [], []
    for _ in range(runs):  # in turn, so that a change in the machine's load touches both
        ours.append(cost(*command, refused=refused))
        ratios += [ours[-1][0] / cost(peer[1], path)[0]] if peer else []
    seconds, megabytes, beside = sorted(ours)[runs // 2]
    ratio = statistics.median(ratios) if peer else None
    if peer:
        spread = f" ({min(ratios):.1f} to {max(ratios):.1f} in {runs} pairs)" if runs > 1 else ""
        beside = f"{ratio:.2f} x {peer[0]}{spread}"
    size = path.stat().st_size / 1e6
    print(f"| {title} | {size:.1f} | {seconds:.2f} | {megabytes:.0f} | {beside} |", flush=True)
    return ratio, megabytes


def verdict(target, met):
    print(f"{target} is {'met' if met else 'MISSED'}")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="only the rows that have a target")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as scratch:
        text, book = Path(scratch, "table.csv"), Path(scratch, "table.xlsx")
        model, loadtxt = text.with_name("model.json"), ("numpy.loadtxt", LOADTXT)
        cost(GRAINSORT, "train", "--hidden", "16", "-o", model, write_text(text, 1000))
        cost(GRAINSORT, "classify", "--json", model, write_workbook(book, 1000))  # for the bytecode
        print("| table | file, MB | CPU s | peak MB | beside a peer, or the refusal |")
        print("|---|---|---|---|---|")
        ratio, _ = show(
            f"CSV, {TARGET_ROWS:,} rows", write_text(text, TARGET_ROWS), loadtxt, TARGET_PAIRS
        )
        _, megabytes = show("CSV, 1,000,000 rows", write_text(text, 10**6), loadtxt, 3)
        if not quick:
            show("decimal commas, 1,000,000 rows", write_text(text, 10**6, ";", ","))
            show("XLSX, 20,000 rows", write_workbook(book, 20_000), ("openpyxl", OPENPYXL))
            too_many = MAX_ROWS + 1000
            show(f"CSV, {too_many:,} rows", write_text(text, too_many), refused=True)
            show("XLSX that unpacks to 300 MB", write_bomb(book), refused=True)
    print()
    fast = verdict(f"At most {TARGET_RATIO} times numpy.loadtxt", ratio <= TARGET_RATIO)
    small = verdict(f"A million rows in {TARGET_MEGABYTES} MB", megabytes <= TARGET_MEGABYTES)
    sys.exit(not (fast and small))


if __name__ == "__main__":
    main()
