"""The estimator's curves, in the style of the documents' figures."""

import io
import textwrap

from matplotlib.figure import Figure

from guidebuilder.errors import GuidebuilderError, printable
from guidebuilder.estimator import AdditiveRegressor
from guidebuilder.report.drawing import GREY, INK, WIDTH, styled
from guidebuilder.report.look import Look


class _NotebookFigure(Figure):
    """Shows itself in a notebook without pyplot, which would keep every figure alive."""

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png")
        return stream.getvalue()


def plot_curves(model: AdditiveRegressor) -> Figure:
    """A fitted model's curves with their 95% bands. The panels share one scale, so that a small effect looks small."""
    if not isinstance(model, AdditiveRegressor):
        raise GuidebuilderError("Give the AdditiveRegressor itself: pipeline[-1], or search.best_estimator_[-1].")
    if not (curves := model.summary().curves):
        raise GuidebuilderError("The model has no curve to plot. Name columns in `splines`.")
    columns, look = min(len(curves), 2), Look()
    rows = -(-len(curves) // columns)
    with styled():
        figure = _NotebookFigure((WIDTH, 0.3 + 2.3 * rows), dpi=130)
        for number, (name, curve) in enumerate(curves.items()):
            axes = figure.add_subplot(rows, columns, number + 1, sharey=figure.axes[0] if number else None)
            points = curve.points
            axes.axhline(0, color=GREY, linewidth=0.6)
            axes.fill_between(points["x"], points["lower"], points["upper"], color=look.tint(0.2), linewidth=0)
            axes.plot(points["x"], points["effect"], color=look.colour)
            axes.vlines(curve.deciles, 0, 0.03, INK, linewidth=0.7, transform=axes.get_xaxis_transform())
            axes.set_title(curve.verdict, loc="left", size="medium")
            axes.set(xlabel=textwrap.fill(printable(name), 50, max_lines=2), ylabel="Effect" * (number % columns == 0))
            axes.grid()
        figure.supxlabel("Shaded: 95% band for the whole curve. Ticks: deciles of the flats.", size="small")
        figure.draw_without_rendering()  # tick labels take their style when they are first drawn
    return figure
