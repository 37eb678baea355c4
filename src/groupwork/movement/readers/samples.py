"""Labelled movement data: the table `samples`, with a row for each reading of each recording."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.signal import ACCELERATION, Signal
from groupwork.formats.tables.name_column import unify_spelling
from groupwork.formats.tables.reader import SUFFIXES, Sheet, read_table
from groupwork.formats.tables.values import parse_numbers, parse_times
from groupwork.movement.labels import merge_synonyms
from groupwork.movement.readers.acceleration import (
    AXES,
    MAX_ACCELERATION,
    complete_rows,
    is_gravity,
    static_acceleration,
)

KEYS = ("subject", "recording", "label")
COLUMNS = (*KEYS, "t_s", *AXES)
FILE = "samples.parquet"
_SYNONYMS = {**dict.fromkeys(COLUMNS, ()), "subject": ("person", "student"), "label": ("movement",)}


class LabelledRecording(NamedTuple):
    """One subject making one movement, with `signal` in m/s² with gravity."""

    subject: str
    name: str
    label: str
    signal: Signal


def samples_file(folder: Path) -> Path | None:
    """The folder's table of samples in any supported format, if it has one."""
    files = [file for file in sorted(folder.glob("*")) if file.stem.lower() == "samples"]
    tables = [file for file in files if file.suffix.lower() in SUFFIXES]
    if len(tables) > 1:
        raise InputError(f"{folder} has both {tables[0].name} and {tables[1].name}. Move one away.")
    return tables[0] if tables else None


def read_samples(path: Path, keep_unlabelled: bool = False) -> pl.DataFrame:
    """The `COLUMNS` of a folder's samples, or of such a table itself, then any further columns.

    Rows with no label are left out, unless `keep_unlabelled` is set.
    """
    file = samples_file(path) if path.is_dir() else path
    if file is None:
        raise InputError(f"{path} has no {FILE}. Make one from recordings with `groupwork movement import`.")
    return _parse(read_table(file, _SYNONYMS, COLUMNS, others=True), file.name, keep_unlabelled)


def load_samples(data: str | PathLike[str] | pl.DataFrame) -> pl.DataFrame:
    """Labelled samples from a folder, a file or a table, with one spelling of each label."""
    samples = _check_frame(data) if isinstance(data, pl.DataFrame) else read_samples(Path(data))
    return samples.with_columns(merge_synonyms(samples["label"]))


def _check_frame(samples: pl.DataFrame) -> pl.DataFrame:
    """A table that is already in memory, checked and converted as its file would be."""
    cells = samples.select(pl.int_range(1, pl.len() + 1).alias("_row"), pl.all().name.prefix(" "))
    sheet = Sheet("The table", cells, titles=tuple(samples.columns))
    return _parse(sheet.table(_SYNONYMS, COLUMNS, others=True), sheet.name, keep_unlabelled=False)


def _parse(table: pl.DataFrame, name: str, keep_unlabelled: bool) -> pl.DataFrame:
    """Parse the numbers and unify the names. Empty keys and impossible readings are refused."""
    table = parse_numbers(parse_times(table, ["t_s"], name), AXES, name)
    table = table.with_columns(unify_spelling(table[key]) for key in KEYS)
    table = table if keep_unlabelled else table.drop_nulls("label")
    faults = Faults()
    for key in KEYS[:2]:
        rows = table.filter(pl.col(key).is_null())["_row"].head(5)
        faults.extend(f'{name}, row {row}: "{key}" is empty. Fill it in or remove the row.' for row in rows)
    rows = table.filter(pl.max_horizontal(pl.col(AXES).abs()) > MAX_ACCELERATION)["_row"].head(5)
    faults.extend(f"{name}, row {row}: no phone can measure that much. Write m/s²." for row in rows)
    faults.raise_any()
    return table.drop("_row")


def labelled_recordings(samples: pl.DataFrame) -> list[LabelledRecording]:
    """Split the samples into recordings. One that is not in m/s² with gravity is refused."""
    samples, recordings = samples.drop_nulls(["t_s", *AXES]), []
    for (subject, recording, label), rows in samples.partition_by(KEYS, as_dict=True).items():
        name = f'The recording "{recording}" of {subject}'
        readings = {axis: rows[axis].to_numpy() for axis in AXES}
        signal = complete_rows(Signal.of(rows["t_s"].to_numpy(), readings, ACCELERATION, name=name), name)
        # A single swing of an arm can pull twice as hard as gravity, or cancel half of it.
        static = static_acceleration(signal)
        if not any(is_gravity(static * allowance) for allowance in (0.5, 1, 2)):
            raise InputError(
                f"{name} settles at {static:.2f}, but samples must be in m/s² with gravity (about 9.81). "
                "Convert the recording with `groupwork movement import`."
            )
        recordings.append(LabelledRecording(str(subject), str(recording), str(label), signal))
    return recordings


def recording_details(samples: pl.DataFrame) -> pl.DataFrame:
    """Each recording's `KEYS`, with its first value in each of the user's further columns."""
    further = [column for column in samples.columns if column not in (*COLUMNS, "start_s")]
    return samples.group_by(KEYS).agg(pl.col(column).cast(pl.String).first() for column in further)


def as_samples(signal: Signal, subject: str, recording: str, label: str) -> pl.DataFrame:
    """One recording as rows of the table."""
    readings = pl.DataFrame({"t_s": signal.t_s, **{axis: signal[axis] for axis in AXES}})
    keys = (pl.lit(value).alias(key) for key, value in zip(KEYS, (subject, recording, label), strict=True))
    return readings.select(*keys, pl.all())


def describe_samples(samples: pl.DataFrame) -> dict[str, Any]:
    """What `inspect` and `import` say of labelled samples: the people and seconds of each label."""
    lengths = samples.group_by(KEYS).agg(seconds=pl.col("t_s").max() - pl.col("t_s").min())
    labels = lengths.group_by("label").agg(
        people=pl.col("subject").n_unique(), recordings=pl.len(), seconds=pl.col("seconds").sum().round(1)
    )
    return {
        "format": "movement-samples",
        "samples": len(samples),
        "duration_s": lengths["seconds"].sum(),
        "people": lengths["subject"].n_unique(),
        "channels": [{"name": axis, "unit": ACCELERATION, "mean": samples[axis].mean()} for axis in AXES],
        "labels": labels.sort("label").to_dicts(),
    }
