"""The rules that hold between a study's sections."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from guidebuilder.errors import quoted, suggestion

if TYPE_CHECKING:
    from guidebuilder.study.settings import Study


def contradictions(study: "Study") -> Iterator[str]:
    for check in (_features, _model, _tables, _files, _publication):
        yield from check(study)


def unknown(setting: str, given: Iterable[str | None], known: list[str], what: str) -> Iterator[str]:
    for name in given:
        if name and name not in known:
            yield f"{setting} names {quoted(name)}, which is not {what}. {suggestion(name, known)}"


def _priced(study: "Study", *kinds: str) -> list[str]:
    return [name for name, feature in study.features.items() if feature.is_priced and feature.kind in kinds]


def _features(study: "Study") -> Iterator[str]:
    area = study.features.get(study.survey.area)
    if area and (area.impute or not area.is_priced):
        yield f"features.{study.survey.area} is the area, which can be neither imputed nor extra-legal."
    if not any(feature.is_priced for feature in study.features.values()):
        yield "features needs at least one that is not extra-legal."
    for name, feature in study.features.items():
        if "=" in name or ":" in name:
            yield f'features has {quoted(name)}, but a name cannot contain "=" or ":". Rename it under [columns].'
        if name.startswith("."):
            yield f"features has {quoted(name)}, but only computed columns start with a dot. Rename it under [columns]."
        if feature.sign and not study.selection:
            yield f"features.{name}.sign only has an effect with a [selection] section."


def _model(study: "Study") -> Iterator[str]:
    model, flags, discrete = study.model, _priced(study, "flag"), _priced(study, "flag", "category")
    priced = [*discrete, *_priced(study, "spline", "linear")]
    for group in model.exclusive:
        yield from unknown("model.exclusive", group, flags, "a priced flag")
        if len(set(group)) < len(group):
            yield "model.exclusive names a flag twice in one group."
        for name in (name for name in group if name in flags and study.features[name].impute):
            yield f"features.{name} cannot be imputed, as that could set flags that exclude each other."
    for pair in model.interactions:
        yield from unknown("model.interactions", pair, priced, "a priced feature")
        if pair[0] == pair[1]:
            yield f"model.interactions needs two different features in {list(pair)}."
    if len({frozenset(pair) for pair in model.interactions}) < len(model.interactions):
        yield "model.interactions lists a pair twice."
    yield from unknown("benchmark.plausible", study.benchmark.plausible, priced, "a priced feature")
    if model.cluster in ("landlord", "building") and not study.cluster:
        yield f'model.cluster = "{model.cluster}" needs survey.{model.cluster}.'
    if study.selection:
        pairs = [f"{a}:{b}" for pair in model.interactions for a, b in (pair, pair[::-1])]
        yield from unknown("selection.forced", study.selection.forced, priced + pairs, "a priced feature or a pair a:b")
        if model.form == "table":
            yield '[selection] does not go with form = "table". Name the features of its cells as tables.cells.'


def _tables(study: "Study") -> Iterator[str]:
    tables, is_table = study.tables, study.model.form == "table"
    numbers = [name for name in _priced(study, "spline", "linear") if name != study.survey.area]
    yield from unknown("tables.columns", [tables.columns or None], numbers, "a priced number besides the area")
    yield from unknown(
        "tables.cells", tables.cells or (), _priced(study, "flag", "category"), "a priced flag or category"
    )
    yield from unknown("tables.span_by", [tables.span_by], [study.survey.area, *study.features], "a feature")
    if is_table and (tables.span_by or tables.span_unit != "auto"):
        yield 'tables.span_by and tables.span_unit do not go with form = "table", where each cell has its own span.'


def _files(study: "Study") -> Iterator[str]:
    files = study.survey.sources
    for name, column in study.columns.items():
        if name in study.survey.keys and column.blank is not None:
            yield f"columns.{name}.blank cannot be set for an identifier."
        if len(column.per_file) not in (0, len(files)):
            yield f"columns.{name}.per_file needs one value for each of the {len(files)} survey files."
    for number, decision in enumerate(study.decisions, 1):
        if decision.ids and not study.survey.id:
            yield f"decisions[{number}] uses ids, so survey.id must name the column that holds them."
        if decision.rows and (decision.file or len(files) > 1) and decision.file not in files:
            yield f"decisions[{number}] needs the file that its rows are in. {suggestion('', files)}"


def _publication(study: "Study") -> Iterator[str]:
    yield from study.publication.too_early(study.guide.reference_date)
    if (directory := study.publication.directory) and directory.file in study.survey.file and not directory.sheet:
        yield "publication.directory names the survey, which must not be published. Name the street directory."
