"""Training and running any of the papers' networks."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from groupwork.collaboration.networks.architectures import cross_entropy, loss_factors
from groupwork.collaboration.networks.augmentation import Floats32, Samples, by_seat, draw_epoch
from groupwork.collaboration.networks.encoded_rater import EncodedRater
from groupwork.data.arrays import Floats, Ints
from groupwork.data.timeline import Timeline
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.evaluation import FoldResult
from groupwork.learning.folds import Fold, validation_split
from groupwork.learning.jobs.parallel import run_jobs
from groupwork.learning.jobs.resume import Checkpoint, resumable
from groupwork.learning.methods import trainer
from groupwork.learning.metrics import ratio

_JOBS_ON_A_GPU = 2


@dataclass(eq=False, kw_only=True)
class NetworkRater(EncodedRater):
    """A rater that trains a network, and picks the epoch on validation groups from its training data.

    docs/networks.md lists the settings. `search` gives values to try for some of them, in all combinations.
    """

    loss: Literal["ordinal", "plain"] = "ordinal"
    balanced: bool = False
    mixup: NonNegativeInt = 0
    threshold: Annotated[float, Field(ge=0, le=0.999)] = 0.9
    epochs: PositiveInt = 60
    batch: PositiveInt | None = None
    learning_rate: PositiveFloat = 1e-3
    patience: PositiveInt = 10
    min_rate: NonNegativeFloat = 1e-4
    stop_after: PositiveInt | None = 10
    search: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @abstractmethod
    def _fit_inputs(self, timelines: Sequence[Timeline]) -> Floats32:
        """Fit the representation to the timelines, and encode them as the network's inputs."""

    @abstractmethod
    def _build(self) -> nn.Module:
        """A new, untrained network."""

    @property
    def jobs(self) -> int:
        """How many folds to run at once: -1 for all cores, or few on a GPU, whose memory each one fills."""
        return _JOBS_ON_A_GPU if trainer.device().type == "cuda" else -1

    def candidates(self) -> list[Self]:
        """A copy of this method for each combination of the values in `search`."""
        combinations = product(*self.search.values())
        return [replace(self, search={}, **dict(zip(self.search, one, strict=True))) for one in combinations]

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        train, validation = validation_split(groups, self.seed, labels=y)
        # The loss on a rating that was never learned only grows, and would stop training at once.
        fold, candidates = (train, validation[np.isin(y[validation], y[train])]), self.candidates()
        best = candidates[0]
        if len(candidates) > 1:
            with resumable():
                work = partial(_validation_loss, X, y, self.labels_, fold)
                losses = run_jobs(
                    work, candidates, "Trying settings", self.jobs, Checkpoint(self, X, y, fold)
                )
            best = candidates[int(np.argmin(losses))]
        self.chosen_ = {name: getattr(best, name) for name in self.search}
        best._train(X, y, self.labels_, fold)
        self.validation_loss_: float = best.validation_loss_
        self.restore(*_with_facts(best.state(), chosen=self.chosen_))

    def _train(
        self, X: Inputs, y: Ints, labels: Inputs, fold: Fold, balanced_validation: bool = True
    ) -> Self:
        """Train on the fold's first part, and keep the epoch with the lowest loss on its second."""
        train, validation = fold
        self.labels_, self.chosen_ = labels, {}
        self._find_layers(list(X))
        inputs, targets = self._fit_inputs(list(X)), np.eye(len(labels))[y]
        train_inputs, is_ordinal = by_seat(inputs[train]), self.loss == "ordinal"
        weights = _class_weights(targets[train]) if self.balanced and not self.mixup else None

        def epoch(rng: np.random.Generator) -> Iterator[trainer.Batch]:
            samples = self._draw_epoch(rng, y[train])
            mixed = samples.mix(targets[train])
            factors = loss_factors(mixed, is_ordinal, weights)
            size = self.batch or max(2, -(-len(mixed) // 10))
            for start in range(0, len(mixed), size):
                rows = slice(start, start + size)
                yield samples[rows].mix_inputs(train_inputs), mixed[rows], factors[rows]

        # A network that learns from all ratings in equal measure is validated on them in equal measure.
        is_balanced = balanced_validation and (self.balanced or self.mixup)
        validation_weights = _class_weights(targets[validation]) if is_balanced else None
        validation_factors = loss_factors(targets[validation], is_ordinal, validation_weights)
        batches = trainer.in_order(inputs[validation], targets[validation], validation_factors)
        schedule = trainer.Schedule(
            self.epochs,
            rate=self.learning_rate,
            patience=self.patience,
            min_rate=self.min_rate,
            stop_after=self.stop_after,
        )
        trained = trainer.fit_network(self._build, _loss, epoch, schedule, self.seed, batches)
        self.network_, self.epoch_ = trained.network, trained.epoch
        self.validation_loss_ = (trained.validation_losses or trained.losses)[trained.epoch]
        return self

    def _draw_epoch(self, rng: np.random.Generator, levels: Ints) -> Samples:
        return draw_epoch(rng, levels, 1, self.mixup, self.threshold)

    def log_probabilities(self, encoded: Tensor) -> Tensor:
        """(variants, ratings) log probabilities for timelines that the representation has encoded."""
        logits: Tensor = self.network_(encoded)
        return logits.double().log_softmax(1)

    def _classify(self, encoded: Floats) -> tuple[Ints, Floats]:
        probabilities = np.exp(trainer.outputs(self.log_probabilities, encoded))
        return probabilities.argmax(axis=1), probabilities

    def _score_gradient(self, encoded: Floats) -> Floats:
        levels = torch.arange(len(self.labels_))
        return self._gradient(encoded, lambda log_probabilities: (log_probabilities.exp() * levels).sum())[0]

    def loss_gradient(
        self, timeline: Timeline, layer: str, cells: Floats, target: int
    ) -> tuple[Floats, float, Floats]:
        """The loss if a layer had these `cells` and the true rating were `target`.

        Returns:
            The loss's gradient in the shape of `cells`, the loss, and each rating's probability.
        """
        targets = np.eye(len(self.labels_))[[target]]
        target_tensor, factors = (
            torch.tensor(targets),
            torch.tensor(loss_factors(targets, self.loss == "ordinal")),
        )
        encoded = self.representation_.encode(timeline, layer, cells[None])
        gradient, loss, log_probabilities = self._gradient(
            encoded, lambda log_probabilities: cross_entropy(log_probabilities, target_tensor, factors)
        )
        return (
            self.representation_.pull_back(timeline, layer, gradient)[0],
            loss,
            np.exp(log_probabilities[0]),
        )

    def _gradient(
        self, encoded: Floats, objective: Callable[[Tensor], Tensor]
    ) -> tuple[Floats, float, Floats]:
        """The gradient and value of a function of the log probabilities, and those themselves."""
        (x,) = trainer.tensors([encoded])
        value = objective(log_probabilities := self.log_probabilities(x.requires_grad_()))
        return (
            torch.autograd.grad(value, x)[0].double().numpy(),
            value.item(),
            log_probabilities.detach().numpy(),
        )

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = _with_facts(super().state(), chosen=self.chosen_, epoch=self.epoch_)
        return arrays | trainer.weights_of(self.network_), facts

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        super().restore(arrays, facts)
        self.chosen_, self.epoch_ = facts["chosen"], facts["epoch"]
        with trainer.seeded(self.seed):
            self.network_ = trainer.load_weights(self._build(), arrays)


def fit_with_test_epoch(
    method: NetworkRater, inputs: Inputs, names: Inputs, units: Ints, fold: Fold
) -> FoldResult:
    """Run a fold as the papers did: the epoch is picked on the test group, so it is not held out."""
    labels = np.array(method.labels)
    levels = (names[:, None] == labels).argmax(axis=1)
    fitted = replace(method, stop_after=None)._train(inputs, levels, labels, fold, balanced_validation=False)
    return *fitted.predict_with_proba(inputs[fold[1]]), np.array([fitted.validation_loss_])


def _validation_loss(X: Inputs, y: Ints, labels: Inputs, fold: Fold, method: NetworkRater) -> tuple[Floats]:
    return (np.array([replace(method)._train(X, y, labels, fold).validation_loss_]),)


def _loss(network: nn.Module, inputs: Tensor, targets: Tensor, factors: Tensor) -> Tensor:
    return cross_entropy(network(inputs), targets, factors)


def _class_weights(targets: Floats) -> Floats:
    """A weight for each rating, in inverse proportion to its cases, and 1 for the mean case."""
    counts = targets.sum(axis=0)
    return ratio(counts.sum(), counts * np.count_nonzero(counts), 0)


def _with_facts(state: tuple[Arrays, dict[str, Any]], **more: Any) -> tuple[Arrays, dict[str, Any]]:
    return state[0], state[1] | more
