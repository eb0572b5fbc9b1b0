"""Results go to standard output; notes and warnings to standard error."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import click


def print_json(result: Mapping[str, Any]) -> None:
    click.echo(json.dumps(result, indent=2, allow_nan=False))


def note(text: str) -> None:
    click.echo(text, err=True)


def warn(warnings: Iterable[str]) -> None:
    for text in warnings:
        note(f"Warning: {text}")
