"""The Modbus TCP server, in a thread of its own."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from grainsort.errors import InputError
from grainsort.runtime.plant.control import NotReadyError, PlantControl, RefusedValueError
from grainsort.runtime.plant.registers import INPUT_WORDS, Holding, input_words

_READ_HOLDING, _READ_INPUTS, _WRITES = 3, 4, (6, 16)
_EVERY_UNIT = 0
_WATCH_SECONDS = 0.05


@contextmanager
def serving(control: PlantControl, host: str, port: int) -> Iterator[None]:
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it logs every bad request
    listening, closing = Future[bool](), threading.Event()
    with ThreadPoolExecutor(1, "modbus") as thread:
        ended = thread.submit(asyncio.run, _serve(control, (host, port), listening, closing))
        ended.add_done_callback(lambda _: None if listening.done() else listening.set_result(False))
        try:
            if not listening.result():
                raise InputError(
                    f"cannot serve Modbus on {host}, port {port}; choose a free port (only root "
                    "may use one below 1024), and an address that this computer has"
                ) from ended.exception()
            yield
        finally:
            closing.set()


async def _serve(
    control: PlantControl,
    address: tuple[str, int],
    listening: Future[bool],
    closing: threading.Event,
) -> None:
    block = SimData(0, count=INPUT_WORDS, datatype=DataType.REGISTERS)
    device = SimDevice(_EVERY_UNIT, [block], action=partial(_answer, control))
    server = ModbusTcpServer(device, address=address)
    await server.serve_forever(background=True)
    listening.set_result(True)
    while not closing.is_set():
        control.check_watchdog()
        await asyncio.sleep(_WATCH_SECONDS)
    await server.shutdown()


async def _answer(
    control: PlantControl,
    function: int,
    first_address: int,
    address: int,
    count: int,
    block: list[int],
    values: Any,
) -> ExcCodes | None:
    """pymodbus answers from `block`, which is filled anew for each request."""
    if function == _READ_INPUTS:
        block[:INPUT_WORDS] = input_words(control.status())
        return None
    if function != _READ_HOLDING and (function not in _WRITES or control.watchdog is None):
        return ExcCodes.ILLEGAL_FUNCTION
    if address + count > len(Holding):
        return ExcCodes.ILLEGAL_ADDRESS
    try:
        if values:
            control.write(address, values)
    except RefusedValueError:
        return ExcCodes.ILLEGAL_VALUE
    except NotReadyError:
        return ExcCodes.DEVICE_BUSY
    block[: len(Holding)] = control.holding
    return None
