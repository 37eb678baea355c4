"""The result of an import: aligned sessions, their coverage, and saving them as an affect folder."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.affect.features.signal_quality import STATES, coverage_table
from groupwork.affect.importing.observers import MergedObservations
from groupwork.affect.notice import RESEARCH_ONLY
from groupwork.affect.readers.folder import affect_files, tables_in
from groupwork.affect.sessions import Sessions
from groupwork.data.errors import InputError
from groupwork.data.frames import Tabular
from groupwork.data.pseudonyms import numbered_identifiers
from groupwork.data.words import clock, count, listing
from groupwork.formats.output import table_bytes, write_new_files
from groupwork.formats.study.source import File


@dataclass(frozen=True, eq=False)
class Imported(Tabular):
    """Raw files, read and aligned. `save` writes them as an affect folder.

    Attributes:
        sessions: The signals and the merged observations.
        merged: How far the observers agreed.
        observed: Every observer's own rows.
        marks: The `session` and `t_s` of each button press.
    """

    sessions: Sessions
    merged: MergedObservations
    observed: pl.DataFrame
    marks: pl.DataFrame

    @cached_property
    def coverage(self) -> pl.DataFrame:
        """`session, modality, state, start_s, end_s`: usable, flat, detached, untracked or missing."""
        return coverage_table(self.sessions)

    @property
    def summary(self) -> str:
        sessions = self.sessions
        names = {*sessions.signals, *sessions.observations["session"]}
        held = [*sessions.modalities, count(len(sessions.observations), "observation")]
        return f"{count(len(names), 'session')}, with {listing(held, 10)}."

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The titles and rows of a table of each modality's total time in each state."""
        totals = self.coverage.group_by("modality", "state").agg((pl.col("end_s") - pl.col("start_s")).sum())
        seconds = {(modality, state): total for modality, state, total in totals.rows()}
        rows = [
            [m, *(clock(seconds.get((m, state), 0)) for state in STATES)] for m in self.sessions.modalities
        ]
        return ["modality", *STATES], rows

    def to_polars(self) -> pl.DataFrame:
        """The same table as `coverage`."""
        return self.coverage

    def record(self) -> dict[str, Any]:
        """The import as JSON values, as `--json` prints it."""
        merged = self.merged
        return {
            "sessions": list(self.coverage["session"].unique(maintain_order=True))
            or sorted(set(self.observed["session"])),
            "modalities": self.sessions.modalities,
            "observations": len(self.sessions.observations),
            "observers": list(merged.pairs),
            "agreed": merged.agreed,
            "disagreed": merged.disagreed,
            "unpaired": merged.unpaired,
            "dropped": merged.disagreed + merged.unpaired,
            "notes": list(self.sessions.notes),
        }

    def pseudonymised(self) -> "Imported":
        """With numbers for sessions, subjects and observers, and without the notes that may name them."""
        held = pl.DataFrame({"session": list(self.sessions.signals)}, {"session": pl.String})
        named = pl.concat([held, self.observed.select(pl.col("^session|subject|observer$"))], how="diagonal")
        names = {
            column.name: dict(zip(named[column.name], column, strict=True))
            for column in numbered_identifiers(named)
        }

        def numbered(table: pl.DataFrame) -> pl.DataFrame:
            # The order of rows could give away the order of names.
            table = table.with_columns(pl.col(c).replace(names[c]) for c in names if c in table)
            return table.sort(pl.col("^session|t_s|observer$"))

        pairs = (
            p | {"observers": sorted(names["observer"][who] for who in p["observers"])}
            for p in self.merged.pairs
        )
        merged = replace(
            self.merged,
            observations=numbered(self.merged.observations),
            pairs=tuple(sorted(pairs, key=itemgetter("observers"))),
        )
        signals = dict(sorted((names["session"][name], own) for name, own in self.sessions.signals.items()))
        notes = (*merged.notes, "Names are replaced. Other notes are withheld, since they may hold names.")
        return Imported(
            Sessions(signals, merged.observations, notes),
            merged,
            numbered(self.observed),
            numbered(self.marks),
        )

    def html(self) -> str:
        """A page with a picture of what each session covers."""
        from groupwork.affect.report import coverage_page

        return coverage_page(self.summary, self.sessions, self.coverage, self.table(), RESEARCH_ONLY)

    def save(self, folder: File) -> Path:
        """Write the affect folder. Nothing that is there already is replaced, or mixed in with it."""
        folder, files = Path(folder), affect_files(self.sessions)
        for other in tables_in(folder).values() if folder.exists() else ():
            if other.name not in files:
                raise InputError(
                    f"{other} would be read as part of the new affect folder. Choose an empty folder."
                )
        checks = {"coverage": self.coverage, "marks": self.marks, "observers": self.observed}
        tables = {
            f"checks/{name}.csv": table_bytes(table, ".csv") for name, table in checks.items() if len(table)
        }
        write_new_files(folder, {**files, **tables, "coverage.html": self.html()})
        return folder

    def __repr__(self) -> str:
        return f"<Imported: {self.summary}>"
