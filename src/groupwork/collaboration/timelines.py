"""A study's tasks as the timelines that a rating model reads."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.rubric import Layer, Rubric
from groupwork.data.selection import IS_DRAFT
from groupwork.data.study import Study
from groupwork.data.timeline import Timeline, Track, build_timelines, step_count
from groupwork.data.words import count, listing, natural_key

FEW_EVENTS = 20


def task_timelines(study: Study, events: pl.DataFrame) -> list[Timeline]:
    """Lay out a timeline for each task that has any of `events`.

    A task may have no events in an event layer because none happened, or because it was not coded. If people
    code few events in that layer, none are taken to have happened, and the task gets an empty track. If
    events are many, as with talk, or come from a detector, the task counts as not coded and gets no track.
    """
    timelines = build_timelines(study, events)
    for name in sorted(events.filter(~IS_DRAFT)["layer"].unique()):
        layer, lacking = study.rubric.layers[name], [t for t in timelines if name not in t.tracks]
        if layer.kind == "event" and 0 < len(lacking) < len(timelines):
            event_counts = [t.tracks[name].cells.sum() for t in timelines if name in t.tracks]
            for timeline in lacking if np.quantile(event_counts, 0.25) < FEW_EVENTS else ():
                size = len(timeline.students), step_count(timeline.duration_s, layer.step_s)
                timeline.tracks[name] = Track(layer, *size, *np.zeros((2, 0), np.int64), *np.zeros((2, 0)))
    return timelines


def empty_layer_notes(timelines: Iterable[Timeline]) -> list[str]:
    """A note for each layer in which some tasks were given an empty track."""
    empty = [name for t in timelines for name, track in t.tracks.items() if not len(track.code)]
    return [
        f'In {count(empty.count(name), "task")} "{name}" has no events, so none are taken to have happened.'
        for name in dict.fromkeys(empty)
    ]


def seated_as_named(timelines: Iterable[Timeline], pseudonyms: Mapping[str, str]) -> list[Timeline]:
    """The timelines with students seated in the order of their real names, on which networks depend."""
    real = {pseudonym: name for name, pseudonym in pseudonyms.items()}

    def seats(timeline: Timeline) -> tuple[int, ...]:
        names = [real.get(student, student) for student in timeline.students]
        return tuple(sorted(range(len(names)), key=lambda at: (natural_key(names[at]), names[at])))

    return [replace(timeline, seats=seats(timeline)) for timeline in timelines]


def check_codes(name: str, used: Iterable[str], fitted: Layer) -> None:
    """Refuse codes of the layer `name` that are not in the rubric that a model was `fitted` with."""
    if unknown := sorted(set(used) - set(fitted.codes)):
        raise InputError(
            f'The model has never seen these codes of "{name}": {listing(unknown)}. '
            "Add them to the rubric that it is trained with, and train it again."
        )


def in_rubric(timeline: Timeline, rubric: Rubric) -> Timeline:
    """Another study's timeline, with the order of codes and the time steps of this rubric."""
    tracks = {}
    for name, track in timeline.tracks.items():
        if layer := rubric.layers.get(name):
            names = np.array(list(track.layer.codes))[track.code].tolist()
            check_codes(name, names, layer)
            place = {code: k for k, code in enumerate(layer.codes)}
            steps, code = step_count(timeline.duration_s, layer.step_s), [place[n] for n in names]
            tracks[name] = replace(track, layer=layer, steps=steps, code=np.array(code, np.int64))
    return replace(timeline, tracks=tracks, memo={})
