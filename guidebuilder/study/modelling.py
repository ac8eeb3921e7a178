"""Settings for the features, the model, the tables and the benchmark."""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, StrictFloat, StrictInt, model_validator

from guidebuilder import law
from guidebuilder.errors import quoted
from guidebuilder.guide.forms import Form
from guidebuilder.records import Record
from guidebuilder.spelling import NO_ANSWER, code
from guidebuilder.study.values import Code, Counts, Description, Name, Names, Prose


class FeatureSettings(Record):
    kind: Literal["spline", "linear", "flag", "category"]
    label: Name | None = None
    unit: Annotated[Prose, Field(max_length=20)] = ""
    definition: Description = ""
    legal: Literal["type", "size", "fittings", "condition", "location", "energy", "extra-legal"] | None = None
    sign: Literal["+", "-"] | None = None
    levels: dict[Name, Code] = {}
    knots: Annotated[StrictInt, Field(ge=3, le=40)] | None = None
    classes: Annotated[tuple[StrictFloat, ...], Field(max_length=301)] = ()
    impute: Literal["median", "most_frequent"] | None = None

    @property
    def is_priced(self) -> bool:
        return self.legal != "extra-legal"

    @property
    def is_number(self) -> bool:
        return self.kind in ("spline", "linear")

    @model_validator(mode="after")
    def _fits_kind(self) -> Self:
        if problems := list(self._misfits()):
            raise ValueError("\n".join(problems))
        return self

    def _misfits(self) -> Iterator[str]:
        if self.kind == "category" and len(self.levels) < 2:
            yield 'needs two levels or more, the reference first: levels = { 1 = "einfach", 2 = "gut" }.'
        for setting, given, allowed in (
            ("levels", self.levels, self.kind == "category"),
            ("knots", self.knots, self.kind == "spline"),
            ("classes", self.classes, self.is_number),
            ("sign", self.sign, self.kind != "spline"),
            ('impute = "median"', self.impute == "median", self.is_number),
        ):
            if given and not allowed:
                yield f'has {setting}, which does not go with kind = "{self.kind}".'
        owners = {code(NO_ANSWER): ""}
        for key, label in self.levels.items():
            for word in dict.fromkeys((key, label)):
                if owners.setdefault(code(word), key) != key:
                    yield f"has levels in which {quoted(word)} could mean two things. Use another word."
        if len(self.classes) == 1 or any(a >= b for a, b in pairwise(self.classes)):
            yield "needs classes that ascend: the start of each class, then the end of the last."


class ModelSettings(Record):
    form: Form = "additive"
    variance: bool = False
    interactions: Annotated[tuple[tuple[Name, Name], ...], Field(max_length=50)] = ()
    cluster: Literal["auto", "landlord", "building", "none"] = "auto"
    exclusive: tuple[Annotated[tuple[Name, ...], Field(min_length=2)], ...] = ()
    errors: Literal["robust", "classical"] = "robust"
    significance: Annotated[float, Field(ge=0.001, le=0.2)] = 0.05

    @model_validator(mode="after")
    def _fits_form(self) -> Self:
        for setting, given, allowed in (
            ("variance", self.variance, self.form == "additive"),
            ("interactions", self.interactions, self.form != "table"),
            ('errors = "classical"', self.errors == "classical", self.form != "percent"),
        ):
            if given and not allowed:
                raise ValueError(f'has {setting}, which does not go with form = "{self.form}".')
        return self


class SelectionSettings(Record):
    criterion: Literal["aic", "bic", "significance"]
    min_cases: Annotated[StrictInt, Field(ge=law.MIN_PUBLIC_FLATS)] = law.CELL_FLATS.value
    forced: Names = ()
    resamples: Annotated[StrictInt, Field(ge=0, le=1000)] = 100


def _trim(value: Any) -> str:
    least, most = law.SPAN_TRIM.value
    try:
        share = Fraction(str(value)[:20].replace("e", "?").replace("E", "?"))
    except (ValueError, ZeroDivisionError):
        share = Fraction(0)
    if not least <= share <= most:
        raise ValueError(f'should be a share from "{least}" to "{most}" ({law.SPAN_TRIM.source}).')
    return str(share.limit_denominator(1000))


class TableSettings(Record):
    columns: Name | Literal[False] | None = None
    cells: Annotated[Names, Field(max_length=4)] | None = None
    centre: Literal["mean", "median"] = "mean"
    thin_error: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    thin_cases: Annotated[StrictInt, Field(ge=law.MIN_PUBLIC_FLATS)] = law.CELL_FLATS.value
    span_unit: Literal["auto", "euro", "percent"] = "auto"
    span_by: Name | None = None
    span_trim: Annotated[str, BeforeValidator(_trim, str | float)] = str(law.SPAN_TRIM.value[1])


def _mistake(value: Any) -> Any:
    if not re.fullmatch(r"\d{1,2}(\.\d+)? ?%" if isinstance(value, str) else r"\d+(\.\d+)?", str(value)):
        raise ValueError('should be an amount such as 10, or a share below 100% such as "10%".')
    return value


# Bounded, so that no study can set an auditor's computer to work for ever.
_Scalar = StrictBool | Annotated[StrictInt, Field(ge=0, le=5000)] | Annotated[StrictFloat, Field(ge=0)] | Name
_Value = _Scalar | Annotated[list[Annotated[StrictInt, Field(gt=0, le=1024)]], Field(max_length=5)]
_Values = Annotated[list[_Value], Field(min_length=1, max_length=20)]
MAX_GRID = 200


class BenchmarkSettings(Record):
    models: Names | None = None
    protocol: Literal["kfold", "loo", "holdout"] = "kfold"
    folds: Annotated[StrictInt, Field(ge=2, le=20)] = 10
    seed: Annotated[StrictInt, Field(ge=0, lt=2**31 - 1)] = 1
    tuning: Literal["quick", "thorough"] = "quick"
    log_response: bool = False
    parameters: dict[Name, dict[Name, _Value]] = {}
    grids: dict[Name, dict[Name, _Values]] = {}
    k: Annotated[Counts, Field(max_length=200)] = (2, 3, 5, 10)
    plausible: dict[Name, Annotated[float | str, BeforeValidator(_mistake)]] = {}
    forged_amount: Annotated[float, Field(gt=0, lt=1)] = 0.2

    @model_validator(mode="after")
    def _searchable(self) -> Self:
        if any(prod(map(len, grid.values())) > MAX_GRID for grid in self.grids.values()):
            raise ValueError(f"has a grid of more than {MAX_GRID} combinations.")
        return self
