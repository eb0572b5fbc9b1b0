"""What is told of a training from good product alone."""

from importlib.metadata import version

from grainsort.report.page import render
from grainsort.training.good_only import GoodOutcome


def describe_good_training(outcome: GoodOutcome) -> str:
    return "\n".join(f"{name:<10}{text}" for name, text in _facts(outcome).items())


def good_training_page(outcome: GoodOutcome) -> str:
    facts = _facts(outcome)
    return render("good_only.html", facts=facts, outcome=outcome, version=version("grainsort"))


def _facts(outcome: GoodOutcome) -> dict[str, str]:
    model, found = outcome.model, outcome.summary()
    return {
        "Data": f"{outcome.kernels:,} kernels of good product; {len(outcome.strays):,} set aside",
        "Model": f"{model.training.description}; {model.identity}",
        "Loss": f"set for {100 * found['good_loss']:g} % of good kernels; "
        f"{100 * found['cv_unknown']:.1f} % of the pictures' kernels, "
        f"held out in {found['folds']} folds",
        "Defects": "not measured, as none were given; try some with `grainsort evaluate`",
    }
