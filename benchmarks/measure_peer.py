"""Size and colour of every kernel with scikit-image, the plainest way: the peer of measure.py.

Usage: python benchmarks/measure_peer.py [--split] PICTURE...
"""

import csv
import sys

import numpy as np
from skimage import color, filters, io, measure

PROPERTIES = (
    *("centroid", "area", "perimeter", "axis_major_length", "axis_minor_length"),
    "intensity_mean",
)


def split_touching(mask):
    """The distance-transform watershed of scikit-image's own gallery, set for these kernels."""
    from scipy import ndimage
    from skimage import feature, segmentation

    mask = ndimage.binary_fill_holes(mask)
    distance = filters.gaussian(ndimage.distance_transform_edt(mask), 3)
    peaks = feature.peak_local_max(distance, min_distance=15, threshold_abs=6)
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-distance, markers, mask=mask)


def table_of(path, split):
    rgb = io.imread(path)
    grey = color.rgb2gray(rgb)
    mask = grey > filters.threshold_otsu(grey)
    labels = split_touching(mask) if split else measure.label(mask)
    return measure.regionprops_table(labels, rgb, PROPERTIES)


if __name__ == "__main__":
    writer = csv.writer(sys.stdout)
    for index, path in enumerate(name for name in sys.argv[1:] if name != "--split"):
        table = table_of(path, "--split" in sys.argv)
        if index == 0:
            writer.writerow(("source", *table))
        writer.writerows((path, *row) for row in zip(*table.values(), strict=True))
