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
from groupwork.data.frames import ResultTable
from groupwork.data.rubric import Rubric
from groupwork.data.selection import AFFECT
from groupwork.data.timeline import Timeline
from groupwork.data.words import normalise_name
from groupwork.learning.methods.ordinal import level_probabilities
from groupwork.learning.model import Arrays, Inputs


@dataclass(eq=False, kw_only=True)
class OrdinalModel(Rater):
    """A penalised cumulative-logit model over readable features.

    The score is `reference + coefficients @ (features - centre)`. A layer that a task lacks adds nothing.
    `OrdinalRater` is this model as a scikit-learn estimator.
    """

    method = "ordinal"

    @classmethod
    def rule(cls, rubric: Rubric, layers: Sequence[str] = ()) -> "OrdinalModel | None":
        """The rubric's own rule, which needs no fitting; None if the layers have no weights."""
        model = cls(rubric=rubric, layers=layers)
        rule = WeightRule.of(rubric, model._allowed_layers())
        if rule is None:
            return None
        model.basis_, model.labels_ = "rubric", np.array(rubric.quality)
        model._assign_columns({name: len(rule.coefficients(name)) for name in rule.weights})
        coefficients = np.concatenate([rule.coefficients(name) for name in rule.weights])
        model.arrays_ = {
            "coefficients": coefficients,
            "centre": np.zeros(len(coefficients)),
            "reference": np.array(rule.middle),
            "cuts": rule.cuts,
        }
        model._rule = rule
        return model

    def _allowed_layers(self) -> list[str]:
        """The chosen layers in the rubric's order, without the one that may never feed a rating."""
        chosen = self.layers or self.rubric.layers
        return [name for name in self.rubric.layers if name in chosen and normalise_name(name) != AFFECT]

    def _assign_columns(self, widths: dict[str, int | None]) -> None:
        """Give each layer its features and their columns in the arrays. A width keeps only the first ones."""
        self._rule: WeightRule | None = None
        self._features = {name: Features(self.rubric.layers[name]) for name in widths}
        self._columns, at = {}, 0
        for name, width in widths.items():
            self._columns[name] = slice(at, at := at + (width or len(self._features[name].listed)))

    @property
    def layers_(self) -> list[str]:
        return list(self._columns)

    def _values(self, timeline: Timeline, layer: str) -> Floats:
        """One layer's features, kept in the timeline's memo for the other folds; NaN if it is missing."""
        features, columns = self._features[layer], self._columns[layer]
        width = columns.stop - columns.start
        if layer not in timeline.tracks:
            return np.full(width, np.nan)
        key = ("features", layer, features.key, width)
        if key not in timeline.memo:
            timeline.memo[key] = features.values(timeline.tracks[layer].cells[None], width)[0]
        values: Floats = timeline.memo[key]
        return values

    def _matrix(self, timelines: Sequence[Timeline]) -> Floats:
        """(timelines, features), NaN where a layer is missing."""
        return np.hstack([np.array([self._values(t, layer) for t in timelines]) for layer in self._columns])

    def _layer_weight(self, timeline: Timeline) -> float:
        """What each layer counts for: the rule averages over a task's layers, and a fitted model sums."""
        return 1 / max(sum(layer in timeline.tracks for layer in self._columns), 1) if self._rule else 1.0

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        layers = [name for name in self._allowed_layers() if any(name in timeline.tracks for timeline in X)]
        if not layers:
            raise InputError("The rated tasks have no codes in any layer that a rating may use.")
        self.basis_ = "fitted"
        self._assign_columns(dict.fromkeys(layers))
        self.arrays_ = fit_features(
            self._matrix(list(X)),
            y,
            groups,
            len(self.labels_),
            {name: (self._features[name], self._columns[name]) for name in layers},
            WeightRule.of(self.rubric, layers) if self._rule_applies else None,
        )

    def _levels(self, scores: Floats) -> Ints:
        # Rounding keeps a score that lies on a cut from changing sides with the order of a sum.
        return np.searchsorted(self.arrays_["cuts"], scores.round(10), "right")

    def rate(self, timelines: Sequence[Timeline]) -> Ratings:
        arrays = self.arrays_
        departures = np.nan_to_num(self._matrix(timelines) - arrays["centre"])
        layer_weights = [self._layer_weight(timeline) for timeline in timelines]
        scores = arrays["reference"] + departures @ arrays["coefficients"] * layer_weights
        if self._rule:
            return Ratings(self._levels(scores), scores, None)
        terms = np.hstack([departures, np.ones((len(scores), 1))])
        projected = terms @ arrays["loadings"]
        variance = terms**2 @ arrays["prior_variance"] + ((projected @ arrays["covariance"]) * projected).sum(
            1
        )
        return Ratings(
            self._levels(scores), scores, level_probabilities(scores, arrays["thresholds"], variance)
        )

    def rate_cells(self, timeline: Timeline, layer: str, cells: Floats) -> Ratings:
        scores = np.full(len(cells), self.arrays_["reference"])
        for name, columns in self._columns.items():
            if name not in timeline.tracks:
                continue
            width = columns.stop - columns.start
            values = (
                self._features[name].values(cells, width) if name == layer else self._values(timeline, name)
            )
            departures = values - self.arrays_["centre"][columns]
            scores += departures @ self.arrays_["coefficients"][columns] * self._layer_weight(timeline)
        return Ratings(self._levels(scores), scores, None)

    def gradient(self, timeline: Timeline, layer: str, cells: Floats) -> Floats:
        coefficients = self.arrays_["coefficients"][self._columns[layer]] * self._layer_weight(timeline)
        return self._features[layer].gradient(cells, coefficients)

    def baseline_mix(self, layer: str) -> Floats:
        if self._rule:
            return self._rule.middling_mix(layer)
        mix: Floats = self.arrays_["centre"][self._columns[layer]][self._features[layer].families["share"]]
        return mix

    def known_codes(self, layer: str) -> Mask:
        """The rule, which is also a fitted model's prior, knows every code that has a weight."""
        return super().known_codes(layer) | bool(self._rule_applies and self.rubric.layers[layer].weights)

    @property
    def _rule_applies(self) -> bool:
        """Whether the model rates on the scale that the rubric's rule is for."""
        return self.dimension == "quality" and tuple(self.labels_) == self.rubric.quality

    def importance(self, layer: str) -> float:
        if self._rule:
            return 1.0
        return float(
            np.linalg.norm((self.arrays_["coefficients"] * self.arrays_["scale"])[self._columns[layer]])
        )

    def reasons(self, timeline: Timeline) -> tuple[float, list[Reason]]:
        reasons = []
        for layer in filter(timeline.tracks.__contains__, self._columns):
            features, columns, values = (
                self._features[layer],
                self._columns[layer],
                self._values(timeline, layer),
            )
            centre = self.arrays_["centre"][columns]
            effects = (values - centre) * self.arrays_["coefficients"][columns] * self._layer_weight(timeline)
            for i in np.flatnonzero(effects).tolist():
                feature, usual = features.listed[i], None if self._rule else float(centre[i])
                phrase = feature_phrase(feature, features.layer, float(values[i]), usual)
                reasons.append(
                    Reason(layer, feature_name(feature, features.layer), float(effects[i]), phrase)
                )
        return float(self.arrays_["reference"]), reasons

    def coefficients(self) -> pl.DataFrame:
        """A fitted model's effect per standard deviation of each feature that varied, the largest first.

        `low` and `high` bound a 95% interval that treats whole groups as the independent units. They are
        empty for a model fitted on one group, or stored without such intervals.
        """
        from scipy.special import stdtrit

        scale, names = self.arrays_["scale"], self._features.items()
        effect = self.arrays_["coefficients"] * scale
        margin = stdtrit(self.arrays_["groups"] - 1, 0.975) * self.arrays_["standard_errors"] * scale
        rows = [(name, feature_name(f, features.layer)) for name, features in names for f in features.listed]
        table = pl.DataFrame(rows, ["layer", "feature"], orient="row")
        table = table.with_columns(effect=effect, low=effect - margin, high=effect + margin).fill_nan(None)
        varying = table[self.arrays_["varying"]]
        return ResultTable(varying.sort(pl.col("effect").abs(), descending=True, maintain_order=True))

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        if self._rule:
            raise InputError("The rubric's rule needs no model file: it is all in the rubric.")
        return self.arrays_, {"layers": self.layers_}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self._assign_columns(dict.fromkeys(facts["layers"]))
        if arrays["centre"].shape != (self._columns[self.layers_[-1]].stop,):
            raise ValueError("its numbers do not fit its rubric")
        self.arrays_ = arrays if "loadings" in arrays else _from_dense_covariance(arrays)


def _from_dense_covariance(arrays: Arrays) -> Arrays:
    """Upgrade the arrays of a model file that holds the whole covariance and no cluster-robust errors."""
    size = len(arrays["covariance"])
    return arrays | {
        "prior_variance": np.zeros(size),
        "loadings": np.eye(size),
        "standard_errors": np.zeros(size - 1),
        "groups": np.array(1),
    }
