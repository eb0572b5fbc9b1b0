"""The table of commands, and how the command line calls one and prints its result."""

import inspect
import logging
import pkgutil
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import click

from grainsort.cli.console import note, print_json, warn
from grainsort.cli.live import follow_run
from grainsort.cli.options import parameters_of
from grainsort.commands.result import Result

_JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object.")
_CLUSTER = click.Option(["--scheduler"], metavar="ADDRESS", help="Send work to this Dask cluster.")

COMMANDS: dict[str, tuple[Any, ...]] = {  # the function, then further options
    "bench": ("commands.bench:bench", _JSON),
    "build": ("commands.build:build", _JSON),
    "classify": ("commands.classify:classify", _JSON, _CLUSTER),
    "compare": ("commands.compare:compare", _JSON, _CLUSTER),
    "demo": ("commands.demo:demo", _JSON),
    "evaluate": ("commands.evaluate:evaluate", _JSON, _CLUSTER),
    "explore": ("commands.explore:explore", _JSON),
    "import": ("commands.import_:import_network", _JSON),
    "line capture": ("commands.line:capture",),
    "line delay": ("commands.line:calculate_delay",),
    "line fire": ("commands.line:fire",),
    "line references": ("commands.line:take_references",),
    "measure": ("commands.measure:measure", _CLUSTER),
    "selftest": ("commands.selftest:selftest", _JSON),
    "sort": ("commands.sort:sort", _JSON),
    "train": ("commands.train:train", _JSON, _CLUSTER),
    "trial": ("commands.trial:trial", _JSON),
    "ui": ("cli.workbench:serve",),
    "verify": ("commands.verify:verify", _JSON),
}
_GROUPS = {"line": "Set up a sorting machine: references, delay, valves and training pictures."}


def load_command(name: str) -> click.Command:
    if name in _GROUPS:
        members = [full for full in COMMANDS if full.startswith(f"{name} ")]
        commands = {full.split()[1]: load_command(full) for full in members}
        return click.Group(name, commands, help=_GROUPS[name])
    path, *further = COMMANDS[name]
    function = pkgutil.resolve_name(f"grainsort.{path}")
    accepted = function.__annotations__

    def run(as_json: bool = False, scheduler: str | None = None, **given: Any) -> None:
        options = accepted["options"](**given)
        terminal = {  # for a function that has a parameter of this name
            "follow": follow_run,
            "ask": lambda request: click.pause(f"{request}, then press a key.", err=True),
            "log": (lambda line: None) if as_json else click.echo,
        }
        with _cluster_at(scheduler):
            result = function(options, **{k: v for k, v in terminal.items() if k in accepted})
        _print(result, as_json)

    parameters = [*parameters_of(accepted["options"]), *further]
    return click.Command(name, callback=run, params=parameters, help=inspect.getdoc(function))


def _print(result: Result[Any], as_json: bool) -> None:
    if as_json:
        print_json(result.json)
    else:
        for part in result.csv() if result.csv else ():
            click.echo(part, nl=False)
        if result.text:
            click.echo(result.text, err=bool(result.csv))
    for text in result.notes:
        note(text)
    warn(result.warnings)
    if result.failure:
        raise click.ClickException(result.failure)


def _cluster_at(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from grainsort.cluster import on_cluster

    for name in ("distributed", "distributed.client"):  # they log what our errors say
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return on_cluster(address)
