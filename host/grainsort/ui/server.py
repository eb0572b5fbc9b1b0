"""The web application, and the server that runs it."""

import secrets
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import waitress
from flask import Flask, request
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from grainsort.commands.plant import PlantOptions
from grainsort.errors import GrainsortError, InputError
from grainsort.extras import not_installed
from grainsort.ui.access import AccessPolicy, is_loopback
from grainsort.ui.api import api
from grainsort.ui.data_api import data_api
from grainsort.ui.jobs import Jobs
from grainsort.ui.line_api import line_api
from grainsort.ui.line_controller import LineController
from grainsort.ui.lot_api import lot_api
from grainsort.ui.upload_api import upload_api
from grainsort.ui.uploads import MAX_FILE_BYTES, Uploads
from grainsort.ui.workspace import MissingError, Workspace

SHORTEST_TOKEN = 16
_NO_PLANT = PlantOptions()
_THREADS = 8  # more than a browser's connections, so that Stop never queues behind uploads


@contextmanager
def application(
    folder: Path, access: AccessPolicy, plant: PlantOptions = _NO_PLANT
) -> Iterator[Flask]:
    """Leaving the block stops the line and every job."""
    workspace = Workspace(folder)
    jobs, uploads = Jobs(workspace), Uploads(workspace.scratch)
    with workspace.locked(), ExitStack() as ending:
        control = ending.enter_context(plant.plant(len(plant.products)))
        controller = LineController(workspace, control, plant.products)
        ending.callback(jobs.close)
        ending.callback(controller.stop)
        app = Flask(__name__)
        app.extensions.update(
            workspace=workspace, jobs=jobs, controller=controller, uploads=uploads
        )
        access.protect(app)
        for routes in api, upload_api, data_api, lot_api, line_api:
            app.register_blueprint(routes)
        app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
        for expected in GrainsortError, HTTPException, ModuleNotFoundError:
            app.register_error_handler(expected, _error_response)
        yield app


def _error_response(error: Exception) -> Any:
    status, message = 404 if isinstance(error, MissingError) else 400, str(error)
    if isinstance(error, HTTPException):
        status, message = error.code or 500, str(error.description)
    elif isinstance(error, ModuleNotFoundError):
        message = not_installed(error.name)
    if request.path.startswith("/api/"):
        return {"error": message}, status
    return Response(f"grainsort: {message}\n", status, mimetype="text/plain")


def access_for(host: str, token: str | None = None, names: Sequence[str] = ()) -> AccessPolicy:
    """Any address but loopback gets a token, whether or not one is given."""
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise InputError(
            f"the token is too easy to guess; give {SHORTEST_TOKEN} characters or more, or none"
        )
    if token is None and (names or not is_loopback(host)):
        token = secrets.token_urlsafe(24)
    machine = socket.gethostname()
    return AccessPolicy(token, (host, machine, f"{machine}.local", *names))


@dataclass(frozen=True)
class WebServer:
    url: str
    server: Any  # waitress's: `run()` serves until Ctrl-C


@contextmanager
def listening(
    folder: Path, host: str, port: int, access: AccessPolicy, plant: PlantOptions
) -> Iterator[WebServer]:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port} ({error.strerror}); "
            "choose another --port or --host"
        ) from error
    with listener, application(folder, access, plant) as app:
        tempfile.tempdir = str(app.extensions["workspace"].scratch)  # where waitress holds uploads
        server = waitress.create_server(
            app, sockets=[listener], threads=_THREADS, max_request_body_size=MAX_FILE_BYTES + 1
        )
        name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(host, host)
        name = f"[{name}]" if ":" in name else name
        query = f"?token={quote(access.token, safe='')}" if access.token else ""
        yield WebServer(f"http://{name}:{listener.getsockname()[1]}/{query}", server)
