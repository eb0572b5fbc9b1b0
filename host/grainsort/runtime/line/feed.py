"""The kernels that a simulated chute is fed with: which are good, and which are defects."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from grainsort.data.names import match_classes
from grainsort.data.picture_files import some
from grainsort.data.picture_sets import PictureSet
from grainsort.data.scale import ScaleCheck
from grainsort.data.splits import TRAIN, split_to_score
from grainsort.errors import InputError
from grainsort.runtime.line.settings import classes_named
from grainsort.runtime.model import Model
from grainsort.vision.fingerprints import unpacked
from grainsort.vision.synthetic import BELT_DPI, DEFAULT_SHARES, Sprite, draw_lot
from grainsort.vision.synthetic.cutting import Cut, backing_colour, cut_files
from grainsort.vision.synthetic.noise import DARK_BACKING
from grainsort.vision.synthetic.spoiling import SPOILT, spoilt

_MOST_KERNELS = 10_000  # good ones, and as many defects
_SYNTHETIC_KERNELS = 600


@dataclass(frozen=True, eq=False)
class Feed:
    """Each sprite's `origin` tells it from all others but its copies.

    `trained_on` has the origins that the model learnt from, or is None if that is not known.
    `reject` is what the line is told: it leaves out the defects that the model has no class for.
    """

    name: str
    good: Sequence[Sprite]
    defects: Sequence[Sprite]
    backing: Sequence[int]
    reject: tuple[str, ...]
    trained_on: Collection[int] | None
    warnings: Sequence[str] = ()
    is_synthetic: bool = False

    @property
    def defect_classes(self) -> set[str]:
        return {sprite.label for sprite in self.defects}

    def with_spoilt(self, seed: int) -> "Feed":
        """With a synthetic defect made from each good kernel."""
        rng, kinds = np.random.default_rng([seed, 7]), itertools.cycle(SPOILT)
        made = [spoilt(sprite, next(kinds), rng) for sprite in self.good]
        name = f"{self.name}, with synthetic defects"
        return replace(self, name=name, defects=[*self.defects, *made])

    def mixed(self, defects: float, rng: np.random.Generator) -> Iterator[Sprite]:
        """Without end. No kernel comes again before all others of its kind have come."""
        good, bad = _cycled(self.good, rng), _cycled(self.defects, rng)
        while True:
            yield next(bad if self.defects and rng.random() < defects else good)


def _cycled(sprites: Sequence[Sprite], rng: np.random.Generator) -> Iterator[Sprite]:
    return (sprites[index] for _ in itertools.count() for index in rng.permutation(len(sprites)))


@dataclass(frozen=True)
class _Roles:
    """The classes of some labelled kernels, as the model and --reject see them."""

    good: set[str]
    defects: set[str]
    reject: tuple[str, ...]

    @classmethod
    def of(cls, labels: set[str], model: Model, reject: Sequence[str], name: str) -> "_Roles":
        places = match_classes(labels, model.classes)
        foreign = sorted(label for label in labels if places[label] < 0)
        if model.good and not reject and len(foreign) < len(labels):
            reject = foreign
        whole = {*labels, *model.classes}
        names = [part for text in reject for part in ([text] if text in whole else text.split(","))]
        named = match_classes(names, foreign)
        known = tuple(text for text in names if named[text] < 0)
        rejected = {index for text in known for index in classes_named(model, text)}
        defects = {label for label in labels - {*foreign} if places[label] in rejected}
        defects |= {foreign[k] for k in named.values() if k >= 0}
        if not (good := labels - defects - (set() if model.good else {*foreign})):
            raise InputError(
                f"{name}: has no good kernels: its classes are {', '.join(sorted(labels))}, and "
                f"the model's are {', '.join(model.classes)}; leave one of both out of --reject"
            )
        return cls(good, defects, known)


def read_feed(
    pictures: PictureSet,
    model: Model,
    reject: Sequence[str],
    dpi: float | None = None,
    most: int | None = None,
) -> Feed:
    """The test split, or else the val split, or else all: up to about `most` of each kind."""
    assert model.imaging
    split = split_to_score({*pictures.splits.values(), TRAIN})
    name = f"the {split} split of {pictures.path}" if pictures.splits else str(pictures.path)
    labels, warnings = pictures.of_split(split), list(pictures.warnings)
    roles = _Roles.of(set(labels.values()), model, reject, name)
    if unused := sorted(set(labels.values()) - roles.good - roles.defects):
        warnings.append(
            f"left out, being no class of the model: {', '.join(unused)}; "
            "name one with --reject to feed it as a defect"
        )
    cuts: dict[str, Cut] = {}
    for classes in filter(None, (roles.good, roles.defects)):
        chosen = {path: label for path, label in labels.items() if label in classes}
        found = cut_files(chosen, model.imaging, dpi, min(most or _MOST_KERNELS, _MOST_KERNELS))
        if not any(cut.sprites for cut in found.values()):
            raise InputError(
                f"{name}: no whole kernel was found in its pictures of {', '.join(sorted(classes))}"
                "; see what is found with: grainsort measure --annotate"
            )
        cuts |= found
    check = ScaleCheck(len(cuts), model.imaging)
    for source, cut in cuts.items():
        if cut.sprites:
            check(source, cut.dpi)
    if empty := [Path(source) for source, cut in cuts.items() if not cut.sprites]:
        warnings.append(f"no whole kernel was found in {some(empty)}")
    origins: dict[tuple[bytes, int, int], int] = {}
    sprites = [
        replace(s, origin=origins.setdefault((cut.fingerprint, k, s.area), len(origins)))
        for cut in cuts.values()
        for k, s in enumerate(cut.sprites)
    ]
    seen = unpacked(model.training.fingerprints)
    trained_on = {origin for key, origin in origins.items() if key[0] in seen} if seen else None
    good, defects = _of_classes(sprites, roles)
    backing = backing_colour(cuts.values())
    return Feed(name, good, defects, backing, roles.reject, trained_on, warnings)


def synthetic_feed(model: Model, reject: Sequence[str], seed: int = 0) -> Feed:
    """Newly drawn durum, at the model's scale."""
    assert model.imaging
    name, rng = "synthetic durum", np.random.default_rng([seed, 4])
    drawn = draw_lot(rng, _SYNTHETIC_KERNELS, DEFAULT_SHARES, model.imaging.working_dpi or BELT_DPI)
    sprites = [replace(sprite, origin=origin) for origin, sprite in enumerate(drawn)]
    roles = _Roles.of({sprite.label for sprite in sprites}, model, reject, name)
    good, defects = _of_classes(sprites, roles)
    return Feed(name, good, defects, DARK_BACKING, roles.reject, (), is_synthetic=True)


def _of_classes(sprites: Sequence[Sprite], roles: _Roles) -> tuple[list[Sprite], list[Sprite]]:
    good = [sprite for sprite in sprites if sprite.label in roles.good]
    return good, [sprite for sprite in sprites if sprite.label in roles.defects]
