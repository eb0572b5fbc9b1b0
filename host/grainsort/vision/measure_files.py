"""Many picture files, measured in order on as many cores as repay their start."""

import tempfile
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2

from grainsort.errors import InputError
from grainsort.progress import track
from grainsort.vision.foreground import Foreground
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import Measured, measure_picture
from grainsort.vision.pictures import Picture, check_dpi, read_header, read_picture
from grainsort.vision.rulers import check_ruler
from grainsort.vision.segment import foreground_of
from grainsort.workers import cluster, parallel

# Work is counted in pixels; a small picture costs about this many besides its own.
_PIXELS_PER_FILE = 150_000
_WORTH_WORKERS = 40_000_000
_WORTH_WORKERS_IF_LARGE = 300_000_000  # reading ahead does nearly as well for large pictures
_PIXELS_IN_FLIGHT = 150_000_000
_READERS = 2  # enough to keep Python busy


def measure_files(
    paths: Sequence[Path], imaging: Imaging, dpi: float | None = None, ruler: float | None = None
) -> Iterator[Measured]:
    """Measure each file, in order. Every header is checked before the first picture is decoded."""
    check_dpi(dpi)
    check_ruler(ruler, dpi)
    sizes = [read_header(path).pixels for path in paths]
    work = sum(sizes) + _PIXELS_PER_FILE * len(paths)
    workers = min(len(paths), _PIXELS_IN_FLIGHT // max(sizes, default=1))
    are_large = sum(sizes) > work / 2
    worth = _WORTH_WORKERS_IF_LARGE if are_large else _WORTH_WORKERS
    if cluster.get() or (workers > 1 and work > worth):
        results = _in_parallel(paths, imaging, dpi, ruler, workers)
    elif workers > 1 and are_large:
        results = _reading_ahead(paths, imaging, dpi, ruler, min(workers - 1, _READERS))
    else:
        results = (measure_picture(read_picture(path, dpi), imaging, ruler=ruler) for path in paths)
    return track(results, "Measuring", len(paths))


def _reading_ahead(
    paths: Sequence[Path], imaging: Imaging, dpi: float | None, ruler: float | None, readers: int
) -> Iterator[Measured]:
    """Threads do the next pictures' first steps, which leave Python free for this one."""

    def prepare(path: Path) -> tuple[Picture, Foreground | None]:
        picture = read_picture(path, dpi)
        is_segmented = "stream" not in imaging.feature_sets
        return picture, foreground_of(picture.rgb, imaging.subject) if is_segmented else None

    with ThreadPoolExecutor(readers) as threads:
        coming = deque(threads.submit(prepare, path) for path in paths[:readers])
        for following in (*paths[readers:], *[None] * readers):
            picture, foreground = coming.popleft().result()
            if following:
                coming.append(threads.submit(prepare, following))
            yield measure_picture(picture, imaging, foreground=foreground, ruler=ruler)


def _in_parallel(
    paths: Sequence[Path],
    imaging: Imaging,
    dpi: float | None,
    ruler: float | None,
    most_workers: int,
) -> Iterator[Measured]:
    import joblib  # slow to load, and small jobs do without it

    if cluster.get():
        jobs = (
            joblib.delayed(_sent)(str(p), Path(p).read_bytes(), imaging, dpi, ruler) for p in paths
        )
    else:  # a worker outlives its job, so it may be in another working folder than the caller
        jobs = (joblib.delayed(_job)(Path(path).absolute(), imaging, dpi, ruler) for path in paths)
    results = parallel(most_workers)(jobs)
    try:
        for path, measured in zip(paths, results, strict=True):
            yield replace(measured, source=str(path))
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of unfinished jobs, when the caller stops early
            results.close()


def _job(path: Path, imaging: Imaging, dpi: float | None, ruler: float | None) -> Measured:
    cv2.setNumThreads(1)  # every core has a worker already
    return measure_picture(read_picture(path, dpi), imaging, ruler=ruler)


def _sent(
    source: str, content: bytes, imaging: Imaging, dpi: float | None, ruler: float | None
) -> Measured:
    """On another machine, which has only the file's content."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "picture"
        copy.write_bytes(content)
        try:
            return _job(copy, imaging, dpi, ruler)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), source)) from None
