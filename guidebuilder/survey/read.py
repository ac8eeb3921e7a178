"""Reads the files that a study names into one Survey."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.arrays import Indices
from guidebuilder.errors import GuidebuilderError, collecting, listing, quoted, refuse, suggestion
from guidebuilder.spelling import NO_ANSWER, code
from guidebuilder.study import Study
from guidebuilder.study.reading import ColumnSettings
from guidebuilder.survey.cells import Cells, Column, Request, header_key
from guidebuilder.survey.files import read_cells
from guidebuilder.survey.parse import Parsed, Place, parse_column, row_list
from guidebuilder.survey.privacy import personal_data
from guidebuilder.survey.table import SideTable, Survey
from guidebuilder.survey.words import Words

Load = Callable[[str], bytes]


@dataclass(frozen=True)
class _Part:
    """One of the stacked files."""

    rows: Indices
    columns: dict[str, Parsed]
    spellings: dict[str, pa.Array]


def read_survey(study: Study, load: Load) -> Survey:
    """`load` gives the content of a file that the study names."""
    variables = study.variables
    problems: list[str] = []
    mentions = {name: set(variables.mentions.get(name, ())) for name in variables.types}
    side_tables = {}
    for name in (name for name in reversed(variables.computed) if name in study.lookups):
        with collecting(problems):
            side_tables[name] = _read_side_table(name, study, mentions[name], load)
            mentions[study.lookups[name].by].update(side_tables[name].values)
    parts = []
    for position in range(len(study.survey.file)):
        with collecting(problems):
            parts.append(_read_part(position, study, mentions, load))
    faults = [problem for part in parts for column in part.columns.values() for problem in column.problems]
    refuse(problems and problems + faults)

    numbers, texts = {}, {}
    for name in variables.columns:
        values = [part.columns[name].values for part in parts]
        if variables.types[name] in ("text", "key"):
            texts[name] = pa.concat_arrays(values)
        else:
            numbers[name] = np.concatenate(values)
    file_of = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
    row_of = np.concatenate([part.rows for part in parts])
    Request(listing(study.survey.file)).require_size(len(row_of), len(variables.columns))
    refuse([*personal_data(study, texts, len(row_of))])
    identifiers = texts[study.survey.id] if study.survey.id else None
    return Survey(
        numbers=numbers,
        texts=texts,
        blanks={name: np.concatenate([part.columns[name].blank for part in parts]) for name in variables.columns},
        spellings={name: pa.concat_arrays([part.spellings[name] for part in parts]) for name in study.survey.keys},
        side_tables=side_tables,
        decided=tuple(_decided_rows(study, identifiers, file_of, row_of, faults)),
        files=study.survey.sources,
        file_of=file_of,
        row_of=row_of,
        problems=tuple(faults),
    )


def _read_part(position: int, study: Study, mentions: dict[str, set[str]], load: Load) -> _Part:
    file, used = study.survey.file[position], study.variables.columns
    settings = {name: study.columns.get(name, ColumnSettings()) for name in (*used, *study.columns)}
    headers = {name: column.header or (name,) for name, column in settings.items() if name not in study.lookups}
    wanted = {header_key(header) for options in headers.values() for header in options}
    sheets = study.survey.sheet or (None,)
    cells = read_cells(load(file), Request(file, wanted, sheets[position % len(sheets)], study.survey.delimiter))
    file = study.survey.sources[position]
    problems: list[str] = []
    columns, spellings = {}, {}
    for name, options in headers.items():
        with collecting(problems):
            # An unused entry is looked up too: a misspelt name would otherwise be ignored in silence.
            constant = settings[name].per_file[position] if settings[name].per_file else None
            optional = settings[name].optional
            index = None if constant else find_column(options, cells, file, optional, _user_of(name, study))
            if name not in used:
                continue
            if index is None:
                header, column = name, Column(pa.repeat(constant or NO_ANSWER, len(cells.rows)))
            else:
                header, column = cells.headers[index].strip(), cells.column(index)
            words = Words.of(column)
            columns[name] = parse_column(words, name, study, mentions[name], Place(file, header, cells.rows))
            if name in study.survey.keys:
                spellings[name] = words.text.take(words.which)
    refuse(problems and problems + [problem for column in columns.values() for problem in column.problems])
    return _Part(cells.rows, columns, spellings)


def _user_of(name: str, study: Study) -> str:
    """The rule or derived value that names a column, as the fault may lie there."""
    variables = study.variables
    users = [f"derived.{own}" for own in variables.derived if name in variables.needs[own]]
    users += [f"exclude[{number}].when" for number, rule in enumerate(variables.rules, 1) if name in rule.names]
    return f", which {users[0]} uses" if users else ""


def find_column(options: Sequence[str], cells: Cells, file: str, optional: bool = False, user: str = "") -> int | None:
    keys = {header_key(option) for option in options}
    found = [index for index, header in enumerate(cells.headers) if header_key(header) in keys]
    if len(found) > 1:
        # Headers that differ only in case are told apart by the study's own spelling.
        found = [index for index in found if cells.headers[index].strip() in options] or found
    if len(found) > 1:
        positions = listing(index + 1 for index in found)
        raise GuidebuilderError(f"{file}: columns {positions} are all {quoted(options[0])}. Rename all but one.")
    if not found and not optional:
        hint = suggestion(options[0], filter(None, map(str.strip, cells.headers)))
        if len(cells.headers) == 1:
            hint = "The file was read as a single column; set survey.delimiter."
        raise GuidebuilderError(f"{file}: has no column {listing(map(quoted, options), last='or')}{user}. {hint}")
    return found[0] if found else None


def _read_side_table(name: str, study: Study, mentioned: Collection[str], load: Load) -> SideTable:
    lookup = study.lookups[name]
    request = Request(lookup.file, {header_key(lookup.key), header_key(lookup.value)}, lookup.sheet, row="key")
    cells = read_cells(load(lookup.file), request)
    key_words, value_words = (
        Words.of(cells.column(find_column([header], cells, lookup.file) or 0)) for header in (lookup.key, lookup.value)
    )

    def parsed(words: Words, place: Place) -> list[float | str | None]:
        column = parse_column(words, name, study, mentioned, place)
        refuse(column.problems)
        return list(pa.array(column.values, from_pandas=True).to_pylist())

    index = {code(word): code(key) for key, label in study.levels(lookup.by).items() for word in (label, key)}
    keys = [index.get(key, key) for key in key_words.codes.take(key_words.which).to_pylist()]
    values = parsed(value_words, Place(lookup.file, lookup.value, cells.rows))
    table: dict[str, float | str] = {}
    faulty = []
    for row, key, value in zip(cells.rows, keys, values, strict=True):
        if not key or value is None or table.setdefault(key, value) != value:
            faulty.append(row)
    if faulty:
        raise request.refusal(
            f"{row_list(np.array(faulty))}: a key or value is empty, or the key has another value further up. "
            "Give each key one value."
        )
    if lookup.otherwise is None:
        return SideTable(table, None)
    otherwise = Words.of(Column(pa.array([lookup.otherwise])))
    return SideTable(table, parsed(otherwise, Place(f"lookups.{name}", "otherwise", np.ones(1, np.intp)))[0])


def _decided_rows(
    study: Study, identifiers: pa.Array | None, file_of: Indices, row_of: Indices, problems: list[str]
) -> Iterator[Indices]:
    taken = np.zeros(len(row_of), dtype=bool)
    for number, decision in enumerate(study.decisions, 1):
        file = study.survey.sources.index(decision.file) if decision.file in study.survey.sources else 0
        chosen = (file_of == file) & np.isin(row_of, decision.rows)
        unknown = [f"row {row}" for row in np.setdiff1d(decision.rows, row_of[chosen])]
        if identifiers is not None and decision.ids:
            named = np.asarray(pc.is_in(identifiers, pa.array([code(word) for word in decision.ids])))
            present = set(identifiers.filter(named).to_pylist())
            unknown += [quoted(word) for word in decision.ids if code(word) not in present]
            chosen |= named
        if unknown:
            problems.append(f"decisions[{number}] names {listing(unknown)}, which the survey does not have.")
        if (chosen & taken).any():
            rows = row_list(row_of[chosen & taken])
            problems.append(f"decisions[{number}] decides again on {rows}. Keep one decision for each row.")
        taken |= chosen
        yield np.flatnonzero(chosen)
