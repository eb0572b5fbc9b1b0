"""The engine's RTL against numpy, on the virtual board."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benches.addresses import SHELL_BASE
from grainsort.backends.engine.image import image_of
from grainsort.errors import DeviceError, InputError
from grainsort.hdl.design import Design
from grainsort.models.lowering import WordLengths, lower
from grainsort.program import Datapath, Dense, Gate, Lookup, Maximum, Narrow, Product, Program
from grainsort.program.floats import Anfis
from grainsort.runtime import open_device
from grainsort.runtime.board import Window
from grainsort.runtime.driver import Accelerator
from grainsort.runtime.engine import load_model
from grainsort.runtime.links import DmaLink
from grainsort.runtime.registers import Register
from grainsort.runtime.words import pack_kernels, unpack_records
from grainsort.sim.devices import virtual_board
from grainsort.spec.engine.registers import EngineRegister, EngineStatus
from programs import ints, model_of, programs, random_mlp, with_gate

SMALL = with_gate(random_mlp(3, 2, 3))
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def device():
    """One engine for all tests, so each model follows another."""
    with open_device(model_of(SMALL), "sim", "engine") as opened:
        yield opened


@pytest.fixture
def shell():
    board = virtual_board(Design())
    yield Window(board, SHELL_BASE)
    board.close()


def codes_for(datapath, count, seed=0):
    rng = np.random.default_rng(seed)
    reach = rng.choice([2000, 4096, 4200, 8000, 32768], (count, 1))
    return ints(rng.integers(-reach, reach, (count, datapath.program.n_inputs)))


def assert_equals_numpy(device, datapath, count=40):
    device.change_model(model_of(datapath))
    codes = codes_for(datapath, count)
    assert not device.run_codes(codes).differs_from(datapath.run(codes)).any()
    assert not device.recoveries


def dense(rows, columns, limit, bias=999):
    weights = RNG.integers(-limit, limit, (rows, columns))
    return Dense(ints(weights), ints(RNG.integers(-bias, bias, columns)))


def narrow(size, shift, low, high):
    return Narrow(ints(RNG.integers(max(0, shift - 2), shift + 1, size)), low, high)


def program_of(bits, *operations):
    return Program(ints(bits), operations)


def anfis(classes=8):
    centres = np.tile([-0.7, 0, 0.7], (4, 1))
    widths, consequents = RNG.uniform(0.3, 0.5, (4, 3)), RNG.normal(size=(81, 5, classes))
    model = Anfis(-np.ones(4), np.ones(4), centres, widths, consequents)
    return lower(model, RNG.uniform(-1, 1, (500, 4)), WordLengths.of(12))[0]


EXTREME = ints([[-(2**17), 2**17 - 1, 1], [2**17 - 1, -(2**17), -1]] * 2)
WIDE_TABLE = ints([-(2**17), *RNG.integers(-(2**17), 2**17, 8190), 2**17 - 1])
SHAPES = {
    "no operation": program_of(range(1, 14)),
    "64-64-8": random_mlp(64, 64, 8),
    "two hidden layers": program_of(
        [10] * 64,
        *(dense(64, 64, 128), narrow(64, 9, 0, 511)),
        *(dense(64, 41, 128), narrow(41, 9, 0, 511), dense(41, 8, 128)),
    ),
    "a map of 100 nodes": program_of(
        [13] * 30,
        dense(30, 100, 2**17),
        Maximum(ints([1, 47, 2, 50])),
        narrow(4, 6, -(2**31), 9**9),
    ),
    "more passes than rows": program_of([8, 8], dense(2, 256, 128)),
    "256 features, 16 classes": random_mlp(256, 100, 16),
    "512 features": random_mlp(512, 20, 8),
    "odd features, dense after dense": program_of([4] * 7, dense(7, 45, 8, 9), dense(45, 3, 99)),
    "the widest operands, and 48-bit sums": program_of(
        [13] * 4,
        Lookup.elementwise(WIDE_TABLE, -4096, 4),
        Dense(EXTREME, ints([2**46, -(2**46), 5])),
        *(Maximum(ints([1, 1, 1])), narrow(3, 18, -(2**31), 2**31 - 1)),
    ),
    "the widest products": program_of(
        [13] * 3,
        Lookup.elementwise(WIDE_TABLE, -4096, 3),
        *(Product(ints([0, 1, 2, 2]), ints([0, 2, 0, 2])), Maximum(ints([1, 2, 1]))),
        narrow(3, 5, -(2**31), 2**31 - 1),
    ),
    "a table far from zero": program_of(
        [4, 4],
        Dense(ints(np.eye(2)), ints([2**40, 2**40])),
        Lookup.elementwise(ints(RNG.integers(-99, 99, 16)), 2**40 - 8, 2),
    ),
    "the largest margin": program_of(
        [1, 1], Dense(ints(np.zeros((2, 3))), ints([-(2**31), 2**31 - 1, -(2**31)]))
    ),
    "a tie at the lowest score": program_of(
        [1, 1], Dense(ints(np.zeros((2, 3))), ints([-(2**31)] * 3))
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_programs_at_the_edges_equal_numpy(device, name):
    assert_equals_numpy(device, with_gate(SHAPES[name], seed=len(name)))


@settings(max_examples=100)
@given(programs(), st.integers(0, 9))
def test_random_programs_equal_numpy(device, program, seed):
    assert_equals_numpy(device, with_gate(program, seed), count=20)


def test_the_gate_counts_up_to_its_tolerance(device):
    program = random_mlp(101, 4, 5)
    box = ints(RNG.integers(1000, 2000, (5, 101)))
    datapath = Datapath(program, Gate(-box, box, tolerance=62))
    assert 0.2 < datapath.run(codes_for(datapath, 200)).unknown.mean() < 0.8
    assert_equals_numpy(device, datapath, count=200)


@pytest.mark.parametrize(
    ("program", "latency", "interval"),
    [
        (random_mlp(15, 10, 5), 100, 45),
        (random_mlp(100, 51, 3), 500, 400),
        (anfis(), 1000, 1000),
        (program_of([8, 8], dense(2, 60, 128)), 200, 100),
    ],
    ids=["15-10-5", "100-51-3", "anfis", "the writer is slowest"],
)
def test_cycles_are_as_the_image_says_and_within_budget(device, program, latency, interval):
    datapath = with_gate(program)
    image, busy = image_of(datapath), []
    for count in (1, 11):
        assert_equals_numpy(device, datapath, count)
        busy.append(device.shell[Register.BUSY_CYCLES])
    assert busy == [image.cycles.latency, image.cycles.latency + 10 * image.cycles.interval]
    assert image.cycles.latency <= latency and image.cycles.interval <= interval
    assert 4 * len(image.writes) < 100_000


def test_a_model_that_does_not_fit_leaves_the_present_one(device):
    assert_equals_numpy(device, SMALL)
    with pytest.raises(InputError, match="steps where it has 2048"):
        device.change_model(model_of(with_gate(random_mlp(256, 200, 2))))
    codes = codes_for(SMALL, 5)
    assert not device.run_codes(codes).differs_from(SMALL.run(codes)).any()


def exchange(shell, codes, record_words):
    link = DmaLink(shell.board)
    link.stop()
    link.start()
    return unpack_records(link.exchange(pack_kernels(codes), record_words))


def test_repeated_writes_load_the_same_model_and_a_soft_reset_keeps_it(shell):
    for offset, value in image_of(SMALL).writes:
        shell[offset] = value
        shell[offset] = value
    shell[Register.CONTROL] = 1
    codes = codes_for(SMALL, 20)
    assert not exchange(shell, codes, 5).differs_from(SMALL.run(codes)).any()


def test_after_a_hard_reset_there_is_no_model_and_every_kernel_is_unknown(shell):
    load_model(shell, SMALL)
    assert shell[EngineRegister.STATUS] == EngineStatus.ARMED.value
    shell.board.call("reset")
    assert shell[EngineRegister.STATUS] == EngineStatus.EMPTY.value
    assert shell[Register.HASH_LOW] == shell[Register.HASH_HIGH] == 0
    codes = ints(np.zeros((9, shell[Register.FEATURES])))
    assert exchange(shell, codes, shell[Register.CLASSES] + 2).unknown.all()


def misreading(board, offset, change):
    read = board.read
    board.read = lambda address: (change if address == SHELL_BASE + offset else int)(read(address))
    return board


@pytest.mark.parametrize(
    ("offset", "change", "error", "message"),
    [
        (EngineRegister.MAX_ENTRIES, lambda _: 128, InputError, "table entries where it has 128"),
        (EngineRegister.MAX_BITS, lambda _: 0, DeviceError, "holds no engine"),
        (EngineRegister.FORMAT, lambda _: 99, DeviceError, "format 99"),
        (EngineRegister.WINDOW + 8, lambda word: word ^ 4, DeviceError, "did not keep the model"),
    ],
)
def test_the_loader_believes_the_registers(shell, offset, change, error, message):
    misreading(shell.board, offset, change)
    with pytest.raises(error, match=message):
        load_model(shell, SMALL)
    assert shell[EngineRegister.STATUS] == EngineStatus.EMPTY.value


def test_a_core_that_computes_wrongly_fails_the_known_answers(monkeypatch):
    def load_another(shell, datapath):
        load_model(shell, with_gate(random_mlp(3, 2, 3, seed=1)))
        shell[EngineRegister.NEW_HASH_LOW] = datapath.digest % 2**32
        shell[EngineRegister.NEW_HASH_HIGH] = datapath.digest >> 32
        shell[EngineRegister.ARM] = 1

    monkeypatch.setattr("grainsort.runtime.connection.load_model", load_another)
    with pytest.raises(DeviceError, match="known-answer test"):
        Accelerator(model_of(SMALL), virtual_board(Design()))
