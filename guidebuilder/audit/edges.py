"""Values on a rounding edge, which an honest archive's machine may have rounded the other way.

The audit takes over such a value and recomputes all that follows from it. Nothing else gains any leeway.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

from guidebuilder.audit.differences import cell_name, in_records, tables_by_role
from guidebuilder.errors import GuidebuilderError
from guidebuilder.evidence.results import Results
from guidebuilder.evidence.validation import HeldOut, held_out
from guidebuilder.guide import Guide
from guidebuilder.guide.forms import Form
from guidebuilder.pipeline.stages import Stages
from guidebuilder.tabulate.rounding import Edge, Rounding

_TRIED_IN_FOLDS = 3
_EXACT_HALF = 1e-9  # such as a median; every machine rounds it alike


def following_guide(stages: Stages, published: Guide) -> tuple[Stages, list[str]]:
    """Stages that round as `published` does wherever a value is on an edge, and a remark on each such value.

    `stages` must not have computed any guide but its own.
    """
    remarks: list[str] = []
    # The spans come from the printed rents, so their edges show only once those are settled.
    for roles in (("base", "surcharge"), ("lower", "upper")):
        if turned := {edge: remark for edge, remark in _turned(stages, published) if edge.role in roles}:
            stages = _turning(stages, turned)
            remarks += turned.values()
    return stages, remarks


def following_folds(stages: Stages, published: Results) -> tuple[Stages, list[str]]:
    """The same for the tables of the validation's folds. They are not archived, so the nearest edges are tried."""
    found = {form: _turned_in_folds(stages, form, figures) for form, figures in published.forms.items() if figures}
    remarks = [
        f"validation of the {form} form: a fold's table has {edge.value:.9f}, on a rounding edge, as {edge.other}"
        for form, edges in found.items()
        for edge in edges
    ]
    return (_turning(stages, (edge for edges in found.values() for edge in edges)) if remarks else stages), remarks


def _turning(stages: Stages, edges: Iterable[Edge]) -> Stages:
    return replace(stages, rounding=Rounding(stages.rounding.turned.union(edges)))


def _turned(stages: Stages, published: Guide) -> Iterator[tuple[Edge, str]]:
    guide = stages.guide
    ours, theirs = tables_by_role(guide), tables_by_role(published)
    for edge in stages.rounding.met:
        own, other = ours[edge.role, edge.features], theirs.get((edge.role, edge.features))
        cell = list(own.cells())[edge.cell]
        if other and other.axes == own.axes and other.at(cell) == edge.other != own.at(cell):
            name = cell_name(guide, edge.role, own, cell)
            yield edge, f"{name}: published {edge.other}, recomputed {edge.value:.9f}, which is on a rounding edge"


def _turned_in_folds(stages: Stages, form: Form, published: HeldOut) -> tuple[Edge, ...]:
    def agrees(rounding: Rounding) -> bool:
        return not any(in_records(published, held_out(replace(stages.estimation, rounding=rounding), form), form))

    try:
        if agrees(usual := Rounding(stages.rounding.turned)):
            return ()
        near = sorted((edge for edge in usual.met if edge.distance > _EXACT_HALF), key=lambda edge: edge.distance)
        choices = (c for size in range(_TRIED_IN_FOLDS) for c in combinations(near[:_TRIED_IN_FOLDS], size + 1))
        return next((choice for choice in choices if agrees(Rounding(usual.turned.union(choice)))), ())
    except GuidebuilderError:  # the form cannot be fitted here, which the check itself reports
        return ()
