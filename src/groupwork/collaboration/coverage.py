"""Whether enough of a task was observed for a rating."""

from dataclasses import replace

from groupwork.collaboration.durations import length
from groupwork.collaboration.models.rater import Rater
from groupwork.data.rubric import Rule
from groupwork.data.timeline import Timeline, Track
from groupwork.data.words import count, listing

MOST_STRANGE = 1 / 2


def without_thin_layers(timeline: Timeline, rule: Rule, events_too: bool = False) -> Timeline:
    """The timeline less the layers of which too little was observed; with no tracks if that is all of them.

    To a fitted model few events are evidence like any other, so an event layer stays unless `events_too`.
    """
    thin = {name for name, track in timeline.tracks.items() if _lack(track, timeline.duration_s, rule)}
    if len(thin) < len(timeline.tracks) and not events_too:
        thin = {name for name in thin if timeline.tracks[name].layer.kind == "state"}
    kept = {name: track for name, track in timeline.tracks.items() if name not in thin}
    return replace(timeline, tracks=kept) if thin else timeline


def ratable(model: Rater, timeline: Timeline, rule: Rule) -> tuple[Timeline, str | None]:
    """The timeline as the model may read it; or else as it is, with why it cannot be rated."""
    read = {name: timeline.tracks[name] for name in model.layers_ if name in timeline.tracks}
    kept = without_thin_layers(replace(timeline, tracks=read), rule, model.basis_ == "rubric").tracks
    missing = sorted((name for name in model.layers_ if name not in kept), key=model.importance)
    if kept and model.can_rate_without(missing):
        if missing:
            timeline = replace(
                timeline, tracks={n: t for n, t in timeline.tracks.items() if n not in missing}
            )
        for codes, share in model.unseen_codes(timeline):
            if share > MOST_STRANGE:
                return (
                    timeline,
                    f"Not rated: it is mostly {listing(codes)}, of which the model had no example.",
                )
        return timeline, None
    if thin := [name for name in missing if name in read]:
        where = f' of "{thin[-1]}"' * (len(model.layers_) > 1)
        return timeline, f"Too little observed{where}: {_lack(read[thin[-1]], timeline.duration_s, rule)}."
    return timeline, f"Too little observed: there are no codes of {listing(missing)}."


def observed_share(timeline: Timeline) -> float | None:
    """The share of the students' time that the fullest state layer covers; None with events alone."""
    seen = [track.observed.mean() for track in timeline.tracks.values() if track.layer.kind == "state"]
    return min(float(max(seen)) / timeline.duration_s, 1.0) if seen else None


def _lack(track: Track, duration_s: float, rule: Rule) -> str | None:
    observed = track.observed
    if track.layer.kind == "event":
        enough = observed.sum() >= rule.min_events - 1e-9
        return (
            None
            if enough
            else f"{count(round(observed.sum()), 'event')}, and a rating needs {rule.min_events}"
        )
    seen = int((observed > 0).sum())
    if 2 * seen <= len(observed):
        return f"{seen} of {len(observed)} students seen, and a rating needs more than half"
    # A task that is short but was watched throughout has nothing more to show.
    needed = min(rule.min_observed_s, max(duration_s * 0.9, track.layer.step_s))
    if observed.mean() < needed - 1e-6:
        return f"{observed.mean():.0f} seconds for each student, and a rating needs {length(needed)}"
    if 2 * (seen := int((observed >= needed / 2 - 1e-6).sum())) <= len(observed):
        return (
            f"{seen} of {len(observed)} students seen for {length(needed / 2)}, and a rating needs over half"
        )
    return None
