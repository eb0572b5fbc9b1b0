"""The lot report: one self-contained, printable page."""

from importlib.metadata import version

from grainsort.lot.assessment import Lot
from grainsort.lot.classification import Classified
from grainsort.report.lot_pictures import lot_pictures
from grainsort.report.lot_sizes import size_histograms
from grainsort.report.page import render
from grainsort.vision.annotate import colours_of


def lot_page(lot: Lot, subject: str, classified: Classified | None = None) -> str:
    """`subject` says what was classified. Without `classified`, the page has counts alone."""
    scans, gallery = lot_pictures(classified) if classified else ([], {})
    colours = colours_of(lot.model.classes)
    return render(
        "lot.html",
        lot=lot,
        subject=subject,
        classified=classified,
        colours={name: "#{:02x}{:02x}{:02x}".format(*rgb) for name, rgb in colours.items()},
        histograms=size_histograms(classified) if classified else [],
        scans=scans,
        gallery=gallery,
        version=version("grainsort"),
    )
