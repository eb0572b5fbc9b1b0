"""`selftest`: is this board ready?"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from grainsort.commands import common
from grainsort.commands.declaration import Option, argument
from grainsort.commands.line_build import LineBuildOptions
from grainsort.commands.result import Result

if TYPE_CHECKING:
    from grainsort.runtime.selftest import Check


@dataclass(frozen=True, kw_only=True)
class SelftestOptions(LineBuildOptions):
    model_file: Annotated[Path | None, argument("[MODEL]")] = None
    bitstream: Annotated[
        Path | None,
        Option(
            "A bitstream, or the folder that `build` wrote.",
            default="as for `classify`, otherwise the example",
        ),
    ] = None
    device: Annotated[Literal["pynq", "sim"], Option("The real board or the virtual one.")] = "pynq"
    core: common.CoreOption = None


def selftest(options: SelftestOptions, log: Callable[[str], None] = print) -> Result[list["Check"]]:
    """Check a board, from its system image to its answers. Add the output to any bug report.

    By default, MODEL is the one beside the bitstream. It may hold a core or a line; no valve is
    opened. --core, --line, --valves and --width are for the virtual board.
    \f
    `log` gets a line as soon as each check ends, because the next check could freeze the board.
    """
    from grainsort.runtime.selftest import SelfTest, versions

    checks, found, simulated = [], versions(), options.device == "sim"
    log(", ".join(f"{name} {version}" for name, version in found.items()))
    test = SelfTest(
        options.model_file,
        options.bitstream,
        simulated=simulated,
        core=options.core,
        line=options.line_build(),
    )
    for check in test.run():
        checks.append(check)
        log(f"{'ok' if check.passed else 'FAILED':6}  {check.name:14} {check.detail}")
    last, basis = checks[-1], "simulated" if simulated else "measured"
    json = {
        "passed": last.passed,
        "basis": basis,
        "versions": found,
        "checks": [*map(vars, checks)],
    }
    if not last.passed:
        return Result(checks, json=json, failure=f"the {last.name} check failed: {last.detail}")
    return Result(checks, f"All {len(checks)} checks passed ({basis})", json)
