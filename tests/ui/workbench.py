"""The workbench as its page uses it, and as a process."""

import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import cv2
import numpy as np
from werkzeug.serving import make_server

from grainsort.ui.access import CHANGE_HEADER, AccessPolicy
from grainsort.ui.server import application
from grainsort.vision.synthetic import render_belt

PATIENCE = 300  # seconds; only a failure waits so long
HOSTILE_CLASSES = ('<img src=x onerror="hacked()">', "=1+1 '\"*/ [hacked] ${x} \\ ../../hacked")
HOSTILE_FILE = "=HYPERLINK(1) <img src=x onerror=hacked()> '\" ..\\..\\$(hacked).png"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def files_in(folder):
    """As a browser names them when the folder is dropped."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder.parent).as_posix(): path.read_bytes() for path in files}


def save_video(path, kernels):
    """Of a synthetic belt that moves up by 40 rows a frame."""
    belt = np.concatenate([chunk.rgb for chunk in render_belt(kernels, seed=1, width=256, dpi=150)])
    belt = np.pad(belt, ((0, 40), (0, 0), (0, 0)), "edge")
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 30, (256, 160))
    for top in range(0, len(belt) - 160, 40):
        video.write(belt[top : top + 160, :, ::-1].copy())
    video.release()
    return path


class Bench:
    def __init__(self, app):
        self.app, self.client = app, app.test_client()
        self.root = app.extensions["workspace"].root

    def send(self, method, path, status=200, **content):
        headers = {CHANGE_HEADER: "1"}
        response = self.client.open(
            f"/api/{path}", method=method, headers=headers, buffered=True, **content
        )
        assert response.status_code == status, response.text
        return response

    def get(self, path):
        return self.send("GET", path).json

    def post(self, path, status=200, **form):
        return self.send("POST", path, status, json=form).json

    def put(self, upload, name, content, status=200):
        query = {"name": name, "size": len(content)}
        return self.send("PUT", upload, status, query_string=query, data=content)

    def begin(self, files=()):
        upload = f"uploads/{self.post('uploads')['key']}"
        for file in files:
            self.put(upload, file, files[file])
        return upload

    def upload(self, kind, files, name="sample", **about):
        made = self.post(f"{self.begin(files)}/{kind}", name=name, count=len(files), **about)
        return f"{kind}/{made['key']}"

    def add(self, data, files, **about):
        self.upload("data", files, into=data.removeprefix("data/"), **about)

    def classes(self, data):
        return {c["name"]: c["pictures"] for c in self.get(data)["contents"]["classes"]}

    def add_model(self, model_file):
        name = {"name": model_file.name}
        return self.send("POST", "models", query_string=name, data=model_file.read_bytes()).json[
            "key"
        ]

    def work(self, path, task, state="done", **form):
        self.post(f"{path}/job/{task}", **form)
        return self.ended(path, state)

    def ended(self, path, state="done"):
        until(lambda: self.get(f"{path}/job")["state"] != "running")
        job = self.get(f"{path}/job")
        assert job["state"] == state, job
        return job


@contextmanager
def opened(folder, access=None):
    with application(folder, access or AccessPolicy()) as app:
        yield Bench(app)


@contextmanager
def serving(bench):
    """The address of this bench, on a free loopback port."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, bench.app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/"
    finally:
        server.shutdown()


@contextmanager
def served(folder, **environment):
    """`grainsort ui` on a free loopback port: the process and its address."""
    start = "from grainsort.cli.main import main; main()"
    command = [sys.executable, "-c", start, "ui", "--port", "0", "--workspace", folder]
    environment = {**os.environ, **environment}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.terminate()
