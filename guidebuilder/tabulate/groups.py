"""The groups of flats for which a guide is checked."""

from collections.abc import Iterator
from dataclasses import dataclass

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
