"""What a user can ask of training, and the recipes that ask it for them."""

from dataclasses import dataclass, fields, replace
from typing import Any

from grainsort.errors import InputError
from grainsort.models.quantisation import MAX_BITS, MIN_BITS

MAX_LAYERS, MAX_UNITS, MAX_NODES = 4, 256, 1024
DEFAULT_MARGIN, MAX_MARGIN = 1.0, 20.0
LEAST_GATE_LOSS, MOST_GATE_LOSS = 0.001, 0.05


@dataclass(frozen=True)
class Options:
    """Whatever is None comes from the recipe, or else is chosen from the data."""

    recipe: str | None = None
    features: tuple[str, ...] | None = None  # feature sets
    select: str | None = None  # "cfs" or "none"
    model: str | None = None  # "mlp", "som", "anfis", "logistic" or "perceptron"
    hidden: tuple[int, ...] | None = None  # () for no hidden layer
    activation: str | None = None
    output: str | None = None
    trainer: str | None = None
    grid: tuple[int, int] | None = None
    memberships: int | None = None
    bits: int | None = None
    optimise: str | None = None  # "area"
    margin: float | None = None  # points of accuracy that `optimise` may give up
    luts: int | None = None  # in place of a margin: the most LUTs of the core
    shrink: int | None = None  # for the line: pictures are made this many times smaller
    aspect: float | None = None  # for the line: a pixel's length over its width
    seed: int = 0
    gate_loss: float | None = None  # the share of known kernels that the gate aims to call unknown

    @property
    def margin_share(self) -> float:
        return (DEFAULT_MARGIN if self.margin is None else self.margin) / 100

    def resolved(self) -> "Options":
        """Checked, with the recipe's choices in the gaps and the model named."""
        _check_choice("recipe", self.recipe, tuple(RECIPES))
        recipe = RECIPES[self.recipe] if self.recipe else Options()
        given = {
            f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not None
        }
        if self.luts is not None:
            given.setdefault("optimise", "area")
        implied = (_MODEL_OF_OPTION[name] for name in given if name in _MODEL_OF_OPTION)
        model = self.model or next(implied, recipe.model or "mlp")
        for name in given:
            if _MODEL_OF_OPTION.get(name, model) != model:
                owner = _MODEL_OF_OPTION[name]
                raise InputError(f"--{name} is for --model {owner}, not {model}; leave it out")
        foreign = {name: None for name, owner in _MODEL_OF_OPTION.items() if owner != model}
        changes: dict[str, Any] = {**foreign, **given, "model": model}
        options = replace(recipe, **changes)
        options._check()
        return options

    def _check(self) -> None:
        _check_choice("model", self.model, ("mlp", "som", "anfis", "logistic", "perceptron"))
        _check_choice("selection", self.select, ("cfs", "none"))
        hidden = self.hidden or ()
        if len(hidden) > MAX_LAYERS or not all(1 <= units <= MAX_UNITS for units in hidden):
            raise InputError(f"--hidden takes up to {MAX_LAYERS} layers of 1 to {MAX_UNITS} units")
        if self.grid and not (min(self.grid) > 0 and 2 <= self.grid[0] * self.grid[1] <= MAX_NODES):
            raise InputError(f"--grid must have 2 to {MAX_NODES:,} nodes, such as 4x4")
        if self.memberships is not None and not 2 <= self.memberships <= 9:
            raise InputError("--memberships must be from 2 to 9")
        if self.bits is not None and not MIN_BITS <= self.bits <= MAX_BITS:
            raise InputError(f"--bits must be from {MIN_BITS} to {MAX_BITS}")
        for name in ("shrink", "aspect"):
            if getattr(self, name) is not None and "stream" not in (self.features or ()):
                raise InputError(f"--{name} is for the line's features; add --recipe line")
        sets = {*(self.features or ())}
        if "learned" in sets and sets - {"histogram", "spots"} != {"stream", "learned"}:
            raise InputError(
                "learned filters are a part of the line; give --features stream,learned"
            )
        if self.gate_loss is not None and not LEAST_GATE_LOSS <= self.gate_loss <= MOST_GATE_LOSS:
            raise InputError(f"--gate-loss must be from {LEAST_GATE_LOSS} to {MOST_GATE_LOSS}")
        _check_choice("goal", self.optimise, ("area",))
        if self.optimise and self.bits is not None:
            raise InputError("--optimise area chooses every word length itself; leave out --bits")
        if self.margin is not None and not self.optimise:
            raise InputError("--margin is for --optimise area; add that, or leave it out")
        if self.luts is not None and self.margin is not None:
            raise InputError("--luts and --margin each set the size of the core; give only one")
        if self.luts is not None and self.luts < 1:
            raise InputError("--luts must be 1 or more")
        if self.margin is not None and not 0 <= self.margin <= MAX_MARGIN:
            raise InputError(f"--margin must be from 0 to {MAX_MARGIN:g} points of accuracy")


def _check_choice(what: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"there is no {what} {value!r}; choose from {', '.join(choices)}")


_MODEL_OF_OPTION = {
    **dict.fromkeys(("hidden", "activation", "output", "trainer", "luts", "optimise"), "mlp"),
    "grid": "som",
    "memberships": "anfis",
}

# The published structures; docs/guides/recipes.md says where their training differs.
RECIPES = {
    "vitreousness": Options(features=("histogram",), hidden=(10,)),
    "seeds": Options(features=("size",), hidden=(3,)),
    "wheat-type": Options(
        features=("size", "colour", "texture"),
        select="cfs",
        hidden=(4,),
        trainer="levenberg-marquardt",
    ),
    "pear-shape": Options(features=("chords",), hidden=(51,)),
    "leaf-disease": Options(features=("haralick-mean",), model="anfis"),
    "line": Options(features=("stream", "histogram"), shrink=0),
}
