"""Importing phone recordings into a folder of labelled samples."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.signal import Signal
from groupwork.data.words import clock, normalise_name
from groupwork.formats.output import protect_inputs, updating, write_table
from groupwork.formats.tables.reader import read_table
from groupwork.formats.tables.values import parse_times
from groupwork.movement.readers.acceleration import AXES, Conventions
from groupwork.movement.readers.motion import read_motion
from groupwork.movement.readers.samples import FILE, as_samples, read_samples, samples_file
from groupwork.movement.readers.sensor_logger import SENSORS

# The file names that the apps give every recording, and the date and time that they add to a name.
_GENERIC_NAMES = ("raw data", *SENSORS)
_DATE_STAMP = r"[ _-]*\d{4}-\d\d-\d\d(?:[ _T-]?\d\d[-.:]\d\d[-.:]\d\d)?"


def recording_name(path: Path) -> str:
    """A file's or folder's name. A file with a generic name, such as "Raw Data", goes by its folder's."""
    if path.is_dir():
        return path.resolve().name
    return path.resolve().parent.name if path.stem.lower() in _GENERIC_NAMES else path.stem


def import_recordings(
    paths: Sequence[Path],
    folder: Path,
    subject: str | None,
    label: str | None,
    spans: Path | None,
    conventions: Conventions,
) -> pl.DataFrame:
    """Add recordings to the folder's samples, all or none, and give back all that it then holds."""
    file = (samples_file(folder) if folder.is_dir() else None) or folder / FILE
    protect_inputs([*(path for path in paths if path.is_file()), spans], file)
    if spans and (label or len(paths) > 1):
        raise InputError("--spans labels the parts of one recording. Give one file, and no --label.")
    with updating(file):
        return _add_recordings(paths, file, subject, label, spans, conventions)


def _add_recordings(
    paths: Sequence[Path],
    file: Path,
    subject: str | None,
    label: str | None,
    spans: Path | None,
    conventions: Conventions,
) -> pl.DataFrame:
    """Read, extend and rewrite the table. A recording that it has is skipped, and a conflict is refused."""
    existing = read_samples(file, keep_unlabelled=True) if file.exists() else None
    by_name = {} if existing is None else existing.partition_by("subject", "recording", as_dict=True)
    by_name = {
        (normalise_name(str(person)), normalise_name(str(name))): rows
        for (person, name), rows in by_name.items()
    }
    by_readings = {_fingerprint(rows): rows for rows in by_name.values()}
    faults, added = Faults(), []
    for path in paths:
        with faults.gather():
            for rows in _labelled_rows(path, subject, label, spans, conventions):
                person, name = rows.row(0)[:2]
                before = by_name.setdefault((normalise_name(person), normalise_name(name)), rows)
                if before is rows:
                    if (first := by_readings.setdefault(_fingerprint(rows), rows)) is not rows:
                        raise InputError(
                            '{} has the same readings as "{}" of {}. '.format(path.name, *first.row(0)[1::-1])
                            + "A copy would make held-out scores too high, so leave one out."
                        )
                    added.append(rows)
                elif len(before) != len(rows) or not before.select(AXES).equals(rows.select(AXES)):
                    raise InputError(
                        f'{file} already has another recording "{name}" of {person}. Rename {path.name}.'
                    )
                elif normalise_name(before["label"][0] or "") != normalise_name(rows["label"][0]):
                    raise InputError(
                        f'{file} already has {path.name}, with the label "{before["label"][0]}".'
                    )
    faults.raise_any()
    samples = pl.concat(added if existing is None else [existing, *added], how="diagonal_relaxed")
    write_table(samples, file)
    return samples


def _fingerprint(rows: pl.DataFrame) -> bytes:
    """A hash of a recording's readings, to find copies under other names."""
    return sha256(rows.select(AXES).to_numpy().astype("float32").tobytes()).digest()


def _labelled_rows(
    path: Path, subject: str | None, label: str | None, spans: Path | None, conventions: Conventions
) -> Iterator[pl.DataFrame]:
    """A file's recording as rows of samples, or one for each of its `spans`.

    The subject and the label come from a name such as ana_nodding_2, unless they are given.
    """
    name = recording_name(path)
    # A copy is often called nodding2 or nodding (1).
    words = re.sub(r"(?<=[^\W\d_]{3})( ?\(\d+\)| ?\d+)$", "", re.sub(_DATE_STAMP, "", name)).split("_")
    if len(words) > 2 and words[-1].isdigit():
        words.pop()
    if not (subject and (label or spans)) and (len(words) < 2 or not all(words)):
        raise InputError(
            f"{path.name} does not say who moved, or how. Give --subject and --label, "
            "or name it like ana_nodding or ana_nodding_2."
        )
    signal, subject = read_motion(path, conventions), subject or words[0]
    if spans is None:
        yield as_samples(signal, subject, name, label or " ".join(words[1:]))
        return
    for start_s, end_s, code in _read_spans(spans, signal):
        yield as_samples(signal.between(start_s, end_s), subject, f"{name} at {start_s:g} s", code)


def _read_spans(path: Path, signal: Signal) -> list[tuple[float, float, str]]:
    """The start, end and label of each span, checked to lie within the recording and not to overlap."""
    wanted = {"start_s": ("start",), "end_s": ("end", "stop"), "label": ("code", "movement")}
    table = parse_times(read_table(path, wanted, list(wanted)), ["start_s", "end_s"], path.name)
    table = table.with_columns(pl.col("label").cast(pl.String)).drop_nulls("label")
    restart_s = signal.restarts_s[0] if signal.restarts_s else float("inf")
    Faults(
        f"{path.name}, row {row}: give a start and an end within the recording, which runs from "
        f"{clock(float(signal.t_s[0]))} to {clock(min(float(signal.t_s[-1]), restart_s))}. "
        "Count seconds from its own start."
        for row, start_s, end_s, _ in table.rows()
        if start_s is None or end_s is None or end_s > restart_s or not len(signal.between(start_s, end_s))
    ).raise_any()
    ordered = table.sort("start_s")
    for row in ordered.filter(pl.col("start_s") < pl.col("end_s").cum_max().shift())["_row"].head(1):
        raise InputError(f"{path.name}, row {row}: this span overlaps another. Give each moment one label.")
    if not len(table):
        raise InputError(f"{path.name} labels nothing. Add rows of start_s, end_s and label.")
    return table.drop("_row").rows()
