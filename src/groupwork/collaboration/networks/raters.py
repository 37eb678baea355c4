"""The methods `mlp`, `resnet` and `cnn`."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from groupwork.collaboration.networks.architectures import CNN, MLP, ResNet
from groupwork.collaboration.networks.augmentation import Floats32, Samples, draw_epoch
from groupwork.collaboration.networks.network_rater import NetworkRater
from groupwork.collaboration.networks.representations import Grid, Histogram, in_fixed_segments
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError
from groupwork.data.timeline import Timeline
from groupwork.learning.estimator import Arrays

MAX_NUMBERS = 100_000_000
_PATH_POINTS = 24
# The papers name this search but not its values.
_LONG_TRAINING: dict[str, Any] = {
    "epochs": 500,
    "stop_after": None,
    "search": {"patience": [10, 25, 50], "min_rate": [1e-4, 1e-5]},
}


@dataclass(eq=False, kw_only=True)
class MLPRater(NetworkRater):
    """A multi-layer perceptron on histograms, sampled every `sample_s` seconds or exact."""

    method = "mlp"
    papers_settings: ClassVar[dict[str, Any]] = {**_LONG_TRAINING, "sample_s": 0.1}

    sample_s: PositiveFloat | None = None

    @property
    def representation_(self) -> Histogram:
        return Histogram(self._layers, self.sample_s)

    def _fit_inputs(self, timelines: Sequence[Timeline]) -> Floats32:
        return np.concatenate([self.representation_.encode(t) for t in timelines], dtype=np.float32)

    def _build(self) -> MLP:
        return MLP(self.representation_.channels, len(self.labels_))


@dataclass(eq=False, kw_only=True)
class GridRater(NetworkRater):
    """A network over steps and seats, sized for the longest task and largest group in training."""

    permute: bool = False

    @property
    def representation_(self) -> Grid:
        return Grid(self._layers, self.integers_)

    def _integer_layers(self, timelines: Sequence[Timeline]) -> list[str]:
        """The layers whose codes are encoded as integers, not as shares."""
        return []

    @property
    def _min_steps(self) -> int:
        return 2

    def _fit_inputs(self, timelines: Sequence[Timeline]) -> Floats32:
        self.integers_ = self._integer_layers(timelines)
        grid = self.representation_
        self.steps_ = max(self._min_steps, *map(grid.steps, timelines))
        self.seats_ = max(len(timeline.students) for timeline in timelines)
        shape = (len(timelines), self.steps_, self.seats_, grid.channels)
        if np.prod(shape) > MAX_NUMBERS:
            raise InputError(
                f"{shape[0]:,} tasks of up to {shape[1]:,} steps and {shape[2]} students are too large "
                f"for the {self.method}. Raise step_s in the rubric, or choose fewer layers with --layer."
            )
        inputs = np.tile(grid.empty.astype(np.float32), (*shape[:3], 1))
        for padded_task, timeline in zip(inputs, timelines, strict=True):
            padded_task[: grid.steps(timeline), : len(timeline.students)] = grid.encode(timeline)[0]
        return inputs

    def _draw_epoch(self, rng: np.random.Generator, levels: Ints) -> Samples:
        samples = draw_epoch(rng, levels, self.seats_, self.mixup, self.threshold)
        if not self.permute:
            samples.seats[:] = np.arange(self.seats_)
        return samples

    def padded_views(self, encoded: Tensor) -> Tensor:
        """(variants, views, steps, seats, channels), padded with empty steps and seats. Nothing is cut.

        Pooling over time lets a network read a longer task whole. A larger group is read in as many views as
        it has students, each with the next few of them, so that all count alike.
        """
        variants, steps, students, _ = encoded.shape
        empty = torch.tensor(self.representation_.empty, dtype=encoded.dtype)
        padded = empty.repeat(variants, max(steps, self.steps_), max(students, self.seats_), 1)
        padded[:, :steps, :students] = encoded
        if students <= self.seats_:
            return padded[:, None]
        return padded[
            :, :, (torch.arange(students)[:, None] + torch.arange(self.seats_)) % students
        ].swapaxes(1, 2)

    def log_probabilities(self, encoded: Tensor) -> Tensor:
        views = self.padded_views(encoded)
        by_view = super().log_probabilities(views.flatten(0, 1)).view(*views.shape[:2], len(self.labels_))
        mean: Tensor = by_view.logsumexp(1) - log(views.shape[1])
        return mean

    def attention(self, timeline: Timeline) -> tuple[float, Floats]:
        """Grad-CAM for the predicted rating: a weight for each step of the task, scaled to at most 1."""
        from captum.attr import LayerGradCam

        views = self.padded_views(torch.tensor(self.representation_.encode(timeline), dtype=torch.float32))[0]
        cam = LayerGradCam(self.network_, self.network_.maps)
        maps = cam.attribute(views, target=int(self.rate([timeline]).levels[0]), relu_attributions=True)
        positions = maps.detach().double().mean(dim=(0, 1)).numpy()
        # A filter's position stands for all the steps that it covers.
        covered = np.ones(views.shape[1] - len(positions) + 1)
        steps = np.convolve(positions, covered) / np.convolve(np.ones(len(positions)), covered)
        weights: Floats = steps[: self.representation_.steps(timeline)]
        return self.representation_.step_s, weights / (weights.max() or 1)

    def remarks(self, timeline: Timeline) -> list[str]:
        grid, remarks = self.representation_, super().remarks(timeline)
        if grid.steps(timeline) > self.steps_:
            remarks.append("the model read a longer task than any that it learned from, to its end")
        if len(timeline.students) > self.seats_:
            remarks.append(
                f"the group is larger than any that the model learned from, so it read {self.seats_} "
                "students at a time and averaged its answers"
            )
        return remarks

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = super().state()
        return arrays, facts | {"integers": self.integers_, "steps": self.steps_, "seats": self.seats_}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.integers_, self.steps_, self.seats_ = facts["integers"], facts["steps"], facts["seats"]
        super().restore(arrays, facts)


@dataclass(eq=False, kw_only=True)
class ResNetRater(GridRater):
    """A residual network over time.

    `codes` says how it reads a layer: as "integers" (the papers' roles), as "shares" of each step (their
    behaviours), or by default as integers where the layer was coded step by step and mixup is off.
    """

    method = "resnet"
    papers_settings: ClassVar[dict[str, Any]] = _LONG_TRAINING

    balanced: bool = True
    epochs: PositiveInt = 30
    stop_after: PositiveInt | None = 6
    codes: Literal["auto", "integers", "shares"] = "auto"

    def _integer_layers(self, timelines: Sequence[Timeline]) -> list[str]:
        if self.codes == "auto":
            return [name for name in self.layers_ if not self.mixup and in_fixed_segments(timelines, name)]
        if self.codes == "integers" and self.mixup:
            raise InputError("Codes' numbers cannot be mixed. Set mixup to 0, or codes to shares.")
        return self.layers_ if self.codes == "integers" else []

    def attributions(self, timeline: Timeline, layer: str, usual: Floats) -> Floats | None:
        """Integrated gradients for a layer that is encoded as integers; None for any other.

        The path runs between the encodings, since a code's number jumps as the cells change smoothly.
        """
        if layer not in self.integers_:
            return None
        grid = self.representation_
        start, end = grid.encode(timeline, layer, usual[None]), grid.encode(timeline)
        path = start + (np.arange(_PATH_POINTS)[:, None, None, None] + 0.5) / _PATH_POINTS * (end - start)
        return grid.spread_over_cells(
            timeline, layer, ((end - start)[0] * self._score_gradient(path).mean(0)).sum(2).T
        )

    def _build(self) -> ResNet:
        return ResNet(self.seats_ * self.representation_.channels, len(self.labels_))

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = super().state()
        return _kernels_transposed(arrays), facts

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        super().restore(_kernels_transposed(arrays), facts)


def _kernels_transposed(arrays: Arrays) -> Arrays:
    """Convert convolution kernels between PyTorch's (filters, inputs, steps) and a model file's reverse."""
    return {name: array.T if array.ndim == 3 else array for name, array in arrays.items()}


@dataclass(eq=False, kw_only=True)
class CNNRater(GridRater):
    """One convolution of `filters` that span all students and `height` steps."""

    method = "cnn"
    papers_settings: ClassVar[dict[str, Any]] = {
        "epochs": 100,
        "mixup": 25_000,
        "stop_after": None,
        "search": {"filters": [1, 6, 24, 96], "height": [1, 2, 4]},
    }

    filters: PositiveInt = 24
    height: PositiveInt = 2
    permute: bool = True
    mixup: NonNegativeInt = 250
    batch: PositiveInt | None = 64

    @property
    def _min_steps(self) -> int:
        return max(2, self.height)

    def _build(self) -> CNN:
        filters, height = (self.chosen_.get(name, getattr(self, name)) for name in ("filters", "height"))
        return CNN(self.seats_ * self.representation_.channels, len(self.labels_), filters, height)
