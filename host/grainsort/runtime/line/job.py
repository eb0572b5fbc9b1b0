"""Everything that `grainsort sort` can be asked, and the run that follows from it."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from grainsort.data.picture_sets import class_folders
from grainsort.errors import InputError
from grainsort.runtime.line.blocks import check_not_blocks
from grainsort.runtime.line.cameras.aiming import aim
from grainsort.runtime.line.chute import ChuteOptions, open_chute, with_standard_jets
from grainsort.runtime.line.devices import Line
from grainsort.runtime.line.feed import Feed, read_feed
from grainsort.runtime.line.journal import Journal, KernelRows
from grainsort.runtime.line.opening import line_device, open_line
from grainsort.runtime.line.port import simulated
from grainsort.runtime.line.port.capture import check_unscaled
from grainsort.runtime.line.port.line import PortLine
from grainsort.runtime.line.port.options import PORT, SECOND, is_port
from grainsort.runtime.line.references import References
from grainsort.runtime.line.run import Run, Watcher
from grainsort.runtime.line.settings import LineOptions, check_model, detection_of, settings_for
from grainsort.runtime.line.source_scale import check_source_scale
from grainsort.runtime.line.sources import (
    SYNTHETIC,
    Source,
    StripOptions,
    is_synthetic,
    open_source,
    port_source,
)
from grainsort.runtime.model import Model
from grainsort.runtime.simulation import DEFAULT_SIMULATOR, simulation
from grainsort.spec.line import chute as standard
from grainsort.spec.line.build import LineBuild
from grainsort.spec.line.pixels import MAX_WIDTH
from grainsort.vision.imaging import Imaging
from grainsort.vision.stream.pixels import FlatField


@dataclass(frozen=True)
class Job(LineOptions, ChuteOptions):
    """`open_source` and `open_line` explain most fields. `record` and `output` are appended to."""

    source: str = SYNTHETIC
    device: str | None = None
    core: str | None = None
    bitstream: Path | None = None
    simulator: str = DEFAULT_SIMULATOR
    arm: bool | None = None  # by default, unless the valves are real
    unsynchronised: bool = False
    paced: bool = False
    record: Path | None = None
    output: Path | None = None

    def prepare(self, model: Model, feed: Feed | None = None) -> tuple[Run, Any]:
        """A run that is ready to `start`, and for a simulated strip that ends, its `Machine`.

        With a `feed`, or a folder of labelled pictures as the source, it runs the standard chute.
        """
        self._check_options(model)
        feed = feed or self.read_feed(model)
        flat = References.load(self.references).flat_field if self.references else None
        source, options = self._open(model, flat, feed)
        try:
            return self._run_on(model, feed, flat, source, options)
        except BaseException:
            if source.port:
                source.port.close()
            raise

    def check(self, model: Model, running: Run) -> None:
        """Refuse what `prepare` would, without the board and the camera that another run holds."""
        self._check_options(model)
        flat = References.load(self.references).flat_field if self.references else None
        camera, is_real = running.source.camera, line_device(self.device) == "pynq"
        options: LineOptions
        if is_real and is_port(self.source):
            if not running.source.port:
                return  # the width of its lines is not known until it is switched on
            source, options = running.source, replace(self, columns=running.source.columns)
        else:
            seen = camera.survey if camera and camera.name == self.source else None
            source, options = replace(self, survey=seen)._open(model, flat, self.read_feed(model))
        if source.port and source is not running.source:
            source.port.close()
        settings = settings_for(model, source.width, options, _scaled(flat, source))
        if is_real:
            running.line.check_fits(settings)

    def read_feed(self, model: Model) -> Feed | None:
        """The kernels of the source, if it is a folder of labelled pictures."""
        if is_synthetic(self.source) or is_port(self.source) or not Path(self.source).is_dir():
            if self.spoil:
                raise InputError("--spoil needs a folder of labelled pictures; leave it out")
            return None
        check_not_blocks(Path(self.source))
        pictures = class_folders(Path(self.source))
        feed = read_feed(pictures, model, self.reject, self.dpi, self.kernels)
        return feed.with_spoilt(self.seed) if self.spoil else feed

    def _check_options(self, model: Model) -> None:
        check_model(model)
        if self.arm and (arming_error := self._arming_error()):
            raise InputError(arming_error)
        if self.trigger and line_device(self.device) != "pynq":
            raise InputError("--trigger needs a real board's trigger pin; leave it out")
        self._check_port_job(model)

    def _run_on(
        self,
        model: Model,
        feed: Feed | None,
        flat: FlatField | None,
        source: Source,
        options: LineOptions,
    ) -> tuple[Run, Any]:
        is_real, arming_error = line_device(self.device) == "pynq", self._arming_error()
        flat = _scaled(flat, source)
        settings, latency = settings_for(model, source.width, options, flat), None
        if is_real and source.camera and not arming_error:
            aimed = aim(options, source.camera, source.width, settings.detection.longest)
            if (arming_error := aimed.error) and self.arm:
                raise InputError(arming_error)
            settings = settings_for(model, source.width, aimed.options, flat)
            latency = aimed.latency
        line: Line
        if source.port:
            line = PortLine(settings, source.port)
            source = replace(source, chunks=line.views())
        else:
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
        machine, is_simulated = None, bool(feed) or is_synthetic(self.source)
        kernels = standard.KERNELS if feed and self.kernels is None else self.kernels or 0
        if is_simulated and not is_real and 0 < kernels <= standard.MOST_KERNELS:
            watchers.append(machine := simulation("chute")(line, feed and feed.defect_classes))
        limit = None if is_simulated else kernels or None  # a simulated strip ends by itself
        run = Run(
            line,
            source,
            kernels=limit,
            arming_error=arming_error,
            paced=self.paced,
            latency=latency,
            confidence=self.confidence,
            good_loss=self.good_loss,
            watchers=watchers,
        )
        if not is_real if self.arm is None else self.arm:
            run.arm()
        return run, machine

    def _open(
        self, model: Model, flat: FlatField | None, feed: Feed | None
    ) -> tuple[Source, LineOptions]:
        """The source, and these options with what follows from it."""
        assert model.imaging
        # With references or --threshold, the raw pixels say nothing of the backing.
        detection = None if flat or self.threshold is not None else detection_of(model)
        imaging = replace(model.imaging, detection=detection)
        if feed:
            imaging = replace(imaging, aspect=self.aspect or imaging.aspect)
            source, told = open_chute(feed, self, imaging), replace(self, reject=feed.reject)
            return source, with_standard_jets(told, source.width, imaging.aspect)
        strip = {field.name: getattr(self, field.name) for field in fields(StripOptions)}
        if is_port(self.source) and line_device(self.device) == "sim":
            source = self._open_simulated_port(model, imaging, strip)
        else:
            source = open_source(self.source, imaging, **strip)
        if source.port:
            rate = SECOND / source.port.period
            return source, replace(self, columns=self.columns or source.columns, line_rate=rate)
        check_source_scale(model, self.source, self.dpi)
        return source, replace(self, columns=self.columns or source.columns)

    def _check_port_job(self, model: Model) -> None:
        if not is_port(self.source):
            if self.encoder is not None or self.speed is not None:
                raise InputError(f"--encoder and --speed need --source {PORT}; leave them out")
            return
        if line_device(self.device) not in ("sim", "pynq"):
            raise InputError("this device has no camera port; use the board, or --device sim")
        if self.trigger:
            raise InputError("the camera port times its own lines; leave out --trigger")
        assert model.imaging
        self.check_port()
        check_unscaled(model.imaging, self.dpi)
        if line_device(self.device) == "pynq":
            check_source_scale(model, self.source, self.dpi)

    def _open_simulated_port(self, model: Model, imaging: Imaging, strip: dict[str, Any]) -> Source:
        belt = open_source(SYNTHETIC, imaging, **{**strip, "kernels": None})
        width = MAX_WIDTH if belt.width > LineBuild.width else None
        build = LineBuild.of(len(self.spans) or self.valves, width, camera="rgb24")
        board = simulation("board")(
            model.datapath, self.core, self.simulator, line=build.holding(model.filters)
        )
        return port_source(simulated.NAME, simulated.simulated_port(board, belt, self), imaging)

    def _arming_error(self) -> str | None:
        if line_device(self.device) != "pynq":
            return None
        if not (self.trigger or self.unsynchronised or is_port(self.source)):
            return (
                "these pixels come through Linux, whose jitter would make pulses miss; "
                "wire the line trigger and give --trigger, or accept that with --unsynchronised"
            )
        if self.delay is None or self.pulse is None:
            return "real valves need --delay and --pulse; `grainsort line delay` works them out"
        return None


def _scaled(flat: FlatField | None, source: Source) -> FlatField | None:
    if flat and len(flat.dark) == source.unscaled_width != source.width:
        return flat.scaled(source.width)
    return flat
