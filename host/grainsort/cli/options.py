"""Arguments and options that several commands share."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)

model = click.argument("model_path", metavar="MODEL", type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Seed of every random choice.",
)
device = click.option(
    "--device",
    type=click.Choice(["float", "cpu", "sim", "pynq"], case_sensitive=False),
    help="Where the model runs.  [default: pynq on a board, cpu elsewhere]",
)
bitstream = click.option(
    "--bitstream", type=PATH, help="What a real board loads.  [default: GRAINSORT_BITSTREAM]"
)
core = click.option(
    "--core",
    type=click.Choice(["unrolled", "engine"], case_sensitive=False),
    help="The hardware core.  [default: the one that suits the model]",
)


def scheduler(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --scheduler, and runs `command` with its work sent there."""

    @click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask cluster.")
    @functools.wraps(command)
    def run(scheduler: str | None, **given: Any) -> None:
        if scheduler is None:
            return command(**given)
        from grainsort.cluster import on_cluster

        for name in ("distributed", "distributed.client"):  # they log what our errors say
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with on_cluster(scheduler):
            return command(**given)

    return run
