import click

from grainsort.cli.console import print_json
from grainsort.cli.options import command_for
from grainsort.commands.verify import VerifyOptions, verify


@command_for(verify)
def command(options: VerifyOptions, as_json: bool) -> None:
    result = verify(options)
    tested = result.tested
    if as_json:
        print_json(result.as_json())
    else:
        click.echo(
            f"{tested.vectors:,} vectors, {tested.mismatches:,} mismatches; "
            f"{len(tested.failures)} of {tested.tests} tests failed (simulated)\n"
            f"JUnit XML: {tested.junit}"
        )
    if tested.failures:
        raise click.ClickException(
            "\n  ".join([f"the hardware of {options.model_file} failed:", *tested.failures])
            + f"\nSee {', '.join(map(str, tested.waveforms))}"
        )
