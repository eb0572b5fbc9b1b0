"""The page's requests that look into a data set, or change it."""

from flask import Blueprint, abort, request
from werkzeug import Response

from grainsort.ui import data_edits, scans
from grainsort.ui.context import form, jobs, workspace
from grainsort.ui.data_sets import DataSet
from grainsort.ui.item_files import file_of
from grainsort.ui.workspace import Json

_THUMBNAIL_SIDE = 160

data_api = Blueprint("data", __name__, url_prefix="/api/data/<key>")


@data_api.get("/pictures")
def pictures(key: str) -> Json:
    """Those of `?class=`."""
    data, wanted = DataSet(workspace().item("data", key)), request.args.get("class")
    labels = data.pictures().labels
    return {"names": [data.name_of(path) for path, label in labels.items() if label == wanted]}


@data_api.get("/thumbnail")
def thumbnail(key: str) -> Response:
    path = file_of(workspace().item("data", key), request.args.get("name", ""))
    return Response(scans.thumbnail(path, _THUMBNAIL_SIDE), mimetype="image/jpeg")


@data_api.post("/edit/<action>")
def edit(key: str, action: str) -> Json:
    data, asked = DataSet(workspace().item("data", key)), form()
    names, label = asked.texts("names"), asked.text("label") or ""
    with jobs().idle(data.item):
        match action:
            case "rename":
                new = {old: str(name) for old, name in asked.part("classes").items()}
                data_edits.rename_classes(data, new)
            case "restore_names" if data.table():
                data_edits.restore_names(data)
            case "remove_classes":
                data_edits.remove_classes(data, names)
            case "remove_files":
                data_edits.remove_files(data, names)
            case "move":
                data_edits.move_pictures(data, names, label)
            case "split":
                data_edits.split_class(data, label)
            case "table":
                data_edits.choose_table(data, next(iter(names), None))
            case _:
                abort(404)
        jobs().forget(data.item)
    return {}
