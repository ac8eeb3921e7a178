"""The rows that are left, as the weighted flats that a model learns from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from guidebuilder.arrays import Floats, Indices
from guidebuilder.errors import GuidebuilderError, refuse
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.sample.plan import effects_to_judge_by
from guidebuilder.sample.screening import group_codes, rare_answers
from guidebuilder.sample.values import Values
from guidebuilder.sample.weights import Margin, weigh
from guidebuilder.spelling import code
from guidebuilder.study import Study
from guidebuilder.survey.table import Survey

MIN_CLUSTERS = 10

_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Drawn:
    """`rows` gives each flat's position in the survey."""

    flats: Flats
    rows: Indices
    margins: tuple[Margin, ...]


def draw_flats(study: Study, survey: Survey, values: Values, rent: Floats, rows: Indices) -> Drawn:
    features = tuple(_features(study))
    answers = np.empty((len(features), len(rent)))
    for row, feature in zip(answers, features, strict=True):
        row[:] = values[feature.name]
        if feature.levels:
            position = _group(values.words(feature.name), [code(level) for level in feature.levels])
            row[:] = np.where(position < 0, np.nan, position)
    weights = values[study.weights.column] if study.weights.column else np.ones(len(rent))
    groups = [_group(values.words(name), group_codes(study, name, sizes)) for _, name, sizes in study.weights.groups]

    # An order that depends on the answers alone, so that sorting the file changes no fold and no sum.
    keys = _fingerprints([column[rows] for column in (rent, weights, *answers, *groups)])
    cluster = _clusters(study, survey, rows, keys)
    order = np.argsort(keys if cluster is None else keys ^ (cluster.astype(np.uint64) * _MIX), kind="stable")
    rows, cluster = rows[order], None if cluster is None else cluster[order]

    answers = answers.take(rows, axis=1)
    gaps = np.isnan(answers)
    flats = Flats(features, answers, rent[rows], weights[rows], gaps if gaps.any() else None, cluster)
    refuse(
        [
            f"No flat answers {f.name}, so nothing can be imputed."
            for f, g in zip(features, gaps, strict=True)
            if g.all()
        ]
    )
    flats = flats.imputed_from(flats)
    refuse(list(rare_answers(flats, effects_to_judge_by(study, flats))))
    margins = tuple(_margins(study, values, flats, rows))
    return Drawn(replace(flats, weights=weigh(flats.weights, margins, study.weights.trim)), rows, margins)


def _features(study: Study) -> Iterator[Feature]:
    if study.survey.area not in study.features:
        yield Feature(study.survey.area, "linear", role="asked")
    for name, given in study.features.items():
        feature = Feature(name, given.kind, tuple(given.levels), given.knots or Feature.knots, given.impute)
        yield feature if given.is_priced else replace(feature, role="extra-legal")


def _fingerprints(columns: list[NDArray[Any]]) -> NDArray[np.uint64]:
    keys = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        # Single precision, so that the last digits which one file format keeps and another drops do not count.
        bits = np.nan_to_num(column.astype(np.float32) + 0, nan=-1).view(np.uint32)
        keys = (keys ^ (keys >> np.uint64(29)) ^ bits) * _MIX
    return keys


def _clusters(study: Study, survey: Survey, rows: Indices, keys: NDArray[np.uint64]) -> Indices | None:
    """Numbered by what their flats answered. A flat without a key is a cluster of its own."""
    if not study.cluster:
        return None
    serials = survey.serials(study.cluster)[rows]
    distinct, cluster = np.unique(np.where(serials > 0, serials, -1 - rows), return_inverse=True)
    if len(distinct) < MIN_CLUSTERS:
        raise GuidebuilderError(
            f"{study.cluster} has only {len(distinct)} different values, and standard errors by cluster need "
            f'{MIN_CLUSTERS}. Check that it identifies single landlords or buildings, or set model.cluster = "none".'
        )
    contents = np.zeros(len(distinct), dtype=np.uint64)
    np.add.at(contents, cluster, keys)
    return contents.argsort(kind="stable").argsort()[cluster] if len(distinct) < len(rows) else None


def _group(words: pd.Categorical, codes: list[str]) -> Indices:
    position = {word: index for index, word in enumerate(codes)}
    return np.array([*(position.get(word, -1) for word in words.categories), -1], dtype=np.intp).take(words.codes)


def _margins(study: Study, values: Values, flats: Flats, rows: Indices) -> Iterator[Margin]:
    for section, name, sizes in study.weights.groups:
        codes = group_codes(study, name, sizes)
        words: pd.Categorical[Any] = values.words(name)[rows]
        if name in study.features and study.features[name].impute:
            keys = [code(level) for level in study.levels(name)]
            words = pd.Categorical([keys[int(a)] if keys else code(repr(a)) for a in flats[name].tolist()])
        if (group := _group(words, codes)).min() < 0:
            raise GuidebuilderError(f"The imputed value of {name} is none of its groups under [weights].")
        levels = {code(key): label for key, label in study.levels(name).items()}
        labels = tuple(levels.get(word, given) for word, given in zip(codes, sizes, strict=True))
        population = np.array(list(sizes.values()), dtype=np.float64)
        yield Margin(name, section == "strata", labels, population / population.sum(), group)
