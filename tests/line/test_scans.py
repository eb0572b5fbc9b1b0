"""Learning from scans whose kernels touch."""

from grainsort.vision.imaging import Imaging
from grainsort.vision.pictures import read_picture
from grainsort.vision.stream.learning.product import learn_product
from grainsort.vision.stream.measuring import find_objects
from grainsort.vision.stream.pixels import zoomed


def test_real_contacts_teach_the_line_to_part_a_dense_scan(data):
    dense, *others = sorted((data / "sorghum-scans").glob("*.jpg"))
    labels = dict.fromkeys(others, "seed")
    imaging = learn_product(Imaging(("histogram",), shrink=0), labels, None).imaging
    found = find_objects(zoomed(read_picture(dense).rgb, imaging.zoom(None)), imaging.detection)
    assert 0.95 * 378 < sum(each.status == "kernel" for each in found) <= 378
