"""Makes click parameters from a command's declared options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from grainsort.commands.declaration import OptionField, option_fields
from grainsort.errors import InputError


def parameters_of(declared: type) -> list[click.Parameter]:
    fields = sorted(option_fields(declared).values(), key=lambda field: not field.required)
    return list(map(_parameter, fields))


def _parameter(field: OptionField) -> click.Parameter:
    option, default = field.option, field.default
    kind = _parser(option.parse) if option.parse else get_args(field.kind) or field.kind
    if field.choices:
        kind = click.Choice(field.choices, case_sensitive=False)
    elif kind is Path:
        kind = click.Path(path_type=Path)
    if option.parse and default:
        default = ",".join(default)
    common: dict[str, Any] = {"type": kind, "metavar": option.metavar, "required": field.required}
    if not field.flags:
        return click.Argument([field.name], nargs=-1 if field.repeats else 1, **common)
    names = [*field.flags, field.name]
    if kind is bool:
        return click.Option(names, is_flag=True, default=default, help=option.help)
    help_text = option.help
    if (shown := option.default or default) not in (None, ()):
        help_text += f"  [default: {shown}]"
    if option.limits and option.limits[1] < 10**9:
        help_text += "  [{:,} to {:,}]".format(*option.limits)
    if not field.required:
        common["default"] = default
    return click.Option(names, multiple=field.repeats, help=help_text, **common)


def _parser(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def text(given: str) -> Any:
        try:
            return parse(given)
        except InputError as error:
            raise click.BadParameter(str(error)) from error

    return text
