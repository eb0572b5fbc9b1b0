"""How a command declares its options, once for the command line and the workbench."""

from collections.abc import Callable
from dataclasses import KW_ONLY, MISSING, dataclass, fields
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from grainsort.errors import InputError


@dataclass(frozen=True)
class Option:
    """In `Annotated[TYPE, Option(...)]`, makes the field `line_rate` the option `--line-rate`.

    A bool is a flag, a Literal is a choice, and a `tuple[TYPE, ...]` may be given several times,
    unless `parse` makes it from one text. A field with no default is required.
    """

    help: str
    metavar: str | None = None
    _: KW_ONLY
    flags: str | None = None  # such as "-o --output", in place of the field's name
    default: str | None = None  # for the help, if the field's own default does not explain it
    limits: tuple[float, float] | None = None
    parse: Callable[[str], Any] | None = None


def argument(metavar: str) -> Option:
    """A positional argument."""
    return Option("", metavar, flags="")


@dataclass(frozen=True)
class OptionField:
    """A declared field. `kind` is the type of one value."""

    name: str
    option: Option
    kind: Any
    repeats: bool
    required: bool
    default: Any

    @property
    def flags(self) -> list[str]:
        flags = self.option.flags
        return [f"--{self.name.replace('_', '-')}"] if flags is None else flags.split()

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    def check(self, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise InputError(f"{self.flags[-1]} must be one of {', '.join(self.choices)}")
        if (limits := self.option.limits) and not limits[0] <= value <= limits[1]:
            raise InputError(f"{self.flags[-1]} must be from {limits[0]:,} to {limits[1]:,}")


def option_fields(options: type) -> dict[str, OptionField]:
    """Fields with no `Option` are left out: only a program can set them."""
    found = {}
    for field in fields(options):
        for option in getattr(field.type, "__metadata__", ()):
            kind = get_args(field.type)[0]
            if get_origin(kind) in (Union, UnionType):
                (kind,) = set(get_args(kind)) - {NoneType}
            repeats = get_args(kind)[1:] == (...,) and not option.parse
            kind = get_args(kind)[0] if repeats else kind
            required = field.default is MISSING
            found[field.name] = OptionField(
                field.name, option, kind, repeats, required, None if required else field.default
            )
    return found


@dataclass(frozen=True, kw_only=True)
class CommandOptions:
    """The base of each command's options. It checks their choices and limits."""

    def __post_init__(self) -> None:
        for name, field in option_fields(type(self)).items():
            if (given := getattr(self, name)) is not None:
                for value in given if field.repeats else [given]:
                    field.check(value)

    def shared_with(self, other: type) -> dict[str, Any]:
        """The values of the fields that the dataclass `other` also has."""
        return {f.name: getattr(self, f.name) for f in fields(other) if hasattr(self, f.name)}
