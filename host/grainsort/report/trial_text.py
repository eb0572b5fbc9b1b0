"""A trial's figures in words, for the terminal and for its page."""

from grainsort.sim.chute.separation import FIGURES, Range, Separation
from grainsort.sim.chute.trial import Trial

TITLES = {
    "removed": "Defects removed",
    "good_lost": "Good grain lost",
    "purity": "Purity",
    "reject_ratio": "Reject ratio, bad to good",
}


def figure_text(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if name == "reject_ratio":
        return f"{value:.2f}"
    return f"{100 * value:.{2 if name == 'purity' else 1}f} %"


def range_text(name: str, interval: Range) -> str:
    low, high = (figure_text(name, end).removesuffix(" %") for end in interval)
    return f"{low} or more" if high == "-" else f"{low} to {high}"


def figure_rows(trial: Trial) -> list[tuple[str, str, str]]:
    """Each figure's title, its value before the jets, and its value with them."""

    def cell(found: Separation, name: str) -> str:
        if (value := getattr(found, name)) is None:
            return "-"
        interval = found.intervals(*trial.distinct)[name]
        return f"{figure_text(name, value)} ({range_text(name, interval)})"

    before, after = trial.outcome.before_jets, trial.outcome.with_jets
    return [(TITLES[name], cell(before, name), cell(after, name)) for name in FIGURES]


def facts(trial: Trial) -> dict[str, str]:
    job, settings, (good, bad) = trial.job, trial.machine.settings, trial.distinct
    conditions = [f"{settings.width:,} pixels wide", f"{100 * trial.coverage:.0f} % covered"]
    conditions += [f"light drifting to {100 * job.light:g} %"] * (job.light != 1)
    conditions += [f"blurred by {job.blur} pixels"] * (job.blur > 1)
    defects = ", ".join(sorted(trial.feed.defect_classes))
    share = trial.outcome.with_jets.bad / trial.kernels
    training = {
        None: "not known; this model does not record its training pictures",
        0: "none of these kernels",
    }
    state, is_twin = trial.last.state, job.device != "sim"
    losses = f"{trial.last.late:,} late, {state.dropped:,} dropped"
    return {
        "Chute": ", ".join(conditions),
        "Feed": f"{trial.kernels:,} kernels"
        + (f", {figure_text('share', share)} of them defects ({defects})" if bad else ""),
        "Distinct": f"{good:,} good kernels and {bad:,} defects; the intervals count only these",
        "Trained on": training.get(trial.trained_on) or f"{trial.trained_on:,} of these kernels",
        "Judged singly": f"{figure_text('singly', trial.singly)} "
        f"({range_text('singly', trial.singly_interval)})",
        "Rate": f"{trial.kernels_per_s:,.0f} kernels a second, simulated; "
        + ("--device sim shows whether the fabric keeps up" if is_twin else losses),
        "Device": trial.device,
    }


def trial_text(trial: Trial) -> str:
    valves = len(trial.machine.settings.rules.spans)
    heading = "(95 % intervals)", "before the jets", f"with {valves} valve{'s' * (valves > 1)}"
    rows = [heading, *figure_rows(trial)]
    widths = [max(len(row[column]) for row in rows) + 3 for column in range(2)]
    return "\n".join(
        [
            f"A simulated chute of {trial.feed.name}",
            "",
            *(f"{title:{widths[0]}}{before:{widths[1]}}{after}" for title, before, after in rows),
            "",
            *(f"{title + ':':15}{text}" for title, text in facts(trial).items()),
        ]
    )
