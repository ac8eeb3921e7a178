"""Keeps names and addresses out of the archive (Art. 238 § 3 Abs. 2 EGBGB)."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.errors import quoted
from guidebuilder.spelling import fold
from guidebuilder.study import Study

_WHOSE = r"(?:mieter|vermieter|eigentümer|befragte[rn]?|kontakt|tenant|landlord|respondent|owner)(?:in|s)?|de[rs]|und"
_WHAT = (
    r"(?:vor|nach|zu|familien|first|last|sur|full)?name|anschrift|add?resse?|strasse|str|street|"
    r"haus(?:nummer|nr)|e?mail|telefon(?:nummer)?|tel|phone|handy|iban"
)
_PERSONAL_HEADER = re.compile(f"(?:{_WHOSE})*(?:{_WHAT})(?:{_WHOSE}|{_WHAT}|nr)*")
_EMAIL = r"[^\s@]+@[^\s@]+\.\pL{2,}"
_ADDRESS = r"(?:strasse|str\.?|weg|platz|allee|gasse|ring|damm|ufer|street|road) ?[0-9]"
_SENTENCE = r"(?:\pL+[ ,.]+){4}\pL"
_FORM_OF_ADDRESS = r"^(?:herrn?|frau|familie|fam\.|dr\.|mrs?\.?) \pL"


def personal_data(study: Study, texts: Mapping[str, pa.Array], rows: int) -> Iterator[str]:
    """A refusal for each column that would be archived as it is and seems to identify people."""
    for name in study.variables.columns:
        kind = study.variables.types[name]
        headers = (name, *study.columns[name].header) if name in study.columns else (name,)
        if kind in ("text", "number") and (sign := personal_sign(headers, texts.get(name), rows)):
            yield (
                f"Column {quoted(headers[-1])} {sign}, and the archive must hold no names or addresses. "
                "Leave it out of the study. If it identifies a response, landlord or building, name it as "
                "survey.id, survey.landlord or survey.building, which are archived as serial numbers."
            )


def personal_sign(headers: Sequence[str], text: pa.Array | None, rows: int) -> str | None:
    """Why a column seems to identify people, if it does. `text` is None for a column of numbers."""
    squeezed = [re.sub(r"[\W_\d]", "", fold(header)) for header in headers]
    named = any(map(_PERSONAL_HEADER.fullmatch, squeezed))
    if text is not None:
        counted = text.drop_null().value_counts()
        distinct = counted.field("values")
        if _share(distinct, _EMAIL):
            return "holds e-mail addresses"
        if _share(distinct, _ADDRESS) > 0.1:
            return "holds street addresses"
        if _share(distinct, _FORM_OF_ADDRESS) > 0.1:
            return "holds names"
        if len(distinct) > max(50, (len(text) - text.null_count) / 2):
            return "has a different text for most flats, as names and addresses do"
        if _share(distinct.filter(np.asarray(counted.field("counts")) == 1), _SENTENCE):
            return "holds free text, which may name someone"
        # With a few answers, "Straße" is a feature (ruhig, laut) and "Vermieter" the kind of landlord.
        if any(re.fullmatch(f"strasse|street|{_WHOSE}", header) for header in squeezed):
            named = len(distinct) > min(6, rows / 10)
    return "has the header of a name, address or contact detail" if named else None


def _share(distinct: pa.Array, pattern: str) -> float:
    return float(np.asarray(pc.match_substring_regex(distinct, pattern)).sum()) / max(len(distinct), 1)
