"""Whether a camera's rows can reach the fabric in time for their pulses."""

from dataclasses import dataclass, replace

from grainsort.runtime.line.cameras.strip import CameraStrip
from grainsort.runtime.line.settings import LineOptions, fastest_line_rate
from grainsort.spec.line.registers import STAMPED_LINES
from grainsort.spec.line.seams import LINES_BEHIND

_MOST_PAUSE = 0.05  # of a frame's interval


@dataclass(frozen=True)
class Aim:
    """With a `latency`, each row is sent so many seconds after its capture.

    The delay in `options` is then what remains. `error` says why the line must not be armed.
    """

    options: LineOptions
    latency: float | None = None
    error: str | None = None


def aim(options: LineOptions, camera: CameraStrip, width: int, longest: int) -> Aim:
    """`options` have a delay and a pulse. The `longest` kernel has so many lines."""
    assert options.delay and options.pulse
    name, seen, period = camera.name, camera.survey, camera.line_seconds

    def refused(reason: str) -> Aim:
        return Aim(options, error=f"{name}: {reason}")

    if options.trigger and not (camera.are_blocks and width == seen.rgb.shape[1]):
        return refused(
            "--trigger needs an edge for each line of the strip; use a line-scan camera, "
            f"--advance {len(seen.rgb)}, and a model at the camera's own scale (--shrink 1)"
        )
    if period is None:
        return refused("one delay fits only one belt speed; give that speed with --advance ROWS")
    if seen.age is None:
        return refused("does not say when it takes each frame, so its rows cannot be timed")
    # Lines go a little faster than the belt, which leaves time to start the next frame's.
    pause = min(options.pulse / 4000 / seen.interval, _MOST_PAUSE)
    if (rate := 1 / (period * (1 - pause))) > fastest_line_rate(width):
        return refused(f"gives more than the line's {fastest_line_rate(width):,} lines a second")
    latency = seen.latency(camera.are_blocks)
    needed = 1000 * (latency + (longest / 2 + LINES_BEHIND + 2) * period)
    if options.delay <= needed:
        return refused(
            f"a verdict comes up to {needed:.0f} ms after its kernel passes the camera, so every "
            f"pulse would miss with --delay {options.delay:g}; move the nozzles further away, "
            "or raise the frame rate"
        )
    if not options.trigger:
        remaining = replace(options, delay=options.delay - 1000 * latency, line_rate=rate)
        return Aim(remaining, latency)
    if needed / 1000 / period > STAMPED_LINES - 2:
        return refused(
            f"its lines arrive after the fabric has forgotten their edges, of which it keeps "
            f"{STAMPED_LINES - 2:,}; make its blocks shorter"
        )
    return Aim(options)
