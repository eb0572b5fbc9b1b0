import os
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grainsort.backends.c.library import NotFiniteError
from grainsort.errors import DeviceError, InputError, ToolError
from grainsort.program import Scaling
from grainsort.runtime import open_device, packing
from grainsort.runtime.board import wait_until
from grainsort.runtime.driver import Accelerator
from grainsort.runtime.registers import Register
from grainsort.runtime.words import pack_kernels, pack_records, unpack_records
from grainsort.sim.board import library_for
from grainsort.sim.devices import open_board
from grainsort.spec.registers import Transport
from programs import ints, model_of, programs, random_mlp, with_gate

MODEL = model_of(with_gate(random_mlp(3, 2, 3)))


def rows(count, seed=0):
    return np.random.default_rng(seed).normal(0, 0.7, (count, 3))


def assert_equals_numpy(device, features):
    expected = MODEL.datapath.run(MODEL.scaling.codes(features))
    results = device.run(features)
    assert len(results) == len(features) and not results.differs_from(expected).any()
    return expected


@pytest.mark.parametrize("count", [0, 1, 2, 60_000])
def test_the_virtual_board_equals_numpy_in_batches_of_any_size(count):
    with open_device(MODEL, "sim", "unrolled") as device:
        expected = assert_equals_numpy(device, rows(count))
        assert device.shell[Register.KERNELS_OUT] == count
        assert device.shell[Register.SATURATED] == expected.saturated.sum()
        assert device.shell[Register.UNKNOWN] == expected.unknown.sum()


def test_a_bad_number_in_a_later_batch_is_named_and_the_device_works_on():
    features = rows(20_000)
    features[15_000, 1] = np.inf
    with open_device(MODEL, "sim", "unrolled") as device:
        with pytest.raises(InputError, match="row 15001 has inf for x1"):
            device.run(features)
        assert_equals_numpy(device, np.asfortranarray(rows(9)))


@given(
    arrays(float, (4, 3), elements=st.floats() | st.floats(-9, 9) | st.integers(-9, 9).map(float)),
    arrays(float, 3, elements=st.floats(-1e300, 1e300) | st.just(0.0)),
    arrays(float, 3, elements=st.floats(5e-324, 1e300) | st.just(1.0)),
    arrays(np.uint32, (3, 5)),
)
def test_the_c_packs_and_unpacks_as_numpy_does(features, centre, reach, records):
    native, reference = (
        packing.packer_for(scaling := Scaling(centre, reach)),
        packing.Packer(scaling),
    )
    assert isinstance(native, packing.NativePacker)
    assert not native.unpack(records).differs_from(reference.unpack(records)).any()
    if np.isfinite(features).all():
        assert np.array_equal(native.pack(features), reference.pack(features))
        return
    for packer in native, reference:
        with pytest.raises(NotFiniteError):
            packer.pack(features)


def test_without_a_c_compiler_the_driver_packs_in_numpy(tmp_path, monkeypatch):
    board = open_board(MODEL.datapath, "unrolled")
    monkeypatch.setenv("GRAINSORT_CACHE", str(tmp_path))
    monkeypatch.setenv("CC", "false")
    monkeypatch.setattr(packing, "_library", packing._library.__wrapped__)
    with Accelerator(MODEL, board) as device:
        assert_equals_numpy(device, rows(50))
        assert "packed in numpy" in device.description


def test_the_streams_move_a_word_every_clock():
    with open_device(MODEL, "sim", "unrolled") as device:
        device.run(rows(1000))
        assert 5000 < device.shell[Register.BUSY_CYCLES] < 5030  # five words a record


def test_kernels_travel_through_registers_too():
    board = open_board(MODEL.datapath, "unrolled", transport=Transport.REGISTERS)
    write = board.write
    board.write = lambda *access: (write(*access), write(*access))  # as memcpy may
    with Accelerator(MODEL, board) as device:
        assert_equals_numpy(device, rows(51))
        assert_equals_numpy(device, rows(7, seed=1))


def test_predict_gives_class_names_and_unknown():
    with open_device(MODEL, "sim", "unrolled") as device:
        known, stone = device.predict([[0, 0, 0], [7, 7, 7]])
    assert known in MODEL.classes and stone == "unknown"
    with pytest.raises(DeviceError, match="closed"):
        device.run(rows(1))


def test_a_bitstream_of_another_model_is_refused():
    other = model_of(with_gate(random_mlp(3, 2, 3, seed=1)))
    with pytest.raises(DeviceError, match=f"holds model {MODEL.identity}, not {other.identity}"):
        Accelerator(other, open_board(MODEL.datapath, "unrolled"))


def test_a_wait_ends_at_its_deadline():
    board = open_board(MODEL.datapath, "unrolled")
    with pytest.raises(DeviceError, match="waited 20 ms for nothing"):
        wait_until(board, lambda: False, 0.02, "nothing")
    assert 0.02 < board.now() < 0.05
    board.close()


def test_without_a_board_pynq_names_the_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "pynq", None)
    with pytest.raises(DeviceError, match=r"no board.*--device sim"):
        open_device(MODEL, "pynq")


def test_codes_are_packed_low_half_first():
    assert pack_kernels(ints([[1, -2, 3]])).tolist() == [[0xFFFE_0001, 3]]
    with pytest.raises(ValueError, match="16 bits"):
        pack_kernels(ints([[32768]]))


@given(programs(), st.integers(0, 9))
def test_records_survive_packing(program, seed):
    codes = np.random.default_rng(seed).integers(-6000, 6000, (20, program.n_inputs))
    results = with_gate(program).run(codes)
    assert not unpack_records(pack_records(results)).differs_from(results).any()


def test_a_cut_off_simulator_is_built_again(tmp_path, monkeypatch):
    whole = library_for(MODEL.datapath, "unrolled")
    monkeypatch.setenv("GRAINSORT_CACHE", str(tmp_path))
    (tmp_path / "boards").mkdir()
    (tmp_path / "boards" / whole.name).write_bytes(whole.read_bytes()[:5000])
    with open_device(MODEL, "sim", "unrolled") as device:
        assert_equals_numpy(device, rows(5))


def test_the_simulator_is_the_one_named(tmp_path, monkeypatch):
    (tmp_path / "verilator").write_text("#!/bin/sh\necho broken; exit 1")
    (tmp_path / "verilator").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("GRAINSORT_CACHE", str(tmp_path))
    with pytest.raises(ToolError, match="verilator failed"):
        open_device(MODEL, "sim", "unrolled", simulator="verilator")
    with pytest.raises(InputError, match="choose builtin or verilator"):
        open_device(MODEL, "sim", "unrolled", simulator="fast")
