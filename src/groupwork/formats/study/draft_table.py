"""A table of detectors' draft events, which many runs of `predict` add to without losing anyone's rows."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.study import TABLES
from groupwork.data.words import listing, normalise_name
from groupwork.formats.output import check_updatable, updating, write_table
from groupwork.formats.tables.reader import read_table
from groupwork.formats.tables.values import parse_numbers, parse_times

STAMP = "draft"
"""The column that holds a hash of a row's input, and a checksum of that input's rows as first written."""
WHOSE = ("group", "task", "student", "layer")
_COLUMNS = (*WHOSE, "code", "start_s", "end_s", "source")
Inputs = Mapping[tuple[str, ...], str]


def add_drafts(
    events: pl.DataFrame, path: Path, inputs: Inputs, by: Sequence[str] = WHOSE, pseudonymised: bool = False
) -> Path:
    """Add events to the table at `path`, replacing only uncorrected drafts from the same input.

    `by` names the columns that say whose the drafts are. `inputs` has, for each of their values, a
    fingerprint of the recording or transcript that was read, even if it gave no events.
    """
    if normalise_name(path.stem) in TABLES and normalise_name(path.stem) != "events":
        raise InputError(
            f"A study keeps its {normalise_name(path.stem)} in {path.name}. Choose another name for drafts."
        )
    with updating(path):
        return write_table(_merge(read_drafts(path), events, path, inputs, by, pseudonymised), path)


def _merge(
    held: pl.DataFrame,
    events: pl.DataFrame,
    path: Path,
    inputs: Inputs,
    by: Sequence[str],
    pseudonymised: bool,
) -> pl.DataFrame:
    """The `held` drafts that stay, followed by the new `events` with their stamps."""
    # Single-precision numbers would gain digits on joining the table, and no longer match their checksum.
    events = events.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
    new_by_key, held_by_key = events.partition_by(by, as_dict=True), _partition_by_name(held, by)
    added, replaced = [events.clear().with_columns(pl.lit("").alias(STAMP))], []
    for key, fingerprint in inputs.items():
        new, input_id = new_by_key.get(key, events.clear()), _short_hash(fingerprint)
        stamp = f"{input_id}-{_checksum(new)}"
        added.append(new.with_columns(pl.lit(stamp).alias(STAMP)))
        if pseudonymised:  # Numbered names match none in the table, so the input alone finds its drafts.
            earlier = [held.filter(pl.col(STAMP).str.starts_with(input_id))]
        else:
            earlier = held_by_key.get(tuple(map(normalise_name, key)), [])
        whose = listing(
            f'{column} "{name}"' for column, name in zip(by, key, strict=True) if column != "layer"
        )
        for rows in (run for part in earlier for run in part.partition_by(STAMP, *by)):
            if rows[STAMP][0].startswith(input_id):
                # Rows may go if they are as they were written, or the same as the new ones.
                if f"{input_id}-{_checksum(rows)}" not in (rows[STAMP][0], stamp):
                    raise InputError(
                        f"{path} has drafts for {whose} that someone may have corrected, and they would be "
                        "lost. Choose another name, or delete those rows."
                    )
                replaced += rows["_row"].to_list()
            elif len(new) and _times_overlap(rows, new):
                raise InputError(
                    f"{path} already has drafts for {whose} at these times, from another input. Say whose "
                    "these are with --group, --task and --student, or choose another name."
                )
    kept = held.filter(~pl.col("_row").is_in(replaced)).drop("_row")
    if pseudonymised and len(kept):
        raise InputError(
            f"{path} holds other drafts, and numbers given in two runs would not match. Choose another name; "
            "or add all of them under their names, and then run `groupwork export --pseudonymise`."
        )
    table = pl.concat([kept, *added] if len(kept) else added, how="diagonal_relaxed")
    return table.select(pl.exclude(STAMP), STAMP)


def read_drafts(path: Path) -> pl.DataFrame:
    """What the table holds so far. A file with anything but models' drafts is refused."""
    if not path.is_file() or not path.stat().st_size:
        return pl.DataFrame(schema={"_row": pl.Int64, **dict.fromkeys((*_COLUMNS, STAMP), pl.String)})
    try:
        held = read_table(path, dict.fromkeys((*_COLUMNS, STAMP), ()), _COLUMNS, others=True)
        numbers = [c for c in held.columns if c == "confidence" or c.startswith("p_")]
        held = parse_numbers(parse_times(held, ["start_s", "end_s"], path.name), numbers, path.name)
        drafts = held["source"].cast(pl.String).is_in(["model", "simulated"]).fill_null(False).all()
    except InputError:
        drafts = False
    if not drafts:
        raise InputError(
            f"{path} holds more than a model's drafts, and would be lost. Choose another name: "
            "a study may have several tables of events."
        )
    check_updatable(path)
    stamp = pl.col(STAMP) if STAMP in held else pl.lit(None)
    return held.with_columns(pl.col(WHOSE).cast(pl.String), stamp.cast(pl.String).fill_null("").alias(STAMP))


def _partition_by_name(held: pl.DataFrame, by: Sequence[str]) -> dict[tuple[str, ...], list[pl.DataFrame]]:
    """The rows for each value of the columns `by`, under its normalised names."""
    parts: dict[tuple[str, ...], list[pl.DataFrame]] = {}
    for key, rows in held.partition_by(by, as_dict=True).items():
        parts.setdefault(tuple(normalise_name(str(name)) for name in key), []).append(rows)
    return parts


def _short_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:8]


def _checksum(rows: pl.DataFrame) -> str:
    """A hash of every filled cell. Sorting rows, or saving them through a spreadsheet, leaves it the same."""
    cells = []
    for column in sorted(set(rows.columns) - {"_row", STAMP}):
        text = (
            pl.nth(rows.columns.index(column)).cast(pl.String).str.replace_all(r"\s+", " ").str.strip_chars()
        )
        text = text.str.to_lowercase() if column in (*WHOSE, "code") else text
        number = text.cast(pl.Float64, strict=False).round(3).cast(pl.String)
        cells.append(pl.lit(f"{column}=") + pl.coalesce(number, text.replace("", None)))
    lines = rows.select(pl.concat_str(cells, separator="\t", ignore_nulls=True)).to_series()
    return _short_hash("\n".join(lines.sort()))


def _times_overlap(a: pl.DataFrame, b: pl.DataFrame) -> bool:
    """Whether the stretches from the first start to the last end of two tables overlap."""
    spans = [rows.select(pl.min("start_s"), pl.max("end_s")).fill_null(0).row(0) for rows in (a, b)]
    return bool(max(start for start, _ in spans) < min(end for _, end in spans))
