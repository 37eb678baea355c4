"""The one training loop for every network. This module needs PyTorch, so import it late."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import inf, isfinite
from threading import RLock
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from groupwork.data.errors import InputError
from groupwork.learning.estimator import Arrays
from groupwork.learning.jobs.parallel import progress

Network = TypeVar("Network", bound=nn.Module)
Batch = Sequence[NDArray[Any] | Tensor]
Batches = Callable[[np.random.Generator], Iterable[Batch]]

_OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, eps=1e-7, fused=True),
    "adamw": partial(torch.optim.AdamW, fused=True),
    "adadelta": partial(torch.optim.Adadelta, rho=0.95, eps=1e-7),
    "sgd": partial(torch.optim.SGD, fused=True),
}
# PyTorch's seed and thread count belong to the process, and a Dask worker may run several folds at once.
_TORCH_LOCK = RLock()


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to learn. Adam and Adadelta have Keras's constants; Adadelta wants a `rate` of 1.

    The rate is halved, down to `min_rate`, when the training loss has not fallen for `patience` epochs.
    Training ends when the validation loss has not fallen for `stop_after` epochs.
    """

    epochs: int
    optimiser: Literal["adam", "adamw", "adadelta", "sgd"] = "adam"
    rate: float = 1e-3
    weight_decay: float = 0.0
    patience: int | None = None
    min_rate: float = 0.0
    stop_after: int | None = None


@dataclass
class Trained(Generic[Network]):
    """A trained network on the CPU, as it was after `epoch` (from 0), with each epoch's losses and rate."""

    network: Network
    epoch: int = 0
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)


def fit_network(
    build: Callable[[], Network],
    loss: Callable[..., Tensor],
    batches: Batches,
    schedule: Schedule,
    seed: int,
    validation: Sequence[Batch] = (),
    after_epoch: Callable[[Network], None] | None = None,
) -> Trained[Network]:
    """Train the network that `build` makes, on a GPU if there is one.

    `batches(rng)` gives one epoch. A batch is a tuple of arrays, and `loss(network, *batch)` gets them as
    tensors (floats as float32) and returns their mean loss. With
    `validation` batches the epoch with the lowest loss on them is kept, else the last.
    `after_epoch` sees the network in evaluation mode.
    """
    target_device = device()
    with seeded(seed):
        network, rng = build().to(target_device), np.random.default_rng(seed)
        optimiser = _OPTIMISERS[schedule.optimiser](
            [p for p in network.parameters() if p.requires_grad],
            lr=schedule.rate,
            weight_decay=schedule.weight_decay,
        )
        # PyTorch waits for one epoch more than its patience; Keras, which the papers used, does not.
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
            optimiser,
            factor=0.5,
            patience=(schedule.patience or schedule.epochs) - 1,
            threshold_mode="abs",
            min_lr=schedule.min_rate,
        )
        validation_batches = [tensors(batch, target_device) for batch in validation]
        trained, lowest_loss, best_weights = Trained(network), inf, None
        for epoch in progress(range(schedule.epochs), schedule.epochs, "Training"):
            trained.rates.append(optimiser.param_groups[0]["lr"])
            trained.losses.append(_train_epoch(network, loss, optimiser, batches(rng), target_device))
            plateau.step(trained.losses[-1])
            network.eval()
            with torch.no_grad():
                if validation_batches:
                    total = sum(float(loss(network, *batch)) * len(batch[0]) for batch in validation_batches)
                    trained.validation_losses.append(
                        total / sum(len(batch[0]) for batch in validation_batches)
                    )
                if after_epoch:
                    after_epoch(network)
            if not validation_batches:
                trained.epoch = epoch
            elif trained.validation_losses[-1] < lowest_loss:
                trained.epoch, lowest_loss, best_weights = (
                    epoch,
                    trained.validation_losses[-1],
                    weights_of(network),
                )
            elif epoch - trained.epoch >= (schedule.stop_after or inf):
                break
    network.cpu()
    if best_weights:
        load_weights(network, best_weights)
    return trained


def _train_epoch(
    network: nn.Module,
    loss: Callable[..., Tensor],
    optimiser: torch.optim.Optimizer,
    batches: Iterable[Batch],
    target_device: torch.device,
) -> float:
    """Take a step on each batch, and return the mean loss."""
    network.train()
    losses = []
    for batch in batches:
        optimiser.zero_grad()
        value = loss(network, *tensors(batch, target_device))
        value.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        losses.append(value.detach())
    if not isfinite(mean := float(torch.stack(losses).mean())):
        raise InputError("Training failed: the loss is not a number. Check the data for extreme values.")
    return mean


def minibatches(*arrays: NDArray[Any], size: int) -> Batches:
    """Epochs that visit each row of the arrays once, in random, nearly equal batches of about `size`."""

    def epoch(rng: np.random.Generator) -> Iterator[Batch]:
        # Equal batches leave no last one of a single row, which batch normalisation cannot take.
        rows = len(arrays[0])
        for part in np.array_split(rng.permutation(rows), max(1, round(rows / size))):
            yield [array[part] for array in arrays]

    return epoch


def in_order(*arrays: NDArray[Any], size: int = 512) -> list[Batch]:
    """The arrays' rows as batches, as for validation. No rows give no batches."""
    return [[array[at : at + size] for array in arrays] for at in range(0, len(arrays[0]), size)]


def outputs(network: Callable[..., Tensor], *arrays: NDArray[Any], size: int = 512) -> NDArray[np.float64]:
    """What a trained network, or a function of it, gives for each row of the arrays."""
    parameter = next(network.parameters(), None) if isinstance(network, nn.Module) else None
    target_device = torch.device("cpu") if parameter is None else parameter.device
    with torch.no_grad():
        parts = [
            network(*tensors(batch, target_device)) for batch in in_order(*arrays, size=size) or [arrays]
        ]
    return torch.cat(parts).cpu().numpy().astype(np.float64)


def tensors(batch: Batch, target_device: torch.device | None = None) -> list[Tensor]:
    """A batch on a device, with its floats as float32."""
    converted = []
    for part in batch:
        if isinstance(part, np.ndarray):
            part = part.astype(np.float32, copy=False) if part.dtype.kind == "f" else part
            # Workers get large arrays as read-only maps, which PyTorch will not wrap.
            part = torch.from_numpy(part if part.flags.writeable else part.copy())
        converted.append(part.to(target_device))
    return converted


def weights_of(network: nn.Module) -> Arrays:
    """A copy of all that the network has learned, as a model file holds it."""
    return {name: value.detach().cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: Network, arrays: Arrays) -> Network:
    """The network with these weights, ready to predict. Arrays that it has no name for are left alone."""
    try:
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    except RuntimeError as error:
        raise ValueError("its weights do not fit its network") from error
    return network.eval()


def parameter_count(network: nn.Module) -> int:
    """The number of trainable parameters."""
    return sum(p.numel() for p in network.parameters() if p.requires_grad)


def device() -> torch.device:
    """A CUDA GPU if PyTorch finds one, else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Run a block with PyTorch seeded and on one thread, so that results repeat on any number of cores."""
    with _TORCH_LOCK, torch.random.fork_rng(range(torch.cuda.device_count())):
        threads, repeatable = torch.get_num_threads(), torch.backends.cudnn.deterministic
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        torch.backends.cudnn.deterministic = True
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            torch.backends.cudnn.deterministic = repeatable
