"""Whether enough of a task was observed to rate it. The limits are those of the rubric's `rule`."""

from dataclasses import replace

from groupwork.collaboration.durations import length
from groupwork.data.arrays import Floats
from groupwork.data.rubric import Rule
from groupwork.data.timeline import Timeline, Track
from groupwork.data.words import count


def without_sparse_layers(timeline: Timeline, rule: Rule, events_too: bool = False) -> Timeline:
    """Drop the layers of which too little was observed. No track is left if that is true of all of them.

    To a fitted model, few events are evidence like any other. So a sparse event layer is kept beside a
    sufficient layer, unless `events_too` is set.
    """
    sparse = {name for name, track in timeline.tracks.items() if shortfall(track, timeline.duration_s, rule)}
    if len(sparse) < len(timeline.tracks) and not events_too:
        sparse = {name for name in sparse if timeline.tracks[name].layer.kind == "state"}
    kept = {name: track for name, track in timeline.tracks.items() if name not in sparse}
    return replace(timeline, tracks=kept) if sparse else timeline


def observed_share(timeline: Timeline) -> float | None:
    """The share of the students' time that the fullest state layer covers; None with event layers alone."""
    seconds = [track.observed.mean() for track in timeline.tracks.values() if track.layer.kind == "state"]
    return min(float(max(seconds)) / timeline.duration_s, 1.0) if seconds else None


def shortfall(track: Track, duration_s: float, rule: Rule) -> str | None:
    """In words, how a track falls short of what a rating needs; None if it has enough.

    Where enough was seen of those who were there first, a student who joins later takes no rating away.
    """
    if track.joined_s is not None:
        earlier = (track.observed[track.joined_s <= time_s] for time_s in set(track.joined_s))
        if any(_shortfall_among(observed, track, duration_s, rule) is None for observed in earlier):
            return None
    return _shortfall_among(track.observed, track, duration_s, rule)


def _shortfall_among(observed: Floats, track: Track, duration_s: float, rule: Rule) -> str | None:
    if track.layer.kind == "event":
        if observed.sum() >= rule.min_events - 1e-9:
            return None
        return f"{count(round(observed.sum()), 'event')}, and a rating needs {rule.min_events}"
    seen = int((observed > 0).sum())
    if 2 * seen <= len(observed):
        return f"{seen} of {len(observed)} students seen, and a rating needs more than half"
    # A task that is short but was watched throughout has nothing more to show.
    needed_s = min(rule.min_observed_s, max(duration_s * 0.9, track.layer.step_s))
    if observed.mean() < needed_s - 1e-6:
        return f"{observed.mean():.0f} seconds for each student, and a rating needs {length(needed_s)}"
    seen = int((observed >= needed_s / 2 - 1e-6).sum())
    if 2 * seen <= len(observed):
        seen_for = f"{seen} of {len(observed)} students seen for {length(needed_s / 2)}"
        return f"{seen_for}, and a rating needs over half"
    return None
