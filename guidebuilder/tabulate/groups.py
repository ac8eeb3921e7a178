"""The groups of flats for which a guide is checked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Mask
from guidebuilder.guide.labels import Labels
from guidebuilder.tabulate.classes import positions
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.spans import span_axes

_CLASSES = 5


@dataclass(frozen=True)
class Group:
    """`name` is the feature's label and the group's together."""

    feature: str
    label: str
    name: str
    members: Mask


def groups(estimation: Estimation) -> Iterator[Group]:
    """By area, age and location, by the span's groups, and by every feature that is not priced."""
    study, layout, flats = estimation.study, estimation.layout, estimation.flats
    located = [name for name, feature in study.features.items() if feature.legal == "location"]
    unpriced = list(estimation.guide.unpriced)
    categories = [name for name, feature in study.features.items() if feature.levels]
    spans = {axis.feature: axis for axis in span_axes(layout)}
    for name in dict.fromkeys([*estimation.proposed.base, *(located or categories), *spans, *unpriced]):
        own = None if name in estimation.proposed.base else spans.get(name)
        axis, question = own or layout.groups(name, _CLASSES), layout.questions[name]
        member = positions(axis, flats[name])
        for position in range(question.kind == "flag" and not own, len(axis)):
            label = Labels(study.guide.language, layout.questions).position(axis, position)
            yield Group(name, label, f"{question.label}: {label}", member == position)


def reportable(candidates: Iterable[Group], among: Mask) -> Iterator[Group]:
    """The groups, cut down to these flats, whose figures may be published.

    If a feature's groups leave just a few flats over, their figure would follow from the total. They join the smallest.
    """
    for _, alike in groupby(candidates, lambda group: group.feature):
        narrowed = (replace(group, members=group.members & among) for group in alike)
        large = [group for group in narrowed if group.members.sum() >= law.MIN_PUBLIC_FLATS]
        left = among & ~np.any([group.members for group in large], axis=0)
        host = min(large, key=lambda g: g.members.sum(), default=None) if left.sum() < law.MIN_PUBLIC_FLATS else None
        yield from (replace(group, members=group.members | left) if group is host else group for group in large)
