"""A cocotb test of the pixel port and the labeller against `scipy.ndimage.label`."""

import random
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from benches.patterns import THRESHOLD, painted, scipy_objects
from grainsort.arrays import Bools, Bytes
from grainsort.hdl.axi import AxiStream
from grainsort.hdl.export import axi_design
from grainsort.hdl.line.colours import grey_of as fabric_grey
from grainsort.hdl.line.labeller import LabellerStage, finished_port, sum_widths
from grainsort.hdl.line.linker import LATENCY
from grainsort.hdl.line.port import PixelPort, following
from grainsort.hdl.staging import delayed
from grainsort.sim.cocotb_run import failures, run_cocotb
from grainsort.spec.line.features import BINS
from grainsort.spec.line.registers import BLANKING
from grainsort.spec.line.spots import MAX_SPOTS, RARITY_BITS, SPOT_BITS
from grainsort.vision.stream.colours import grey_of

_TOP, _MASK = "pixels_to_objects", "mask.npy"
_DRAIN_CYCLES = 40


class PixelsToObjects(wiring.Component):
    def __init__(self) -> None:
        super().__init__({"video": In(AxiStream), "width": In(13), "o": Out(finished_port())})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.port = port = PixelPort()
        m.submodules.labeller = labeller = LabellerStage(4096)
        wiring.connect(m, wiring.flipped(self.video), port.video)
        wiring.connect(m, labeller.o, wiring.flipped(self.o))
        grey, latency = fabric_grey(m, port.o.rgb)
        column, pixel = following(m, port.o, latency), labeller.i
        m.d.comb += [pixel[name].eq(column[name]) for name in ("valid", "ends", "void", "x", "rgb")]
        m.d.comb += [pixel.grey.eq(grey), port.width.eq(self.width)]
        red = delayed(m, column.rgb[0], LATENCY)
        m.d.comb += [labeller.spots.rarity.eq(red[:RARITY_BITS]), labeller.spots.spots.eq(red[7])]
        m.d.comb += pixel.set.eq(column.valid & ~column.blank & (grey > THRESHOLD))
        return m


def check_labeller(mask: Bools, folder: Path, simulator: str = "icarus") -> list[str]:
    """The failures on a strip that ends in an empty line."""
    source = folder / f"{_TOP}.v"
    source.write_text(axi_design(PixelsToObjects(), _TOP).verilog())
    np.save(folder / _MASK, mask)
    return failures(run_cocotb([source], _TOP, __name__, folder, simulator=simulator))


def _expected(mask: Bools, rgb: Bytes) -> list[dict[str, int]]:
    objects = []
    for y, x in scipy_objects(mask):
        d, grey = y.max() + 1 - y, grey_of(rgb[y, x]).astype(np.int64)
        terms = {"area": x**0, "x": x, "xx": x * x, "d": d, "pairs": d * (d - 1) // 2, "xd": x * d}
        terms |= {"grey": grey, "grey2": grey * grey}
        terms |= dict(zip(("red", "green", "blue"), rgb[y, x].T, strict=True))
        terms |= {"rarity": terms["red"] % (1 << RARITY_BITS), "spots": terms["red"] >> 7}
        terms |= {f"bin{k}": BINS * grey // 256 == k for k in range(BINS)}
        box = {
            "not_left": 4095 - x.min(),
            "right": x.max(),
            "height": d.max(),
            "last_line": y.max(),
        }
        sums = {name: int(term.sum(dtype=np.int64)) for name, term in terms.items()}
        # The top bit of this count stays set once it has overflowed.
        sums["spots"] = sums["spots"] & MAX_SPOTS | (sums["spots"] > MAX_SPOTS) << SPOT_BITS
        objects.append(sums | box)
    return objects


async def _collect(dut: Any, found: list[dict[str, int]]) -> None:
    while True:
        await RisingEdge(dut.aclk)
        if dut.o_valid.value:
            names = (*sum_widths(), "last_line")
            found.append({name: int(getattr(dut, f"o_{name}").value) for name in names})


@cocotb.test()
@cocotb.parametrize(gaps=[0.0, 0.15])
async def every_sum_of_every_object(dut: Any, gaps: float) -> None:
    """The second run follows a reset, with the first one's leavings in every memory."""
    mask = np.load(_MASK)
    rgb = painted(mask)
    dut.aresetn.value, dut.video_tvalid.value, dut.width.value = 0, 0, mask.shape[1]
    Clock(dut.aclk, 10, unit="ns").start(start_high=False)
    await ClockCycles(dut.aclk, 3)
    dut.aresetn.value = 1
    found: list[dict[str, int]] = []
    cocotb.start_soon(_collect(dut, found))
    for line in rgb.tolist():
        await ClockCycles(dut.aclk, BLANKING)
        for x, (red, green, blue) in enumerate(line):
            while random.random() < gaps:
                await RisingEdge(dut.aclk)
            dut.video_tdata.value = red << 16 | blue << 8 | green
            dut.video_tlast.value, dut.video_tvalid.value = int(x == len(line) - 1), 1
            await RisingEdge(dut.aclk)
            assert dut.video_tready.value, "the port stalled the camera"
            dut.video_tvalid.value = 0
    await ClockCycles(dut.aclk, _DRAIN_CYCLES)
    assert found == _expected(mask, rgb)
