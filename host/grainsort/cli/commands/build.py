"""`grainsort build`: a model's Verilog."""

from pathlib import Path

import click

from grainsort.cli import options
from grainsort.cli.console import print_json
from grainsort.files import refuse_overwrite, staged_folder


@click.command()
@options.model
@click.option("-o", "--output", metavar="DIR", required=True, type=options.PATH, help="Write here.")
@options.core
@options.as_json
def command(model_path: Path, output: Path, core: str | None, as_json: bool) -> None:
    """Generate a model's hardware: the bare core, the core in its AXI shell, and a manifest."""
    from grainsort.hdl.project import MANIFEST, Hardware, manifest_of, write_sources
    from grainsort.runtime import Model

    model = Model.load(model_path)
    refuse_overwrite(output / MANIFEST, model_path)
    hardware = Hardware.of(model.datapath, core)
    manifest = manifest_of(model, hardware)
    with staged_folder(output) as folder:
        write_sources(folder, hardware, manifest)
    if as_json:
        print_json(manifest)
    else:
        click.echo(
            f"Wrote the {manifest['core']} core to {output}: latency {hardware.latency_cycles} "
            f"cycles, a kernel every {hardware.interval_cycles} (simulated)"
        )
