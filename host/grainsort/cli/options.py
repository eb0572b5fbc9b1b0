"""Makes a click command from a function of `grainsort.commands`."""

import inspect
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, get_args

import click

from grainsort.commands.declaration import OptionField, option_fields
from grainsort.errors import InputError

_JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object.")
_SCHEDULER = click.Option(
    ["--scheduler"], metavar="ADDRESS", help="Send the work to this Dask cluster."
)


def command_for(
    function: Callable[..., object], *, cluster: bool = False
) -> Callable[[Callable[..., None]], click.Command]:
    """Decorates `present(options[, as_json])`, which calls `function` and prints its result.

    The help and the options are those of `function`. `cluster` adds --scheduler.
    """
    declared = function.__annotations__["options"]
    fields = option_fields(declared)

    def decorate(present: Callable[..., None]) -> click.Command:
        def run(scheduler: str | None = None, **given: Any) -> None:
            options = declared(**{name: given.pop(name) for name in fields})
            with _cluster_at(scheduler):
                present(options, **given)

        required_first = sorted(fields.values(), key=lambda field: not field.required)
        parameters = [*map(_parameter, required_first)]
        parameters += [_JSON] * ("as_json" in present.__annotations__) + [_SCHEDULER] * cluster
        return click.Command(None, callback=run, params=parameters, help=inspect.getdoc(function))

    return decorate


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


def _cluster_at(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from grainsort.cluster import on_cluster

    for name in ("distributed", "distributed.client"):  # they log what our errors say
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return on_cluster(address)
