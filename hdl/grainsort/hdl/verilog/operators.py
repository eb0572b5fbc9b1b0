"""Yosys's operators as Verilog expressions in which every width is spelt out."""

from collections.abc import Iterable
from typing import Any

from grainsort.hdl.verilog.nodes import Bit, Bits, Case, Logic, is_constant

CHOICE = "{} ? {} : {}"
_BITWISE = {"$and": "&", "$or": "|", "$xor": "^", "$xnor": "~^"}
_SUMS = {"$add": "+", "$sub": "-"}
_COMPARISONS = {"$eq": "==", "$ne": "!=", "$lt": "<", "$le": "<=", "$gt": ">", "$ge": ">="}
_REDUCTIONS = {
    **{"$reduce_and": "&", "$reduce_or": "|", "$reduce_bool": "|", "$logic_not": "~|"},
    **{"$reduce_xor": "^", "$reduce_xnor": "~^"},
}


def resized(bits: Bits, width: int, signed: bool = False) -> Bits:
    return (bits + (bits[-1:] if signed and bits else ("0",)) * width)[:width]


def logic_of(cell: dict[str, Any]) -> Logic:
    kind, pins = cell["type"], {pin: tuple(bits) for pin, bits in cell["connections"].items()}
    a, b, y = pins["A"], pins.get("B", ()), pins["Y"]
    signed = "1" in cell["parameters"].get("A_SIGNED", "")
    term = "$signed({})" if signed else "{}"

    def fitted(width: int, *operands: Bits) -> list[Bits]:
        return [resized(operand, width, signed) for operand in operands]

    if kind == "$mux":
        return Logic(y, form=CHOICE, operands=[pins["S"], b, a])
    if kind == "$pmux":
        return _one_hot(y, pins["S"], b, a)
    if kind == "$neg":
        return Logic(y, form="-{}", operands=fitted(len(y), a))
    if kind in _BITWISE:
        return Logic(y, form=f"{{}} {_BITWISE[kind]} {{}}", operands=fitted(len(y), a, b))
    if kind in _SUMS:
        form = f"{term} {_SUMS[kind]} {term}"
        return Logic(y, form=form, operands=fitted(len(y), a, b), nests=not signed)
    if kind == "$mul":  # factors keep their own widths, by which synthesis picks DSPs
        factors = [a[: len(y)], b[: len(y)]]
        return Logic(y, form=f"{term} * {term}", operands=factors, nests=False, widens=True)
    if kind in ("$shl", "$sshl"):
        return Logic(y, form="{} << {}", operands=[*fitted(len(y), a), b])
    if kind in ("$shr", "$sshr", "$shift") and "1" not in cell["parameters"]["B_SIGNED"]:
        width, keeps_sign = max(len(a), len(y)), signed and kind == "$sshr"
        form, spare = "$signed({}) >>> {}" if keeps_sign else "{} >> {}", width - len(y)
        nests = not keeps_sign and not spare
        return Logic(y, form=form, operands=[*fitted(width, a), b], nests=nests, spare=spare)
    if kind in _REDUCTIONS:
        sign = _REDUCTIONS[kind]
        return _truth(y, sign + "{}", [a or ("1" if sign == "&" else "0",)])
    if kind in _COMPARISONS:
        operands = fitted(max(len(a), len(b), 1), a, b)
        if not signed and (answer := _foregone(kind, *operands)):
            return _truth(y, "{}", [(answer,)])
        return _truth(y, f"{term} {_COMPARISONS[kind]} {term}", operands)
    raise NotImplementedError(f"there is no Verilog for Yosys's {kind}")


def _truth(y: Bits, form: str, operands: list[Bits]) -> Logic:
    if len(y) > 1:
        form = f"{{{{{len(y) - 1}'d0, {form}}}}}"
    return Logic(y, form=form, operands=operands)


def _foregone(kind: str, a: Bits, b: Bits) -> str | None:
    """The answer, if one side is an end of the unsigned range. Linters reject such comparisons."""
    low, high = (b, a) if kind in ("$gt", "$le") else (a, b)
    if kind not in ("$eq", "$ne") and (set(high) == {"0"} or set(low) == {"1"}):
        return "0" if kind in ("$lt", "$gt") else "1"
    return None


def key_tests(cells: Iterable[dict[str, Any]]) -> dict[Bit, tuple[Bits, Bits]]:
    """For each bit that says whether a key has some constant value: that key and value."""
    tests = {}
    for cell in cells:
        if cell["type"] in ("$eq", "$logic_not") and "1" not in cell["parameters"]["A_SIGNED"]:
            key, value = (tuple(cell["connections"].get(pin, ())) for pin in "AB")
            if is_constant(value) and len(value) <= len(key):
                tests[cell["connections"]["Y"][0]] = key, resized(value, len(key))
    return tests


def case_of(cell: dict[str, Any], tests: dict[Bit, tuple[Bits, Bits]]) -> Case | None:
    """A multiplexer as a `case`, if each of its selects tests the same key."""
    a, b, selects, y = (tuple(cell["connections"][pin]) for pin in "ABSY")
    found = [tests[select] for select in selects if select in tests]
    if len(set(found)) < len(selects) or len({key for key, _ in found}) > 1:
        return None
    results = [(value, b[k * len(y) : (k + 1) * len(y)]) for k, (_, value) in enumerate(found)]
    return Case(y, key=found[0][0], results=results[::-1], default=a)


def _one_hot(y: Bits, selects: Bits, cases: Bits, default: Bits) -> Logic:
    width, terms, operands = len(y), [], []
    for k, select in enumerate(selects):
        if set(case := cases[k * width : (k + 1) * width]) - {"0", "x"}:
            terms.append("({} & {})")
            operands += [(select,) * width, case]
    if set(default) - {"0", "x"} or not terms:
        terms.append(f"({{{{{width}{{{{~|{{}}}}}}}}}} & {{}})")
        operands += [selects, default]
    return Logic(y, form=" | ".join(terms), operands=operands, nests=False)
