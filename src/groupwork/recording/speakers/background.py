"""Telling the group's talk from other tables', which is fainter and has more of the room's echo."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.recording.segments import CLEAR_S, Segment, column

_LOUD_PERCENTILE = 90
_ECHO_DECAY_DB = 8.0  # The `decay_db` of sound that is all echo
# How far below the loud speech the group's own may be: more for each dB of decay and unit of log odds.
_RANGE_DB, _RANGE_PER_DECAY, _RANGE_PER_LOG_ODDS = 6.5, 1.5, 0.8
# The same for a whole cluster, beside the loudest of those that have `_MAIN_SHARE` of the talk.
_CLUSTER_RANGE_DB, _CLUSTER_RANGE_PER_DECAY = 4.5, 1.5
_MAIN_SHARE = 0.08
_QUIET_DEPTH_DB, _MOST_ALLOWANCE_DB = 26.0, 10.0
_SURE_IN_NOISE, _CLEAR_DECAY_DB = 0.85, 9.8
# A visitor has less than this share of the talk, and less decay than the group by this much, and at all.
_VISITOR_SHARE, _VISITOR_DECAY_GAP_DB, _VISITOR_DECAY_DB = 0.15, 1.3, 9.7
# The decay that the nearest fifth of a table's own speech exceeds, in a noisy room and in a quiet one.
_NEAR_PERCENTILE, _NEAR_IN_NOISE_DB, _NEAR_IN_QUIET_DB = 80, 8.8, 9.4


def is_background(segments: Sequence[Segment]) -> Mask:
    """Which segments are not speech at this table. A soft voice that is close by is kept."""
    alone_s, level_db, decay_db, confidence = (
        column(segments, name) for name in ("alone_s", "level_db", "decay_db", "confidence")
    )
    duration_s = column(segments, "end_s") - column(segments, "start_s")
    clear = alone_s >= min(CLEAR_S, alone_s.max())
    run = np.unique(column(segments, "run_s"), return_inverse=True)[1]
    run_decay_db = (np.bincount(run, decay_db * duration_s) / np.bincount(run, duration_s))[run]
    range_db = (
        _RANGE_DB
        + quiet_room_allowance_db(segments)
        + _RANGE_PER_DECAY * (run_decay_db - _ECHO_DECAY_DB).clip(0)
        + _RANGE_PER_LOG_ODDS * logit(confidence.clip(0.5, 0.999))
    )
    faint: Mask = level_db < np.percentile(level_db[clear], _LOUD_PERCENTILE) - range_db
    return faint


def quiet_room_allowance_db(segments: Sequence[Segment]) -> float:
    """How much fainter a voice may be because the pauses are quiet, so that no other table can be talking."""
    loud_db = np.percentile(column(segments, "level_db"), _LOUD_PERCENTILE)
    depth_db = loud_db - np.median(column(segments, "floor_db"))
    return float(np.clip(depth_db - _QUIET_DEPTH_DB, 0, _MOST_ALLOWANCE_DB))


def distant_clusters(
    level_db: Floats, decay_db: Floats, labels: Ints, weight: Floats, allowance_db: float
) -> Mask:
    """Which clusters are, on the whole, too faint and echoing beside the loudest to be at the same table."""
    total, level, decay = _by_cluster(labels, weight, level_db, decay_db)
    loudest = level[total >= min(_MAIN_SHARE * total.sum(), total.max())].max()
    range_db = _CLUSTER_RANGE_DB + _CLUSTER_RANGE_PER_DECAY * (decay - _ECHO_DECAY_DB).clip(0)
    distant: Mask = level < loudest - range_db - allowance_db
    return distant


def visiting_clusters(level_db: Floats, decay_db: Floats, labels: Ints, weight: Floats) -> Mask:
    """Which clusters are like a passing teacher: heard little, and from further off than the rest.

    Her voice may be as loud as a soft-spoken student's, but more of it is echo.
    """
    total, level, decay = _by_cluster(labels, weight, level_db, decay_db)
    echoing = decay < min(np.average(decay, weights=total) - _VISITOR_DECAY_GAP_DB, _VISITOR_DECAY_DB)
    visiting: Mask = (
        echoing & (level < np.average(level, weights=total)) & (total < _VISITOR_SHARE * total.sum())
    )
    return visiting


def nobody_is_near(segments: Sequence[Segment]) -> bool:
    """Whether even the clearest speech is mostly echo, as when only another table is talking."""
    near_db = _NEAR_IN_QUIET_DB if quiet_room_allowance_db(segments) else _NEAR_IN_NOISE_DB
    return bool(np.percentile(column(segments, "decay_db"), _NEAR_PERCENTILE) < near_db)


def is_noisy_room(segments: Sequence[Segment]) -> bool:
    """Whether other talk or echo fills the gaps in the group's speech."""
    return bool(np.median(column(segments, "decay_db")) < _CLEAR_DECAY_DB)


def is_too_noisy(segments: Sequence[Segment]) -> bool:
    """Whether what was taken for the group's speech is only a murmur, as when nobody near is talking."""
    decay_db, confidence = (np.median(column(segments, name)) for name in ("decay_db", "confidence"))
    return bool(decay_db < _ECHO_DECAY_DB and confidence < _SURE_IN_NOISE)


def _by_cluster(labels: Ints, weight: Floats, *measures: Floats) -> list[Floats]:
    """Each cluster's total weight, and then its weighted mean of each measure."""
    total = np.bincount(labels, weight) + 1e-9
    return [total, *(np.bincount(labels, weight * values) / total for values in measures)]
