"""Everything that `grainsort sort` can be asked, and the run that follows from it."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from grainsort.errors import InputError
from grainsort.runtime.line.commissioning import load_references
from grainsort.runtime.line.journal import Journal, KernelRows
from grainsort.runtime.line.opening import line_device, open_line
from grainsort.runtime.line.run import Run, Watcher
from grainsort.runtime.line.settings import LineOptions, check_model, detection_of, settings_for
from grainsort.runtime.line.source_scale import check_source_scale
from grainsort.runtime.line.sources import SYNTHETIC, StripOptions, is_synthetic, open_source
from grainsort.runtime.model import Model
from grainsort.runtime.simulation import DEFAULT_SIMULATOR, simulation

_MOST_KERNELS_TRACKED = 200_000


@dataclass(frozen=True)
class Job(LineOptions, StripOptions):
    """`open_source` and `open_line` explain most fields. `record` and `output` are appended to."""

    source: str = SYNTHETIC
    device: str | None = None
    core: str | None = None
    bitstream: Path | None = None
    simulator: str = DEFAULT_SIMULATOR
    arm: bool | None = None  # by default, unless the valves are real
    unsynchronised: bool = False
    paced: bool = False
    references: Path | None = None
    record: Path | None = None
    output: Path | None = None

    def prepare(self, model: Model) -> tuple[Run, Any]:
        """A run that is ready to `start`, and for a synthetic belt that ends, its `Machine`."""
        check_model(model)
        assert model.imaging
        is_real, arming_error = line_device(self.device) == "pynq", self._arming_error()
        if self.arm and arming_error:
            raise InputError(arming_error)
        if self.trigger and not is_real:
            raise InputError("--trigger needs a real board's trigger pin; leave it out")
        strip = {field.name: getattr(self, field.name) for field in fields(StripOptions)}
        flat = load_references(self.references) if self.references else None
        # With references or --threshold, the raw pixels say nothing of the backing.
        detection = None if flat or self.threshold is not None else detection_of(model)
        source = open_source(self.source, replace(model.imaging, detection=detection), **strip)
        check_source_scale(model, self.source, self.dpi)
        lit = replace(self, columns=self.columns or source.columns)
        settings = settings_for(model, source.width, lit, flat)
        line = open_line(
            settings, self.device, self.core, bitstream=self.bitstream, simulator=self.simulator
        )
        watchers: list[Watcher] = []
        try:
            if self.output:
                watchers.append(KernelRows(self.output, settings, source.name))
            if self.record:
                watchers.append(Journal(self.record, settings, source.name, line.description))
        except BaseException:
            line.close()
            raise
        machine = None
        if (
            is_synthetic(self.source)
            and not is_real
            and 0 < (self.kernels or 0) <= _MOST_KERNELS_TRACKED
        ):
            watchers.append(machine := simulation("chute")(line))
        limit = (
            None if is_synthetic(self.source) else self.kernels or None
        )  # that belt ends by itself
        run = Run(
            line,
            source,
            kernels=limit,
            arming_error=arming_error,
            paced=self.paced,
            watchers=watchers,
        )
        if not is_real if self.arm is None else self.arm:
            run.arm()
        return run, machine

    def _arming_error(self) -> str | None:
        if line_device(self.device) != "pynq":
            return None
        if not (self.trigger or self.unsynchronised):
            return (
                "these pixels come through Linux, whose jitter would make pulses miss; "
                "wire the line trigger and give --trigger, or accept that with --unsynchronised"
            )
        if self.delay is None or self.pulse is None:
            return "real valves need --delay and --pulse; `grainsort line delay` works them out"
        return None
