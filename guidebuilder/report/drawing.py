"""The one style of our figures: a single accent on grey, so that they work without colour."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, ScalarFormatter

from guidebuilder.arrays import Floats
from guidebuilder.report import fonts
from guidebuilder.report.formats import Formats

if TYPE_CHECKING:
    from guidebuilder.evidence.bins import Bin

INK, GREY = "#1c2430", "#8a94a0"
WIDTH = 6.5  # inches, as wide as the text

_STYLE: dict[Any, Any] = {
    "font.family": [fonts.FAMILY, fonts.FALLBACK],
    "font.size": 8.5,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "guidebuilder",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
}


@contextmanager
def styled() -> Iterator[None]:
    _register_font()
    # The defaults first, so that a user's own matplotlib settings cannot change a signed document.
    with matplotlib.rc_context(), warnings.catch_warnings(action="ignore"):
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


@cache
def _register_font() -> None:
    font_manager.fontManager.addfont(fonts.FILES["regular"])


def panels(height: float, **layout: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, height))
    return figure, list(figure.subplots(squeeze=False, **layout).flat)


def localise(figure: Figure, formats: Formats) -> None:
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), ScalarFormatter):
            axis.set_major_formatter(FuncFormatter(lambda value, _: formats.plain(round(value, 6) + 0)))


def svg(figure: Figure, formats: Formats) -> bytes:
    localise(figure, formats)
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata={"Date": None})
    return stream.getvalue()


def number_points(axes: Axes, points: Floats, closest: Floats) -> None:
    """Label points 1, 2, 3, … Those too close for a label each share one."""
    labels: dict[int, list[str]] = {}
    for number, point in enumerate(points):
        near = (at for at in labels if (np.abs(points[at] - point) <= closest).all())
        labels.setdefault(next(near, number), []).append(str(number + 1))
    for at, numbers in labels.items():
        axes.annotate(
            ", ".join(numbers), tuple(points[at]), (6.5, 0), textcoords="offset points", va="center", size=7.5
        )


def histogram(axes: Axes, bins: Sequence["Bin"]) -> None:
    """Area stands for flats, as joined bins are wider than the others."""
    edges = np.array([*(part.start for part in bins), bins[-1].end])
    heights = [part.count for part in bins] / np.diff(edges)
    axes.stairs(heights, edges, fill=True, color="#b4bcc6")
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
