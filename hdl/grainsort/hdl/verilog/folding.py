"""Folds inverters and constant masks into the wiring, where they read as `{~a[7], a[6:0]}`."""

from typing import Any

from grainsort.hdl.verilog.nodes import Bit
from grainsort.hdl.verilog.operators import resized

_GATES = ("$not", "$and", "$or", "$xor")


def _inverse(bit: Bit) -> Bit:
    return -bit if isinstance(bit, int) else {"0": "1", "1": "0"}.get(bit, bit)


def _shortcut(kind: str, a: Bit, b: Bit) -> Bit | None:
    if kind == "$not":
        return _inverse(a)
    fixed, other = (a, b) if a in ("0", "1") else (b, a)
    if fixed not in ("0", "1"):
        return None
    if kind == "$xor":
        return _inverse(other) if fixed == "1" else other
    return fixed if (fixed == "1") == (kind == "$or") else other


def fold(module: dict[str, Any]) -> None:
    """Changes Yosys's JSON in place. A gate keeps only the bits that need logic."""
    cells = module["cells"]
    gates = {path: cell for path, cell in cells.items() if cell["type"] in _GATES}
    inputs: dict[Bit, tuple[str, Bit, Bit]] = {}
    for gate in gates.values():
        pins, signed = gate["connections"], "1" in gate["parameters"]["A_SIGNED"]
        for pin in "AB":
            pins[pin] = resized(tuple(pins.get(pin, ())), len(pins["Y"]), signed)
        for y, a, b in zip(pins["Y"], pins["A"], pins["B"], strict=True):
            inputs[y] = gate["type"], a, b
    known: dict[Bit, Bit] = {}

    def folded(bit: Bit) -> Bit:
        if bit in inputs:
            kind, a, b = inputs.pop(bit)
            known[bit] = _shortcut(kind, folded(a), folded(b)) or bit
        return known.get(bit, bit)

    for path, gate in gates.items():
        kept = [k for k, y in enumerate(gate["connections"]["Y"]) if folded(y) == y]
        gate["connections"] = {
            p: [bits[k] for k in kept] for p, bits in gate["connections"].items()
        }
        if not kept:
            del cells[path]
    for cell in cells.values():
        for pin, bits in cell["connections"].items():
            cell["connections"][pin] = [known.get(bit, bit) for bit in bits]
    for port in module["ports"].values():
        port["bits"] = [known.get(bit, bit) for bit in port["bits"]]
