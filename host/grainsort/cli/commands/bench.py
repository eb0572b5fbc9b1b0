import click

from grainsort.cli.console import note, print_json, warn
from grainsort.cli.options import command_for
from grainsort.commands.bench import BenchOptions, bench


@command_for(bench)
def command(options: BenchOptions, as_json: bool) -> None:
    from grainsort.report.bench_text import bench_text

    result = bench(options)
    if as_json:
        print_json(result.comparison.as_json())
    else:
        click.echo(bench_text(result.comparison))
    if not result.plot_error:
        note(f"Wrote {result.plot}")
    elif options.plot:
        raise click.ClickException(result.plot_error)
    else:
        warn([result.plot_error])
