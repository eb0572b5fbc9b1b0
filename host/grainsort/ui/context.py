"""What every request may use."""

from flask import abort, current_app, request

from grainsort.ui.form import Form
from grainsort.ui.jobs import Jobs
from grainsort.ui.line_controller import LineController
from grainsort.ui.uploads import Uploads
from grainsort.ui.workspace import Workspace

_MAX_FORM_BYTES = 1 << 20


def workspace() -> Workspace:
    return current_app.extensions["workspace"]


def jobs() -> Jobs:
    return current_app.extensions["jobs"]


def controller() -> LineController:
    return current_app.extensions["controller"]


def uploads() -> Uploads:
    return current_app.extensions["uploads"]


def form() -> Form:
    request.max_content_length = _MAX_FORM_BYTES
    if not isinstance(fields := request.get_json(), dict):
        abort(400, "send a JSON object")
    return Form(fields)
