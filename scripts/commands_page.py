"""Prints docs/commands.md from the commands' own help."""

from collections.abc import Iterator

import click

from grainsort.cli.main import main

INTRODUCTION = """\
# Commands

Results go to standard output. Progress, notes and warnings go to standard error. `--json` prints
one JSON object and nothing else, with shares as fractions from 0 to 1. Bad input gives one
message and a non-zero exit status. An output file is written completely or not at all.

`python scripts/commands_page.py > docs/commands.md` writes this page from the commands' `--help`.
"""


def sections(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from sections(command, context)
        else:
            title = context.command_path.removeprefix("grainsort ")
            yield f"## {title}\n```text\n{command.get_help(context)}\n```\n"


if __name__ == "__main__":
    root = click.Context(main, info_name="grainsort", terminal_width=110, help_option_names=[])
    print(INTRODUCTION, *sections(main, root), sep="\n", end="")
