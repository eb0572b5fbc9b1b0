"""Each proof holds, its covers are reached, and it catches planted bugs."""

import inspect
import sys

import pytest

from benches import access_proofs
from benches.stream_proof import Loopback, StreamProof
from grainsort.hdl import axi, axi3, shell, streams
from grainsort.sim.formal import cover, prove
from grainsort.spec.registers import Transport

pytestmark = pytest.mark.needs("berkeley-abc")

PROOFS = {
    "stream": lambda: StreamProof(shell.Shell(Loopback())),
    "lite": lambda: access_proofs.LiteProof(shell.Shell(Loopback())),
    "axi3": lambda: access_proofs.Axi3Proof(shell.Shell(Loopback(), Transport.REGISTERS)),
}
NAMES = ["stream", "lite", pytest.param("axi3", marks=pytest.mark.long)]


def bug(name, *details, quick=False):
    return pytest.param(*details, id=name, marks=[] if quick else [pytest.mark.long])


SLICE, LITE, BRIDGE = streams.Slice, axi.AxiLiteSlave, axi3.Axi3Bridge
BUGS = [
    bug("beat lost under stall", "stream", SLICE, "holding.eq(1)", "holding.eq(0)", quick=True),
    bug("beat repeated", "stream", SLICE, "holding.eq(0)]", "holding.eq(holding)]"),
    bug("beat changed under stall", "stream", SLICE, "with m.If(~holding):", "with m.If(1):"),
    bug("reads starve", "lite", LITE, " & ~(axi.arvalid & wrote_last)", "", quick=True),
    bug("write answer dropped", "lite", LITE, "axi.bvalid & axi.bready", "axi.bvalid"),
    bug("wrong ID", "axi3", BRIDGE, 'axi.rid.eq(burst["id"])', 'axi.rid.eq(burst["id"][:8])'),
    bug("early RLAST", "axi3", BRIDGE, 'beat == burst["len"]', 'beat == burst["len"][:3]'),
    bug("foreign address hangs", "axi3", BRIDGE, "~ours | lite.bvalid", "lite.bvalid"),
]


@pytest.mark.parametrize("name", NAMES)
def test_the_proof_holds_for_ever(name, tmp_path):
    finding = prove(PROOFS[name](), tmp_path)
    assert finding.holds, finding.summary


@pytest.mark.parametrize("name", NAMES)
def test_traffic_can_flow_under_the_assumptions(name, tmp_path):
    finding = cover(PROOFS[name](), tmp_path, depth=16)
    assert finding.holds and finding.traces, finding.summary


@pytest.mark.parametrize(("name", "part", "right", "wrong"), BUGS)
def test_a_planted_bug_is_caught(name, part, right, wrong, tmp_path, monkeypatch):
    source, scope = inspect.getsource(part), dict(vars(sys.modules[part.__module__]))
    assert source.count(right) == 1
    exec(source.replace(right, wrong), scope)
    monkeypatch.setattr(part, "elaborate", scope[part.__name__].elaborate)
    finding = prove(PROOFS[name](), tmp_path)
    assert not finding.holds and finding.traces
    assert "failed assertion" in finding.summary
