"""Labelled movement data: the table `samples`, with a row for each reading of each recording."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.signal import ACCELERATION, Signal
from groupwork.formats.tables.name_column import unify_spelling
from groupwork.formats.tables.reader import SUFFIXES, Sheet, read_table
from groupwork.formats.tables.values import parse_numbers, parse_times
from groupwork.movement.readers.acceleration import (
    AXES,
    MOST_ACCELERATION,
    is_gravity,
    steady_pull,
    whole_rows,
)

KEYS = ("subject", "recording", "label")
COLUMNS = (*KEYS, "t_s", *AXES)
FILE = "samples.parquet"
_WANTED = {**dict.fromkeys(COLUMNS, ()), "subject": ("person", "student"), "label": ("movement",)}


def samples_file(folder: Path) -> Path | None:
    files = [file for file in sorted(folder.glob("*")) if file.stem.lower() == "samples"]
    tables = [file for file in files if file.suffix.lower() in SUFFIXES]
    if len(tables) > 1:
        raise InputError(f"{folder} has both {tables[0].name} and {tables[1].name}. Move one away.")
    return tables[0] if tables else None


def read_samples(path: Path, whole: bool = False) -> pl.DataFrame:
    """The `COLUMNS` of a folder's samples, or of such a table itself, then any further columns.

    Rows with no label are left out, unless the table is wanted `whole`.
    """
    file = samples_file(path) if path.is_dir() else path
    if file is None:
        raise InputError(f"{path} has no {FILE}. Make one from recordings with `groupwork movement import`.")
    return _checked(read_table(file, _WANTED, COLUMNS, others=True), file.name, whole)


def checked_samples(samples: pl.DataFrame) -> pl.DataFrame:
    """A table that is already in memory, read as its file would be."""
    cells = samples.select(pl.int_range(1, pl.len() + 1).alias("_row"), pl.all().name.prefix(" "))
    sheet = Sheet("The table", cells, titles=tuple(samples.columns))
    return _checked(sheet.table(_WANTED, COLUMNS, others=True), sheet.name, whole=False)


def _checked(table: pl.DataFrame, name: str, whole: bool) -> pl.DataFrame:
    table = parse_numbers(parse_times(table, ["t_s"], name), AXES, name)
    table = table.with_columns(unify_spelling(table[key]) for key in KEYS)
    table = table if whole else table.drop_nulls("label")
    faults = Faults()
    for key in KEYS[:2]:
        rows = table.filter(pl.col(key).is_null())["_row"].head(5)
        faults.extend(f'{name}, row {row}: "{key}" is empty. Fill it in or remove the row.' for row in rows)
    rows = table.filter(pl.max_horizontal(pl.col(AXES).abs()) > MOST_ACCELERATION)["_row"].head(5)
    faults.extend(f"{name}, row {row}: no phone can measure that much. Write m/s²." for row in rows)
    faults.raise_any()
    return table.drop("_row")


def recordings(samples: pl.DataFrame) -> Iterator[tuple[tuple[str, ...], Signal]]:
    """Each subject, recording and label with its signal, checked to be in m/s² with gravity."""
    samples = samples.drop_nulls(["t_s", *AXES])
    for (subject, recording, label), rows in samples.partition_by(KEYS, as_dict=True).items():
        name = f'The recording "{recording}" of {subject}'
        readings = {axis: rows[axis].to_numpy() for axis in AXES}
        signal = whole_rows(Signal.of(rows["t_s"].to_numpy(), readings, ACCELERATION, name=name), name)
        # A single swing of an arm can pull twice as hard as gravity, or cancel half of it.
        pull = steady_pull(signal)
        if not any(is_gravity(pull * allowance) for allowance in (0.5, 1, 2)):
            raise InputError(
                f"{name} settles at {pull:.2f}, but samples must be in m/s² with gravity (about 9.81). "
                "Convert the recording with `groupwork movement import`."
            )
        yield (str(subject), str(recording), str(label)), signal


def as_samples(signal: Signal, subject: str, recording: str, label: str) -> pl.DataFrame:
    """One recording as rows of the table."""
    readings = pl.DataFrame({"t_s": signal.t_s, **{axis: signal[axis] for axis in AXES}})
    keys = (pl.lit(value).alias(key) for key, value in zip(KEYS, (subject, recording, label), strict=True))
    return readings.select(*keys, pl.all())


def describe_samples(samples: pl.DataFrame) -> dict[str, Any]:
    each = samples.group_by(KEYS).agg(seconds=pl.col("t_s").max() - pl.col("t_s").min())
    labels = each.group_by("label").agg(
        people=pl.col("subject").n_unique(), recordings=pl.len(), seconds=pl.col("seconds").sum().round(1)
    )
    return {
        "format": "movement-samples",
        "samples": len(samples),
        "duration_s": each["seconds"].sum(),
        "people": each["subject"].n_unique(),
        "channels": [{"name": axis, "unit": ACCELERATION, "mean": samples[axis].mean()} for axis in AXES],
        "labels": labels.sort("label").to_dicts(),
    }
