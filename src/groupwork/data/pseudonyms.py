"""Pseudonymising: replacing names by numbers, and dropping free text, dates and media paths."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

import polars as pl

from groupwork.data.errors import choose
from groupwork.data.rubric import Naming
from groupwork.data.selection import Selection
from groupwork.data.study import CONSENSUS, ISO_DATE, TABLES, WHOLE_GROUP, Study
from groupwork.data.transcript import UNKNOWN_SPEAKER
from groupwork.data.words import natural_key

_NOT_NAMES = (CONSENSUS, WHOLE_GROUP, UNKNOWN_SPEAKER.lower())


class Pseudonyms:
    """Numbered names for a study's groups, tasks, students, people and coders.

    Numbers follow a hash of the name salted with all the other names: the same for the same study,
    and no clue to the alphabetical order of a class list.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self.names = {kind: self._numbered(kind) for kind in ("group", "task", "student", "person", "coder")}

    def _numbered(self, kind: str) -> dict[str, str]:
        """The pseudonym of each name in the column `kind`, across all of the study's tables."""
        columns = [getattr(self._study, name)[kind] for name in TABLES if kind in TABLES[name]]
        names = _numbered_names(kind, pl.concat(columns))
        if kind == "task":  # Dates are dropped, so the numbers must carry their order.
            dated = self._study.tasks.filter(pl.col("started_at").str.contains(ISO_DATE))
            began = dict(dated.group_by("task").agg(pl.col("started_at").min()).rows())
            if began.keys() >= names.keys():
                return dict(zip(sorted(names, key=began.__getitem__), names.values(), strict=True))
        return names

    def table(self, table: pl.DataFrame) -> pl.DataFrame:
        """Any table, with the names in its identifying columns replaced."""
        return table.with_columns(
            pl.col(kind).replace(names) for kind, names in self.names.items() if kind in table
        )

    def selection(self, selection: Selection) -> Selection:
        """A selection that names a coder by their real name, made to fit the pseudonymised study."""
        if not selection.coder:
            return selection
        coders = sorted(self._study.events["coder"].drop_nulls().unique())
        coder = choose(selection.coder, coders, "a coder in this study")
        return replace(selection, coder=self.names["coder"].get(coder, coder))

    def _further_columns(self, table: str) -> list[str]:
        known = (*TABLES[table], *(self._study.rubric.dimensions if table == "ratings" else ()))
        return [column for column in getattr(self._study, table).columns if column not in known]

    def _further_numbers(self) -> dict[str, dict[str, str]]:
        """Numbers for the values of the user's own columns, such as `class`: the same in every table."""
        numbers: dict[str, dict[str, str]] = {}
        for table in TABLES:
            for column in self._further_columns(table):
                own = numbers.setdefault(column, {})
                for value in getattr(self._study, table)[column].drop_nulls().unique(maintain_order=True):
                    own.setdefault(value, f"{column} {len(own) + 1}")
        return numbers

    def study(self) -> Study:
        """The study without names, free text, media paths, dates or the notes that may quote them."""
        study = self._study
        tables, further = {}, self._further_numbers()
        for name, columns in TABLES.items():
            table = getattr(study, name)
            private = [c for c in ("text", "media", "started_at") if c in columns]
            tables[name] = self.table(table).with_columns(
                *(pl.lit(None, pl.String).alias(c) for c in private),
                *(table[c].replace(further[c]) for c in self._further_columns(name)),
            )
            # The order of rows could give away the order of names.
            tables[name] = tables[name].sort([c for c in self.names if c in columns], maintain_order=True)
        notes: Sequence[str] = ["Names are replaced, and free text and media paths are dropped."]
        if study.notes:
            notes = [
                *notes,
                f"Notes on the input ({len(study.notes)}) are withheld, since they may hold names.",
            ]
        rubric = study.rubric.model_copy(update={"elan": Naming()})
        return replace(study, rubric=rubric, notes=tuple(notes), **tables)


def numbered_identifiers(table: pl.DataFrame) -> pl.DataFrame:
    """Any analysis's table of identifiers, with its names replaced as a study's are."""
    named = [
        column for column in table if column.dtype == pl.String and column.name not in ("split", "rested_on")
    ]
    return table.with_columns(column.replace(_numbered_names(column.name, column)) for column in named)


def _numbered_names(kind: str, column: pl.Series) -> dict[str, str]:
    """From each name in the column to a pseudonym such as "Student 3"."""
    names = [n for n in column.drop_nulls().unique() if n.lower() not in _NOT_NAMES]
    if kind == "task":  # Tasks keep their order, so that progress can still be read.
        names.sort(key=natural_key)
    else:
        salt = sha256(repr(sorted(names)).encode()).digest()
        names.sort(key=lambda name: sha256(salt + name.encode()).digest())
    return {name: f"{kind.title()} {number}" for number, name in enumerate(names, 1)}
