"""What a study asks to be fitted to a sample."""

from guidebuilder.guide.forms import Form
from guidebuilder.model.design import Effect
from guidebuilder.model.fit import Spec
from guidebuilder.model.flats import Flats
from guidebuilder.model.selection import Rules, too_rare
from guidebuilder.sample.slips import is_year
from guidebuilder.study import Study


def holds_years(study: Study, flats: Flats, name: str) -> bool:
    feature = study.features.get(name)
    return bool(feature and feature.is_number and not feature.unit and is_year(flats[name]))


def base_features(study: Study, flats: Flats) -> tuple[str, ...]:
    """The base table's rows and columns: the area, and the study's choice or else the first year."""
    years = (name for name, feature in study.features.items() if feature.is_priced and holds_years(study, flats, name))
    columns = next(years, None) if study.tables.columns is None else study.tables.columns
    return (study.survey.area, columns) if columns else (study.survey.area,)


def as_effect(flats: Flats, pair: tuple[str, str]) -> Effect:
    """The first feature's effect differs by the second, which is the flag or category if there is just one."""
    return tuple(sorted(pair, key=lambda name: not flats.feature(name).is_number))


def specification(study: Study, flats: Flats, form: Form) -> Spec:
    """Before any selection. The table method is accompanied by an additive regression, which supplies its tests."""
    return Spec(
        effects=(*Spec.of(flats, "legal").effects, *(as_effect(flats, pair) for pair in study.model.interactions)),
        form="additive" if form == "table" else form,
        base=base_features(study, flats),
        variance=study.model.variance and form == "additive",
    )


def selection_rules(study: Study, spec: Spec) -> Rules | None:
    if not study.selection:
        return None
    named = [{*name.split(":")} for name in (*study.selection.forced, *spec.base)]
    forced = {effect for effect in spec.effects if {*effect} in named}
    return Rules(
        criterion=study.selection.criterion,
        min_cases=study.selection.min_cases,
        forced=frozenset(forced | {(name,) for effect in forced for name in effect}),
        signs={name: 1 if feature.sign == "+" else -1 for name, feature in study.features.items() if feature.sign},
        errors="robust" if spec.form == "percent" else study.model.errors,
        significance=study.model.significance,
    )


def effects_to_judge_by(study: Study, flats: Flats) -> tuple[Effect, ...]:
    """Extra-legal features too, and none that selection is bound to drop for too few cases."""
    spec = specification(study, flats, "additive")
    rules = selection_rules(study, spec)
    rare = [step.effect for step in too_rare(flats, spec.effects, rules)] if rules else []
    return (*(effect for effect in spec.effects if effect not in rare), *Spec.of(flats, "extra-legal").effects)
