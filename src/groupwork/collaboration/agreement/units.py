"""What coders are compared on: time steps of a state layer, or the matched events of an event layer.

Each function takes rows with a `track` (one student in one task), `coder` and `label`, all numbers, and
gives a row for each coder of each unit: `unit`, `track`, `start_s`, `end_s`, `weight`, `coder` and `label`.
"""

from itertools import combinations
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from groupwork.data.arrays import Ints
from groupwork.data.errors import InputError
from groupwork.data.study import MAX_TASK_S
from groupwork.data.timeline import POINT_S

MAX_OVERLAPS = 50_000_000
COLUMNS = ["unit", "track", "start_s", "end_s", "weight", "coder", "label"]
Number = TypeVar("Number", np.int64, np.float64)


def shared_units(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the units that two or more coders coded, in order and renumbered from 0."""
    rows = rows.sort("unit", "coder")
    unit = pl.col("unit")
    rows = rows.filter(unit.eq_missing(unit.shift()) | unit.eq_missing(unit.shift(-1)))
    return rows.with_columns(unit.rle_id().cast(pl.Int64)).select(COLUMNS)


def time_steps(events: pl.DataFrame, step_s: float) -> pl.DataFrame:
    """Cut a state layer into time steps. A coder's code for a step is the one that fills most of it.

    A coder counts in a step with at least a second of it coded, and at least half as much as any other
    coder. Steps in which no code starts or ends are alike, so a run of them is one unit with a `weight`.
    """
    stride = int(2 * MAX_TASK_S / step_s) + 2
    start, end = events["start_s"].to_numpy(), events["end_s"].to_numpy()
    start, end = (start / step_s).round(9), (np.where(end > start, end, start + POINT_S) / step_s).round(9)
    base = events["track"].to_numpy().astype(np.int64) * stride
    edges = [base + side(times).astype(np.int64) for times in (start, end) for side in (np.floor, np.ceil)]
    cuts = pl.Series(np.concatenate(edges)).unique().sort().to_numpy()
    first = np.searchsorted(cuts, edges[0])
    units_crossed = np.searchsorted(cuts, edges[3]) - first
    if units_crossed.sum() > MAX_OVERLAPS:
        raise InputError(
            "Too many codes overlap one another to compare them. Check that times are in seconds."
        )
    row = np.repeat(np.arange(len(events)), units_crossed)
    unit = np.arange(len(row)) + np.repeat(first - np.cumsum(units_crossed) + units_crossed, units_crossed)
    first_step, stop_step = cuts[unit] - base[row], cuts[unit + 1] - base[row]
    seconds = (
        (np.minimum(end[row], stop_step) - np.maximum(start[row], first_step))
        / (stop_step - first_step)
        * step_s
    )

    coders, labels = (int(events[name].to_numpy().max(initial=0)) + 1 for name in ("coder", "label"))
    cell = (unit * coders + events["coder"].to_numpy()[row]) * labels + events["label"].to_numpy()[row]
    order = cell.argsort(kind="stable")
    cell, _, seconds = _reduce_runs(cell[order], seconds[order], np.add)
    # Milliseconds and the label in one number: a maximum finds the code, and a tie goes to the first.
    best = np.rint(seconds * 1000).astype(np.int64) * labels + (labels - 1 - cell % labels)
    coding, _, best = _reduce_runs(cell // labels, best, np.maximum)
    coded = _reduce_runs(cell // labels, seconds, np.add)[2].clip(max=step_s)
    unit = coding // coders
    _, size, most = _reduce_runs(unit, coded, np.maximum)
    track, first_step = np.divmod(cuts[unit], stride)
    steps = cuts[unit + 1] - cuts[unit]
    rows = pl.DataFrame(
        {
            "unit": unit,
            "track": track,
            "start_s": first_step * float(step_s),
            "end_s": (first_step + steps) * float(step_s),
            "weight": steps.astype(float),
            "coder": coding % coders,
            "label": labels - 1 - best % labels,
        }
    )
    return shared_units(
        rows.filter(coded + 1e-6 >= np.maximum(most.repeat(size) / 2, min(POINT_S, step_s / 2)))
    )


def _reduce_runs(
    keys: Ints, values: NDArray[Number], combine: np.ufunc
) -> tuple[Ints, Ints, NDArray[Number]]:
    """Each run of equal keys: its key, its length and its values combined."""
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[first], np.diff(first, append=len(keys)), combine.reduceat(values, first)


def matched_events(events: pl.DataFrame, tolerance_s: float, no_event: int) -> pl.DataFrame:
    """For each two coders of a task (`case`), their events paired off where they start close together.

    Events of one code are paired first, then the rest. One left over is paired with the label `no_event`.
    An event counts only if its `active_coders` include the other coder.
    """
    by_coder = events.partition_by("coder", as_dict=True)
    cases = {key: set(rows["case"].unique()) for key, rows in by_coder.items()}
    found, units = [], 0
    for a, b in combinations(sorted(by_coder), 2):
        if not (both := list(cases[a] & cases[b])):
            continue
        one, other = (
            by_coder[key].filter(pl.col("case").is_in(both), pl.col("active_coders").list.contains(peer[0]))
            for key, peer in ((a, b), (b, a))
        )
        partner = np.full(len(one), -1)
        for within in (["track", "label"], ["track"]):
            _match_greedily(one, other, within, tolerance_s, partner)
        theirs = np.full(len(other), -1)
        theirs[partner[partner >= 0]] = np.flatnonzero(partner >= 0)
        alone = theirs < 0
        theirs[alone] = len(one) + np.arange(alone.sum())
        one = one.with_columns(unit=np.arange(len(one)) + units)
        other = other.with_columns(unit=theirs + units)
        missed = [
            rows.filter(mask).with_columns(coder=pl.lit(key[0], pl.Int64), label=pl.lit(no_event, pl.Int64))
            for rows, mask, key in ((one, partner < 0, b), (other, alone, a))
        ]
        found += [one, other, *missed]
        units += len(one) + int(alone.sum())
    rows = pl.concat(found) if found else events.with_columns(unit="track").clear()
    return shared_units(rows.with_columns(weight=1.0))


def _match_greedily(
    one: pl.DataFrame, other: pl.DataFrame, within: list[str], tolerance_s: float, partner: Ints
) -> None:
    """Add as many pairs as can be to `partner`, which holds the row of `other` for each row of `one`, or -1.

    Partners agree in the columns `within`. Taking each in order of start gives the largest matching.
    """
    taken = np.isin(np.arange(len(other)), partner)
    ours, theirs = (
        rows.with_row_index("row")
        .filter(free)
        .sort(*within, "start_s", "label")
        .select(*within, "start_s", "row")
        for rows, free in ((one, partner < 0), (other, ~taken))
    )
    candidates, reach = theirs.iter_rows(), tolerance_s + 1e-9
    candidate = next(candidates, None)
    for *key, start, row in ours.iter_rows():
        earliest, latest = (*key, start - reach), (*key, start + reach)
        while candidate is not None and candidate < earliest:
            candidate = next(candidates, None)
        if candidate is not None and candidate < latest:
            partner[row], candidate = candidate[-1], next(candidates, None)
