"""From raw sensor files and field observations to an affect folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.affect.features.signal_quality import STATES, stretches
from groupwork.affect.importing.alignment import Placing, align
from groupwork.affect.importing.observation_times import gather_observations
from groupwork.affect.importing.observers import Merged, merge_observers
from groupwork.affect.readers.devices import FORMATS, read_body
from groupwork.affect.readers.folder import affect_files, tables_in
from groupwork.affect.readers.skeleton import Tracking
from groupwork.data.errors import InputError
from groupwork.data.pseudonyms import numbered_identifiers
from groupwork.data.research import RESEARCH_ONLY
from groupwork.data.sessions import Sessions
from groupwork.data.study import MAX_TASK_S
from groupwork.data.words import clock, count, listing
from groupwork.formats.output import table_bytes, write_new_files
from groupwork.formats.study.source import File


@dataclass(frozen=True, eq=False)
class Imported:
    """Aligned sessions, with each observer's own rows in `observed` and button presses in `marks`."""

    sessions: Sessions
    merged: Merged
    observed: pl.DataFrame
    marks: pl.DataFrame

    @cached_property
    def coverage(self) -> pl.DataFrame:
        """`session, modality, state, start_s, end_s`: usable, flat, detached, untracked or missing."""
        return stretches(self.sessions)

    @property
    def summary(self) -> str:
        sessions = self.sessions
        names = {*sessions.signals, *sessions.observations["session"]}
        held = [*sessions.modalities, count(len(sessions.observations), "observation")]
        return f"{count(len(names), 'session')}, with {listing(held, 10)}."

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Titles and rows of text: each modality's time in each state, over all sessions."""
        totals = self.coverage.group_by("modality", "state").agg((pl.col("end_s") - pl.col("start_s")).sum())
        seconds = {(modality, state): total for modality, state, total in totals.rows()}
        rows = [
            [m, *(clock(seconds.get((m, state), 0)) for state in STATES)] for m in self.sessions.modalities
        ]
        return ["modality", *STATES], rows

    def record(self) -> dict[str, Any]:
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


def import_files(
    files: File | Sequence[File],
    *,
    session: str | Mapping[str, str] | None = None,
    start: str | datetime | Mapping[str, str | datetime] | None = None,
    offset: float | Mapping[str, float] | None = None,
    together: bool = False,
    fps: float | None = None,
    joints: Mapping[str, str] | None = None,
    person: int | None = None,
) -> Imported:
    """Read and align raw files and folders.

    `session` names the session of all recordings, or of each by its file's or folder's name. `start` is the
    time of day at which the observers began, for all sessions or for each. `offset` gives the session's time
    at which a file began, and `together` says that whatever has no time of day began with the session.
    """
    paths = [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]
    raw = read_body(paths, Tracking(fps, joints or {}, person))
    named = [path for path in raw.unknown if path in paths]
    if named or not (raw.observed or any(recording.signals for recording in raw.recordings)):
        raise InputError(
            f"There are no {FORMATS} readings in {listing(map(str, named or paths))}. Check the files "
            "with `groupwork inspect`."
        )
    starts = {name: _time(time) for name, time in _by_name(start).items()}
    placing = Placing(_by_name(session), starts, _by_name(offset), together)
    if wrong := [seconds for seconds in placing.offsets.values() if not abs(seconds) <= MAX_TASK_S]:
        raise InputError(f"--offset must be a number of seconds within a day, not {wrong[0]:g}.")
    observed, began = gather_observations(raw.observed, placing)
    merged = merge_observers(observed)
    theirs = {name for part in raw.observed for name in (part.path.name, part.path.stem)}
    placing = replace(placing, offsets={k: s for k, s in placing.offsets.items() if k not in theirs})
    sessions, marks = align(raw.recordings, merged.observations, began, placing)
    notes = [
        *merged.notes,
        *(note for part in raw.observed for note in part.notes),
        *(
            note
            for r in raw.recordings
            for notes in (r.notes, *(s.notes for s in r.signals.values()))
            for note in notes
        ),
        *sessions.notes,
        *[f"Not read, as they are in no known format: {listing(p.name for p in raw.unknown)}."]
        * bool(raw.unknown),
    ]
    return Imported(replace(sessions, notes=tuple(dict.fromkeys(notes))), merged, observed, marks)


def _by_name(given: Any) -> dict[str, Any]:
    return dict(given) if isinstance(given, Mapping) else {} if given is None else {"": given}


def _time(time: str | datetime) -> datetime:
    try:
        return datetime.fromisoformat(time.strip()) if isinstance(time, str) else time
    except ValueError:
        raise InputError(f'"{time}" is not a date and time. Write it as 2024-05-01T09:30:00+02:00.') from None
