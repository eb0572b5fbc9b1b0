"""Whatever goes wrong on the board: right records or a named error, in time, and then no trace."""

import random
from collections import Counter
from itertools import count

import numpy as np
import pytest

from grainsort.backends.engine.image import image_of
from grainsort.errors import DeviceError
from grainsort.hdl.design import Design
from grainsort.program import Dense, Lookup, Narrow, Program
from grainsort.runtime.driver import Accelerator
from grainsort.runtime.engine import load_model
from grainsort.runtime.words import pack_kernels, unpack_records
from grainsort.sim.board import library_for
from grainsort.sim.compiled import compile_design
from grainsort.sim.faults import DmaFault, FaultyBoard
from grainsort.spec.engine import layout
from grainsort.spec.engine.registers import EngineRegister, EngineStatus
from grainsort.spec.registers import Transport
from programs import ints, model_of, random_mlp, with_gate

# Of one shape, so that only the hash tells them apart.
OTHER = with_gate(random_mlp(3, 2, 3))
DATAPATH = with_gate(
    Program(
        ints([8, 8, 8]),
        (
            Dense(ints([[31, -20], [-17, 25], [9, 14]]), ints([100, -70])),
            Narrow(ints([9, 9]), -8, 7),
            Lookup.elementwise(ints(range(-8, 8)) ** 3, -8, 2),
            Dense(ints([[5, -3, -2], [1, 4, -6]]), ints([0, 1, 2])),
        ),
    ),
    seed=2,
)
DMA_FAULTS = [fault for fault in DmaFault if fault != DmaFault.NONE]
BANKS = {
    "weights": range(layout.LANES),
    "biases": layout.BIASES.pages,
    "limits": layout.LIMITS.pages,
    "steps": layout.STEPS.pages,
}
DEADLINE_SECONDS = 0.1  # of the board's time: two attempts of 20 ms, and the polling around them


class Interrupting(FaultyBoard):
    """Raises Ctrl-C around a chosen register access: before it if even, after it if odd."""

    countdown = -1

    def _tick(self):
        self.countdown -= 1
        if self.countdown == -1:
            raise KeyboardInterrupt

    def read(self, address):
        self._tick()
        value = super().read(address)
        self._tick()
        return value

    def write(self, address, value):
        self._tick()
        super().write(address, value)
        self._tick()


def opened(core="engine", transport=Transport.DMA, datapath=DATAPATH, seed=0):
    board = Interrupting(library_for(datapath, core, transport), seed)
    return Accelerator(model_of(datapath), board)


@pytest.fixture(params=["engine", "unrolled"])
def device(request):
    with opened(request.param, datapath=OTHER) as accelerator:
        yield accelerator


@pytest.fixture
def engine():
    with opened() as accelerator:
        yield accelerator


def codes(kernels, seed=0):
    return ints(np.random.default_rng(seed).integers(-5000, 5000, (kernels, 3)))


def assert_right(device, kernels=20, seed=0):
    """Raises a DeviceError, or has checked every bit."""
    batch, start = codes(kernels, seed), device.board.now()
    try:
        assert not device.run_codes(batch).differs_from(device.model.datapath.run(batch)).any()
    finally:
        assert device.board.now() - start < DEADLINE_SECONDS


def assert_recovered(device, cause):
    assert [cause in found for found in device.recoveries.elements()] == [True], device.recoveries
    device.recoveries.clear()


@pytest.mark.parametrize("receiving", [False, True])
@pytest.mark.parametrize("fault", DMA_FAULTS)
def test_a_dma_fault_is_recovered_from(device, fault, receiving):
    device.board.after(90, device.board.inject_dma_fault, fault, receiving)
    assert_right(device, kernels=100)
    assert_recovered(device, "bus error" if fault == DmaFault.BUS_ERROR else "")


@pytest.mark.parametrize("receiving", [False, True])
@pytest.mark.parametrize("fault", DMA_FAULTS)
def test_so_is_one_in_a_single_kernel(device, fault, receiving):
    device.board.inject_dma_fault(fault, receiving)
    assert_right(device, kernels=1)
    assert_recovered(device, "")
    assert_right(device, kernels=1, seed=1)


@pytest.mark.parametrize("fault", DMA_FAULTS)
def test_so_is_one_while_the_next_batch_is_packed(fault):
    with opened("unrolled", datapath=OTHER) as device:
        device.board.after(40_000, device.board.inject_dma_fault, fault, True)
        rows = codes(20_000) / 4096
        assert not device.run(rows).differs_from(OTHER.run(codes(20_000))).any()
        assert_recovered(device, "")


def test_a_kernel_that_another_program_left_behind_is_not_taken_for_ours(device):
    link, stranger = device._link, pack_kernels(codes(1, seed=7)).ravel()
    link._buffers[0][0].words[:2] = stranger
    link._buffers[0][0].flush()
    link._dma.send.start(link._buffers[0][0], 2)
    device.board.pause()
    assert_right(device, kernels=1)
    assert_recovered(device, "the core took 2")


def test_a_dma_that_keeps_stalling_is_a_named_error(device):
    board, outgoing = device.board, device._link._buffers[0][0]
    outgoing.flush = lambda: board.inject_dma_fault(DmaFault.STALL, receiving=False)
    with pytest.raises(DeviceError, match=r"waited 21 ms for the results.*No result was kept"):
        assert_right(device)
    del outgoing.flush
    assert_right(device, seed=1)


def test_a_reset_at_any_time_is_recovered_from(device):
    for cycles in range(0, 500, 23):
        device.board.after(cycles, device.board.reset)
        assert_right(device, kernels=100, seed=cycles)
        assert_recovered(device, "")


@pytest.mark.parametrize("bank", BANKS)
def test_a_flipped_bit_is_found_and_the_model_loaded_again(engine, bank):
    for seed in range(10):
        engine.board.after(40 * seed, engine.board.flip_bit, BANKS[bank])
        assert_right(engine, seed=seed)
        assert_recovered(engine, "parity")


@pytest.mark.parametrize("bank", [layout.TABLES, layout.BOXES], ids=["tables", "gate"])
def test_a_flipped_bit_that_few_kernels_read_is_found_when_one_does(engine, bank):
    for seed in range(12):
        engine.board.flip_bit(bank.pages)
        assert_right(engine, kernels=200, seed=seed)
    assert engine.recoveries and all("parity" in cause for cause in engine.recoveries)


def test_without_a_driver_to_ask_a_damaged_engine_calls_every_kernel_unknown(engine):
    batch = codes(20) // 4
    batch = batch[~DATAPATH.run(batch).unknown]
    assert len(batch) > 15
    for _ in range(20):
        engine.board.flip_bit(layout.STEPS.pages)
        assert unpack_records(engine._link.exchange(pack_kernels(batch), 5)).unknown.all()
        assert engine.shell[EngineRegister.STATUS] == EngineStatus.DAMAGED.value
        load_model(engine.shell, DATAPATH)


def test_a_model_that_another_program_loaded_is_replaced(engine):
    load_model(engine.shell, OTHER)
    assert_right(engine)
    assert_recovered(engine, "lost its model")


@pytest.mark.parametrize("cycles", [0, 300])
def test_the_wrong_bitstream_is_named_and_the_right_one_works_again(engine, cycles):
    engine.board.after(cycles, engine.board.load_bitstream, library_for(OTHER, "unrolled"))
    with pytest.raises(DeviceError, match="another bitstream was loaded"):
        assert_right(engine)
    engine.board.load_bitstream(compile_design(Design()))
    assert_right(engine)


def interrupted(device, moment, work):
    device.board.countdown = moment
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        device.board.countdown = -1
    return False


def test_the_device_works_after_ctrl_c_anywhere_in_a_batch(device):
    for moment in count():
        if not interrupted(device, moment, lambda: device.run_codes(codes(30, seed=99))):
            break
        assert_right(device, seed=moment)
    assert moment > 20 and not device.recoveries


def test_the_device_works_after_ctrl_c_while_a_model_is_loaded(engine):
    models = model_of(with_gate(DATAPATH.program, seed=4)), engine.model
    accesses = 2 * len(image_of(DATAPATH).writes)
    for moment in [*range(40), *range(40, 2 * accesses, 97), *range(2 * accesses, 9999, 3)]:
        other = models[engine.model is models[0]]
        if not interrupted(engine, moment, lambda: engine.change_model(other)):  # noqa: B023
            break
        assert_right(engine, kernels=3, seed=moment)
    assert 2 * accesses < moment < 9998 and not engine.recoveries


def soak(device, batches, seed):
    """Up to three faults strike in each batch, or in the recovery from an earlier one."""
    rng, board, outcomes = random.Random(seed), device.board, Counter()
    right, wrong = (
        compile_design(Design(transport=device.transport)),
        library_for(OTHER, "unrolled"),
    )
    faults = [(board.flip_bit,)] * 4 + [(board.flip_bit, layout.STEPS.pages), (board.reset,)] * 2
    faults += [(board.load_bitstream, wrong), (board.load_bitstream, right)]
    faults += [(setattr, board, "countdown", moment) for moment in (0, 1)]
    if device.transport == Transport.DMA:
        faults += [
            (board.inject_dma_fault, f, receiving) for f in DMA_FAULTS for receiving in (0, 1)
        ]
    for batch in range(batches):
        kernels = rng.randint(1, 12)
        chosen = rng.choices(faults, k=rng.choice([1, 1, 1, 2, 3]))
        for index, fault in enumerate(chosen):
            board.after(rng.randrange(60 * kernels + (12_000 if index else 40)), *fault)
        try:
            assert_right(device, kernels, seed=batch)
            outcomes["recovered" if device.recoveries else "unharmed"] += 1
        except (DeviceError, KeyboardInterrupt) as error:
            outcomes[type(error).__name__] += 1
            board.cancel_faults()
            board.countdown = -1
            if (board.load_bitstream, wrong) in chosen:
                board.load_bitstream(right)
            assert_right(device, kernels, seed=batch)
        board.cancel_faults()
        board.countdown = -1
        device.recoveries.clear()
    print(dict(outcomes))
    assert outcomes["recovered"] > batches / 4
    assert outcomes["DeviceError"] and outcomes["KeyboardInterrupt"]


def test_random_faults_give_no_wrong_record_and_no_hang(engine):
    soak(engine, 300, seed=0)


@pytest.mark.long
def test_nor_do_ten_thousand_batches_of_them(engine):
    soak(engine, 10_000, seed=1)


@pytest.mark.long
def test_nor_when_kernels_travel_through_registers():
    with opened(transport=Transport.REGISTERS) as device:
        soak(device, 500, seed=2)
