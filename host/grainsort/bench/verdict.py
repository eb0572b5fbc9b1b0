"""Says from which batch size the FPGA beats the CPU, or that it never does."""

from dataclasses import dataclass

from grainsort.bench.rows import CLASSIFIER, STREAM, WHOLE, ArmRace, Row, Timings
from grainsort.bench.timing import microseconds_a_kernel

_LEADS = {STREAM: "If the driver cost nothing", CLASSIFIER: "With inputs already in the fabric"}


@dataclass(frozen=True)
class Conclusion:
    wins_from_batch: int | None  # the smallest batch tried from which some core stays ahead
    sentences: tuple[str, ...]
    beats_arm_from_batch: int | None = None  # estimated, where there is no board


def conclude(timings: Timings) -> Conclusion:
    cpu, fpga = (_series(timings, platform, WHOLE) for platform in ("cpu", "fpga"))
    if not fpga:
        return Conclusion(None, ("No verdict: no FPGA was run through its driver.",))
    fastest = _fastest(cpu)
    wins = [batch for rows in fpga if (batch := _ahead_from(rows, fastest))]
    sentences = [_against_cpu(rows, fastest) for rows in fpga]
    sentences += map(_against_arm, timings.races)
    arm_wins = [race.wins_from_batch for race in timings.races if race.wins_from_batch]
    baselines = {STREAM: fastest, CLASSIFIER: _fastest(_series(timings, "cpu", CLASSIFIER))}
    for span, lead in _LEADS.items():
        largest = [rows[-1] for rows in _series(timings, "fpga", span)]
        if parts := [
            f"{own.name} ({own.basis}) is {_times(own, baselines[span][own.batch])}"
            for own in largest
            if own.batch in baselines[span]
        ]:
            sentences.append(f"{lead}, at batch {largest[0].batch:,}: {'; '.join(parts)}.")
    return Conclusion(min(wins, default=None), tuple(sentences), min(arm_wins, default=None))


def _against_arm(race: ArmRace) -> str:
    start = race.wins_from_batch
    outcome = "beats the board's ARM" if start else "does not clearly beat the board's ARM"
    sentence = f"{race.name} (estimated) {outcome}" + (f" from batch {start:,}" if start else "")
    sentence += f": large batches run {race.gain:.1f} times as fast."
    if race.products_to_win_alone <= race.products:
        return sentence
    return (
        f"{sentence} A single kernel would win with a network of about "
        f"{round(race.products_to_win_alone, -2):,} weights; this one has {race.products:,}."
    )


def _series(timings: Timings, platform: str, span: str) -> list[list[Row]]:
    every = timings.by_name().values()
    return [rows for rows in every if (rows[0].platform, rows[0].span) == (platform, span)]


def _fastest(series: list[list[Row]]) -> dict[int, Row]:
    slowest_first = sorted((row for rows in series for row in rows), key=lambda r: -r.latency_us)
    return {row.batch: row for row in slowest_first}


def _ahead_from(rows: list[Row], fastest: dict[int, Row]) -> int | None:
    first = None
    for row in reversed(rows):
        if row.batch in fastest and row.latency_us >= fastest[row.batch].latency_us:
            break
        first = row.batch
    return first


def _against_cpu(rows: list[Row], fastest: dict[int, Row]) -> str:
    pairs = [(row, fastest[row.batch]) for row in rows if row.batch in fastest]
    ends = dict.fromkeys([pairs[0], pairs[-1]])
    ratios = "; ".join(
        f"at batch {own.batch:,} it is {_times(own, baseline)}" for own, baseline in ends
    )
    return f"{rows[0].name} ({rows[0].basis}) {_outcome(rows, pairs, fastest)}: {ratios}."


def _outcome(rows: list[Row], pairs: list[tuple[Row, Row]], fastest: dict[int, Row]) -> str:
    if batch := _ahead_from(rows, fastest):
        return f"beats this CPU from batch {batch:,}"
    if any(own.latency_us < baseline.latency_us for own, baseline in pairs):
        return "beats this CPU only at some smaller batches"
    if len(pairs) > 1:
        own, baseline = (microseconds_a_kernel(side) for side in zip(*pairs, strict=True))
        if own >= baseline:  # behind, and losing ground
            return "never beats this CPU"
    return "does not beat this CPU at these batch sizes, so try a larger --batch"


def _times(own: Row, baseline: Row) -> str:
    speed = own.kernels_per_s / baseline.kernels_per_s
    ratio, way = (speed, "as fast as") if speed > 1 else (1 / speed, "as slow as")
    return f"{ratio:,.{1 if ratio < 10 else 0}f} times {way} {baseline.name}"
