"""The rows of a survey, made anonymous: status, reason, coarsened features and a class of rent per m²."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.audit.coarsening import Coded, classes, round_edges, round_step, similar_groups
from guidebuilder.audit.rents import Rents
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide.labels import WORDS
from guidebuilder.records import Record
from guidebuilder.report.wording import wording
from guidebuilder.sample.plan import base_features
from guidebuilder.sample.select import Sample
from guidebuilder.spelling import code
from guidebuilder.study import Study
from guidebuilder.survey.table import Survey
from guidebuilder.survey.writing import csv_bytes, inert

_MOST_LISTED = 3
_MAIN_WEIGHT = 3  # of area, year and location, on which a dispute usually turns

Reason = tuple[str, str, str]
"""The status, the reason and its provision."""


class Coarsening(Record):
    """How many rows show a feature in its finest class or answer, in several joined, or not at all.

    `step` is the width of a number's finest classes.
    """

    label: str
    step: float | None
    finest: int
    joined: int
    withheld: int


@dataclass(frozen=True)
class _Column(Coded):
    label: str
    answers: tuple[str, ...]
    edges: Floats
    step: float | None


def disclose(study: Study, survey: Survey, sample: Sample, least: int) -> tuple[bytes, list[Coarsening]]:
    """The table for German Excel, and how each feature was coarsened."""
    words = WORDS[study.guide.language] | wording(study.guide.language)["export"]
    # Several responses about one flat protect it no better than one.
    serials = survey.serials(study.survey.id) if study.survey.id else np.zeros(len(sample.rent), dtype=np.intp)
    flat = np.where(serials > 0, serials, -1 - np.arange(len(serials)))
    if (count := len(np.unique(flat))) < least:
        raise GuidebuilderError(f"The survey has {count} flats, fewer than the least count of {least}. Lower it.")
    columns = list(_columns(study, sample, words, _first(flat), least))
    rents = Rents.of(sample.rent, _first(flat), least)
    order = np.lexsort([rents.codes, *(column.codes for column in reversed(columns))])

    texts, members, details = [], [], []
    for reason, chosen in _by_reason(study, sample, words, flat, order, least).items():
        rows = order[chosen[order]]
        counted = np.zeros(len(flat), dtype=bool)
        counted[rows] = _first(flat[rows])
        for group, shown in rents.mixed(similar_groups(columns, rows, counted[rows], least), counted):
            described = [_described(column, column.codes[group], words) for column in columns]
            texts.append([*reason, *(text for text, _ in described)])
            details.append([detail for _, detail in described])
            members.append(shown)
    sizes = np.array([len(group) for group in members])
    heads = [words["status"], words["reason"], words["provision"], *(column.label for column in columns)]
    which, table = np.repeat(np.arange(len(sizes)), sizes), dict[str, pa.Array]()
    for head, cells in zip(heads, zip(*texts, strict=True), strict=True):
        while head in (*table, words["rent_from"], words["rent_under"]):
            head += "*"
        table[head] = inert(pa.array(cells)).take(which)
    table[words["rent_from"]], table[words["rent_under"]] = rents.cells(np.concatenate(members), words["withheld"])
    counts = (np.bincount(own, sizes, 3).astype(int).tolist() for own in np.array(details).T)
    return csv_bytes(table, ";"), [
        Coarsening(label=column.label, step=column.step, finest=finest, joined=joined, withheld=withheld)
        for column, (finest, joined, withheld) in zip(columns, counts, strict=True)
    ]


def _first(flat: Indices) -> Mask:
    first = np.zeros(len(flat), dtype=bool)
    first[np.unique(flat, return_index=True)[1]] = True
    return first


def _columns(study: Study, sample: Sample, words: Mapping[str, Any], counted: Mask, least: int) -> Iterator[_Column]:
    """The answers as given, without imputation. A word that is no level could be any text, and counts as none."""
    values, flats = sample.values, sample.flats
    main = [*base_features(study, flats), *(name for name, f in study.features.items() if f.legal == "location")]
    for feature in flats.features:
        name, edges, step = feature.name, np.empty(0), None
        answers = tuple(study.levels(name).values()) or (words["no"], words["yes"])
        if feature.is_number:
            step = round_step(values[name])
            edges = round_edges(values[name][counted], step, least)
            codes = classes(values[name], edges)
        elif feature.levels:
            codes = values.words(name).set_categories([code(key) for key in feature.levels]).codes.astype(np.intp)
        else:
            codes = np.nan_to_num(values[name], nan=-1).astype(np.intp)
        weight = _MAIN_WEIGHT if name in main else 1
        yield _Column(codes, feature.is_number, weight, study.label(name), answers, edges, step)


def _by_reason(
    study: Study, sample: Sample, words: Mapping[str, Any], flat: Indices, order: Indices, least: int
) -> dict[Reason, Mask]:
    """The rows of each reason. Rare reasons are pooled, until the pool is not rare itself."""

    def flats(rows: Mask) -> int:
        return len(np.unique(flat[rows]))

    fixed = wording(study.guide.language)["reasons"] | words["reasons"]
    reasons: dict[Reason, Mask] = {}
    for stage in (stage for stage in sample.stages if len(stage.rows)):
        # A rule's wording is public and general. What the office wrote about single rows may describe them.
        text = stage.reason if stage.kind in ("scope", "plausibility") else fixed[stage.kind]
        reasons.setdefault((words["excluded"], text, stage.provision), np.zeros(len(flat), bool))[stage.rows] = True
    pool, pooled = np.zeros(len(flat), dtype=bool), (words["excluded"], words["other"], "")
    for reason in sorted(reasons, key=lambda reason: flats(reasons[reason])):
        if flats(reasons[reason]) < least or 0 < flats(pool) < least:
            pool |= reasons.pop(reason)
    used = np.isin(np.arange(len(flat)), sample.rows)
    if 0 < flats(pool) < least:
        # So few are excluded that the status alone would single them out. Used rows from all over join them.
        donors = order[used[order]]
        pool[donors[np.linspace(0, len(donors) - 1, least).astype(np.intp)]] = True
        used, pooled = used & ~pool, (words["either"], "", "")
    if flats(used) < least or 0 < flats(pool) < least:
        return {(words["either"], "", ""): np.ones(len(flat), dtype=bool)}
    reasons[pooled] = pool | reasons.get(pooled, False)
    return {reason: rows for reason, rows in {(words["used"], "", ""): used, **reasons}.items() if rows.any()}


def _described(column: _Column, codes: Indices, words: Mapping[str, Any]) -> tuple[str, int]:
    """What is true of all rows of a group, and whether that is the finest (0), joined (1) or withheld (2)."""
    present = sorted(set(codes.tolist()))
    given = [position for position in present if position >= 0]
    if column.ordered and given:
        ends = {"start": column.edges[max(given[0] - 1, 0) : given[0]], "end": column.edges[given[-1] :][:1]}
        shown = {key: f"{edge[0]:.12g}".replace(".", words["point"]) for key, edge in ends.items() if len(edge)}
        texts = [words["_".join(shown)].format(**shown)] if shown else []
    else:
        few = len(given) <= min(_MOST_LISTED, len(column.answers) - 1)
        texts = [column.answers[position] for position in given] if few else []
    if given and not texts:
        return words["withheld"], 2
    return words["or"].join(texts + [words["no_answer"]] * (present[0] < 0)), int(len(present) > 1)
