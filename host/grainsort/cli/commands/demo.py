from pathlib import Path
from typing import Any

import click

from grainsort.cli.console import print_json
from grainsort.cli.options import command_for
from grainsort.commands.demo import DemoOptions, demo


@command_for(demo)
def command(options: DemoOptions, as_json: bool) -> None:
    summary = demo(options)
    if as_json:
        print_json(summary)
    else:
        click.echo(_describe(summary, options.output))
    if summary["mismatches"]:
        raise click.ClickException("the virtual board and numpy disagree; please report this")


def _describe(summary: dict[str, Any], output: Path) -> str:
    from grainsort.spec.registers import CLOCK_MHZ

    share, cycles = summary["vitreous_share"], summary["latency_cycles"]
    estimate = (
        "{estimate:.1%} (95% interval {low:.1%} to {high:.1%})".format(**share) if share else "none"
    )
    return "\n".join(
        [
            f"Synthetic durum, {summary['model']}: {summary['cv_accuracy']:.1%} cross-validated",
            f"Vitreous share: {estimate}; true share {summary['true_vitreous_share']:.1%}",
            f"Mismatches against numpy: {summary['mismatches']} in {summary['kernels']} kernels",
            f"Latency: {cycles} cycles, {cycles * 1000 / CLOCK_MHZ:.0f} ns at {CLOCK_MHZ} MHz; "
            "a kernel every clock (simulated)",
            f"Annotated tray: {output / 'synthetic-tray-annotated.png'}",
            f"Lot report: {output / 'report.html'}",
            f"Model and Verilog: {output / 'durum.json'}, {output / 'hdl'}",
            "Sorting a synthetic belt, on the line's twin: {feed_purity:.0%} vitreous in, "
            "{purity:.0%} out, {good_lost:.0%} of the good grain lost".format(**summary["line"]),
            f"Watch it: {output / 'synthetic-line.gif'}",
        ]
    )
