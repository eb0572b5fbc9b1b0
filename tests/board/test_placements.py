"""When the open flow places a design again. nextpnr is replaced by a list of its results."""

import pytest

from grainsort.errors import ToolError
from grainsort.hdl.flow import routing


@pytest.mark.parametrize(
    ("clocks", "expected"),
    [
        ([107], (107, 1)),
        ([60], (60, 1)),
        ([96, 104], (104, 2)),
        ([90, 97, 70], (97, 3)),
        ([0, 104], (104, 2)),
        ([96, 0, 0], (96, 3)),
        ([0, 0, 0], None),
    ],
)
def test_a_narrow_miss_is_placed_again_and_the_best_log_is_kept(
    clocks, expected, tmp_path, monkeypatch
):
    def run(self, folder, *options, netlist, seed):
        (folder / routing.LOG).write_text(str(clocks[seed - 1]))
        if not clocks[seed - 1]:
            raise ToolError("nextpnr failed")
        return clocks[seed - 1]

    monkeypatch.setattr(routing.Nextpnr, "__init__", lambda self: None)
    monkeypatch.setattr(routing.Nextpnr, "run", run)
    monkeypatch.setattr(routing, "_between_registers", lambda *_: "bench.json")
    if not expected:
        with pytest.raises(ToolError):
            routing.Nextpnr().best_estimate(tmp_path, "top")
        return
    assert routing.Nextpnr().best_estimate(tmp_path, "top") == expected
    assert (tmp_path / routing.LOG).read_text() == str(expected[0])
