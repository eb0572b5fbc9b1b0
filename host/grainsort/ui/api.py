"""The page's requests about data sets, models and lots."""

import tempfile
import threading
from pathlib import Path

from flask import Blueprint, abort, request, send_file
from werkzeug import Response
from werkzeug.utils import secure_filename
from werkzeug.wsgi import LimitedStream

from grainsort.errors import InputError
from grainsort.runtime import Model
from grainsort.runtime.model import MAX_FILE_BYTES as MAX_MODEL_BYTES
from grainsort.runtime.pynq_board import on_board
from grainsort.ui import corrections, scans, uploads
from grainsort.ui.access import REPORT_POLICY
from grainsort.ui.context import controller, form, jobs, uploader, workspace
from grainsort.ui.models import describe_model
from grainsort.ui.tasks import TASKS
from grainsort.ui.workspace import Item, Json

_ITEM = "/<any(data, models, lots, runs):kind>/<key>"
_UPLOADED = "/<any(data, lots):kind>"
_RECORDS = ("preview", "train", "grade", "project", "resources", "verify", "bench", "run")
_DOWNLOADS = "any(model.json, kernels.csv, project.zip, results.xml, report.html, record.jsonl)"

api = Blueprint("api", __name__, url_prefix="/api")
_correcting = threading.Lock()
_decoding = threading.Lock()  # a large scan takes much of a board's memory


@api.get("/workspace")
def overview() -> Json:
    return {
        **{kind: workspace().listed(kind) for kind in ("data", "models", "lots", "runs")},
        "busy": [item.key for item in jobs().busy()],
        "missing_extras": {name: task.missing_extra() for name, task in TASKS.items()},
        "limits": {
            "file_bytes": uploads.MAX_FILE_BYTES,
            "bytes": uploads.MAX_ITEM_BYTES,
            "files": uploads.MAX_FILES,
            "programs": uploads.PROGRAM_SUFFIXES,
        },
    }


@api.post(_UPLOADED)
def create(kind: str) -> Json:
    asked, item = form(), workspace().new(kind)
    item.describe(asked.text("name") or "Unnamed", synthetic=asked.ticked("synthetic"))
    return item.about


@api.put(f"{_UPLOADED}/<key>/files")
def upload(kind: str, key: str) -> Json:
    """The body is several files end to end, each with a `name` and a `size` in the query."""
    item = _editable_item(kind, key)
    names, sizes = request.args.getlist("name"), request.args.getlist("size", type=int)
    if len(names) != len(sizes) or min(sizes, default=0) < 0:
        abort(400, "give a name and a size for each file")
    jobs().refuse_if_busy(item)
    item.forget("preview")
    for name, size in zip(names, sizes, strict=True):
        uploader().store(item, name, LimitedStream(request.stream, size), size)
    return {}


@api.delete(f"{_UPLOADED}/<key>/bad_picture")
def remove_bad_picture(kind: str, key: str) -> Json:
    item = _editable_item(kind, key)
    if name := uploads.bad_picture(item, jobs().status(item)):
        item.write("left_out", {"names": [*uploads.left_out(item), name]})
        uploader().remove(item, name)
        item.forget("preview")
    return {}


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


@api.get(_ITEM)
def show(kind: str, key: str) -> Json:
    item = workspace().item(kind, key)
    job = jobs().status(item)  # first, so that a job that is done has its record
    shown = {**item.about, "job": job, **{record: item.read(record) for record in _RECORDS}}
    shown["bad_picture"] = uploads.bad_picture(item, job)
    if (preview := shown["preview"]) and preview["pictures"]:
        kept = corrections.matching(workspace(), item, [name for name, _ in preview["counts"]])
        shown["corrections"] = [
            {"key": scan["key"], "name": scan["name"], "count": len(scan["kernels"])}
            for scan in kept
        ]
    return shown


@api.delete("/<any(data, models, lots, corrections, runs):kind>/<key>")
def delete(kind: str, key: str) -> Json:
    item = workspace().item(kind, key)
    if (current := controller().current) and current.item == item and controller().running:
        raise InputError("this run has not ended; stop the line first")
    jobs().cancel(item)
    item.delete()
    return {}


@api.post(f"{_ITEM}/job/<task>")
def start_job(kind: str, key: str, task: str) -> Json:
    if task not in TASKS or TASKS[task].kind != kind:
        abort(404)
    if message := TASKS[task].missing_extra():
        raise InputError(message)
    if task == "bench" and on_board() and (controller().running or controller().starting):
        raise InputError("the line is using the FPGA; stop it first")
    return jobs().start(_editable_item(kind, key), task, form().fields)


@api.route(f"{_ITEM}/job", methods=["GET", "DELETE"])
def job(kind: str, key: str) -> Json:
    item = workspace().item(kind, key)
    if request.method == "DELETE":
        jobs().cancel(item)
    return jobs().status(item) or abort(404, "the job was lost in a restart; start it again")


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


@api.get(f"{_UPLOADED}/<key>/scans/<int:index>")
def scan(kind: str, key: str, index: int) -> Json:
    item = workspace().item(kind, key)
    kept = corrections.of_scan(workspace(), item, index).read("about") or {"kernels": {}}
    found = scans.read_scan(item, index)
    for number, kernel in kept["kernels"].items():
        found["objects"][int(number) - 1]["corrected"] = kernel["label"]
    return found


@api.get(f"{_UPLOADED}/<key>/scans/<int:index>/picture")
def picture(kind: str, key: str, index: int) -> Response:
    item = workspace().item(kind, key)
    with _decoding:
        jpeg, width = scans.display_jpeg(item.files / scans.read_scan(item, index)["name"])
    return Response(jpeg, mimetype="image/jpeg", headers={"X-Full-Width": str(width)})


@api.put("/lots/<key>/scans/<int:index>/kernels/<int:number>")
def correct(key: str, index: int, number: int) -> Json:
    label = next(iter(form().texts("label")), None)
    with _correcting:
        corrections.correct(workspace(), workspace().item("lots", key), index, number, label)
    return {}


def _editable_item(kind: str, key: str) -> Item:
    """A graded lot is a record, and corrections point into it, so it never changes."""
    item = workspace().item(kind, key)
    if (item.folder / "grade.json").exists():
        raise InputError(f"{item.about['name']}: is graded already; start a new lot")
    return item


def _existing_file(item: Item, name: str) -> Path:
    if not (item.folder / name).is_file():
        abort(404, f"{item.about['name']}: has no {name} yet")
    return item.folder / name
