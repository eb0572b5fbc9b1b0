"""The page's requests about the line."""

from collections import Counter

import cv2
import numpy as np
from flask import Blueprint, abort, request
from werkzeug import Response

from grainsort.errors import InputError
from grainsort.lot.running import drift_of, warnings_of
from grainsort.runtime.line import Snapshot
from grainsort.runtime.line.settings import model_warnings
from grainsort.runtime.pynq_board import on_board
from grainsort.ui.context import controller, form, jobs
from grainsort.ui.line_options import is_live
from grainsort.ui.workspace import Json

_BELT_PIXELS = 1024  # across, as sent
_DRIFTS_SHOWN = 6

line_api = Blueprint("line", __name__, url_prefix="/api/line")


@line_api.get("/state")
def state() -> Json:
    return controller().state()


@line_api.get("")
def watch() -> Json:
    known, live = state(), controller().live
    if live is None or live.item.key != known["key"]:
        return state()
    now = live.run.snapshot()
    drift, rules = drift_of(now), live.run.line.settings.rules
    drifted = [f"the latest kernels are unlike the training data: {drift}"] if drift else []
    outcomes = now.recent.outcomes(now.model.classes)
    return {
        **live.figures(),
        **known,
        "counts": list(now.named_counts.items()),
        "recent": list(Counter(outcomes[outcomes != "border"].tolist()).items()),
        "drift": sorted(now.drift().items(), key=lambda pair: -abs(pair[1]))[:_DRIFTS_SHOWN],
        "warnings": [*warnings_of(now), *drifted],
        "notes": [*model_warnings(now.model), *live.run.source.warnings],
        "arming_error": live.run.arming_error,
        "width": live.run.source.width,
        "spans": rules.spans,
        "objects": _objects(now),
    }


def _objects(now: Snapshot) -> list[Json]:
    """Those in the snapshot's view, as boxes of first line, first column, lines and columns."""
    seen = now.in_view
    outcomes = seen.outcomes(now.model.classes)
    corner = seen.last_line - seen.height + 1, seen.left
    boxes = np.column_stack([*corner, seen.height, seen.right - seen.left + 1])
    return [
        {"box": boxes[row].tolist(), "outcome": outcomes[row], "eject": bool(seen.eject[row])}
        for row in range(len(seen))
    ]


@line_api.get("/belt")
def belt() -> Response:
    """The latest lines from `?from=` on, laid left to right."""
    current = controller().current or abort(404, "the line has not run")
    now = current.run.snapshot()
    first = max(now.view_line, request.args.get("from", 0, type=int))
    if not len(lines := now.view[first - now.view_line :]):
        return Response(status=204)
    scale = min(1.0, _BELT_PIXELS / lines.shape[1])
    size = round(lines.shape[1] * scale), max(1, round(len(lines) * scale))
    small = cv2.resize(lines, size, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(cv2.transpose(small), cv2.COLOR_RGB2BGR))[1]
    place = {"X-First-Line": str(first), "X-Lines": str(len(lines))}
    return Response(jpeg.tobytes(), mimetype="image/jpeg", headers=place)


@line_api.post("/<any(start, arm, disarm, sensitivity, dismiss, stop):action>")
def control(action: str) -> Json:
    if action == "start":
        if on_board() and jobs().is_running("bench"):
            raise InputError("the comparison with the CPU is using the FPGA; wait, or cancel it")
        if jobs().is_running("capture") and is_live(form().text("source") or ""):
            raise InputError("a data set is capturing kernels; wait for it, or cancel it")
        controller().start(form())
    elif action == "sensitivity":
        controller().set_sensitivity(form().text("key"), form().number("sensitivity") or 0)
    elif action == "arm":
        controller().arm(form().text("key"))
    elif action == "dismiss":
        controller().problem = None
    elif action == "disarm":
        controller().disarm()
    else:
        controller().stop()
    return state()
