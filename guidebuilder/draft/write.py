"""Writes the proposal as a study.toml with comments."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path

from guidebuilder.draft.profile import Profile, profile
from guidebuilder.draft.proposal import Proposal, propose
from guidebuilder.errors import GuidebuilderError, printable
from guidebuilder.expressions import EPOCH
from guidebuilder.files import read_file, write_new
from guidebuilder.study.settings import UNNAMED
from guidebuilder.survey.cells import MAX_FILE_BYTES, Request, header_key
from guidebuilder.survey.files import read_cells

_SCHEMA = "study.schema.json"
_ROLE_NOTES = {
    "id": "rows that share it are duplicates; archived as serial numbers",
    "landlord": "archived as serial numbers",
    "building": "archived as serial numbers",
    "tenancy_start": "for the six-year rule",
    "last_change": "for the six-year rule",
    "price_bound": "such flats are excluded",
}
_FEATURE_NOTE = (
    "\n# Fill in two lines under each feature and remove their #. Until then the legal checklist lists them as open.",
    '#   legal: what it describes under § 558 Abs. 2 BGB: "type" (Art), "size" (Größe), "fittings" (Ausstattung),',
    '#     "condition" (Beschaffenheit, Baujahr), "location" (Lage) or "energy" (energetischer Zustand).',
    '#     Anything else is "extra-legal", and is never priced.',
    "#   definition: a sentence for the guide, by which a tenant can tell the right answer for a flat.",
)


def write_draft(
    survey: Path, out: Path, today: date, rent: str | None, area: str | None, sheet: str | None
) -> Proposal:
    if out.exists():
        raise GuidebuilderError(f"{out}: already exists. Name another file with --out.")
    stated = {header_key(header) for header in (rent, area) if header}
    cells = read_cells(read_file(survey, MAX_FILE_BYTES), Request(str(survey), stated, sheet))
    headers = [" ".join(header.split()) for header in cells.headers]
    uses = Counter(map(header_key, headers))
    usable = [i for i, header in enumerate(headers) if 0 < len(header) <= 200 and uses[header_key(header)] == 1]
    proposal = propose([profile(headers[index], cells.column(index)) for index in usable], rent, area)
    path = Path(os.path.relpath(survey, out.parent)).as_posix()
    write_new(out, (f"{printable(line)}\n".encode() for line in _lines(proposal, path, sheet, today)))
    # A copy beside the study works offline, and moves with the folder.
    if not os.path.lexists(schema := out.with_name(_SCHEMA)):
        write_new(schema, [(files("guidebuilder.schemas") / _SCHEMA).read_bytes()])
    return proposal


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _key(word: str) -> str:
    return word if re.fullmatch(r"[A-Za-z0-9_-]+", word) else _text(word)


def _name(column: Profile) -> str:
    """A name that rules and the command line can use as it is."""
    name = re.sub(r"\W+", "_", column.header.replace("²", "2")).strip("_")
    return name if name.isidentifier() else f"x_{name}"


def _lines(proposal: Proposal, path: str, sheet: str | None, today: date) -> Iterator[str]:
    roles = dict(proposal.roles)
    weight = roles.pop("weight", None)
    used = [proposal.rent, *proposal.roles.values(), *(column for column, _ in proposal.features)]
    days = [column.answers.max() for column in roles.values() if column.kind == "date"]
    reference = min(today, EPOCH + timedelta(max(days))) if days else today
    yield f"#:schema ./{_SCHEMA}"
    yield "# A draft. Check each line marked GUESS. docs/study.md explains every setting."
    yield "format = 1\n\n[guide]"
    yield f'municipality = "{UNNAMED}"  # GUESS: put the name here'
    yield f"reference_date = {reference}  # GUESS: put the survey's Stichtag here"
    yield f"\n[survey]\nfile = {_text(path)}" + f"\nsheet = {_text(sheet)}" * bool(sheet)
    yield '# source = ""  # who collected the data, and when; the justification prints it'
    rent_setting, meaning = (
        ("rent", "monthly net cold rent") if proposal.monthly else ("rent_per_m2", "net cold rent per m²")
    )
    yield f"{rent_setting} = {_text(_name(proposal.rent))}  # GUESS: the {meaning}; subtract any costs under [derived]"
    yield f"area = {_text(_name(proposal.area))}  # GUESS: the floor area in m²"
    for role, column in roles.items():
        yield f"{role} = {_text(_name(column))}  # GUESS: {_ROLE_NOTES[role]}"
    if no_answers := list(dict.fromkeys(word for column in used for word in column.no_answers)):
        yield f"missing = {_text(no_answers)}  # GUESS: these mean no answer"
    if weight:
        yield f"\n[weights]\ncolumn = {_text(_name(weight))}  # GUESS"
    if special := [column for column in used if header_key(_name(column)) != header_key(column.header) or column.ticks]:
        yield "\n[columns]"
        for column in special:
            blank = ", blank = false }  # GUESS: an empty cell means no" if column.ticks else " }"
            yield f"{_key(_name(column))} = {{ header = {_text(column.header)}{blank}"
    yield from _FEATURE_NOTE
    for column, kind in proposal.features:
        yield f'\n[features.{_key(_name(column))}]\nkind = "{kind}"  # GUESS'
        yield f"label = {_text(column.header)}  # as the guide will print it"
        if column is proposal.area:
            yield 'unit = "m²"'
        if kind == "category":
            yield f"levels = {{ {', '.join(_levels(column))} }}  # the first is the reference"
        yield f'# legal = "{"size" if column is proposal.area else ""}"\n# definition = ""'
    if proposal.exclusive:
        groups = [[_name(column) for column in group] for group in proposal.exclusive]
        yield f"\n[model]\nexclusive = {_text(groups)}  # GUESS: never set together in the survey"
    if proposal.left_out:
        yield "\n# Not proposed as features:"
        yield from (f"#   {column.header}: {why}" for column, why in proposal.left_out)


def _levels(column: Profile) -> Iterator[str]:
    """Codes in their order, and words with the most frequent first."""
    if column.kind == "number":
        pairs = [(f"{value:.0f}", f"{value:.0f}") for value in column.counts]
    else:
        listed = list(column.levels.items())
        pairs = [listed[int(value)] for value in sorted(column.counts, key=lambda value: -column.counts[value])]
    return (f"{_key(key)} = {_text(label)}" for key, label in pairs)
