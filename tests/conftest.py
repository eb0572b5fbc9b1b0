import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from grainsort.cli.main import main

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def missing(reason):
    """Skip the test; CI, which must run them all, fails it."""
    (pytest.fail if os.environ.get("GRAINSORT_REQUIRE_DATA") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def missing_tool():
    return missing


def pytest_addoption(parser):
    parser.addoption("--simulator", default="builtin", help="for the tests of the line's fabric")


@pytest.fixture(scope="session")
def simulator(request):
    return request.config.getoption("--simulator")


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if absent := [program for program in mark.args if not shutil.which(program)]:
            missing(f"needs {', '.join(absent)} on the PATH")


@pytest.fixture(scope="session")
def data():
    """The public data sets, which are not part of the repository."""
    beside_checkout = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("GRAINSORT_DATA", beside_checkout))
    if not folder.is_dir():
        missing(f"the public data sets are not in {folder}; set GRAINSORT_DATA")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run a command. Anything that would show the user a traceback fails the test."""

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run
