"""Labelled recordings as windows to learn from."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.words import count, listing, natural_key
from groupwork.learning.cases import Cases
from groupwork.movement import SEGMENT_S
from groupwork.movement.labels import chosen_labels
from groupwork.movement.readers.samples import COLUMNS, KEYS, recordings
from groupwork.movement.windows import WINDOW_S, segment_windows


def movement_cases(
    samples: pl.DataFrame, labels: str | Iterable[str] | None = None, segment_s: float = SEGMENT_S
) -> Cases:
    """A case for each segment of each recording. `labels` is a set's name, or the labels to keep."""
    kept = chosen_labels(sorted(samples["label"].unique(), key=natural_key), labels)
    windows, rows, unused = [], [], []
    for key, signal in recordings(samples.filter(pl.col("label").is_in(kept))):
        spans, found = segment_windows(signal, segment_s)
        windows.append(found)
        rows += [(*key, round(start_s, 3)) for start_s in spans[:, 0].tolist()]
        if not len(found):
            unused.append(key[1])
    if not rows:
        raise InputError(
            f"No labelled recording has {WINDOW_S} s of readings without a gap. Check that t_s is in "
            "seconds, and that there are several readings a second."
        )
    ids = pl.DataFrame(rows, [*KEYS, "start_s"], orient="row")
    if further := [c for c in samples.columns if c not in (*COLUMNS, "start_s")]:
        about = samples.group_by(KEYS).agg(pl.col(further).cast(pl.String).first())
        ids = ids.join(about, KEYS, "left", maintain_order="left")
    present = set(ids["label"].unique())
    kept = [label for label in kept if label in present]
    left_out = f"Left out {count(len(unused), 'recording')} with too little between gaps: {listing(unused)}."
    return Cases(
        inputs=np.concatenate(windows),
        truth=ids["label"].cast(pl.Enum(kept)).to_physical().to_numpy().astype(np.int64),
        labels=tuple(kept),
        ids=ids.drop("label"),
        unit="subject",
        people=[[subject] for subject in ids["subject"]],
        notes=(left_out,) * bool(unused),
    )
