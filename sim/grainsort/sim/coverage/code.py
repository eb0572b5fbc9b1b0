"""Line and toggle coverage, from the file that a Verilator model leaves."""

import re
from dataclasses import dataclass

COUNTS = "coverage.dat"
VERILATOR_OPTIONS = ["--coverage-line", "--coverage-toggle"]
_POINT = re.compile(r"^C '(.*)' (\d+)$", re.M)
_FIELD = re.compile("\x01([^\x02]+)\x02([^\x01]*)")
_CONSTANTS = re.compile(r"^  \(\* rom_style.* (\w+) \[", re.M)


@dataclass
class PointCount:
    reached: int = 0
    points: int = 0
    unreachable: int = 0  # by proof; not among the points

    def __str__(self) -> str:
        return f"{self.reached:,} of {self.points:,}"


def code_coverage(counts: str, verilog: str) -> dict[str, PointCount]:
    """Branches count as lines. The words of constant tables cannot toggle, and are left out."""
    tallies, constants = (
        {"lines": PointCount(), "toggles": PointCount()},
        set(_CONSTANTS.findall(verilog)),
    )
    for key, count in _POINT.findall(counts):
        fields = dict(_FIELD.findall(key))
        is_toggle = fields["page"].startswith("v_toggle")
        tally = tallies["toggles" if is_toggle else "lines"]
        if is_toggle and fields["o"].partition("[")[0] in constants:
            tally.unreachable += 1
        else:
            tally.points += 1
            tally.reached += int(count) > 0
    return tallies
