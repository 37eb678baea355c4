"""The papers' three networks and their loss. Each network gives (cases, ratings) logits."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from groupwork.data.arrays import Floats

# Of batch normalisation. Keras's momentum, 0.01, would lag behind through most of a short training.
_EPSILON, _MOMENTUM = 1e-3, 0.3


def loss_factors(targets: Floats, ordinal: bool, class_weights: Floats | None = None) -> Floats:
    """(cases, ratings): what a case's cross-entropy is multiplied by, for each rating that may be predicted.

    Args:
        targets: (cases, ratings), one-hot or mixed.
        ordinal: Add 1 to the factor for each rating by which the prediction misses.
        class_weights: A further factor for each true rating.
    """
    true = targets.argmax(axis=1)[:, None]
    factors: Floats = 1.0 + ordinal * np.abs(true - np.arange(targets.shape[1]))
    return factors if class_weights is None else factors * class_weights[true]


def cross_entropy(logits: Tensor, targets: Tensor, factors: Tensor) -> Tensor:
    """The mean loss against (cases, ratings) targets, each case weighted by its `loss_factors`."""
    weights = targets * factors.gather(1, logits.argmax(1, keepdim=True)) / -len(targets)
    return torch.dot(logits.log_softmax(1).view(-1), weights.view(-1))


def _dense(inputs: int, outputs: int) -> nn.Linear:
    """A linear layer, initialised as in Keras."""
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class MLP(nn.Module):
    """On (cases, codes) histograms: three ReLU layers of 500, with dropout 0.1, 0.2, 0.2 and 0.3."""

    def __init__(self, codes: int, ratings: int) -> None:
        super().__init__()
        self.dense = nn.ModuleList(_dense(*sizes) for sizes in pairwise((codes, 500, 500, 500, ratings)))
        self.dropout = nn.ModuleList(nn.Dropout(share) for share in (0.1, 0.2, 0.2, 0.3))

    def forward(self, x: Tensor) -> Tensor:
        for dropout, dense in zip(self.dropout, self.dense, strict=True):
            x = dense(dropout(x))
            if dense is not self.dense[-1]:
                x = x.relu_()
        return x


class _BatchNorm(nn.BatchNorm1d):
    """Averages its first batches evenly, so that its starting statistics do not spoil the first epochs."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, _EPSILON)
        self.batches_seen = 0

    def forward(self, input: Tensor) -> Tensor:
        if self.training:
            self.batches_seen += 1
            self.momentum = max(1 / self.batches_seen, _MOMENTUM)
        return super().forward(input)


class _SameConv(nn.Conv1d):
    """A convolution that keeps the number of steps, padded and initialised as in Keras."""

    def __init__(self, inputs: int, filters: int, kernel: int) -> None:
        super().__init__(inputs, filters, kernel, padding=(kernel - 1) // 2)
        nn.init.xavier_uniform_(self.weight)
        assert self.bias is not None
        nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        # An even kernel needs one step more on the right. PyTorch's own "same" warns about that.
        is_even = self.kernel_size[0] % 2 == 0
        return super().forward(nn.functional.pad(input, (0, 1)) if is_even else input)


class _ResidualBlock(nn.Module):
    def __init__(self, inputs: int, filters: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            *(_SameConv(inputs, filters, 8), _BatchNorm(filters), nn.ReLU(inplace=True)),
            *(_SameConv(filters, filters, 5), _BatchNorm(filters), nn.ReLU(inplace=True)),
            *(_SameConv(filters, filters, 3), _BatchNorm(filters)),
        )
        projection = [_SameConv(inputs, filters, 1)] if inputs != filters else []
        self.shortcut = nn.Sequential(*projection, _BatchNorm(filters))

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(self.path(x) + self.shortcut(x))


class ResNet(nn.Module):
    """On (cases, steps, seats, channels): three residual blocks of 64, 128 and 128 filters over time.

    The last (cases, filters, steps) feature maps pass through `maps`, where Grad-CAM reads them.
    """

    def __init__(self, width: int, ratings: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(_ResidualBlock(*sizes) for sizes in pairwise((width, 64, 128, 128))))
        self.maps, self.head = nn.Identity(), _dense(128, ratings)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.maps(self.blocks(x.flatten(2).transpose(1, 2))).mean(2))
        return logits


class CNN(nn.Module):
    """On (cases, steps, seats, channels): filters `height` steps long that span all seats, then pooling.

    `width` is seats times channels. `maps` is as in the ResNet. The convolution is a linear layer over
    windows of steps: on a CPU that trains about 1.4 times as fast as `nn.Conv1d`, with the same result.
    """

    def __init__(self, width: int, ratings: int, filters: int, height: int) -> None:
        super().__init__()
        self.width, self.height = width, height
        self.filters = nn.Linear(height * width, filters)
        nn.init.xavier_uniform_(self.filters.weight.view(filters, 1, -1))
        nn.init.zeros_(self.filters.bias)
        self.norm, self.maps, self.head = _BatchNorm(filters), nn.Identity(), _dense(filters, ratings)

    def forward(self, x: Tensor) -> Tensor:
        windows = x.flatten(1).unfold(1, self.height * self.width, self.width)
        activations = self.norm(self.filters(windows.flatten(0, 1))).relu_()
        maps = self.maps(activations.unflatten(0, windows.shape[:2]).transpose(1, 2))
        # Summing in the order in which the maps lie in memory is several times as fast.
        logits: Tensor = self.head(maps.transpose(1, 2).sum(1) / windows.shape[1])
        return logits
