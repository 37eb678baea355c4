"""The default model: the rubric's rule, which moves toward people's ratings as they accumulate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from groupwork.collaboration.models.feature_wording import feature_name, feature_phrase
from groupwork.collaboration.models.features import Features
from groupwork.collaboration.models.fitting import fit_features
from groupwork.collaboration.models.rater import Rater, Ratings, Reason
from groupwork.collaboration.models.rule import WeightRule
from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric
from groupwork.data.selection import AFFECT
from groupwork.data.timeline import Timeline
from groupwork.data.words import normalise_name
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.ordinal import level_probabilities


@dataclass(eq=False, kw_only=True)
class OrdinalRater(Rater):
    """A penalised cumulative-logit model over readable features. `X` is a sequence of timelines.

    The score is `reference + coefficients @ (features - centre)`. A layer that a task lacks adds nothing.
    """

    method = "ordinal"

    @classmethod
    def rule(cls, rubric: Rubric, layers: Sequence[str] = ()) -> "OrdinalRater | None":
        """The rubric's own rule, which needs no fitting; None if the layers have no weights."""
        model = cls(rubric=rubric, layers=layers)
        rule = WeightRule.of(rubric, model._allowed())
        if rule is None:
            return None
        model.basis_, model.labels_ = "rubric", np.array(rubric.quality)
        model._lay_out({name: len(rule.coefficients(name)) for name in rule.weights})
        coefficients = np.concatenate([rule.coefficients(name) for name in rule.weights])
        model.arrays_ = {
            "coefficients": coefficients,
            "centre": np.zeros(len(coefficients)),
            "reference": np.array(rule.middle),
            "cuts": rule.cuts,
        }
        model._rule = rule
        return model

    def _allowed(self) -> list[str]:
        return [
            n
            for n in self.rubric.layers
            if (n in self.layers or not self.layers) and normalise_name(n) != AFFECT
        ]

    def _lay_out(self, widths: dict[str, int | None]) -> None:
        """Note each layer's features, or the first so many of them, and their place in the arrays."""
        self._rule: WeightRule | None = None
        self._features = {name: Features(self.rubric.layers[name]) for name in widths}
        self._place, at = {}, 0
        for name, width in widths.items():
            self._place[name] = slice(at, at := at + (width or len(self._features[name].listed)))

    @property
    def layers_(self) -> list[str]:
        return list(self._place)

    def _values(self, timeline: Timeline, layer: str) -> Floats:
        features, place = self._features[layer], self._place[layer]
        width = place.stop - place.start
        if layer not in timeline.tracks:
            return np.full(width, np.nan)
        key = ("features", layer, features.key, width)
        if key not in timeline.memo:
            timeline.memo[key] = features.values(timeline.tracks[layer].cells[None], width)[0]
        values: Floats = timeline.memo[key]
        return values

    def _matrix(self, timelines: Sequence[Timeline]) -> Floats:
        """(timelines, features), NaN where a layer is missing."""
        return np.hstack([np.array([self._values(t, layer) for t in timelines]) for layer in self._place])

    def _share(self, timeline: Timeline) -> float:
        """The rule averages over the layers that a task has, where a fitted model adds them up."""
        return 1 / max(sum(layer in timeline.tracks for layer in self._place), 1) if self._rule else 1.0

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        layers = [name for name in self._allowed() if any(name in timeline.tracks for timeline in X)]
        if not layers:
            raise InputError("The rated tasks have no codes in any layer that a rating may use.")
        self.basis_ = "fitted"
        self._lay_out(dict.fromkeys(layers))
        self.arrays_ = fit_features(
            self._matrix(list(X)),
            y,
            len(self.labels_),
            {name: (self._features[name], self._place[name]) for name in layers},
            WeightRule.of(self.rubric, layers) if self._ruled else None,
        )

    def _levels(self, scores: Floats) -> Ints:
        # Rounding keeps a score that lies on a cut from changing sides with the order of a sum.
        return np.searchsorted(self.arrays_["cuts"], scores.round(10), "right")

    def rate(self, timelines: Sequence[Timeline]) -> Ratings:
        arrays = self.arrays_
        departures = np.nan_to_num(self._matrix(timelines) - arrays["centre"])
        scores = arrays["reference"] + departures @ arrays["coefficients"] * list(map(self._share, timelines))
        if self._rule:
            return Ratings(self._levels(scores), scores, None)
        terms = np.hstack([departures, np.ones((len(scores), 1))])
        variance = ((terms @ arrays["covariance"]) * terms).sum(axis=1)
        return Ratings(
            self._levels(scores), scores, level_probabilities(scores, arrays["thresholds"], variance)
        )

    def rate_cells(self, timeline: Timeline, layer: str, cells: Floats) -> Ratings:
        scores = np.full(len(cells), self.arrays_["reference"])
        for name, place in self._place.items():
            if name not in timeline.tracks:
                continue
            width = place.stop - place.start
            values = (
                self._features[name].values(cells, width) if name == layer else self._values(timeline, name)
            )
            departures = values - self.arrays_["centre"][place]
            scores += departures @ self.arrays_["coefficients"][place] * self._share(timeline)
        return Ratings(self._levels(scores), scores, None)

    def gradient(self, timeline: Timeline, layer: str, cells: Floats) -> Floats:
        coefficients = self.arrays_["coefficients"][self._place[layer]] * self._share(timeline)
        return self._features[layer].gradient(cells, coefficients)

    def baseline_mix(self, layer: str) -> Floats:
        if self._rule:
            return self._rule.middling_mix(layer)
        mix: Floats = self.arrays_["centre"][self._place[layer]][self._features[layer].families["share"]]
        return mix

    def known_codes(self, layer: str) -> Mask:
        """The rule, which is also a fitted model's prior, knows every code that has a weight."""
        return super().known_codes(layer) | bool(self._ruled and self.rubric.layers[layer].weights)

    @property
    def _ruled(self) -> bool:
        return self.dimension == "quality" and tuple(self.labels_) == self.rubric.quality

    def importance(self, layer: str) -> float:
        if self._rule:
            return 1.0
        return float(
            np.linalg.norm((self.arrays_["coefficients"] * self.arrays_["scale"])[self._place[layer]])
        )

    def reasons(self, timeline: Timeline) -> tuple[float, list[Reason]]:
        reasons = []
        for layer in filter(timeline.tracks.__contains__, self._place):
            features, place, values = self._features[layer], self._place[layer], self._values(timeline, layer)
            centre = self.arrays_["centre"][place]
            effects = (values - centre) * self.arrays_["coefficients"][place] * self._share(timeline)
            for i in np.flatnonzero(effects).tolist():
                feature, usual = features.listed[i], None if self._rule else float(centre[i])
                phrase = feature_phrase(feature, features.layer, float(values[i]), usual)
                reasons.append(
                    Reason(layer, feature_name(feature, features.layer), float(effects[i]), phrase)
                )
        return float(self.arrays_["reference"]), reasons

    def coefficients(self) -> pl.DataFrame:
        """Of a fitted model: the effect per standard deviation of each feature that varied, largest first."""
        scale, names = self.arrays_["scale"], self._features.items()
        effect = self.arrays_["coefficients"] * scale
        margin = 1.96 * np.sqrt(np.diag(self.arrays_["covariance"])[:-1]) * scale
        rows = [(name, feature_name(f, features.layer)) for name, features in names for f in features.listed]
        table = pl.DataFrame(rows, ["layer", "feature"], orient="row")
        table = table.with_columns(effect=effect, low=effect - margin, high=effect + margin)
        return table[self.arrays_["varying"]].sort(
            pl.col("effect").abs(), descending=True, maintain_order=True
        )

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        if self._rule:
            raise InputError("The rubric's rule needs no model file: it is all in the rubric.")
        return self.arrays_, {"layers": self.layers_}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self._lay_out(dict.fromkeys(facts["layers"]))
        if arrays["centre"].shape != (self._place[self.layers_[-1]].stop,):
            raise ValueError("its numbers do not fit its rubric")
        self.arrays_ = arrays
