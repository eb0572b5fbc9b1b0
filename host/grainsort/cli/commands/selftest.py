import click

from grainsort.cli.console import print_json
from grainsort.cli.options import command_for
from grainsort.commands.selftest import SelftestOptions, selftest


@command_for(selftest)
def command(options: SelftestOptions, as_json: bool) -> None:
    result = selftest(options, None if as_json else click.echo)
    if as_json:
        print_json(result.as_json())
    if not (last := result.checks[-1]).passed:
        cause = f": {last.detail}" if as_json else "; its line above says what to do"
        raise click.ClickException(f"the {last.name} check failed{cause}")
    if not as_json:
        click.echo(f"All {len(result.checks)} checks passed ({result.basis})")
