"""The paper's method: a small CNN on the power spectrum of the norm, and its ensemble of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.data.extras import require
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.movement.methods.recogniser import Recogniser, WindowScores, as_windows, margin
from groupwork.movement.windows import SAMPLES, WINDOW_S, Windows

require("torch", "networks")

import torch  # noqa: E402
from torch import nn  # noqa: E402

from groupwork.learning.methods import trainer  # noqa: E402

BINS = int(25 * WINDOW_S) + 1
BATCH = 64


def power_spectra(windows: Windows) -> Floats:
    """(windows, BINS) power from 0 to 25 Hz, each scaled so that its highest is 1."""
    norm = np.linalg.norm(windows.astype(np.float64), axis=1)
    # The paper does not say that it removes the mean, but gravity would swamp every other bin.
    centred = norm - norm.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(centred * np.hanning(SAMPLES))[:, :BINS]) ** 2
    return np.asarray(power / np.maximum(power.max(axis=1, keepdims=True), 1e-12))


def network(labels: int) -> nn.Sequential:
    """The paper's CNN, from a spectrum to a logit for each label."""
    return nn.Sequential(
        nn.Unflatten(1, (1, BINS)),
        *(nn.Conv1d(1, 20, 5, padding="same"), nn.MaxPool1d(8), nn.ReLU()),
        *(nn.Conv1d(20, 10, 5, padding="same"), nn.MaxPool1d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(10 * (BINS // 16), 256), nn.ReLU(), nn.Dropout(0.9)),
        nn.Linear(256, labels),
    )


@dataclass(eq=False, kw_only=True)
class SpectrumCNN(Recogniser):
    """The CNN, trained by Adam for about `steps` batches."""

    method = "spectrum-cnn"
    jobs = -1

    steps: int = 4000

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        self.members_ = [self._fit_member(power_spectra(as_windows(X)), y, self.seed)]

    def _fit_member(self, power: Floats, y: Ints, seed: int) -> nn.Sequential:
        return trainer.fit_network(
            lambda: network(len(self.labels_)),
            lambda net, inputs, truth: nn.functional.cross_entropy(net(inputs), truth),
            trainer.minibatches(power, y, size=BATCH),
            trainer.Schedule(epochs=max(1, self.steps // max(1, round(len(y) / BATCH)))),
            seed,
        ).network

    def _score_windows(self, windows: Windows) -> WindowScores:
        power = power_spectra(windows)
        logits = torch.tensor(np.array([trainer.outputs(member, power) for member in self.members_]))
        probabilities = logits.softmax(dim=2).mean(dim=0).numpy()
        return WindowScores(probabilities, np.ones(len(windows), dtype=bool), margin(probabilities))

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return trainer.weights_of(nn.ModuleList(self.members_)), {"members": len(self.members_)}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        members = [network(len(self.labels_)) for _ in range(min(facts["members"], len(arrays)))]
        trainer.load_weights(nn.ModuleList(members), arrays)
        self.members_ = members


@dataclass(eq=False, kw_only=True)
class SpectrumEnsemble(SpectrumCNN):
    """A CNN for each batch of at most `people`, with their probabilities averaged."""

    method = "spectrum-ensemble"

    people: int = 10

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        power, subjects = power_spectra(as_windows(X)), np.unique(groups)
        batches = np.array_split(subjects, -(-len(subjects) // self.people))
        rows = (np.isin(groups, batch) for batch in batches)
        self.members_ = [self._fit_member(power[r], y[r], self.seed + i) for i, r in enumerate(rows)]


@dataclass(eq=False, kw_only=True)
class GrowingEnsemble(SpectrumEnsemble):
    """An ensemble that keeps `earlier` members as they are, and adds members for further people."""

    earlier: tuple[nn.Sequential, ...] = ()

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        super()._fit(X, y, groups)
        self.members_ = [*self.earlier, *self.members_]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings without `earlier`, so that the fitted model is saved as a plain ensemble."""
        return {name: value for name, value in super().get_params().items() if name != "earlier"}
