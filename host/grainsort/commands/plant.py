"""The Modbus options that `sort` and the workbench share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from grainsort.commands.declaration import CommandOptions, Option
from grainsort.errors import InputError

if TYPE_CHECKING:
    from grainsort.runtime.plant.control import PlantControl

_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True, kw_only=True)
class PlantOptions(CommandOptions):
    modbus: Annotated[
        int | None, Option("Offer the line's state over Modbus TCP.", "PORT", limits=(1, 65535))
    ] = None
    modbus_host: Annotated[
        str, Option("Listen here. Modbus has no login: all who reach it can use it.", "ADDRESS")
    ] = _LOOPBACK
    modbus_write: Annotated[
        bool, Option("Let Modbus arm, disarm, and set the sensitivity and the product.")
    ] = False
    modbus_watchdog: Annotated[
        float,
        Option("Disarm if the controller is silent for this long.", "SECONDS", limits=(0.1, 600)),
    ] = 2.0
    products: Annotated[
        tuple[tuple[str, str], ...],
        Option(
            "A product that Modbus may choose: a model, and the classes to eject. Once for each.",
            "MODEL CLASS,...",
            flags="--product",
        ),
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.modbus_host.strip():
            raise InputError("--modbus-host is empty; give an address of this computer")
        if self.products and not self.modbus_write:
            raise InputError("only a controller chooses a --product; add --modbus-write")
        if self.modbus is None and (self.modbus_write or self.modbus_host != _LOOPBACK):
            raise InputError("Modbus needs a port; add --modbus PORT")

    @contextmanager
    def plant(self, products: int) -> "Iterator[PlantControl]":
        """The control, which is served within the block if there is a port."""
        from grainsort.runtime.plant.control import PlantControl

        control = PlantControl(self.modbus_watchdog if self.modbus_write else None, products)
        if self.modbus is None:
            yield control
            return
        from grainsort.runtime.plant.server import serving

        with serving(control, self.modbus_host, self.modbus):
            yield control
