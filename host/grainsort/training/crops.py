"""The pictures of training kernels, cut from their scans."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from grainsort.arrays import Bytes
from grainsort.data.samples import Samples
from grainsort.vision.measure_files import measure_files
from grainsort.vision.pictures import read_picture


def crops(samples: Samples, rows: Iterable[int]) -> Iterator[tuple[int, Bytes]]:
    """Each of `rows` with its RGB picture, scan by scan. A table has none."""
    if samples.imaging is None:
        return
    by_source = defaultdict(list)
    for row in rows:
        by_source[Path(samples.sources[row])].append(row)
    found = measure_files(list(by_source), replace(samples.imaging, feature_sets=("size",)))
    for (path, its_rows), measured in zip(by_source.items(), found, strict=True):
        rgb = read_picture(path).rgb
        for row in its_rows:
            left, top, width, height = measured.boxes[samples.items[row] - 1].tolist()
            margin = 1 + max(width, height) // 16
            down = slice(max(0, top - margin), top + height + margin)
            yield row, rgb[down, max(0, left - margin) : left + width + margin].copy()
