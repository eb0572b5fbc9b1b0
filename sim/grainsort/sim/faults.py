"""A virtual board on which things go wrong on request."""

import enum
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

from grainsort.sim.board import PAUSE_CYCLES, VirtualBoard, VirtualBuffer
from grainsort.spec.engine.layout import BANKS
from grainsort.spec.engine.registers import EngineRegister
from grainsort.spec.registers import ADDRESS_BITS

_WORD_BITS = {page: bank.part_bits + 1 for bank in BANKS for page in bank.pages}


class DmaFault(enum.Enum):
    """The numbers are those of harness/dma.h."""

    NONE = 0
    STALL = 1  # lasts until the DMA is reset
    EARLY_TLAST = 2
    MISSING_TLAST = 3
    BUS_ERROR = 4


class FaultyBoard(VirtualBoard):
    """Each fault is a method. Call it between batches, or through `after` to strike within one."""

    def __init__(self, library: Path, seed: int = 0) -> None:
        super().__init__(library)
        self._random = random.Random(seed)
        self._planned: list[tuple[int, Callable[[], object]]] = []
        self._buffers: list[VirtualBuffer] = []
        self._page = 0
        self._model: dict[tuple[int, int], int] = {}  # the words loaded, by page and address
        self._earlier_cycles = 0

    def after(self, cycles: int, fault: Callable[..., object], *arguments: object) -> None:
        """Call `fault` once this many cycles have passed, between two register accesses."""
        self._planned.append((self.cycles + cycles, partial(fault, *arguments)))
        self._planned.sort(key=lambda plan: plan[0])

    def cancel_faults(self) -> bool:
        """Call off the faults that have not struck yet, and say whether there were any."""
        pending = [self.call("inject", receiving, DmaFault.NONE.value) for receiving in (0, 1)]
        planned, self._planned = self._planned, []
        return bool(planned) or any(pending)

    def inject_dma_fault(self, fault: DmaFault, receiving: bool) -> None:
        """Strikes once, at the next word of that channel to which `fault` can apply."""
        self.call("inject", receiving, fault.value)

    def flip_bit(self, pages: range | None = None) -> None:
        """Flip a random bit of the engine's loaded model, if it has any in those pages."""
        places = [place for place in self._model if pages is None or place[0] in pages]
        if places:
            page, address = place = self._random.choice(places)
            # The host makes the parity bit, so a write with one bit wrong is an upset in memory.
            super().write(self.addresses.shell + EngineRegister.PAGE, page)
            super().write(
                address, self._model[place] ^ 1 << self._random.randrange(_WORD_BITS[page])
            )
            super().write(self.addresses.shell + EngineRegister.PAGE, self._page)

    def reset(self) -> None:
        """Pull the reset line of the fabric and the DMA."""
        self.call("reset")
        self._page = 0

    def load_bitstream(self, library: Path) -> None:
        """Put another design in the fabric. The DMA buffers stay where they are."""
        self._earlier_cycles = self.cycles
        self.close()
        self._configure(library)
        self._page, self._model = 0, {}
        for buffer in self._buffers:
            self.call("allocate", len(buffer.words))

    @property
    def cycles(self) -> int:
        return self._earlier_cycles + super().cycles

    def allocate(self, words: int) -> VirtualBuffer:
        self._buffers.append(super().allocate(words))
        return self._buffers[-1]

    def read(self, address: int) -> int:
        self._inject_due()
        return super().read(address)

    def write(self, address: int, value: int) -> None:
        self._inject_due()
        super().write(address, value)
        offset = address - self.addresses.shell
        if EngineRegister.WINDOW <= offset < 1 << ADDRESS_BITS:
            self._model[self._page, address] = value
        elif offset == EngineRegister.PAGE:
            self._page = value
        elif offset == EngineRegister.ARM and not value:
            self._model = {}

    def pause(self, cycles: int = PAUSE_CYCLES) -> None:
        self._inject_due()
        if self._planned:
            cycles = min(cycles, max(1, self._planned[0][0] - self.cycles))
        super().pause(cycles)

    def _inject_due(self) -> None:
        while self._planned and self._planned[0][0] <= self.cycles:
            self._planned.pop(0)[1]()
