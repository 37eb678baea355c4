"""Labelled recordings as the cases that training and evaluation take: one window for each segment."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.words import count, listing, natural_key
from groupwork.learning.cases import Cases
from groupwork.movement import SEGMENT_S
from groupwork.movement.readers.samples import KEYS, LabelledRecording
from groupwork.movement.windows import WINDOW_S, segment_windows


def movement_cases(
    recordings: Sequence[LabelledRecording], segment_s: float = SEGMENT_S, details: pl.DataFrame | None = None
) -> Cases:
    """A case for each segment of each recording, to be held out by subject.

    `details` has a row for each recording, with its `KEYS` and further columns to hold out by.
    """
    windows, rows, too_short = [], [], []
    for subject, name, label, signal in recordings:
        spans, own = segment_windows(signal, segment_s)
        windows.append(own)
        rows += [(subject, name, label, round(start_s, 3)) for start_s in spans[:, 0].tolist()]
        if not len(own):
            too_short.append(name)
    if not rows:
        raise InputError(
            f"No labelled recording has {WINDOW_S} s of readings without a gap. Check that t_s is in "
            "seconds, and that there are several readings a second."
        )
    ids = pl.DataFrame(rows, [*KEYS, "start_s"], orient="row")
    if details is not None:
        ids = ids.join(details, KEYS, "left", maintain_order="left")
    labels = sorted(ids["label"].unique(), key=natural_key)
    note = (
        f"Left out {count(len(too_short), 'recording')} with too little between gaps: {listing(too_short)}."
    )
    return Cases(
        inputs=np.concatenate(windows),
        truth=ids["label"].cast(pl.Enum(labels)).to_physical().to_numpy().astype(np.int64),
        labels=tuple(labels),
        ids=ids.drop("label"),
        unit="subject",
        people=[[subject] for subject in ids["subject"]],
        notes=(note,) if too_short else (),
    )
