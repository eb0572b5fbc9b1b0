"""From labelled pictures to the line's detection, and to each kernel as a full belt shows it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from grainsort.arrays import Bytes, Floats
from grainsort.errors import InputError
from grainsort.vision.features import feature_names
from grainsort.vision.imaging import Imaging
from grainsort.vision.measure import Measured
from grainsort.vision.pictures import read_picture
from grainsort.vision.stream.balance import backing_to_balance
from grainsort.vision.stream.detection import MAX_AREA, MAX_SIDE, Detection
from grainsort.vision.stream.features import NAMES
from grainsort.vision.stream.learning.belts import Composer
from grainsort.vision.stream.learning.colours import learn_colours
from grainsort.vision.stream.learning.scans import touching_scans, varied
from grainsort.vision.stream.learning.seams import learn_seams, share_singly
from grainsort.vision.stream.learning.spots import learn_spots
from grainsort.vision.synthetic.belt import BeltChunk
from grainsort.vision.synthetic.cutting import Cut, backing_colour, cut_files, cut_kernels

_WORKING_AREA = 900  # pixels of a usual kernel: more cost line rate, and gain little
_AREA_FOR_SPOTS = 750  # on larger kernels, a spot at the edge outgrows the clues' window
_LEAST_AREA, _WELL_PARTED = 200, 0.97
_MOST_KERNELS = 8000
_PICTURES_TRIED = 24
_KERNEL_PIXELS = 400_000
_BLURRED_RIM = 2  # pixels by which the line's mask may be longer than the kernel


@dataclass(frozen=True, eq=False)
class LearntProduct:
    """`views` has, for each picture, the features of its `cuts` on composed belts."""

    imaging: Imaging
    cuts: Mapping[str, Cut]
    views: Mapping[str, Floats]

    def views_of(self, pictures: Iterable[Measured]) -> Floats:
        """(objects, views, features) for the objects that the line found in these pictures."""
        return np.concatenate([self._views_of(measured) for measured in pictures])

    def _views_of(self, measured: Measured) -> Floats:
        names = feature_names(self.imaging.feature_sets)
        count = next(iter(self.views.values())).shape[1]
        views = np.full((len(measured), count, len(names)), np.nan)
        if len(measured) and measured.source in self.views:
            columns = [NAMES.index(name) for name in names]
            for (x, y), own in zip(
                self.cuts[measured.source].centres, self.views[measured.source], strict=True
            ):
                away = np.hypot(measured.x - x, measured.y - y)
                if away.min() < measured.width[away.argmin()] / 2:
                    views[away.argmin()] = own[:, columns]
        return views


def is_for_the_line(imaging: Imaging) -> bool:
    """Whether the line could use it, and it has no detection yet."""
    sets = imaging.feature_sets
    return not imaging.detection and ("stream" in sets or sets == ("histogram",))


@dataclass(frozen=True, eq=False)
class _Finding:
    """How kernels are found at one scale. `singly` is of the scans whose kernels touch."""

    imaging: Imaging
    cuts: Mapping[str, Cut]
    composer: Composer
    detection: Detection
    singly: float
    scans: Sequence[BeltChunk]


def learn_product(imaging: Imaging, labels: Mapping[Path, str], dpi: float | None) -> LearntProduct:
    """`labels` gives each picture's class. Only the `stream` set is measured on composed belts."""
    may_shrink, imaging = not imaging.shrink, _at_working_scale(imaging, labels, dpi)
    if not (found := _learn_finding(imaging, labels, dpi)):
        return LearntProduct(imaging, {}, {})
    if may_shrink and found.singly < _WELL_PARTED:  # their seams may be too long for the clues
        smaller = replace(imaging, shrink=imaging.shrink + 1)
        if found.composer.area * (imaging.shrink / smaller.shrink) ** 2 >= _LEAST_AREA:
            other = _learn_finding(smaller, labels, dpi)
            found = other if other and other.singly > found.singly else found
    imaging, cuts, composer, detection = found.imaging, found.cuts, found.composer, found.detection
    if "stream" not in imaging.feature_sets or not {*feature_names(imaging.feature_sets)} <= {
        *NAMES
    }:
        return LearntProduct(replace(imaging, detection=detection), {}, {})
    belts = composer.for_tables(spotted=0)
    spots = learn_spots(belts, found.scans, composer.pixels, detection.colours)
    detection = replace(detection, spots=spots)
    imaging = replace(imaging, feature_sets=tuple(dict.fromkeys([*imaging.feature_sets, "spots"])))
    ends = np.cumsum([len(cut.sprites) for cut in cuts.values()])
    views = dict(zip(cuts, np.split(composer.views(detection), ends[:-1]), strict=True))
    return LearntProduct(
        replace(imaging, detection=replace(detection, tracks_light=True)), cuts, views
    )


def _learn_finding(
    imaging: Imaging, labels: Mapping[Path, str], dpi: float | None
) -> _Finding | None:
    cuts = cut_files(labels, imaging, dpi, _MOST_KERNELS)
    backings = [cut.backing for cut in cuts.values()]
    if not any(cut.sprites for cut in cuts.values()) or not any(map(len, backings)):
        return None
    if "stream" in imaging.feature_sets and not imaging.backing:
        imaging = replace(imaging, backing=backing_to_balance(backings, _solid_pixels(cuts)))
        cuts = {source: cut.balanced(imaging.backing) for source, cut in cuts.items()}
    sprites = [sprite for cut in cuts.values() for sprite in cut.sprites]
    detection, pixels = _sized(cuts, imaging), _solid_pixels(cuts)
    backing = np.concatenate([cut.backing for cut in cuts.values()])
    colours = learn_colours(backing[:: len(backing) // _KERNEL_PIXELS + 1], pixels)
    composer = Composer(sprites, backing_colour(cuts.values()), imaging.aspect)
    scans = touching_scans(cuts, imaging, dpi, composer.colour)
    real = [belt for scan in scans for belt in varied(scan, composer.colour)]
    composed = composer.for_tables(fewer=sum(len(belt.kernels) for belt in real))
    seams = learn_seams([*composed, *real], colours)
    singly = share_singly(scans, colours, seams) if scans else 1.0
    detection = replace(detection, colours=colours, seams=seams)
    return _Finding(imaging, cuts, composer, detection, singly, scans)


def _solid_pixels(cuts: Mapping[str, Cut]) -> Bytes:
    """A sample of the kernels' own colours."""
    sprites = (sprite for cut in cuts.values() for sprite in cut.sprites)
    solid = np.concatenate([sprite.rgba[sprite.rgba[..., 3] > 191] for sprite in sprites])
    solid = solid[:: len(solid) // _KERNEL_PIXELS + 1]
    return np.asarray((solid[:, :3] * (255 / solid[:, 3:])).clip(0, 255), np.uint8)


def _at_working_scale(imaging: Imaging, labels: Mapping[Path, str], dpi: float | None) -> Imaging:
    if not (shrink := imaging.shrink):
        areas = []
        for path in _spread(list(labels)):
            picture = read_picture(path, dpi)
            cut = cut_kernels(picture, "", imaging.zoom(picture.dpi), imaging.aspect)
            areas += [float(np.median(cut.sizes[:, 0]))] if len(cut.sizes) else []
        wanted = _AREA_FOR_SPOTS if "spots" in imaging.feature_sets else _WORKING_AREA
        shrink = max(1, round((np.median(areas or [0]) / wanted) ** 0.5))
    return replace(imaging, shrink=shrink)


def _spread(paths: Sequence[Path]) -> Sequence[Path]:
    return paths[:: -(-len(paths) // _PICTURES_TRIED)]


def _sized(cuts: Mapping[str, Cut], imaging: Imaging) -> Detection:
    """Limits that every kernel of every picture keeps."""
    areas, lengths = np.concatenate([cut.sizes for cut in cuts.values()]).T
    areas, lengths = areas / imaging.aspect, lengths / min(imaging.aspect, 1)
    excess = max(
        np.percentile(lengths, 99) / MAX_SIDE, (np.percentile(areas, 99) / MAX_AREA) ** 0.5
    )
    if excess > 1 and "stream" in imaging.feature_sets:
        raise InputError(
            f"{max(cuts, key=lambda name: cuts[name].sizes[:, 1].max(initial=0))}: its kernels are "
            f"up to {lengths.max():.0f} pixels long with {areas.max():,.0f} pixels, and the fabric "
            f"takes {MAX_SIDE} and {MAX_AREA:,}; use --recipe line, or --shrink {int(excess) + 2}"
        )
    most_area = (areas.max() ** 0.5 + _BLURRED_RIM) ** 2
    least_area = float(np.percentile(areas, 5))
    return Detection().sized_for(least_area, most_area, lengths.max() + _BLURRED_RIM)
