"""What the papers' methods share: they encode a timeline, then classify the encoding."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from groupwork.collaboration.models.estimators import RaterEstimator
from groupwork.collaboration.models.rater import Ratings
from groupwork.collaboration.networks.representations import Grid, Histogram
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError, choose
from groupwork.data.rubric import Layer
from groupwork.data.timeline import Timeline
from groupwork.data.words import listing
from groupwork.learning.estimator import Arrays

_VARIANTS_AT_ONCE = 256


@dataclass(eq=False, kw_only=True)
class EncodedRater(RaterEstimator):
    """A rater that classifies an encoding. Its score is the expected rating, counting the worst as 0.

    Once fitted, `mixes_` has each layer's shares of codes in the training tasks, and `optional_` the layers
    that a tenth or more of those tasks lacked.
    """

    @property
    @abstractmethod
    def representation_(self) -> Histogram | Grid:
        """What encodes a timeline for this method."""

    @abstractmethod
    def _classify(self, encoded: Floats) -> tuple[Ints, Floats]:
        """Each encoding's level, and its (encodings, levels) probabilities."""

    @abstractmethod
    def _score_gradient(self, encoded: Floats) -> Floats:
        """The gradient of each encoding's score, in the shape of `encoded`."""

    @property
    def layers_(self) -> list[str]:
        return list(self.mixes_)

    @property
    def _layers(self) -> dict[str, Layer]:
        return {name: self.rubric.layers[name] for name in self.layers_}

    def _find_layers(self, timelines: Sequence[Timeline]) -> None:
        """Find which layers to read, and their shares of codes in the training tasks."""
        wanted = [choose(name, self.rubric.layers, "a layer of the rubric") for name in self.layers]
        self.mixes_: dict[str, Floats] = {}
        self.optional_: list[str] = []
        for name in self.rubric.layers:
            amounts = [t.tracks[name].cells.sum(axis=(0, 1)) for t in timelines if name in t.tracks]
            if np.any(amounts) and (name in wanted or not wanted):
                self.mixes_[name] = np.sum(amounts, axis=0) / np.sum(amounts)
                self.optional_ += [name] * (len(amounts) <= 0.9 * len(timelines))
        if not self.mixes_:
            raise InputError(
                f"No rated task has codes of {listing(wanted or self.rubric.layers)} to learn from."
            )

    def baseline_mix(self, layer: str) -> Floats:
        return self.mixes_[layer]

    def can_rate_without(self, missing: Collection[str]) -> bool:
        """Whether all these layers are optional. Without any other, the model would be guessing."""
        return set(missing) <= set(self.optional_)

    def rate(self, timelines: Sequence[Timeline]) -> Ratings:
        levels, probabilities = (
            np.zeros(len(timelines), np.int64),
            np.zeros((len(timelines), len(self.labels_))),
        )
        encoded = [self.representation_.encode(timeline) for timeline in timelines]
        for shape in {one.shape for one in encoded}:
            same_shape = [i for i, one in enumerate(encoded) if one.shape == shape]
            levels[same_shape], probabilities[same_shape] = self._classify(
                np.concatenate([encoded[i] for i in same_shape])
            )
        return self._ratings(levels, probabilities)

    def rate_cells(self, timeline: Timeline, layer: str, cells: Floats) -> Ratings:
        levels, probabilities = zip(
            *map(self._classify, self._encoded_variants(timeline, layer, cells)), strict=True
        )
        return self._ratings(np.concatenate(levels), np.concatenate(probabilities))

    def gradient(self, timeline: Timeline, layer: str, cells: Floats) -> Floats:
        if layer not in self.layers_:
            return np.zeros_like(cells)
        gradient = np.concatenate(
            [self._score_gradient(x) for x in self._encoded_variants(timeline, layer, cells)]
        )
        return self.representation_.pull_back(timeline, layer, gradient)

    def _encoded_variants(self, timeline: Timeline, layer: str, cells: Floats) -> Iterator[Floats]:
        """The encodings of the timeline under each variant of a layer's cells, a batch i a time."""
        for i in range(0, max(len(cells), 1), _VARIANTS_AT_ONCE):
            yield self.representation_.encode(timeline, layer, cells[i : i + _VARIANTS_AT_ONCE])

    def _ratings(self, levels: Ints, probabilities: Floats) -> Ratings:
        return Ratings(levels, probabilities @ np.arange(len(self.labels_)), probabilities)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        mixes = {f"mix {i}": mix for i, mix in enumerate(self.mixes_.values())}
        return mixes, {"layers": self.layers_, "optional": self.optional_}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.mixes_ = {name: arrays[f"mix {i}"] for i, name in enumerate(facts["layers"])}
        self.optional_ = facts["optional"]
