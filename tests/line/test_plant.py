"""A running line on loopback, read and driven by mbpoll, which shares no code with the server."""

import re
import socket
import subprocess
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from grainsort.commands.plant import PlantOptions
from grainsort.commands.sort import SortOptions, sort
from grainsort.runtime.plant import control
from grainsort.runtime.plant.registers import INPUTS, Holding, HostFault, StateBit, map_page
from grainsort.spec.line.registers import LineRegister
from grainsort.ui.access import AccessPolicy
from grainsort.ui.form import Form
from grainsort.ui.server import application
from grainsort.ui.workspace import Workspace
from line.lines import line_model, settings_of

REGISTERS = {register.name: register for register in INPUTS}
needs_client = pytest.mark.needs("mbpoll")


class Client:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def poll(self, options, *values):
        command = f"mbpoll -1 -0 -o 10 -p {self.port} {options} 127.0.0.1".split()
        return subprocess.run([*command, *map(str, values)], capture_output=True, text=True)

    def read(self, name, count=1):
        register = REGISTERS[name]
        kind = "3:int -B" if register.words == 2 else "3"
        printed = self.poll(f"-t {kind} -r {register.address} -c {count}").stdout
        values = [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", printed, re.M)]
        return values if count > 1 else values[0]

    def write(self, register, *values):
        """The error, if any."""
        return self.poll(f"-t 4 -r {register.value}", *values).stderr

    def until(self, name, holds):
        deadline = time.monotonic() + 60
        while not holds(self.read(name)):
            assert time.monotonic() < deadline


@pytest.fixture
def client():
    return Client()


@pytest.fixture
def options(client, tmp_path):
    line_model().save(tmp_path / "model.json")
    return SortOptions(
        model_file=tmp_path / "model.json",
        source="synthetic",
        width=200,
        kernels=0,
        line_rate=2000,
        paced=True,
        arm=False,
        reject_band=(0, 1),
        record=None,
        modbus=client.port,
    )


def sort_while(options, *steps):
    """Each step has a run of its own."""
    remaining = iter(steps)

    def follow(run):
        try:
            next(remaining)(run.start())
        finally:
            if not run.is_replaced:
                run.stop()
            run.wait(60)

    return sort(options, follow)


def test_the_manual_has_the_map_and_no_registers_overlap():
    page = Path(__file__).parents[2] / "docs/reference/modbus.md"
    assert page.read_text() == "\n".join(map_page()) + "\n"
    assert INPUTS[0].address == 0
    assert all(first.end <= second.address for first, second in pairwise(INPUTS))


@needs_client
def test_a_client_reads_a_running_line_and_cannot_write_by_default(client, options):
    def look(run):
        client.until("total", lambda total: total > 10)
        assert (client.read("map_version"), client.read("classes")) == (1, 3)
        assert client.read("state") == StateBit.RUNNING | StateBit.CAN_ARM
        assert "Illegal function" in client.write(Holding.WATCHDOG, 1, 1)
        assert "Illegal function" in client.write(Holding.ARM, 0)
        assert "Illegal function" in client.poll("-t 0 -r 1", 1).stderr
        assert "Illegal data address" in client.poll("-t 3 -r 160").stderr
        run.stop()
        run.wait(60)
        last = run.snapshot().as_json()
        for name in "total", "ejected", "lines", "border", "specks", "pixels_per_s":
            assert client.read(name) == last[name]
        *counts, unknown, _ = last["counts"].values()
        assert client.read("class_counts", 4) == [*counts, 0]
        assert client.read("unknown_share") == round(10_000 * unknown / last["total"])
        assert not run.was_armed

    sort_while(options, look)
    assert "refused" in client.poll("-t 3 -r 0").stderr


def test_the_server_listens_on_loopback_alone(options, monkeypatch):
    bound, bind = [], socket.socket.bind
    monkeypatch.setattr(socket.socket, "bind", lambda self, to: (bound.append(to), bind(self, to)))
    sort_while(options, lambda run: None)
    assert bound == [("127.0.0.1", options.modbus)]


@needs_client
def test_a_controller_arms_only_while_it_keeps_the_watchdog(client, options, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 1.0)
    monkeypatch.setattr(control, "time", clock)

    def drive(run):
        assert "busy" in client.write(Holding.ARM, 1)
        assert "Illegal data value" in client.write(Holding.WATCHDOG, 1, 1, 1000)
        assert not client.write(Holding.WATCHDOG, 1, 1, 900)
        client.until("state", lambda state: state & StateBit.ARMED)
        assert client.read("sensitivity") == 900 and run.line.settings.rules.margin > 0

        clock.monotonic = lambda: 2.5
        assert not client.write(Holding.WATCHDOG, 1)  # the same value is no sign of life
        clock.monotonic = lambda: 3.5
        client.until("state", lambda state: not state & StateBit.ARMED)
        assert client.read("host_faults") == HostFault.WATCHDOG
        assert not client.write(Holding.WATCHDOG, 2, 1, 900)
        lines = client.read("lines")
        client.until("lines", lambda now: now > lines)
        assert not client.read("state") & StateBit.ARMED

        assert not client.write(Holding.ARM, 0) and not client.write(Holding.ARM, 1)
        client.until("state", lambda state: state & StateBit.ARMED)
        assert client.read("host_faults") == 0 and not client.write(Holding.ARM, 0)
        client.until("state", lambda state: not state & StateBit.ARMED)
        run.arming_error = "it cannot hit"
        assert "busy" in client.write(Holding.ARM, 1)

    sort_while(replace(options, modbus_write=True), drive)


@needs_client
def test_another_product_starts_disarmed(client, options, tmp_path):
    replace(line_model(), classes=("a", "b", "c")).save(tmp_path / "other.json")

    def first(run):
        assert client.read("product") == 1 and "Illegal data value" in client.write(
            Holding.PRODUCT, 3
        )
        assert not client.write(Holding.WATCHDOG, 1, 1) and not client.write(Holding.PRODUCT, 2)

    def second(run):
        client.until("total", bool)
        assert client.read("product") == 2 and run.line.settings.rules.reject == (0, 2)
        assert not run.was_armed

    products = ((str(tmp_path / "other.json"), "a,c"),)
    chosen = replace(options, arm=True, modbus_write=True, modbus_watchdog=600, products=products)
    result = sort_while(chosen, first, second)
    assert result.value.model.classes == ("a", "b", "c") and result.text.count("Sorted") == 2


@needs_client
def test_the_workbench_serves_before_and_during_a_run(client, tmp_path):
    item = Workspace(tmp_path).new("models")
    line_model().save(item.model_file)
    item.describe("durum", colours=[])
    products = (("durum", "class 1"),)
    plant = PlantOptions(
        modbus=client.port, modbus_write=True, modbus_watchdog=600, products=products
    )
    with application(tmp_path, AccessPolicy(), plant) as app:
        assert client.read("state") == StateBit.WRITABLE
        assert "busy" in client.write(Holding.WATCHDOG, 1, 1)
        controller = app.extensions["controller"]
        controller.start(Form({"model": item.key, "line_rate": "3000"}))
        assert not client.write(Holding.WATCHDOG, 1, 0, 0, 1)
        client.until("product", lambda product: product == 1)
        assert not client.write(Holding.ARM, 1)
        client.until("state", lambda state: state & StateBit.ARMED)
        assert controller.current.run.line.settings.rules.reject == (1,)


def test_a_new_confidence_reaches_the_fabric(opened):
    line = opened(settings_of(64))
    line.set_margin(2**32 - 1)
    assert line.shell[LineRegister.CONFIDENCE] == line.settings.rules.margin == 2**32 - 1


def test_slips_are_refused_before_the_line_starts(cli, options):
    command = "sort", options.model_file, "--source", "synthetic"
    assert "add --modbus PORT" in cli(*command, "--modbus-write", fails=True).stderr
    command = *command, "--modbus", options.modbus
    product = "--modbus-write", "--product", options.model_file, "rye"
    assert "classes are" in cli(*command, *product, fails=True).stderr
    with socket.create_server(("127.0.0.1", options.modbus)):
        assert "choose a free port" in cli(*command, fails=True).stderr
