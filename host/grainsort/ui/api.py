"""The page's requests about the workspace's items and their jobs."""

import tempfile
from pathlib import Path

from flask import Blueprint, abort, request, send_file
from werkzeug import Response
from werkzeug.utils import secure_filename

from grainsort.errors import InputError
from grainsort.runtime import Model
from grainsort.runtime.line.settings import least_score_for, margin_for
from grainsort.runtime.model import MAX_FILE_BYTES as MAX_MODEL_BYTES
from grainsort.runtime.pynq_board import on_board
from grainsort.spec.boards import DEFAULT_BOARD, board_names, load_board
from grainsort.ui import corrections, item_files, scans, uploads
from grainsort.ui.access import REPORT_POLICY
from grainsort.ui.context import controller, form, jobs, workspace
from grainsort.ui.data_sets import DataSet
from grainsort.ui.line_options import is_live
from grainsort.ui.models import describe_model, sensitivities
from grainsort.ui.tasks import TASKS
from grainsort.ui.workspace import KINDS, Item, Json

_ITEM = "/<any(data, models, lots, runs):kind>/<key>"
_RECORDS = {
    "data": ("preview", "explore", "renames"),
    "models": ("train", "setting", "trial", "look", "project", "resources", "verify", "bench"),
    "lots": ("grade",),
    "runs": ("run",),
}
_DOWNLOADS = "any(model.json, kernels.csv, project.zip, results.xml, report.html, record.jsonl)"
_FILES_SHOWN = 12

api = Blueprint("api", __name__, url_prefix="/api")


@api.get("/workspace")
def overview() -> Json:
    listed = {kind: workspace().listed(kind) for kind in KINDS if kind != "corrections"}
    for about in listed["data"]:
        data = DataSet(workspace().place("data", about["key"]))
        about["classes"] = [entry["name"] for entry in _contents(data)["classes"]]
    for about in listed["models"]:
        model = workspace().place("models", about["key"])
        about["setting"], about["reject"] = (
            model.read("setting"),
            (model.read("trial") or {}).get("reject"),
        )
        about["sensitivities"] = sensitivities(about.get("good_loss"))
    return {
        **listed,
        "boards": [(name, load_board(name).title) for name in _boards()],
        "busy": [item.key for item in jobs().busy()],
        "missing_extras": {name: task.missing_extra() for name, task in TASKS.items()},
        "limits": {
            "file_bytes": uploads.MAX_FILE_BYTES,
            "bytes": uploads.MAX_ITEM_BYTES,
            "files": uploads.MAX_FILES,
            "programs": uploads.PROGRAM_SUFFIXES,
        },
    }


@api.post("/models")
def import_model() -> Json:
    name = request.args.get("name", "model.json")
    with tempfile.NamedTemporaryFile(dir=workspace().scratch) as file:
        file.write(request.stream.read(MAX_MODEL_BYTES + 1))
        file.flush()
        try:
            model = Model.load(file.name)
        except InputError as error:
            raise InputError(str(error).replace(file.name, name)) from error
    item = workspace().new("models")
    model.save(item.model_file)
    describe_model(item, model, name.removesuffix(".json"), synthetic=False, corrected=0)
    return item.about


@api.put("/models/<key>/setting")
def set_sensitivity(key: str) -> Json:
    """The one with which the line starts."""
    item, value = workspace().item("models", key), form().number("sensitivity") or 0
    model = Model.load(item.model_file)
    (least_score_for if model.good else margin_for)(model, value)
    item.write("setting", {"sensitivity": value})
    return {}


@api.get(_ITEM)
def show(kind: str, key: str) -> Json:
    item = workspace().item(kind, key)
    job = jobs().status(item)  # first, so that a job that is done has its record
    shown = {**item.about, "job": job, "forms": item.read("forms") or {}}
    shown |= {record: item.read(record) for record in _RECORDS[kind]}
    shown |= {"bad_picture": item_files.bad_picture(item, job)}
    shown |= {"left_out": item_files.left_out(item)}
    if kind == "data":
        shown |= {"contents": _contents(data := DataSet(item)), "purpose": data.purpose}
        shown["corrections"] = [
            {"key": scan["key"], "name": scan["name"], "count": len(scan["kernels"])}
            for scan in corrections.matching(workspace(), data, data.classes(keep=False))
        ]
    elif kind == "lots":
        files = [str(file.relative_to(item.files)) for file in item_files.files_below(item.files)]
        shown |= {"files": files[:_FILES_SHOWN], "file_count": len(files)}
        shown["learners"] = _learners(item)
    elif kind == "runs":
        shown["sensitivities"] = sensitivities(shown.get("good_loss"))
    return shown


@api.delete(f"/<any({', '.join(KINDS)}):kind>/<key>")
def delete(kind: str, key: str) -> Json:
    item = workspace().item(kind, key)
    if (live := controller().live) and live.item == item:
        raise InputError("this run has not ended; stop the line first")
    jobs().cancel(item)
    item.delete()
    return {}


@api.delete("/<any(data, lots):kind>/<key>/bad_picture")
def leave_out_bad_picture(kind: str, key: str) -> Json:
    with jobs().idle(item := _editable_item(kind, key)):
        item_files.leave_out_bad_picture(item, jobs().status(item))
        DataSet(item).changed()
    return {}


@api.post(f"{_ITEM}/job/<task>")
def start_job(kind: str, key: str, task: str) -> Json:
    if task not in TASKS or TASKS[task].kind != kind:
        abort(404)
    live, asked = controller().live, form()
    if task == "bench" and on_board() and (live or controller().starting):
        raise InputError("the line is using the FPGA; stop it first")
    is_taken = controller().starting or (live and (live.choice.is_live or on_board()))
    if task == "capture" and is_live(asked.text("source") or "") and is_taken:
        raise InputError("the line is using the camera or the FPGA; stop it first")
    return jobs().start(_editable_item(kind, key), task, asked.fields)


@api.route(f"{_ITEM}/job", methods=["GET", "DELETE"])
def job(kind: str, key: str) -> Json:
    item = workspace().item(kind, key)
    if request.method == "DELETE":
        jobs().cancel(item)
    return jobs().status(item) or {"state": None}


@api.get(f"{_ITEM}/report")
def report(kind: str, key: str) -> Response:
    response = send_file(_existing_file(workspace().item(kind, key), "report.html"))
    response.headers["Content-Security-Policy"] = REPORT_POLICY
    return response


@api.get(f"{_ITEM}/download/<{_DOWNLOADS}:name>")
def download(kind: str, key: str, name: str) -> Response:
    item = workspace().item(kind, key)
    saved_as = f"{secure_filename(item.about['name']) or 'grainsort'}-{name}"
    return send_file(_existing_file(item, name), as_attachment=True, download_name=saved_as)


@api.get("/<any(data):kind>/<key>/scans/<int:index>")
@api.get("/<any(models):kind>/<key>/scans/<any(trial, look):index>")
def scan(kind: str, key: str, index: int | str) -> Json:
    return scans.read_scan(workspace().item(kind, key), index)


@api.get("/<any(data, lots):kind>/<key>/scans/<int:index>/picture")
@api.get("/<any(models):kind>/<key>/scans/<any(trial, look):index>/picture")
def picture(kind: str, key: str, index: int | str) -> Response:
    found = scans.read_scan(item := workspace().item(kind, key), index)
    if kind == "models":
        jpeg, width = _existing_file(item, f"scans/{index}.jpg").read_bytes(), found["width"]
    else:
        jpeg, width = scans.display_jpeg(item_files.file_of(item, found["name"]))
    return Response(jpeg, mimetype="image/jpeg", headers={"X-Full-Width": str(width)})


def _boards() -> list[str]:
    return sorted(board_names(), key=lambda name: name != DEFAULT_BOARD)


def _contents(data: DataSet) -> Json:
    """Kept only while no job or edit can be changing the files."""
    if (known := data.item.read("contents")) is not None:
        return known
    try:
        with jobs().idle(data.item):
            return data.contents()
    except InputError:
        return data.contents(keep=False)


def _learners(lot: Item) -> dict[str, list[str]]:
    """For each class of a graded lot: the data sets that would learn from a correction to it."""
    learners: dict[str, list[str]] = {}
    for about in workspace().listed("data"):
        data = DataSet(workspace().place("data", about["key"]))
        for name in corrections.would_use(data, data.classes(keep=False), lot):
            learners.setdefault(name, []).append(about["name"])
    return learners


def _editable_item(kind: str, key: str) -> Item:
    """A graded lot is a record, and corrections point into it, so it never changes."""
    item = workspace().item(kind, key)
    if (item.folder / "grade.json").exists():
        raise InputError(f"{item.about['name']}: is graded already; press “Grade again”")
    return item


def _existing_file(item: Item, name: str) -> Path:
    if not (item.folder / name).is_file():
        abort(404, f"{item.about['name']}: has no {name} yet")
    return item.folder / name
