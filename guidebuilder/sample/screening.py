"""Checks the rows that the rules let through, and words what is wrong with them."""

import json
from collections.abc import Iterable, Iterator

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.errors import listing, quoted
from guidebuilder.model.design import Effect, effect_name, fewest_cases
from guidebuilder.model.flats import Flats
from guidebuilder.sample.slips import Slip, misread_rents, rent_slips, value_slips
from guidebuilder.sample.values import Values
from guidebuilder.spelling import FLAG_WORDS, code, level_index
from guidebuilder.study import Study
from guidebuilder.survey.schema import Checked, violations
from guidebuilder.survey.table import Survey

_REASONS = {"de": "Auffälliger Wert", "en": "Unusual value"}


def group_codes(study: Study, name: str, sizes: Iterable[str]) -> list[str]:
    """The codes in the survey that the groups of a stratification or margin stand for."""
    if study.variables.types[name] == "flag":
        return [str(int(FLAG_WORDS[word])) if word in FLAG_WORDS else word for word in map(code, sizes)]
    index = level_index(study.levels(name))
    return [code(index.get(code(word), word)) for word in sizes]


class Screening:
    def __init__(self, study: Study, survey: Survey, values: Values, kept: Mask) -> None:
        self._study, self._survey, self._values, self._kept = study, survey, values, kept

    def problems(self, rows: Indices, rent: Floats) -> Iterator[str]:
        """Impossible values, keys that a side table lacks, and slips. `rent` is per m², for all rows."""
        study, values = self._study, self._values
        sound = np.zeros(len(self._survey), dtype=bool)
        sound[rows] = True
        for failed, problem, advice in violations(list(self._checked()), rows, self._survey):
            sound[failed] = False
            yield f"{problem} {advice or 'Correct it'}, or {self._how_to_decide(failed, 'exclude')}"
        for name, unlisted in values.unlisted.items():
            if len(failed := rows[unlisted[rows]]):
                lookup = study.lookups[name]
                keys = listing(map(quoted, values.words(lookup.by)[failed].unique()), 6)
                yield (
                    f"{self._survey.locate(failed, lookup.by)}: {lookup.file} does not list {keys}. Add to that "
                    f"table, set lookups.{name}.otherwise, or exclude such rows by a rule."
                )
        numbers = [name for name, feature in study.features.items() if feature.is_number]
        names = dict.fromkeys(filter(None, [study.survey.area, *numbers, study.weights.column]))
        rows = np.flatnonzero(sound)
        for slip in value_slips(study, {name: values[name][rows] for name in names}):
            sound[rows[slip.suspect]] = False
            yield from self.slips(slip, rows)
        rows = np.flatnonzero(sound & ~np.isnan(rent))
        if len(rows):
            median = float(np.median(rent[rows]))
            yield from list(misread_rents(study, median)) or self.slips(rent_slips(study, rent[rows], median), rows)

    def slips(self, slip: Slip, rows: Indices) -> Iterator[str]:
        """`rows` are the survey's rows that the slip's values belong to."""
        suspect = slip.suspect & ~self._kept[rows]
        if suspect.any():
            failed = np.sort(rows[suspect])
            distinct = np.unique(slip.values[suspect])
            shown = listing((f"{value:.6g}" for value in distinct[:4]), 4, len(distinct), last="or")
            yield (
                f"{self._survey.locate(failed, slip.name)}: {shown} {slip.why}, and looks like a typing error. "
                f"Correct it, or {self._how_to_decide(failed, 'exclude', 'keep')}"
            )

    def _how_to_decide(self, rows: Indices, action: str, other: str = "") -> str:
        survey = self._survey
        rows = rows[survey.file_of[rows] == survey.file_of[rows[0]]][:200]
        target = f"rows = {survey.row_of[rows].tolist()}"
        if len(survey.files) > 1:
            target += f"\n    file = {json.dumps(survey.files[survey.file_of[rows[0]]], ensure_ascii=False)}"
        if (name := self._study.survey.id) and not survey.texts[name].take(rows).null_count:
            target = f"ids = {json.dumps(survey.spellings[name].take(rows).to_pylist(), ensure_ascii=False)}"
        alternative = f'  # or "{other}", if you have checked that it is right' if other else ""
        return (
            f'add this to the study:\n    [[decisions]]\n    {target}\n    action = "{action}"{alternative}\n'
            f'    reason = "{_REASONS[self._study.guide.language]}"  # add what you found; the justification prints it'
        )

    def _checked(self) -> Iterator[Checked]:
        study, values = self._study, self._values
        roles = {name: "number" for name, feature in study.features.items() if feature.is_number}
        roles |= {study.survey.rent_column: "rent", study.survey.area: "area"}
        if study.weights.column:
            roles[study.weights.column] = "weight"
        yield from (Checked(name, role, values[name]) for name, role in roles.items())
        for name, feature in study.features.items():
            if feature.levels:
                advice = f"Correct it to {listing(feature.levels, last='or')}, add it to features.{name}.levels"
                yield Checked(name, "category", values.words(name), list(map(code, feature.levels)), advice)
        for section, name, sizes in study.weights.groups:
            advice = f"Add it to weights.{section}.{name}"
            yield Checked(name, "category", values.words(name), group_codes(study, name, sizes), advice)
        for group in study.model.exclusive:
            yield Checked(" / ".join(group), "exclusive", np.nansum([values[name] for name in group], axis=0))


def rare_answers(flats: Flats, effects: Iterable[Effect]) -> Iterator[str]:
    """An amount that rests on a handful of flats would all but publish their rents."""
    for effect in effects:
        count, answer = fewest_cases(flats, effect)
        if count < law.MIN_PUBLIC_FLATS:
            yield (
                f"The effect of {effect_name(effect)} is not identified well enough to publish: {count} flats in the "
                f"sample answer with {answer}, and it needs at least {law.MIN_PUBLIC_FLATS}. Merge that answer with "
                "another, or leave the effect out."
            )
