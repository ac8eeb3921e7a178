"""reproduce.R, which refits the archived sample with mgcv.

`verify` writes it again and compares it byte for byte. So it holds the model's structure and no estimate, and
neither this module's output nor the template may change within an archive format.
"""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa

from guidebuilder import law
from guidebuilder.guide import Axis, Classes
from guidebuilder.model.design import Condition, Term
from guidebuilder.report.notes import SCRIPT, plain_text
from guidebuilder.survey.writing import inert
from guidebuilder.tabulate.estimation import Estimation

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss"})


def r_script(estimation: Estimation) -> bytes:
    study, spec, terms = estimation.study, estimation.fit.model.spec, estimation.fit.model.terms
    code = _Code(estimation)
    summands = [(spec.in_base(term.effect), code.summand(term)) for term in terms]
    return plain_text(
        SCRIPT,
        form=estimation.form,
        variance=spec.variance,
        selected=study.selection is not None,
        variables=code.variables(),
        interactions=code.interactions,
        own_curves=code.own_curves,
        everything=_formula(summand for _, summand in summands),
        base=_formula(summand for in_base, summand in summands if in_base),
        others=_formula(summand for in_base, summand in summands if not in_base),
        cells=",\n  ".join(map(code.position, estimation.guide.base.axes)),
        centre=study.tables.centre,
        fewest=law.MIN_PUBLIC_FLATS,
    )


def _text(text: str) -> str:
    """An R string. All but plain characters are escaped, so no locale or editor can read it otherwise."""

    def escaped(found: re.Match[str]) -> str:
        point = ord(found[0])
        return f"\\u{point:04x}" if point < 0x10000 else f"\\U{point:08x}"

    return '"' + re.sub(r"[^A-Za-z0-9 .,:;_+=/-]", escaped, text) + '"'


def _formula(summands: Iterable[str]) -> str:
    return "~ " + (" +\n  ".join(summands) or "1")


class _Code:
    """R's names for the features start with their position, so they are distinct and never one of R's own."""

    def __init__(self, estimation: Estimation) -> None:
        self._flats, self._model = estimation.flats, estimation.fit.model
        self._names = [
            "_".join([f"x{number}", *re.findall("[A-Za-z0-9]+", feature.name.translate(_UMLAUTS)[:30])])
            for number, feature in enumerate(self._flats.features, 1)
        ]
        self.interactions: list[str] = []
        self.own_curves = False

    def variables(self) -> Iterator[str]:
        for number, (name, feature) in enumerate(zip(self._names, self._flats.features, strict=True), 2):
            if feature.levels:
                levels = ", ".join(map(_text, inert(pa.array(feature.levels)).to_pylist()))
                yield f"flats${name} <- factor(given[[{number}]], levels = c({levels}))"
            else:
                yield f"flats${name} <- as.numeric(given[[{number}]])"

    def position(self, axis: Axis) -> str:
        """Each flat's class or answer."""
        column = f"flats${self._names[self._flats.position(axis.feature)]}"
        if isinstance(axis, Classes):
            return f"findInterval({column}, c({', '.join(f'{start:f}' for start in axis.starts)}))"
        return f"as.integer({column})"

    def summand(self, term: Term) -> str:
        """The term in a formula. An interaction also gets a column, which is added to `interactions`."""
        own, knots = self._names[term.source], len(term.spline.knots) if term.spline else 0
        if not term.condition:
            return f's({own}, bs = "cr", k = {knots})' if knots > 2 else own
        name = f"{own}_if{len(self.interactions) + 1}"
        x, applies = f"flats${own}", self._met(term.condition)
        common = term.spline is self._model.terms_of(term.effect[:1])[0].spline
        summand = name
        if knots > 2 and common:
            column, summand = f"ordered({applies})", f's({own}, by = {name}, bs = "cr", k = {knots})'
        elif knots > 2:
            column, self.own_curves = f"own_curve({x}, {applies}, k = {knots})", True
        elif term.feature.is_number:
            column = f"({x} - mean({x if common else f'unique({x}[{applies}])'})) * ({applies})"
        elif term.feature.levels:
            column = f"outer(as.integer({x}), 2:{term.feature.choices}, `==`) * ({applies})"
        else:
            column = f"{x} * ({applies})"
        self.interactions.append(f"flats${name} <- {column}")
        return summand

    def _met(self, condition: Condition) -> str:
        column = f"flats${self._names[condition.row]}"
        if condition.threshold is not None:
            return f"{column} >= {condition.threshold!r}"
        if self._flats.features[condition.row].levels:
            return f"as.integer({column}) == {condition.position + 1}"
        return f"{column} == 1"
