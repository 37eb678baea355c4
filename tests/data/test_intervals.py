import numpy as np
import polars as pl
import pytest

from groupwork.data import intervals


def seconds_covered(spans):
    """An independent answer: how many spans cover each whole second."""
    return sum((np.arange(80) >= start) & (np.arange(80) < end) for start, end in [(0, 0), *spans])


@pytest.mark.parametrize("seed", range(20))
def test_the_arithmetic_matches_counting_seconds(seed):
    rng = np.random.default_rng(seed)
    start = rng.integers(0, 60, seed).astype(float)
    table = pl.DataFrame({"who": rng.choice(["a", "b", "c"], seed), "start_s": start})
    table = table.with_columns(end_s=start + rng.integers(1, 12, seed))
    own = [table.filter(who=who) for who in "abc"]
    counts = [seconds_covered(rows.select("start_s", "end_s").rows()) for rows in own]
    unions = [intervals.union(rows["start_s"], rows["end_s"]) for rows in own]

    for spans, covered in zip(unions, counts, strict=True):
        assert seconds_covered(spans).tolist() == (covered > 0).tolist()
        assert (np.diff(intervals.gaps(spans)) > 0).all()
    assert intervals.overlap_s(unions) == (sum(covered > 0 for covered in counts) > 1).sum()
    repeated = intervals.already_covered_by_key_s(table, ["who"]).sum()
    assert repeated == sum(np.maximum(covered - 1, 0).sum() for covered in counts)
    by_key = intervals.union_by_key(table, ["who"]).drop("who")
    assert [list(row) for row in by_key.rows()] == np.concatenate(unions).tolist()


def test_a_short_gap_is_bridged():
    assert intervals.union([5, 0, 9], [7, 4, 10], gap_s=1).tolist() == [[0, 7], [9, 10]]
