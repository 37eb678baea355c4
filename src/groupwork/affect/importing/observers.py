"""Merging observers as the paper does: where they agree there is one label, and the rest is dropped."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.words import clock, count
from groupwork.learning import metrics

# Half of BROMP's 20 s interval.
PAIRING_S = 10.0
Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class MergedObservations:
    """The observations that were kept, and counts of what the observers did.

    Attributes:
        pairs: For each pair of observers, the moments that they coded together and their kappa.
        agreed, disagreed: The moments at which they gave the same label, and different ones.
        unpaired: The observations that a session's other observer did not match.
    """

    observations: pl.DataFrame
    pairs: tuple[Row, ...] = ()
    agreed: int = 0
    disagreed: int = 0
    unpaired: int = 0

    @property
    def notes(self) -> list[str]:
        if not self.pairs:
            return []
        return [
            *(
                f"Observers {' and '.join(pair['observers'])} coded "
                f"{count(pair['moments'], 'moment')} together: "
                + (
                    "kappa is undefined, as they used one label."
                    if pair["kappa"] is None
                    else f"kappa {pair['kappa']:.2f}."
                )
                for pair in self.pairs
            ),
            f"Kept {count(self.agreed, 'agreement')}. Dropped {count(self.disagreed, 'disagreement')}, and "
            f"{count(self.unpaired, 'observation')} that no second observer made within {PAIRING_S:g} s.",
        ]


def merge_observers(observations: pl.DataFrame) -> MergedObservations:
    """One label for each moment, in order of time. A session whose observers never coincide is kept whole."""
    by = ["observer"] * ("observer" in observations)
    rows = observations.unique(["session", "t_s", "label", *by], keep="first", maintain_order=True)
    rows = rows.sort("session", "t_s", *by)
    for row in rows.filter(rows.select("session", "t_s", *by).is_duplicated()).head(1).to_dicts():
        raise InputError(
            f'Session "{row["session"]}" has two labels at {clock(row["t_s"])}. Remove one, or say in a '
            'column "observer" who gave each.'
        )
    if not by or rows["observer"].n_unique() < 2:
        return MergedObservations(rows)
    rows = rows.with_columns(pl.col("observer").fill_null("unnamed"))
    kept: list[Row] = []
    label_pairs: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    agreed = disagreed = unpaired = 0
    for session in rows.partition_by("session", maintain_order=True):
        moments = list(_paired_moments(session.to_dicts()))
        if len(moments) == len(session):
            kept += session.to_dicts()
            continue
        for moment in moments:
            moment.sort(key=lambda row: row["observer"])
            for a, b in combinations(moment, 2):
                label_pairs[a["observer"], b["observer"]].append((a["label"], b["label"]))
            if len(moment) == 1:
                unpaired += 1
            elif len({row["label"] for row in moment}) > 1:
                disagreed += 1
            else:
                agreed += 1
                kept.append(
                    moment[0] | {"t_s": np.mean([row["t_s"] for row in moment]), "observer": "agreed"}
                )
    pairs = tuple(
        {"observers": list(observers), "moments": len(labels_given), "kappa": _kappa(labels_given)}
        for observers, labels_given in sorted(label_pairs.items())
    )
    return MergedObservations(pl.DataFrame(kept, rows.schema), pairs, agreed, disagreed, unpaired)


def _paired_moments(rows: list[Row]) -> Iterator[list[Row]]:
    """Group time-ordered rows into moments: different observers' rows within `PAIRING_S` of the first.

    A row that lies nearer to the other observer's next row waits for that one.
    """
    moment: list[Row] = []
    for row, following in zip(rows, [*rows[1:], None], strict=True):
        if moment:
            wait, seen = row["t_s"] - moment[0]["t_s"], {other["observer"] for other in moment}
            nearer_next = following and following["observer"] in seen and following["t_s"] - row["t_s"] < wait
            if wait > PAIRING_S or row["observer"] in seen or nearer_next:
                yield moment
                moment = []
        moment.append(row)
    yield moment


def _kappa(labels_given: list[tuple[str, str]]) -> float | None:
    """Cohen's kappa of two observers' labels; None where it is undefined."""
    labels, codes = np.unique(labels_given, return_inverse=True)
    first, second = codes.reshape(-1, 2).T
    return metrics.number(metrics.kappa(metrics.confusions(first, second, len(labels), 0 * first, 1)[0]))
