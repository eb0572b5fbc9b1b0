"""What a person typed into the page."""

import math
import re
from dataclasses import dataclass

from grainsort.data.numbers import Notation
from grainsort.errors import InputError
from grainsort.ui.workspace import Json


@dataclass(frozen=True)
class Form:
    """An empty field is None, as an option left out is on the command line."""

    fields: Json

    def text(self, name: str) -> str | None:
        value = self.fields.get(name)
        return None if value is None else str(value).strip() or None

    def texts(self, name: str) -> tuple[str, ...]:
        values = self.fields.get(name) or []
        return tuple(map(str, values if isinstance(values, list) else [values]))

    def ticked(self, name: str) -> bool:
        return self.fields.get(name) is True

    def number(self, name: str) -> float | None:
        if (text := self.text(name)) is None:
            return None
        if not math.isfinite(number := Notation().number(text)):
            raise InputError(f"{name}: {text!r} is not a number; give one such as 42.5")
        return number

    def counts(self, name: str) -> tuple[int, ...] | None:
        if (text := self.text(name)) is None:
            return None
        if not re.fullmatch(r"[0-9]{1,9}([ ,]+[0-9]{1,9})*", text):
            raise InputError(f"{name}: {text!r} is not a list of whole numbers")
        return tuple(map(int, re.findall("[0-9]+", text)))

    def count(self, name: str) -> int | None:
        if (text := self.text(name)) is None:
            return None
        if not re.fullmatch(r"[0-9]{1,9}", text):
            raise InputError(f"{name}: {text!r} is not a whole number")
        return int(text)
