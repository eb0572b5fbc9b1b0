"""Run by test_real_pynq.py, under the board's Python, numpy and OpenCV with the real pynq package.

Only pynq's lowest layer, its calls to XRT and Linux, is replaced: it leads to the virtual board.
"""

import ctypes
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import cv2
import numpy as np
import pynq
import pynqmetadata
import pytest
from click.testing import CliRunner
from pynq.lib.dma import DMA
from pynq.pl_server import xrt_device
from pynq.pl_server.embedded_device import EmbeddedDevice, RuntimeMetadataParser, bit2bin
from pynqmetadata.frontends import Metadata

from grainsort.cli.main import main
from grainsort.errors import DeviceError
from grainsort.runtime import Model, open_device, pynq_board
from grainsort.runtime.words import pack_kernels, pack_records
from grainsort.sim.board import VirtualBoard
from grainsort.spec.boards import load_board

JOB = json.loads(Path("job.json").read_text())
BOARD = load_board(JOB["board"])
SHELL_BASE, DMA_BASE = BOARD.addresses.shell, BOARD.addresses.dma
EXAMPLE = Path(JOB["example"])
MODEL = Model.load(EXAMPLE / "grainsort.model.json")
ROWS = np.random.default_rng(0).uniform(MODEL.training.low, MODEL.training.high, (300, 15))
# The clock registers by block and offset. Another overlay has left FCLK0 at 250 MHz.
PLL_MHZ = BOARD.processor.pll_mhz
if BOARD.part.startswith("xc7z"):
    ARCH = "armv7l"
    CLOCKS = {0xF800_0000: {0x108: PLL_MHZ // 50 << 12, 0x170: PLL_MHZ // 250 << 8 | 1 << 20}}
else:
    ARCH, HALVED = "aarch64", 1 << 16
    CLOCKS = {
        0xFF5E_0000: {0x20: PLL_MHZ * 6 // 100 << 8 | HALVED, 0xC0: PLL_MHZ // 250 << 8 | 1 << 16},
        0xFD1A_0000: {},
    }
DMA_SETTINGS = {
    **{"c_include_sg": "0", "c_sg_length_width": "26"},
    **{"c_include_mm2s": "1", "c_m_axi_mm2s_data_width": "32"},
    **{"c_include_s2mm": "1", "c_m_axi_s2mm_data_width": "32"},
}


class Mapped:
    """What /dev/mem would give. Time passes on every access, as it does for a Python loop."""

    def __init__(self, device, base):
        self.device, self.base = device, base

    def __getitem__(self, index):
        self.device.fabric.pause(50)
        return np.uint32(self.device.fabric.read(self.base + 4 * index))

    def __setitem__(self, index, value):
        self.device.fabric.write(self.base + 4 * index, int(value))


class Zynq(EmbeddedDevice):
    """pynq finds it by probing, and runs its own constructor and allocator."""

    _probe_priority_ = 0
    fabric = None

    @classmethod
    def _probe_(cls):
        return [cls()]

    def __init__(self):
        super().__init__()
        self.arch, self.cached = ARCH, []
        self.blocks = {base: np.zeros(128, dtype=np.uint32) for base in CLOCKS}
        self.upset_clock()

    def upset_clock(self):
        for base, registers in CLOCKS.items():
            for offset, value in registers.items():
                self.blocks[base][offset // 4] = value

    def mmap(self, base, length):
        return self.blocks[base] if base in CLOCKS else Mapped(self, base)

    def get_bitfile_metadata(self, name):
        """pynq parses a real .hwh. For ours, which only Vivado can write, this stands in."""
        if (handoff := Path(name).with_suffix(".hwh")).stat().st_size:
            return RuntimeMetadataParser(Metadata(input=handoff))
        kinds = {SHELL_BASE: "module_ref:beans_axi:1.0", DMA_BASE: "ip:axi_dma:7.1"}
        cells = {
            f"cell{base}": {"phys_addr": base, "addr_range": 1 << 16, "type": f"xilinx.com:{kind}"}
            for base, kind in kinds.items()
        }
        empty = [
            "gpio_dict",
            "interrupt_controllers",
            "interrupt_pins",
            "hierarchy_dict",
            "mem_dict",
        ]
        # pynq 3 copies the divisors, which are right for another PLL. pynq 4 takes the frequency.
        clocks = {0: {"enable": 1, "divisor0": 4, "divisor1": 4, "frequency": 99.999}}
        return SimpleNamespace(
            ip_dict=cells, clock_dict=clocks, systemgraph=None, **{name: {} for name in empty}
        )

    def download(self, bitstream, parser=None):
        content = Path(bitstream.bitfile_name).read_bytes()
        if parser is None:
            assert bytes.fromhex("665599aa") in bit2bin(content)[:256], "no sync word"
        self.fabric = VirtualBoard(JOB[content.decode() if parser else "open"], BOARD.addresses)

    @property
    def default_memory(self):
        return self.get_memory({"idx": 0, "size": 1 << 27, "base_address": 0})

    def allocate_bo(self, size, index, cacheable):
        self.cached.append(bool(cacheable))
        return SimpleNamespace(address=self.fabric.call("allocate", size // 4), size=size)

    def map_bo(self, bo):
        return bytearray(bo.size)

    def get_device_address(self, bo):
        return bo.address

    def flush(self, bo, offset, cached, size):
        ctypes.memmove(self.fabric.call("memory", bo.address + offset), cached, size)

    def invalidate(self, bo, offset, cached, size):
        ctypes.memmove(cached, self.fabric.call("memory", bo.address + offset), size)


def zynq():
    return pynq.Device.active_device


# The board's own libraries, under the names that each pynq gives them.
for module in pynq.buffer, xrt_device:
    module.xrt = module.pyxrt = module.libc = MagicMock()
pynq.buffer.ctypes = ctypes  # pynq 3.1 imports it only on a board
pynq.ps.CPU_ARCH = ARCH  # pynq 3.0 asks the computer, not the device
pynq_board.time = SimpleNamespace(monotonic=lambda: zynq().fabric.now())  # deadlines in fabric time
pynq_board._DEVICE_TREE = Path("compatible").absolute()
pynq_board._DEVICE_TREE.write_text(f"{BOARD.processor.device_tree}\0")
os.environ["BOARD"] = BOARD.name.upper()


@pytest.fixture
def overlay(tmp_path):
    """A stand-in for a built folder. The .bit names the virtual board's fabric."""

    def make(core):
        (tmp_path / "grainsort.bit").write_text(core)
        (tmp_path / "grainsort.hwh").touch()
        manifest = {"board": BOARD.name, "shell_module": "beans_axi"}
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        shutil.copy(EXAMPLE / "grainsort.model.json", tmp_path)
        return tmp_path

    return make


def test_installing_left_the_boards_versions():
    versions = ("1.26.4", "4.6.0") if JOB["pynq"] >= "4" else ("1.21.5", "4.5.4")
    assert (np.__version__, cv2.__version__, pynq.__version__) == (*versions, JOB["pynq"])


def test_a_thread_can_be_the_first_to_open_the_board(overlay):
    assert not hasattr(pynq.Device, "_devices"), "this test must come before any probe"
    with ThreadPoolExecutor(1) as thread:
        opening = thread.submit(open_device, MODEL, "pynq", bitstream=overlay("unrolled"))
    with opening.result() as board:
        assert not board.run(ROWS).differs_from(open_device(MODEL, "cpu").run(ROWS)).any()


def test_the_drivers_buffers_are_cached(overlay):
    zynq().cached.clear()
    open_device(MODEL, "pynq", bitstream=overlay("unrolled")).close()
    pynq.allocate(1)
    assert zynq().cached == [True] * 6 + [False]


@pytest.mark.parametrize("form", [f for f in ("open", "unrolled", "engine") if f in JOB])
def test_the_pynq_device_equals_the_cpu(form, overlay):
    zynq().upset_clock()
    with open_device(
        MODEL, "pynq", bitstream=EXAMPLE if form == "open" else overlay(form)
    ) as board:
        assert not board.run(ROWS).differs_from(open_device(MODEL, "cpu").run(ROWS)).any()
        assert not board.recoveries
    listed = json.loads((EXAMPLE / "manifest.json").read_text())["bitstream"]["clock_mhz"]
    assert pynq.Clocks.fclk0_mhz == pytest.approx(listed if form == "open" else 100, abs=0.01)


def test_another_design_is_not_loaded(overlay):
    folder, before = overlay("unrolled"), zynq().fabric
    foreign = Path(pynqmetadata.__file__).parent / "tests" / "hwhs" / "resizer.hwh"
    shutil.copy(foreign, folder / "grainsort.hwh")
    with pytest.raises(DeviceError, match=f"has no beans_axi at 0x{SHELL_BASE:08X}"):
        open_device(MODEL, "pynq", bitstream=folder)
    assert zynq().fabric is before


def test_another_chips_bitstream_is_not_loaded(overlay):
    folder, before = overlay("unrolled"), zynq().fabric
    other = "aup-zu3" if BOARD.name == "kv260" else "kv260"
    (folder / "manifest.json").write_text(json.dumps({"board": other}))
    with pytest.raises(DeviceError, match=f"another chip; .* --board {BOARD.name}`"):
        open_device(MODEL, "pynq", bitstream=folder)
    assert zynq().fabric is before


def test_a_buffer_that_the_dma_cannot_reach_is_refused(overlay, monkeypatch):
    monkeypatch.setattr(Zynq, "get_device_address", lambda *_: 1 << 32)
    monkeypatch.setattr(Zynq, "flush", lambda *_: None)
    with pytest.raises(DeviceError, match="0x100000000, which the DMA cannot reach"):
        open_device(MODEL, "pynq", bitstream=overlay("unrolled"))


def test_selftest_passes(overlay, monkeypatch):
    folder = EXAMPLE if "open" in JOB else overlay("unrolled")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setenv("XILINX_XRT", "/usr")
    result = CliRunner().invoke(main, ["selftest", "--bitstream", str(folder)])
    print(result.output)
    assert result.exit_code == 0 and "All 11 checks passed" in result.output


@pytest.fixture
def dma():
    zynq().fabric = VirtualBoard(JOB["unrolled"], BOARD.addresses)
    place = {"device": zynq(), "fullpath": "dma", "phys_addr": DMA_BASE, "addr_range": 1 << 16}
    return DMA({**place, "interrupts": {}, "gpio": {}, "parameters": DMA_SETTINGS})


def start(dma, spare_words):
    codes = MODEL.scaling.codes(ROWS)
    kernels, records = pack_kernels(codes).ravel(), pack_records(MODEL.datapath.run(codes)).ravel()
    outgoing, incoming = pynq.allocate(len(kernels)), pynq.allocate(len(records) + spare_words)
    outgoing[:] = kernels
    dma.recvchannel.transfer(incoming)
    dma.sendchannel.transfer(outgoing)
    return incoming, records


@pytest.mark.parametrize("spare_words", [0, 10])
def test_pynqs_dma_class_agrees_with_the_dma_model(dma, spare_words):
    for _ in range(2):
        incoming, records = start(dma, spare_words)
        with pytest.raises(RuntimeError, match="not idle"):
            dma.recvchannel.transfer(incoming)
        dma.sendchannel.wait()
        dma.recvchannel.wait()
        assert dma.recvchannel.transferred == records.nbytes
        assert incoming[: len(records)].tolist() == records.tolist()
    dma.sendchannel.stop()
    assert not dma.sendchannel.running


def test_pynqs_dma_class_sees_a_packet_longer_than_its_buffer(dma):
    start(dma, -1)
    with pytest.raises(RuntimeError, match="DMA Internal Error"):
        dma.recvchannel.wait()
