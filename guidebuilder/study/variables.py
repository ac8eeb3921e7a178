"""Which values a study needs, where each comes from, and what type it has."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from guidebuilder.errors import GuidebuilderError, listing, quoted, refuse
from guidebuilder.expressions import RESERVED, Node, Type, Typer, names_in, parse
from guidebuilder.spelling import code, fold, level_index

if TYPE_CHECKING:
    from guidebuilder.study.settings import Study

ARCHIVE_ROW = "archive_row"

_FEATURE_TYPES: dict[str, Type] = {"spline": "number", "linear": "number", "flag": "flag", "category": "text"}
_NARROWEST_FIRST: tuple[Type, ...] = ("flag", "date", "number", "text")


@dataclass(frozen=True)
class Variables:
    """Only what the study uses is here. `computed` has derived values and look-ups in a workable order."""

    types: Mapping[str, Type]
    columns: tuple[str, ...]
    computed: tuple[str, ...]
    derived: Mapping[str, Node]
    rules: tuple[Node, ...]
    needs: Mapping[str, tuple[str, ...]]
    mentions: Mapping[str, set[str]]


def plan_variables(study: "Study") -> Variables:
    problems: list[str] = []
    trees = _parsed(study, problems)
    rule_settings = [f"exclude[{number}].when" for number in range(1, len(study.exclude) + 1)]
    refuse(problems)
    needs = {name: tuple(names_in(trees[f"derived.{name}"])) for name in study.derived}
    needs |= {name: (lookup.by,) for name, lookup in study.lookups.items()}
    types = _declared_types(study, problems)
    roots = [*_roots(study), *(name for setting in rule_settings for name in names_in(trees[setting]))]
    order = _in_order(roots, needs)
    problems.extend(_clashes(study, order, needs))
    refuse(problems)

    levels = {name: level_index(feature.levels) for name, feature in study.features.items()}
    typer = Typer(types, levels, study.guide.reference_date)
    derived = [name for name in order if name in study.derived]
    # From uses back to sources: rules and later values tell what the earlier ones must be.
    for setting in rule_settings:
        with _about(setting, []):
            typer.typed(trees[setting], "flag")
    for name in reversed(derived):
        with _about(name, []):
            typer.typed(trees[f"derived.{name}"], types.get(name) or _narrowest(typer.uses[name]))
    for name in (name for name in order if name not in study.derived):
        typer.types.setdefault(name, _narrowest(typer.uses[name]) or "text")

    typer.mentions.clear()
    nodes, rules = {}, []
    for name in derived:
        with _about(f"derived.{name}", problems):
            nodes[name] = typer.typed(trees[f"derived.{name}"], types.get(name))
            typer.types.setdefault(name, nodes[name].type)
    for setting in rule_settings:
        with _about(setting, problems):
            rules.append(typer.typed(trees[setting], "flag"))
    problems.extend(_restated_rent(study, typer.types, needs))
    problems.extend(_misfit_blanks(study, typer.types))
    refuse(problems)
    for _, name, sizes in study.weights.groups:
        typer.mentions[name] |= {code(levels.get(name, {}).get(code(word), word)) for word in sizes}
    return Variables(
        types={name: typer.types[name] for name in order},
        columns=tuple(name for name in order if name not in needs),
        computed=tuple(name for name in order if name in needs),
        derived=nodes,
        rules=tuple(rules),
        needs=needs,
        mentions=dict(typer.mentions),
    )


@contextmanager
def _about(setting: str, problems: list[str]) -> Iterator[None]:
    try:
        yield
    except GuidebuilderError as error:
        problems.append(f"{setting} {error}")


def _parsed(study: "Study", problems: list[str]) -> dict[str, ast.expr]:
    texts = {f"derived.{name}": text for name, text in study.derived.items()}
    texts |= {f"exclude[{number}].when": rule.when for number, rule in enumerate(study.exclude, 1)}
    trees = {}
    for setting, text in texts.items():
        with _about(setting, problems):
            trees[setting] = parse(text)
    return trees


def _roles(study: "Study") -> Iterator[tuple[str, Type]]:
    survey = study.survey
    roles: list[tuple[str | None, Type]] = [(name, "key") for name in survey.keys]
    roles += [(survey.rent_column, "number"), (survey.area, "number"), (study.weights.column, "number")]
    roles += [(survey.tenancy_start, "date"), (survey.last_change, "date"), (survey.price_bound, "flag")]
    roles += [(name, _FEATURE_TYPES[feature.kind]) for name, feature in study.features.items()]
    return ((name, kind) for name, kind in roles if name)


def _roots(study: "Study") -> list[str]:
    return [*(name for name, _ in _roles(study)), *study.weights.strata, *study.weights.margins]


def _declared_types(study: "Study", problems: list[str]) -> dict[str, Type]:
    types: dict[str, Type] = {}
    stated = [(name, column.type) for name, column in study.columns.items() if column.type]
    for name, kind in (*_roles(study), *stated):
        if types.setdefault(name, kind) != kind:
            problems.append(
                f"{quoted(name)} is used both as a {types[name]} and as a {kind}. To read one column in two "
                "ways, give it a second name under [columns], with the same header."
            )
    return types


def _misfit_blanks(study: "Study", types: Mapping[str, Type]) -> Iterator[str]:
    fitting: dict[Type, tuple[object, ...]] = {
        "flag": (False, True),
        "number": (float,),
        "text": (str, float),
        "date": (),
    }
    for name, column in study.columns.items():
        allowed = fitting.get(types.get(name, "key"))
        if column.blank is not None and allowed is not None and not {column.blank, type(column.blank)} & {*allowed}:
            yield (
                f"columns.{name}.blank does not fit a {types[name]} column. "
                "A flag takes true or false, a number a number, and a category one of its levels."
            )


def _narrowest(uses: set[Type]) -> Type | None:
    return next((kind for kind in _NARROWEST_FIRST if kind in uses), None)


def _in_order(roots: list[str], needs: Mapping[str, tuple[str, ...]]) -> list[str]:
    used: dict[str, tuple[str, ...]] = {}
    pending = list(roots)
    for name in pending:
        if name not in used:
            used[name] = needs.get(name, ())
            pending.extend(used[name])
    try:
        return list(TopologicalSorter(used).static_order())
    except CycleError as error:
        raise GuidebuilderError(
            f"derived values depend on themselves: {listing(dict.fromkeys(error.args[1]))}. "
            "A derived value needs a name that no column has."
        ) from None


def _clashes(study: "Study", order: list[str], needs: Mapping[str, tuple[str, ...]]) -> Iterator[str]:
    spellings: dict[str, str] = {}
    for name in (*order, *study.columns, *needs):
        if (first := spellings.setdefault(fold(name), name)) != name:
            yield f"{quoted(first)} is also spelt {quoted(name)}. Use one spelling throughout the study."
        if fold(name) in (*RESERVED, ARCHIVE_ROW):
            yield f"{quoted(name)} is a reserved word. Give the value another name."
    for name in (name for name in study.derived if name in study.lookups or name in study.columns):
        yield f"derived.{name} is also defined under [columns] or [lookups]. Give it a name of its own."
    for name in (name for name in study.survey.keys if name in needs):
        yield f"{quoted(name)} is an identifier, so it must be a column of the survey."
    grouping = [
        *study.weights.strata,
        *study.weights.margins,
        *(table.by for table in study.lookups.values()),
    ]
    for name in (name for name in study.survey.keys if name in grouping):
        yield f"{quoted(name)} is an identifier, which is not archived, so weights and look-ups cannot use it."


def _restated_rent(study: "Study", types: Mapping[str, Type], needs: Mapping[str, tuple[str, ...]]) -> Iterator[str]:
    amounts = {name for name in _in_order([study.survey.rent_column], needs) if types.get(name) == "number"}
    for name in amounts.intersection(_in_order(list(study.features), needs)) - {*_in_order([study.survey.area], needs)}:
        yield f"features use the rent itself, or an amount in it ({quoted(name)}). A guide cannot ask for the rent."
