"""Time and memory to load large tables, beside a peer that only parses the same file.

    python benchmarks/tables.py [--rows 1000000]

Each reading runs in a process of its own with 2 GB of address space. The tables are synthetic.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from grainsort.data.limits import MAX_ROWS

COLUMNS = 16
OURS = "from grainsort.data.load import load_labelled; load_labelled(path)"
LOADTXT = f"import numpy; numpy.loadtxt(path, delimiter=',', skiprows=1, usecols=range({COLUMNS}))"
OPENPYXL = "import openpyxl\nfor _ in openpyxl.load_workbook(path, True).active.values: pass"


def cost(code, path):
    """CPU seconds, peak megabytes, and the last line of any error."""
    child = subprocess.Popen(
        [sys.executable, "-c", f"import sys; path = sys.argv[1]\n{code}", path],
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2),
    )
    error = child.stderr.read().strip().rpartition("\n")[2].rpartition(f"{path}: ")[2]
    usage = os.wait4(child.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, error


def thousand_rows():
    values = np.random.default_rng(0).uniform(1, 300, (1000, COLUMNS)).round(6)
    return [[*row, f"variety {i % 7}"] for i, row in enumerate(values.tolist())]


def write_text(path, rows, separator=",", mark="."):
    block = "".join(separator.join(map(str, row)) + "\n" for row in thousand_rows())
    with path.open("w") as file:
        print(*(f"f{i}" for i in range(COLUMNS)), "class", sep=separator, file=file)
        for _ in range(rows // 1000):
            file.write(block.replace(".", mark))
    return path


def write_workbook(path, rows):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in thousand_rows() * (rows // 1000):
        sheet.append(row)
    book.save(path)
    return path


def write_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("xl/worksheets/sheet1.xml", "w") as part:
            for _ in range(50):
                part.write(b"<row/>" * 10**6)
    return path


def show(title, path, peer=None):
    seconds, megabytes, error = cost(OURS, path)
    beside = f"{seconds / cost(peer[1], path)[0]:.1f} x {peer[0]}" if peer else error
    size = path.stat().st_size / 1e6
    print(f"| {title} | {size:.1f} | {seconds:.1f} | {megabytes:.0f} | {beside} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print("| table | file, MB | CPU s | peak MB | beside a peer, or the refusal |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        text, book = Path(scratch, "table.csv"), Path(scratch, "table.xlsx")
        for count in rows // 10, rows:
            show(f"CSV, {count:,} rows", write_text(text, count), ("numpy.loadtxt", LOADTXT))
        show(f"decimal commas, {rows:,} rows", write_text(text, rows, ";", ","))
        show(f"XLSX, {rows // 50:,} rows", write_workbook(book, rows // 50), ("openpyxl", OPENPYXL))
        show(f"CSV, {MAX_ROWS + 1000:,} rows", write_text(text, MAX_ROWS + 1000))
        show("XLSX that unpacks to 300 MB", write_bomb(book))


if __name__ == "__main__":
    main()
