"""The labeller under cocotb, and the guard under SymbiYosys."""

import numpy as np
import pytest
from amaranth import Module

from benches.guard_proof import BarProof, FreelyPacedGuard, PinProof
from benches.labeller import check_labeller
from benches.patterns import hard_masks, stacked
from grainsort.hdl.line.guard import PinGuard
from grainsort.sim.formal import cover, prove


@pytest.mark.needs("iverilog")
def test_the_labeller_equals_scipy_on_the_hard_patterns(tmp_path):
    assert check_labeller(stacked(list(hard_masks(9, 19).values())), tmp_path) == []


@pytest.mark.needs("iverilog")
@pytest.mark.long
def test_the_labeller_equals_scipy_on_wide_strips(tmp_path):
    noise = [np.random.default_rng(0).random((5, 2048)) < share for share in (0.3, 0.5)]
    masks = [hard_masks(4, 2048)[name] for name in ("comb", "stripes", "dots on one line")]
    assert check_labeller(stacked([*noise, *masks]), tmp_path) == []


@pytest.mark.needs("berkeley-abc")
def test_valves_are_shut_in_reset_until_armed_and_without_a_heartbeat(tmp_path):
    finding = prove(PinProof(PinGuard(4)), tmp_path, seconds=300)
    assert finding.holds, finding.summary
    assert cover(PinProof(PinGuard(4)), tmp_path, depth=10).holds


class DeafGuard(PinGuard):
    """Its valves heed neither the heartbeat nor the host."""

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.valves.eq(self.wanted)
        return m


@pytest.mark.needs("berkeley-abc")
def test_the_proof_can_fail(tmp_path):
    assert not prove(PinProof(DeafGuard(1)), tmp_path).holds


@pytest.mark.needs("berkeley-abc")
def test_the_same_holds_behind_shift_registers_and_no_stale_word_is_enabled(tmp_path):
    finding = prove(BarProof(FreelyPacedGuard(3), 3), tmp_path)
    assert finding.holds, finding.summary


class HastyGuard(FreelyPacedGuard):
    """It enables the bar as soon as it is armed, over whatever word the bar holds."""

    def _drive(self, m, stays_armed):
        return super()._drive(m, stays_armed)[0], self.armed


@pytest.mark.needs("berkeley-abc")
def test_the_bars_proof_can_fail(tmp_path):
    assert not prove(BarProof(HastyGuard(1), 1), tmp_path).holds
