"""The rubric's own rule: the mean weight of what was observed, less a little for unevenness."""

from dataclasses import dataclass

import numpy as np

from groupwork.data.arrays import Floats
from groupwork.data.rubric import Rubric


@dataclass(frozen=True, eq=False)
class WeightRule:
    """The rule, written as a linear model over the first few of each layer's `Features`.

    Attributes:
        weights: For each layer that counts, the weight of each code.
        cuts: A score from `cuts[j]` upward is above level j.
        evenness: From 0 to 1, how much uneven participation lowers the score.
        event_layers: Those of the layers whose codes are events.
    """

    weights: dict[str, Floats]
    cuts: Floats
    evenness: float
    event_layers: list[str]

    @classmethod
    def of(cls, rubric: Rubric, layers: list[str]) -> "WeightRule | None":
        """The rule over those of the layers that have weights; None without weights or ratings."""
        weights = {name: np.array(found) for name in layers if (found := rubric.layers[name].weights)}
        if not weights or not rubric.quality:
            return None
        low, high = np.mean([(w.min(), w.max()) for w in weights.values()], axis=0)
        cuts = rubric.rule.cuts or np.linspace(low, high, len(rubric.quality) + 1)[1:-1]
        events = [name for name in weights if rubric.layers[name].kind == "event"]
        return cls(weights, np.array(cuts), rubric.rule.evenness, events)

    @property
    def span(self) -> float:
        """The distance from the worst score to the best."""
        return float(np.mean([np.ptp(weights) for weights in self.weights.values()]))

    @property
    def middle(self) -> float:
        """The score in the middle of the scale, which explanations start from."""
        return float(np.median(self.cuts))

    def coefficients(self, layer: str) -> Floats:
        """The coefficients of a layer's shares, unevenness and, for events, dominance.

        The mean of the layers' effects is `score - middle`.
        """
        weights = self.weights[layer]
        # With any larger penalty, one student doing better could lower the score.
        uneven = -0.5 * self.evenness / np.ptp(weights)
        # A silent student has no events, and so no mean weight to be uneven with.
        dominant = [-0.5 * self.evenness * np.ptp(weights)] if layer in self.event_layers else []
        return np.array([*(weights - self.middle), uneven, *dominant])

    def middling_mix(self, layer: str) -> Floats:
        """Shares of the codes that would score `middle`, made up of only the best and the worst code."""
        weights = self.weights[layer]
        mix = np.zeros(len(weights))
        mix[weights.argmax()] = np.clip((self.middle - weights.min()) / np.ptp(weights), 0, 1)
        mix[weights.argmin()] = 1 - mix.sum()
        return mix
