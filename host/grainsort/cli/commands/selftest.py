"""`grainsort selftest`: is this board ready?"""

from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.console import print_json


@click.command()
@click.argument("model_path", metavar="[MODEL]", type=options.PATH, required=False)
@click.option(
    "--bitstream",
    type=options.PATH,
    help="A bitstream, or the folder that `build` wrote.  [default: as `classify`, or the example]",
)
@click.option(
    "--device",
    type=click.Choice(["pynq", "sim"], case_sensitive=False),
    default="pynq",
    show_default=True,
    help="The real board or the virtual one.",
)
@options.core
@options.as_json
def command(
    model_path: Path | None, bitstream: Path | None, device: str, core: str | None, as_json: bool
) -> None:
    """Check a board from its image to its answers, and print a report for a bug report.

    MODEL is by default the one beside the bitstream. --core is for the virtual board.
    """
    from grainsort.runtime.selftest import SelfTest, versions

    checks, found = [], versions()
    if not as_json:
        click.echo(", ".join(f"{name} {version}" for name, version in found.items()))
    for check in SelfTest(model_path, bitstream, simulated=device == "sim", core=core).run():
        checks.append(check)
        if not as_json:
            click.echo(f"{'ok' if check.passed else 'FAILED':6}  {check.name:14} {check.detail}")
    last, basis = checks[-1], "simulated" if device == "sim" else "measured"
    if as_json:
        results = [vars(check) for check in checks]
        print_json({"passed": last.passed, "basis": basis, "versions": found, "checks": results})
    if not last.passed:
        cause = f": {last.detail}" if as_json else "; its line names the cure"
        raise click.ClickException(f"the {last.name} check failed{cause}")
    if not as_json:
        click.echo(f"All {len(checks)} checks passed ({basis})")
