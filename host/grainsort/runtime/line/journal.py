"""Files that a run appends to as it goes, so that a kill loses only its last moments."""

import json
import os
import time
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from grainsort.data.csv_text import csv_text
from grainsort.errors import InputError
from grainsort.runtime.line.records import Records
from grainsort.runtime.line.settings import Settings
from grainsort.runtime.line.snapshot import Snapshot
from grainsort.vision.synthetic import BeltChunk

_EVERY_SECONDS = 1.0
_SIZE_LIMITS = ("smallest", "largest", "longest")
_ROW_NAMES = ("source", "item", "class", "best", "margin", "eject", "late")
_PLACE_NAMES = ("last_line", "left", "right", "height", "area")


def _append(path: Path, text: str, beginning: str = "") -> None:
    """With `beginning`, refuse a file that starts otherwise, and end a line that a kill tore."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            if beginning and file.seek(0, os.SEEK_END):
                file.seek(0)
                if file.read(len(start := beginning.encode())) != start:
                    raise InputError(f"{path}: holds something else; choose another file")
                file.seek(-1, os.SEEK_END)
                text = "\n" * (file.read(1) != b"\n") + text
            file.write(text.encode(errors="surrogateescape"))
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another") from error


class Journal:
    """A `Watcher`. It appends JSON lines: the settings, the totals each second, and the end."""

    def __init__(self, path: Path, settings: Settings, source: str, device: str) -> None:
        self._path, self._written = path, time.monotonic()
        model = settings.model
        start = {
            "model": model.identity,
            "source": source,
            "device": device,
            "width": settings.width,
            "reject": [model.classes[index] for index in settings.rules.reject],
            "detection": {name: getattr(settings.detection, name) for name in _SIZE_LIMITS},
            "columns": settings.columns,
            "aspect": settings.aspect,
            **{part: asdict(getattr(settings, part)) for part in ("rules", "timing")},
        }
        _append(path, _entry("start", start), '{"event": ')

    def __call__(self, chunk: BeltChunk | None, records: Records, snapshot: Snapshot) -> None:
        if chunk is None or time.monotonic() >= self._written + _EVERY_SECONDS:
            self._written = time.monotonic()
            _append(self._path, _entry("totals" if chunk else "end", snapshot.as_json()))


def _entry(event: str, content: dict[str, Any]) -> str:
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    return json.dumps({"event": event, "time": now, **content}) + "\n"


class KernelRows:
    """A `Watcher`. It appends a CSV row for each object."""

    def __init__(self, path: Path, settings: Settings, source: str) -> None:
        self._path, self._source, self._model = path, source, settings.model
        self._items = 0
        scores = (f"score_{name}" for name in self._model.score_names)
        why = ["reason"] if self._model.good else []
        header = csv_text([*_ROW_NAMES, *_PLACE_NAMES, *scores, *why], [])
        _append(path, "" if path.is_file() and path.stat().st_size else header, header)

    def __call__(self, chunk: BeltChunk | None, records: Records, snapshot: Snapshot) -> None:
        results, places = records.results, (getattr(records, name) for name in _PLACE_NAMES)
        columns = results.margin, records.eject, records.late, *places, results.scores
        model = self._model
        reasons = records.reasons(model)[:, None] if model.good else np.empty((len(records), 0))
        rows = zip(
            records.outcomes(model.classes),
            results.best.tolist(),
            np.column_stack(columns).tolist(),
            reasons.tolist(),
            strict=True,
        )
        cells = (
            [self._source, item, outcome, model.score_names[best], *numbers, *reason]
            for item, (outcome, best, numbers, reason) in enumerate(rows, self._items + 1)
        )
        _append(self._path, csv_text([], cells).removeprefix("\n"))
        self._items += len(records)
