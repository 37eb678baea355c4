"""The control that predicts a label from the time since the session began, with no sensor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from groupwork.affect.methods.detector import rare_label_weights
from groupwork.data.arrays import Floats, Ints
from groupwork.learning import metrics
from groupwork.learning.estimator import Arrays, Estimator, Inputs


@dataclass(eq=False, kw_only=True)
class ElapsedTime(Estimator):
    """Nearest neighbours in time: a vote of the √n training observations made at the closest times."""

    method = "elapsed time"

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        order = np.argsort(X, kind="stable")
        counts = np.vstack([np.zeros(len(self.labels_)), np.eye(len(self.labels_))[y[order]].cumsum(axis=0)])
        self.arrays_ = {"t_s": X[order], "counts": counts}
        self.arrays_["boost"] = rare_label_weights(self._neighbour_shares(X), y)

    def _neighbour_shares(self, t_s: Floats) -> Floats:
        """Each label's share among each time's neighbours, smoothed towards the overall shares."""
        times, counts = self.arrays_["t_s"], self.arrays_["counts"]
        neighbours = int(np.sqrt(len(times)))
        middles = (times[: len(times) - neighbours] + times[neighbours:]) / 2
        first = np.searchsorted(middles, t_s)
        # Observations that tie in time are all neighbours, or none of them is.
        start, stop = (
            np.searchsorted(times, times[first]),
            np.searchsorted(times, times[first + neighbours - 1], "right"),
        )
        shares: Floats = counts[stop] - counts[start] + counts[-1] / len(times)
        return metrics.ratio(shares, shares.sum(axis=1, keepdims=True))

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        shares = self._neighbour_shares(X)
        return (shares * self.arrays_["boost"]).argmax(axis=1), shares

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self.arrays_, {}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.arrays_ = arrays
