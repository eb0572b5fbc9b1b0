from typing import Any

import click

from grainsort.cli.console import note, print_json, warn
from grainsort.cli.options import command_for
from grainsort.commands.import_ import ImportOptions, import_network


@command_for(import_network)
def command(options: ImportOptions, as_json: bool) -> None:
    summary = import_network(options).summary()
    if as_json:
        print_json(summary)
    else:
        click.echo(_describe(summary))
    warn(summary["warnings"])
    note(f"Wrote {options.model_file}")


def _describe(found: dict[str, Any]) -> str:
    from grainsort.data.table import listed

    return (
        f"Data      {found['samples']:,} kernels\n"
        f"Inputs    {len(found['features'])}: {listed(found['features'], most=24)}\n"
        f"Outputs   {len(found['classes'])}: {listed(found['classes'], most=24)}\n"
        f"Model     {found['model']}; {found['parameters']:,} parameters\n"
        f"Words     {found['bits']} bits; "
        f"the same class as the network for {100 * found['agreement']:.1f} %\n\n"
        "Accuracy on these kernels:\n"
        f"  fixed point  {100 * found['accuracy']:.1f} %\n"
        f"  float        {100 * found['accuracy_float']:.1f} %\n"
        f"  unknown      {100 * found['unknown']:.1f} %"
    )
