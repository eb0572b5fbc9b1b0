"""The page's requests about a graded lot."""

import shutil
import threading

from flask import Blueprint

from grainsort.ui import corrections
from grainsort.ui.context import form, jobs, workspace
from grainsort.ui.item_files import left_out, link
from grainsort.ui.workspace import Json

lot_api = Blueprint("lots", __name__, url_prefix="/api/lots/<key>")
_correcting = threading.Lock()


@lot_api.get("/scans/<int:index>")
def scan(key: str, index: int) -> Json:
    with _correcting:
        return corrections.corrected_scan(workspace(), workspace().item("lots", key), index)


@lot_api.put("/scans/<int:index>/kernels/<int:number>")
def correct(key: str, index: int, number: int) -> Json:
    label = next(iter(form().texts("label")), None)
    with _correcting:
        corrections.correct(workspace(), workspace().item("lots", key), index, number, label)
    return {}


@lot_api.post("/again")
def grade_again(key: str) -> Json:
    """A graded lot is a record, so the same files become a new lot."""
    old, new, asked = workspace().item("lots", key), workspace().new("lots"), form()
    shutil.copytree(old.files, new.files, copy_function=link)
    new.write("left_out", {"names": left_out(old)})
    new.describe(asked.text("name") or old.about["name"], synthetic=old.about["synthetic"])
    jobs().start_or_fail(new, "grade", asked.fields)
    return new.about
