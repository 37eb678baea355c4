"""The paper's feed-forward network, in place of its SVM. Importing this needs PyTorch."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from groupwork.affect.methods.fusion import EarlyFusion1
from groupwork.data.arrays import Floats, Ints
from groupwork.data.extras import require
from groupwork.learning.estimator import Arrays, Estimator, Inputs

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "networks")

from groupwork.learning.methods import trainer
from groupwork.learning.methods.ordinal import sigmoid

LAYERS = (800, 800, 500, 100, 50)
EPOCHS, BATCH = 10, 128


def build_network(inputs: int) -> torch.nn.Sequential:
    """ReLU layers, then the logit of the state."""
    hidden = [m for a, b in pairwise((inputs, *LAYERS)) for m in (torch.nn.Linear(a, b), torch.nn.ReLU())]
    return torch.nn.Sequential(*hidden, torch.nn.Linear(LAYERS[-1], 1))


def _loss(network: torch.nn.Module, X: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.binary_cross_entropy_with_logits(network(X)[:, 0], y)


@dataclass(eq=False, kw_only=True)
class BinaryNetwork(Estimator):
    """The network as a classifier of one state, trained by Adadelta."""

    epochs: int = EPOCHS

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        batches = trainer.minibatches(X, y.astype(float), size=BATCH)
        schedule = trainer.Schedule(self.epochs, "adadelta", rate=1)
        self.network_ = trainer.fit_network(
            partial(build_network, X.shape[1]), _loss, batches, schedule, self.seed
        ).network

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        probability = sigmoid(trainer.outputs(self.network_, X))
        return (probability[:, 0] > 0.5).astype(np.int64), np.hstack([1 - probability, probability])

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return trainer.weights_of(self.network_), {}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.network_ = trainer.load_weights(build_network(arrays["0.weight"].shape[1]), arrays)


@dataclass(eq=False, kw_only=True)
class Network(EarlyFusion1):
    """The same selected features as the SVM's, fed to the network."""

    method = "network"

    epochs: int = EPOCHS

    def _classifier(self) -> Estimator:
        return BinaryNetwork(labels=("0", "1"), seed=self.seed, epochs=self.epochs)
