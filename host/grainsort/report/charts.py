"""The frame that every chart of a report has."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def new_axes(x_label: str, y_label: str, height: float = 3.0) -> Axes:
    axes = Figure(figsize=(4.4, height), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def png_of(axes: Axes) -> bytes:
    buffer = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure
    figure.savefig(buffer, format="png", dpi=160, metadata={"Software": None})
    return buffer.getvalue()
