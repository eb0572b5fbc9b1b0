"""`selftest`: is this board ready?"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from grainsort.commands import common
from grainsort.commands.declaration import CommandOptions, Option, argument

if TYPE_CHECKING:
    from grainsort.runtime.selftest import Check


@dataclass(frozen=True, kw_only=True)
class SelftestOptions(CommandOptions):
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


@dataclass(frozen=True)
class SelftestResult:
    """The checks end at the first one that fails."""

    checks: list["Check"]
    basis: str
    versions: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        checks = [vars(check) for check in self.checks]
        return {"passed": self.checks[-1].passed, **vars(self), "checks": checks}


def selftest(options: SelftestOptions, log: Callable[[str], None] | None = None) -> SelftestResult:
    """Check a board, from its system image to its answers. Add the output to any bug report.

    By default, MODEL is the one beside the bitstream. --core is for the virtual board.
    \f
    `log` gets a line as soon as each check ends, because the next check could freeze the board.
    """
    from grainsort.runtime.selftest import SelfTest, versions

    simulated = options.device == "sim"
    result = SelftestResult([], "simulated" if simulated else "measured", versions())
    if log:
        log(", ".join(f"{name} {version}" for name, version in result.versions.items()))
    test = SelfTest(options.model_file, options.bitstream, simulated=simulated, core=options.core)
    for check in test.run():
        result.checks.append(check)
        if log:
            log(f"{'ok' if check.passed else 'FAILED':6}  {check.name:14} {check.detail}")
    return result
