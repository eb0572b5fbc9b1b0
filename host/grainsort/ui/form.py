"""What a person typed into the page."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from grainsort.commands.declaration import OptionField, option_fields
from grainsort.data.numbers import Notation
from grainsort.errors import InputError
from grainsort.ui.workspace import Json

T = TypeVar("T")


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

    def number(self, name: str) -> float | None:
        text = self.text(name)
        return None if text is None else _parsed(f"--{name.replace('_', '-')}", _parse_float, text)

    def part(self, name: str) -> Json:
        value = self.fields.get(name)
        return value if isinstance(value, dict) else {}

    def ticked(self, name: str) -> bool:
        return self.fields.get(name) is True

    def options(self, declared: type[T], names: str, **fixed: Any) -> T:
        """A command's options. The page may set only those in `names`, and so never a path."""
        fields = option_fields(declared)
        given = {name: self._value(fields[name]) for name in names.split()}
        return declared(**{k: v for k, v in given.items() if v is not None}, **fixed)

    def _value(self, field: OptionField) -> Any:
        if field.kind is bool:
            return self.ticked(field.name)
        if field.repeats:
            return self.texts(field.name)
        if (text := self.text(field.name)) is None:
            return None
        return _parsed(field.flags[-1], field.option.parse or _PARSERS.get(field.kind, str), text)


def _parsed(flag: str, parse: Callable[[str], Any], text: str) -> Any:
    """Errors name the option, for which the page shows its field's label."""
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from error


def _parse_float(text: str) -> float:
    if not math.isfinite(number := Notation().number(text)):
        raise InputError(f"{text!r} is not a number; give one such as 42.5")
    return number


def _parse_int(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,10}", text):
        raise InputError(f"{text!r} is not a whole number")
    return int(text)


_PARSERS: dict[type, Callable[[str], Any]] = {float: _parse_float, int: _parse_int}
