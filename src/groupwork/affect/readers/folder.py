"""The affect folder: `observations`, and one table for each modality."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.affect.readers.modality_table import (
    KEYS,
    MAX_CHANNELS,
    modality_table,
    read_modality,
    with_checked_times,
)
from groupwork.affect.sessions import OBSERVATIONS, Sessions
from groupwork.data.errors import Faults, InputError, choose
from groupwork.data.signal import Signal
from groupwork.data.words import count, listing, normalise_name
from groupwork.formats.output import table_bytes
from groupwork.formats.tables.name_column import unify_spelling
from groupwork.formats.tables.reader import SUFFIXES, read_sheets, read_table

MAX_LABELS = 50
_OBSERVATION_COLUMNS = {
    **KEYS,
    "label": ("affect", "state"),
    "subject": ("person", "student", "participant"),
    "observer": ("coder",),
    "split": (),
}


def tables_in(folder: Path) -> dict[str, Path]:
    """A folder's tables by name, without the hidden and temporary files that spreadsheets leave."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Give an affect folder; `groupwork affect import` makes one."
        )
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        is_table = path.is_file() and path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~"))
        if is_table and (other := found.setdefault(normalise_name(path.stem), path)) != path:
            raise InputError(f"{folder} holds both {other.name} and {path.name}. Remove one.")
    return found


def is_affect_folder(path: Path) -> bool:
    """Whether a folder has a table with sessions and times, which no device's raw export does."""
    tables = sorted(tables_in(path).values(), key=lambda table: table.stat().st_size) if path.is_dir() else []
    return any(sheet.header(KEYS, list(KEYS)) is not None for table in tables for sheet in read_sheets(table))


def read_affect_folder(folder: Path, modalities: Sequence[str] = (), labelled: bool = True) -> Sessions:
    """The sessions, with every modality or only those named. Observers are not yet merged."""
    tables, faults, notes = tables_in(folder), Faults(), list[str]()
    observations_file = tables.pop("observations", None)
    if labelled and not observations_file:
        raise InputError(
            f"{folder} has no observations.csv. Add one, with the columns session, t_s and label."
        )
    observations = pl.DataFrame(schema=OBSERVATIONS)
    if observations_file:
        with faults.gather():
            observations = _read_observations(observations_file, notes)
    spelling = {normalise_name(name): name for name in observations["session"].unique()}
    signals: dict[str, dict[str, Signal]] = {}
    for modality in [choose(name, tables, f"a modality in {folder}") for name in modalities] or tables:
        with faults.gather():
            for session, signal in read_modality(tables[modality], notes).items():
                signals.setdefault(spelling.setdefault(normalise_name(session), session), {})[modality] = (
                    signal
                )
    faults.raise_any()
    if not signals:
        raise InputError(
            " ".join(
                [
                    f"{folder} has no sensor table. Add one such as eda.csv, with session, t_s and eda_us.",
                    *notes,
                ]
            )
        )
    channels = {(m, c) for of_session in signals.values() for m, s in of_session.items() for c in s.channels}
    if len(channels) > MAX_CHANNELS:
        raise InputError(
            f"{folder} has {len(channels):,} channels; the limit is {MAX_CHANNELS}. Remove some, or "
            "choose with --modality."
        )
    return Sessions(dict(sorted(signals.items())), observations, tuple(notes))


def describe_affect_folder(path: Path) -> dict[str, Any] | None:
    """What `inspect` says of an affect folder."""
    if not is_affect_folder(path):
        return None
    sessions = read_affect_folder(path, labelled=False)
    by_modality = {
        m: [found[m] for found in sessions.signals.values() if m in found] for m in sessions.modalities
    }
    labels = sessions.observations["label"].value_counts(name="observations").sort("label")
    return {
        "format": "affect folder",
        "sessions": len(sessions.signals),
        "modalities": [
            {
                "name": modality,
                "sessions": len(signals),
                "samples": sum(map(len, signals)),
                "channels": listing(dict.fromkeys(c for signal in signals for c in signal.channels), 4),
            }
            for modality, signals in by_modality.items()
        ],
        "labels": labels.to_dicts(),
        "notes": list(sessions.notes),
    }


def affect_files(sessions: Sessions) -> dict[str, bytes]:
    """The contents of each file of the affect folder that holds these sessions, by file name."""
    files = (
        {"observations.csv": table_bytes(sessions.observations, ".csv")} if len(sessions.observations) else {}
    )
    for modality in sessions.modalities:
        signals = {name: own[modality] for name, own in sessions.signals.items() if modality in own}
        files[f"{modality}.parquet"] = table_bytes(modality_table(signals), ".parquet")
    return files


def _read_observations(path: Path, notes: list[str]) -> pl.DataFrame:
    """The labelled rows, with a subject for each where any is given. What is left out is added to `notes`."""
    table = read_table(path, _OBSERVATION_COLUMNS, list(OBSERVATIONS), others=True)
    table = table.with_columns(
        unify_spelling(table[c]) for c in ("label", "subject", "observer") if c in table
    )
    if unlabelled := table["label"].null_count():
        notes.append(f"{path.name}: left out {count(unlabelled, 'row')} with no label.")
    table = with_checked_times(table.drop_nulls("label"), path.name)
    if (labels := table["label"].n_unique()) > MAX_LABELS:
        raise InputError(
            f"{path.name} has {labels:,} different labels; the limit is {MAX_LABELS}. Check the "
            '"label" column.'
        )
    if "subject" in table:
        subject = pl.col("subject")
        for session in table.filter(subject.drop_nulls().n_unique().over("session") > 1)["session"].head(1):
            raise InputError(
                f'{path.name}: session "{session}" has more than one subject. Give each person\'s a '
                "name of its own."
            )
        table = table.with_columns(subject.max().over("session").fill_null(pl.col("session")))
    return table.drop("_row")
