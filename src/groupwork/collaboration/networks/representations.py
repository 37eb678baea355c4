"""The papers' three representations of a timeline.

Each encodes a timeline, or variants of one of its layers' `cells`, with the variants on the first axis.
A variant only moves time or events between codes, so each encoding is linear in it. `pull_back` applies
that map's transpose: it turns a gradient with respect to the encoding into one with respect to the cells.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.data.rubric import Layer
from groupwork.data.timeline import Timeline, Track, step_count
from groupwork.learning.metrics import ratio

_TINY = 1e-9


@dataclass(frozen=True)
class Histogram:
    """(variants, codes): each code's share of its layer, over all students and the whole task.

    State layers are sampled every `sample_s` seconds, or with None measured exactly.
    """

    layers: dict[str, Layer]
    sample_s: float | None = None

    @property
    def channels(self) -> int:
        return sum(len(layer.codes) for layer in self.layers.values())

    def encode(self, timeline: Timeline, layer: str | None = None, cells: Floats | None = None) -> Floats:
        parts = [self._shares(timeline.tracks.get(name), name) for name in self.layers]
        encoded = np.tile(np.concatenate(parts), (1 if cells is None else len(cells), 1))
        if layer in self.layers and cells is not None:
            layer_cells = timeline.tracks[layer].cells
            moved = cells.sum(axis=(1, 2)) - layer_cells.sum(axis=(0, 1))
            encoded[:, self._channel_slice(layer)] += moved / max(layer_cells.sum(), _TINY)
        return encoded

    def pull_back(self, timeline: Timeline, layer: str, gradient: Floats) -> Floats:
        layer_cells = timeline.tracks[layer].cells
        cell_gradient: Floats = gradient[:, None, None, self._channel_slice(layer)] / max(
            layer_cells.sum(), _TINY
        )
        return cell_gradient + np.zeros_like(layer_cells)

    def _shares(self, track: Track | None, name: str) -> Floats:
        if track is None:
            return np.zeros(len(self.layers[name].codes))
        amounts = track.cells.sum(axis=(0, 1))
        if self.sample_s and track.layer.kind == "state":
            _, start_s, end_s, shares = track.pieces
            amounts = (
                np.ceil(end_s / self.sample_s - 1e-6) - np.ceil(start_s / self.sample_s - 1e-6)
            ) @ shares
        return ratio(amounts, amounts.sum(), 0)

    def _channel_slice(self, layer: str) -> slice:
        return _channel_slice({name: len(each.codes) for name, each in self.layers.items()}, layer)


@dataclass(frozen=True)
class Grid:
    """(variants, steps, students, channels), in the longest of the layers' steps.

    In the papers' spatio-temporal representation, a layer has a channel for each code's share of the step,
    and a last one for "empty". In their temporal representation, which the layers named in `integers` get,
    it has one channel: 0 for empty, else the number of the step's main code, from 1.
    """

    layers: dict[str, Layer]
    integers: Sequence[str] = ()

    @property
    def step_s(self) -> float:
        return max(layer.step_s for layer in self.layers.values())

    @property
    def channels(self) -> int:
        return sum(self._widths.values())

    @cached_property
    def empty(self) -> Floats:
        """The channels of an empty seat, or of a step after the task's end."""
        empty = np.zeros(self.channels)
        for name in set(self.layers) - set(self.integers):
            empty[_channel_slice(self._widths, name).stop - 1] = 1
        return empty

    def steps(self, timeline: Timeline) -> int:
        return step_count(timeline.duration_s, self.step_s)

    def encode(self, timeline: Timeline, layer: str | None = None, cells: Floats | None = None) -> Floats:
        variants = 1 if cells is None else len(cells)
        encoded = np.tile(self.empty, (variants, self.steps(timeline), len(timeline.students), 1))
        for name in self.layers.keys() & timeline.tracks.keys():
            layer_cells = cells if name == layer and cells is not None else timeline.tracks[name].cells[None]
            shares = (self._resampled(timeline, name, layer_cells) * self._scale(timeline, name)).swapaxes(
                1, 2
            )
            observed, channels = shares.sum(axis=-1), encoded[..., _channel_slice(self._widths, name)]
            if name in self.integers:
                channels[..., 0] = (shares.argmax(axis=-1) + 1) * (observed > _TINY)
            else:
                channels[..., :-1], channels[..., -1] = shares, (1 - observed).clip(0)
        return encoded if timeline.seats is None else encoded[:, :, timeline.seats]

    def pull_back(self, timeline: Timeline, layer: str, gradient: Floats) -> Floats:
        layer_gradient = gradient[..., _channel_slice(self._widths, layer)].swapaxes(1, 2)[
            :, _student_order(timeline)
        ]
        # A code's number has no gradient, so it is taken for the mean of the cell's codes' numbers.
        numbers = np.arange(1, len(self.layers[layer].codes) + 1)
        cell_gradient = (
            layer_gradient * numbers if layer in self.integers else layer_gradient[..., :-1]
        ) * self._scale(timeline, layer)
        overlap = self._overlap(timeline, layer)
        return cell_gradient if overlap is None else overlap.T @ cell_gradient

    def spread_over_cells(self, timeline: Timeline, layer: str, values: Floats) -> Floats:
        """(seats, steps) values shared among a layer's cells, by what was observed in each."""
        cells, overlap = timeline.tracks[layer].cells, self._overlap(timeline, layer)
        values = values[_student_order(timeline)]
        per_amount = ratio(
            values[..., None], self._resampled(timeline, layer, cells).sum(axis=2, keepdims=True), 0
        )
        return cells * (per_amount if overlap is None else overlap.T @ per_amount)

    @cached_property
    def _widths(self) -> dict[str, int]:
        return {
            name: 1 if name in self.integers else len(layer.codes) + 1 for name, layer in self.layers.items()
        }

    def _scale(self, timeline: Timeline, name: str) -> Floats | float:
        """What turns a step's amounts into shares: of its time in a state layer, else of its events."""
        track = timeline.tracks[name]
        if track.layer.kind == "state":
            return track.layer.step_s / self.step_s
        return ratio(np.ones(1), self._resampled(timeline, name, track.cells).sum(axis=-1, keepdims=True), 0)

    def _resampled(self, timeline: Timeline, name: str, cells: Floats) -> Floats:
        """A layer's cells in the grid's steps, which may be longer than the layer's own."""
        overlap = self._overlap(timeline, name)
        return cells if overlap is None else overlap @ cells

    def _overlap(self, timeline: Timeline, name: str) -> Floats | None:
        """(steps, the track's steps): how much of the second lies in the first. None if they are the same."""
        track = timeline.tracks[name]
        if track.layer.step_s == self.step_s:
            return None
        edges = np.arange(self.steps(timeline) + 1) * self.step_s / track.layer.step_s
        return np.diff((edges[:, None] - np.arange(track.steps)).clip(0, 1), axis=0)


def in_fixed_segments(timelines: Sequence[Timeline], name: str) -> bool:
    """Whether a layer was coded step by step, like the papers' roles: nine spans in ten start on one."""
    tracks = [timeline.tracks[name] for timeline in timelines if name in timeline.tracks]
    if not tracks or tracks[0].layer.kind != "state":
        return False
    starts = np.concatenate([track.start_s / track.layer.step_s for track in tracks])
    return bool((np.abs(starts - starts.round()) < 0.05).mean() >= 0.9)


def _student_order(timeline: Timeline) -> Ints | slice:
    """The index that puts seats back in the order of the timeline's students."""
    return slice(None) if timeline.seats is None else np.argsort(timeline.seats)


def _channel_slice(widths: dict[str, int], layer: str) -> slice:
    """Where a layer's channels lie, given how many each layer has."""
    before = sum(list(widths.values())[: list(widths).index(layer)])
    return slice(before, before + widths[layer])
