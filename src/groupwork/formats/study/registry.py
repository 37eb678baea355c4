"""One `load` over every format that holds coded observations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.study import REQUIRED, TABLES
from groupwork.data.words import listing, normalise_name
from groupwork.formats.elan import text_export as elan_text
from groupwork.formats.elan.eaf import read_eaf
from groupwork.formats.elan.tiers import Document
from groupwork.formats.study import boris, grid
from groupwork.formats.study import tables as study_tables
from groupwork.formats.study.draft_table import STAMP
from groupwork.formats.tables.reader import SUFFIXES, Sheet, read_sheets

ELAN_SUFFIXES = (".eaf", ".etf")


class UnknownFormatError(InputError):
    """A file that is in none of the formats."""


@dataclass(frozen=True, eq=False)
class Part:
    """What a file, or one sheet of it, holds: tiered documents, or tables named as a study's are.

    `file` names it in messages. Events that lack a group or task take them from `name`.
    """

    format: str
    file: str
    name: str
    documents: list[Document] = field(default_factory=list)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    further: list[str] = field(default_factory=list)


Contents = dict[str, object]


def _grid(sheet: Sheet) -> Contents:
    events, ratings, unread = grid.read_grid(sheet)
    return {
        "tables": {"events": events} | ({} if ratings is None else {"ratings": ratings}),
        "unread": unread,
    }


def _study_table(kind: str, sheet: Sheet) -> Contents:
    table = study_tables.read_study_table(kind, sheet)
    table = table.drop(STAMP, strict=False) if kind == "events" else table
    further = [c for c in table.columns[1:] if c not in TABLES[kind]] if kind == "events" else []
    return {"tables": {kind: table}, "further": further}


# The more particular formats come first: a BORIS export would also pass for a table of events.
READERS: dict[str, tuple[Callable[[Sheet], bool], Callable[[Sheet], Contents]]] = {
    "boris-aggregated": (boris.is_aggregated, lambda s: {"tables": {"events": boris.read_aggregated(s)}}),
    "boris-tabular": (boris.is_tabular, lambda s: {"tables": {"events": boris.read_tabular(s)}}),
    "elan-wide": (elan_text.is_wide, lambda s: {"documents": elan_text.read_wide(s)}),
    "events": (study_tables.is_events, partial(_study_table, "events")),
    "grid": (grid.is_grid, _grid),
    **{
        kind: (partial(study_tables.has_columns_of, kind), partial(_study_table, kind))
        for kind in ("ratings", "tasks", "members")
    },
    "elan-long": (elan_text.is_long, lambda s: {"documents": elan_text.read_long(s)}),
}


def load(path: Path, name: str | None = None) -> list[Part]:
    """Read a file of any supported format. A sheet that is in none of them has the format "unknown"."""
    name = name or path.name
    if path.suffix.lower() in ELAN_SUFFIXES:
        document = read_eaf(path, name)
        return [Part(path.suffix.lower()[1:], name, document.name, [document])]
    if path.suffix.lower() not in SUFFIXES and path.exists():
        raise UnknownFormatError(
            f"{name} is not a kind of file that is read here. "
            f"Codes come in {', '.join(ELAN_SUFFIXES + SUFFIXES)}."
        )
    sheets = [sheet for sheet in read_sheets(path) if len(sheet.cells) or sheet.titles]
    if not sheets:
        raise UnknownFormatError(f"{name} is empty.")
    # A sheet of notes beside a table does not change how the table is named and read.
    shown = [sheet for sheet in sheets if not sheet.hidden]
    known = {sheet: kind for sheet in shown if (kind := _kind(sheet, normalise_name(sheet.tab or "")))}
    if len(known) < 2 and normalise_name(path.stem) in TABLES:
        named = [
            s for s in shown if s.header(study_tables.TITLES, REQUIRED[normalise_name(path.stem)]) is not None
        ]
        known = {sheet: _kind(sheet, _title(sheet, path.stem)) for sheet in [*known, *named, *shown][:1]}
    parts = [_part(sheet, known.get(sheet), path, len(known) > 1) for sheet in sheets]
    if all(part.format == "unknown" for part in parts):
        raise UnknownFormatError(_unknown(sheets[0], name))
    return parts


def _unknown(sheet: Sheet, name: str) -> str:
    needed = REQUIRED["events"]
    if any(
        sheet.header(study_tables.TITLES, rest) is not None for rest in combinations(needed, len(needed) - 1)
    ):
        return sheet.lacking(study_tables.TITLES, needed)
    return (
        f"{name} is not an ELAN or BORIS export, a grid of students by minutes, or a table with the "
        "columns group, task, student, code, start_s and end_s. "
        f"It begins: {listing((cell[:40] for cell in sheet.top()[0] if cell), 12)}."
    )


def _title(sheet: Sheet, stem: str) -> str:
    """The study's table that a sheet, or else its file, is named after."""
    return next(
        (name for name in (normalise_name(sheet.tab or ""), normalise_name(stem)) if name in TABLES), ""
    )


def _kind(sheet: Sheet, title: str) -> str:
    """A table that is called "tasks" is not asked whether it looks like anything else."""
    if title in TABLES and title != "events":
        return title
    kind = next((kind for kind, (fits, _) in READERS.items() if fits(sheet)), "")
    return title if title == "events" and kind in ("", *TABLES) else kind


def _part(sheet: Sheet, kind: str | None, path: Path, one_of_several: bool) -> Part:
    if not kind:
        return Part("unknown", sheet.name + " (hidden)" * sheet.hidden, path.stem)
    if path.suffix.lower() == ".xls" and kind in ("grid", *TABLES) and _has_gaps(sheet):
        raise InputError(
            f"{sheet.name} has empty cells, which in the old .xls format cannot be told from merged cells "
            "and formulas' errors. Save it as .xlsx."
        )
    name = _title(sheet, "") or f"{path.stem}/{sheet.tab}" if one_of_several else _title(sheet, path.stem)
    return Part(kind, sheet.name, name or path.stem, **READERS[kind][1](sheet))  # type: ignore[arg-type]


def _has_gaps(sheet: Sheet) -> bool:
    """Whether there are empty cells below the fullest of the first rows."""
    filled = [sum(map(bool, row)) for row in sheet.top()]
    return any(sheet.cells.slice(filled.index(max(filled))).null_count().row(0))
