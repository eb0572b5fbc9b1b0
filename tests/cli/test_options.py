"""An option is declared once, and the command line and the workbench read it alike."""

import subprocess
import sys
from pathlib import Path

import click
import pytest

from grainsort.cli.options import parameters_of
from grainsort.commands.sort import SortOptions
from grainsort.commands.train import TrainOptions
from grainsort.errors import InputError
from grainsort.ui.form import Form

MODEL = Path("m.json")


def parsed(declared, line):
    command = click.Command("any", params=parameters_of(declared), callback=declared)
    return command.main(line.split(), standalone_mode=False)


def test_both_faces_make_the_same_options():
    form = Form({"hidden": "8, 4", "features": "Size,color", "dpi": "300,5", "seed": ""})
    from_page = form.options(
        TrainOptions, "hidden features dpi seed", data=Path("d"), model_file=MODEL
    )
    assert from_page == parsed(
        TrainOptions, "d -o m.json --hidden 8,4 --features size,colour --dpi 300.5"
    )
    assert (from_page.hidden, from_page.seed) == ((8, 4), 0)


def test_repeated_options_and_flags_reach_the_job():
    job = parsed(
        SortOptions, "m --source a.avi --span 0 9 --span 10 19 --keep CLUMP --trigger"
    ).job()
    assert (job.spans, job.keep, job.trigger) == (((0, 9), (10, 19)), ("clump",), True)
    assert job.arm is None and not job.unsynchronised and job.kernels is None


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"valves": "0"}, "--valves must be from 1 to"),
        ({"valves": "two"}, "valves: 'two' is not a whole number"),
        ({"keep": ["stones"]}, "--keep must be one of unknown"),
    ],
)
def test_the_page_has_the_limits_of_the_command_line(fields, message):
    with pytest.raises(InputError, match=message):
        Form(fields).options(SortOptions, "valves keep", model_file=MODEL, source="synthetic")


def test_the_page_sets_only_the_options_that_are_named():
    form = Form({"report": "other.html", "arm": True, "valves": "8"})
    options = form.options(SortOptions, "valves", model_file=MODEL, source="synthetic")
    assert (options.report, options.arm, options.valves) == (None, None, 8)


def test_help_imports_no_large_library():
    script = (
        "import sys; from grainsort.cli.main import main\n"
        "main(['--help'], standalone_mode=False)\n"
        "print(sorted({'numpy', 'cv2', 'flask', 'amaranth'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).splitlines()[-1] == b"[]"
