"""Numbers and text as C."""

from collections.abc import Iterable

from grainsort.arrays import Floats, Ints
from grainsort.program.intervals import signed_bits

_PER_LINE = 12


def lane_bits(bits: int) -> int:
    """The narrowest lane that holds a signed word of `bits`."""
    return next(width for width in (16, 32, 64) if bits <= width)


def bits_of(values: Ints) -> int:
    return lane_bits(signed_bits(int(values.min()), int(values.max())))


def integers(name: str, values: Ints, bits: int | None = None) -> str:
    """A flat array, by default of the narrowest type. In a given width, values wrap."""
    bits = bits or bits_of(values)
    lowest = -(1 << bits - 1)  # C has no literal for it
    wrapped = values.astype(f"i{bits // 8}").ravel().tolist()
    return _array(
        f"int{bits}_t", name, [f"INT{bits}_MIN" if v == lowest else str(v) for v in wrapped]
    )


def doubles(name: str, values: Floats) -> str:
    """In hexadecimal, which is exact."""
    return _array("double", name, [float(value).hex() for value in values])


def strings(name: str, texts: Iterable[str]) -> str:
    """A public array. Every byte but letters, digits, spaces and underscores is escaped."""
    escaped = ("".join(map(_escaped, text.encode(errors="replace"))) for text in texts)
    lines = "".join(f'  "{text}",\n' for text in escaped)
    return f"const char *const {name}[] = {{\n{lines}}};\n"


def _escaped(byte: int) -> str:
    return chr(byte) if bytes([byte]).isalnum() or byte in b" _" else f"\\{byte:03o}"


def _array(kind: str, name: str, items: list[str]) -> str:
    lines = (", ".join(items[k : k + _PER_LINE]) for k in range(0, len(items), _PER_LINE))
    return f"static const {kind} {name}[] = {{\n  " + ",\n  ".join(lines) + "\n};\n"
