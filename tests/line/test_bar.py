"""The valve bar and the wide line, on the virtual board. Valves are those of the modelled chips."""

import numpy as np
import pytest

from grainsort.errors import DeviceError
from grainsort.program import Flag
from grainsort.runtime.line.commissioning import fire, firing_settings
from grainsort.runtime.line.driver import FabricLine
from grainsort.runtime.registers import Register
from grainsort.sim.devices import open_board
from grainsort.sim.pulse_check import check_pulses
from grainsort.sim.shift_registers import CLOCK, DATA, ENABLE, LATCH, ShiftRegisters
from grainsort.sim.trace import LINE_START
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.registers import Fault, LineRegister
from grainsort.vision.stream.detection import Detection
from grainsort.vision.synthetic import render_belt
from line.lines import ALL, EVERYTHING, idle, line_model, same_as_twin, settings_of, spots

# Compiling takes longer than any test here, so they all run on this one line.
BUILD = LineBuild(128, bar=True, width=4096)


@pytest.fixture
def board(simulator):
    board = open_board(line_model().datapath, "unrolled", simulator, line=BUILD)
    yield board
    board.close()


def started(board, settings, armed=True):
    line = FabricLine(settings, board)
    board.watch(settings.width)
    line.set_armed(armed)
    return line


def narrow(detection=EVERYTHING, **options):
    """Two columns for each valve."""
    return settings_of(256, detection, valves=128, **{"reject": ALL, "delay": 0.3, **options})


def test_two_chutes_equal_the_twin_and_the_bar_gives_its_pulses(board):
    rgb = np.vstack([chunk.rgb for chunk in render_belt(300, width=4096, coverage=0.3)])[:90]
    options = {"valves": 128, "line_rate": 23_900, "delay": 3, "pulse": 0.2, "reject": ALL}
    settings = settings_of(4096, Detection(smallest=30), **options)
    assert settings.build == BUILD
    line = started(board, settings)
    records, trace, timing = same_as_twin(line, rgb), board.trace(), settings.timing
    assert records.right.max() > 4000 and len(trace.opened) > 64
    assert (line.state().dropped, line.state().late, line.state().capped) == (0, 0, 0)
    starts = trace.rises(LINE_START)
    assert check_pulses(settings, records, trace, starts).problems == []
    assert check_pulses(settings, records, trace, starts + 2 * timing.tick).problems
    assert "wrong time" in check_pulses(settings, records[5:], trace, starts).problems[0]


@pytest.mark.parametrize("delay", [0.3, pytest.param(120, marks=pytest.mark.long)])
def test_pulses_start_within_a_tick_of_their_time_and_last_whole_ticks(board, delay):
    valves = 0, 7, 8, 63, 64, 127
    rgb = spots((40, 256), *((2 + 5 * k, 2 * valve, 3, 2) for k, valve in enumerate(valves)))
    line = started(board, narrow(delay=delay, pulse=0.15))
    line.run(rgb)
    trace, timing = board.trace(), line.settings.timing
    assert trace.opened == list(valves) and timing.tick == (2580 if delay < 1 else 3 * 2580)
    for k, valve in enumerate(valves):
        (rise,), (fall,) = trace.rises(valve), trace.falls(valve)
        assert abs(rise - trace.rises(LINE_START)[3 + 5 * k] - timing.delay) <= timing.tick
        assert fall - rise == timing.pulse_ticks * timing.tick


def test_a_clump_gets_no_air_at_its_sides(board):
    line = started(board, narrow(Detection(smallest=16, largest=100)).wired(bar=True))
    assert line.run(spots((20, 256), (2, 10, 9, 30), (2, 100, 15, 8))).has(Flag.CLUMP).all()
    assert board.trace().opened == [*range(7, 18), *range(50, 54)]


def test_max_open_holds_at_the_valves(board):
    line = started(board, narrow(pulse=0.06, max_open=0.2))
    line.run(spots((200, 256), *((top, 4, 2, 2) for top in range(2, 190, 4))))
    trace = board.trace()
    assert 20_000 - 2580 < (trace.falls(2) - trace.rises(2)).max() <= 20_000
    assert line.state().capped >= 2 and line.state().faults == Fault.CAPPED


@pytest.mark.parametrize("mishap", ["disarmed", "heartbeat", "soft reset", "reset"])
def test_an_open_valve_shuts_at_once_and_its_old_word_never_shows_again(board, mishap):
    line = started(board, narrow(pulse=0.1))
    line.push(spots((16, 256), (2, 30, 2, 2)))
    while not board.trace().opened:
        assert board.cycles < 1_000_000
        board.pause()
    start = board.cycles
    match mishap:
        case "disarmed":
            line.set_armed(False)
        case "heartbeat":
            line.shell[LineRegister.HEARTBEAT] = 1
        case "soft reset":
            line.shell[Register.CONTROL] = 1
        case "reset":
            board.call("reset")
    idle(line, 100 if "reset" in mishap else 12_000)
    line.set_armed(True)  # after a reset, the chips still hold the open valve's bit
    idle(line, 50_000)
    trace = board.trace()
    assert trace.opened == [15] and len(trace.rises(15)) == 1
    assert trace.falls(15)[0] - start < 30


def test_an_unarmed_bar_stays_shut(board):
    line = started(board, narrow(), armed=False)
    line.run(spots((16, 256), (2, 30, 2, 2)))
    idle(line, 40_000)
    assert line.state().ejected == 1 and not board.trace().opened


def test_one_valve_of_the_bar_can_be_test_fired(board):
    assert fire(started(board, firing_settings(line_model(), 101, 128, pulse=0.1))).ejected == 1
    assert board.trace().opened == [100]


def test_the_driver_takes_the_wiring_from_the_bitstream(board):
    assert FabricLine(narrow().wired(bar=False), board).settings.timing.bar_valves == 128


def test_selftest_knows_the_bar(cli, tmp_path):
    line_model().save(tmp_path / "model.json")
    options = "--device", "sim", "--line", "--valves", 128, "--width", 4096
    result = cli("selftest", tmp_path / "model.json", *options)
    assert "128 valves on a bar, up to 4,096 pixels; no valve was opened" in result.stdout


def test_a_strip_wider_than_the_bitstream_is_refused(simulator):
    board = open_board(line_model().datapath, "unrolled", simulator, line=LineBuild())
    with pytest.raises(DeviceError, match="--width 2128"):
        FabricLine(settings_of(2128), board)


def test_a_bitstream_of_the_first_register_map_is_refused(board):
    read, version = board.read, board.addresses.shell + Register.VERSION
    board.read = lambda address: 1 if address == version else read(address)
    with pytest.raises(DeviceError, match=r"version 1, this driver 2.*build --line"):
        FabricLine(narrow(), board)


def pin_changes(bits, half_bit=10):
    """Shifts `bits` in and latches them, with the outputs enabled."""
    levels = [bit << DATA | clock << CLOCK for bit in bits for clock in (0, 1)]
    pins = np.array([*levels, 0, 1 << LATCH, 0]) | 1 << ENABLE
    return half_bit * np.arange(len(pins)), pins


def test_the_modelled_chips_show_what_they_hold_and_refuse_a_fast_clock():
    _, outputs = ShiftRegisters(8).outputs(*pin_changes([1, 0, 0]))
    assert outputs.tolist() == [[1] * 8, [0, 0, 1, 1, 1, 1, 1, 1]]
    with pytest.raises(DeviceError, match="30 ns, not 40"):
        ShiftRegisters(8).outputs(*pin_changes([1, 0], half_bit=3))
