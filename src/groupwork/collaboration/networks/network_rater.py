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

from groupwork.collaboration.networks import batches
from groupwork.collaboration.networks.architectures import costs_of, cross_entropy
from groupwork.collaboration.networks.augmentation import Recipes, draw_epoch
from groupwork.collaboration.networks.batches import Numbers
from groupwork.collaboration.networks.encoded import EncodedRater
from groupwork.data.arrays import Floats, Ints
from groupwork.data.timeline import Timeline
from groupwork.learning import trainer
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.evaluation import FoldResult
from groupwork.learning.folds import Fold, validation_split
from groupwork.learning.metrics import ratio
from groupwork.learning.parallel import run_jobs
from groupwork.learning.resume import Finished, resumable

_JOBS_ON_A_GPU = 2


@dataclass(eq=False, kw_only=True)
class NetworkRater(EncodedRater):
    """docs/networks.md lists the settings. `search` gives values to try for some, in all combinations."""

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
    def _inputs(self, timelines: Sequence[Timeline]) -> Numbers:
        """Fit the representation to the timelines, and encode them as the network's inputs."""

    @abstractmethod
    def _build(self) -> nn.Module: ...

    @property
    def jobs(self) -> int:
        """Each worker that shares a GPU keeps its own copy of CUDA in the GPU's memory."""
        return _JOBS_ON_A_GPU if trainer.device().type == "cuda" else -1

    def candidates(self) -> list[Self]:
        combinations = product(*self.search.values())
        return [replace(self, search={}, **dict(zip(self.search, one, strict=True))) for one in combinations]

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        train, held = validation_split(groups, self.seed, labels=y)
        # The loss on a rating that was never learned only grows, and would stop training at once.
        fold, candidates = (train, held[np.isin(y[held], y[train])]), self.candidates()
        best = candidates[0]
        if len(candidates) > 1:
            with resumable():
                work = partial(_validation_loss, X, y, self.labels_, fold)
                losses = run_jobs(work, candidates, "Trying settings", self.jobs, Finished(self, X, y, fold))
            best = candidates[int(np.argmin(losses))]
        self.chosen_ = {name: getattr(best, name) for name in self.search}
        best._learn(X, y, self.labels_, fold)
        self.validation_loss_: float = best.validation_loss_
        self.restore(*_with_facts(best.state(), chosen=self.chosen_))

    def _learn(
        self, X: Inputs, y: Ints, classes: Inputs, fold: Fold, balanced_validation: bool = True
    ) -> Self:
        """Train on the fold's first part, and keep the epoch with the lowest loss on its second."""
        train, held = fold
        self.labels_, self.chosen_ = classes, {}
        self._survey(list(X))
        inputs, targets = self._inputs(list(X)), np.eye(len(classes))[y]
        weights = _balancing(targets[train]) if self.balanced and not self.mixup else None
        # A network that learns from ratings in equal measure is judged by them in equal measure.
        even = balanced_validation and (self.balanced or self.mixup)
        costs = costs_of(targets[held], self.loss == "ordinal", _balancing(targets[held]) if even else None)
        make = self._batch_maker(inputs[train], list(X[train]))

        def epoch(rng: np.random.Generator) -> Iterator[trainer.Batch]:
            recipes = self._recipes(rng, y[train])
            mixed = recipes.mixed(targets[train])
            factors = costs_of(mixed, self.loss == "ordinal", weights).astype(np.float32)
            mixed, size = mixed.astype(np.float32), self.batch or max(2, -(-len(mixed) // 10))
            for at, batch in zip(range(0, len(mixed), size), make(recipes, size), strict=True):
                yield mixed[at : at + size], factors[at : at + size], *batch

        schedule = trainer.Schedule(
            self.epochs, "adam", self.learning_rate, 0, self.patience, self.min_rate, self.stop_after
        )
        validation = trainer.in_order(targets[held], costs, inputs[held])
        trained = trainer.fit_network(self._build, self._loss, epoch, schedule, self.seed, validation)
        self.network_, self.epoch_ = trained.network, trained.epoch
        self.validation_loss_ = (trained.validation_losses or trained.losses)[trained.epoch]
        return self

    def _recipes(self, rng: np.random.Generator, levels: Ints) -> Recipes:
        return draw_epoch(rng, levels, 1, self.mixup, self.threshold)

    def _batch_maker(
        self, inputs: Numbers, timelines: Sequence[Timeline]
    ) -> Callable[[Recipes, int], Iterator[trainer.Batch]]:
        return lambda recipes, size: (
            [batches.whole(inputs, recipes[at : at + size])] for at in range(0, len(recipes.cases), size)
        )

    def _loss(self, network: Any, targets: Tensor, costs: Tensor, *inputs: Tensor) -> Tensor:
        return cross_entropy(network(*inputs), targets, costs)

    def log_probabilities(self, encoded: Tensor) -> Tensor:
        """(variants, ratings) of what the representation gives."""
        logits: Tensor = self.network_(encoded)
        return logits.double().log_softmax(1)

    def _classify(self, encoded: Floats) -> tuple[Ints, Floats]:
        probabilities = np.exp(trainer.outputs(self.log_probabilities, encoded))
        return probabilities.argmax(axis=1), probabilities

    def _score_gradient(self, encoded: Floats) -> Floats:
        levels = torch.arange(len(self.labels_))
        return self._gradient(encoded, lambda logs: (logs.exp() * levels).sum())[0]

    def loss_slopes(
        self, timeline: Timeline, layer: str, cells: Floats, target: int
    ) -> tuple[Floats, float, Floats]:
        """For one variant, were its rating `target`: the loss's gradient, the loss, and probabilities."""
        targets = np.eye(len(self.labels_))[[target]]
        wanted, costs = torch.tensor(targets), torch.tensor(costs_of(targets, self.loss == "ordinal"))
        encoded = self.representation_.encode(timeline, layer, cells[None])
        gradient, loss, logs = self._gradient(encoded, lambda logs: cross_entropy(logs, wanted, costs))
        return self.representation_.pull_back(timeline, layer, gradient)[0], loss, np.exp(logs[0])

    def _gradient(self, encoded: Floats, of: Callable[[Tensor], Tensor]) -> tuple[Floats, float, Floats]:
        (x,) = trainer.tensors([encoded])
        value = of(logs := self.log_probabilities(x.requires_grad_()))
        return torch.autograd.grad(value, x)[0].double().numpy(), value.item(), logs.detach().numpy()

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = _with_facts(super().state(), chosen=self.chosen_, epoch=self.epoch_)
        return arrays | trainer.weights_of(self.network_), facts

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        super().restore(arrays, facts)
        self.chosen_, self.epoch_ = facts["chosen"], facts["epoch"]
        with trainer.seeded(self.seed):
            self.network_ = trainer.load_weights(self._build(), arrays)


def peek(method: NetworkRater, inputs: Inputs, names: Inputs, units: Ints, fold: Fold) -> FoldResult:
    """A fold as the papers ran it: the epoch is picked on the test group, so this is no held-out score."""
    classes = np.array(method.labels)
    levels = (names[:, None] == classes).argmax(axis=1)
    fitted = replace(method, stop_after=None)._learn(inputs, levels, classes, fold, balanced_validation=False)
    return *fitted.predict_with_proba(inputs[fold[1]]), np.array([fitted.validation_loss_])


def _validation_loss(X: Inputs, y: Ints, classes: Inputs, fold: Fold, method: NetworkRater) -> tuple[Floats]:
    return (np.array([replace(method)._learn(X, y, classes, fold).validation_loss_]),)


def _balancing(targets: Floats) -> Floats:
    """A weight for each rating, in inverse proportion to its cases, and 1 for the mean case."""
    counts = targets.sum(axis=0)
    return ratio(counts.sum(), counts * np.count_nonzero(counts), 0)


def _with_facts(state: tuple[Arrays, dict[str, Any]], **more: Any) -> tuple[Arrays, dict[str, Any]]:
    return state[0], state[1] | more
