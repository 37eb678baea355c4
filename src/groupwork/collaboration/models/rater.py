"""The base class of the rating models: all that explanations, advice and reports need of one."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, ClassVar

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.data.timeline import Timeline
from groupwork.data.words import listing
from groupwork.learning.model import Model

MIN_IMPORTANCE_KEPT = 1 / 3


@dataclass(frozen=True, eq=False)
class Ratings:
    """For each case its level (0 is the worst) and its score (higher is better).

    `probabilities` is (cases, levels), or None for a rule that has not been fitted. `rate_cells` may leave
    them out too.
    """

    levels: Ints
    scores: Floats
    probabilities: Floats | None


@dataclass(frozen=True)
class Reason:
    """How far one feature moved a score from the model's reference score. `phrase` words it for a teacher."""

    layer: str
    feature: str
    effect: float
    phrase: str


@dataclass(eq=False, kw_only=True)
class Rater(Model):
    """A method that rates timelines from the `layers` of a rubric; by default from all that are coded.

    In `cells`, a first axis lists variants of one track's (students, steps, codes). A variant only moves
    a cell's time or events between codes: what was observed stays the same.
    """

    analysis = "collaboration"
    # The settings that reproduce the method's paper, however slow they are.
    papers_settings: ClassVar[dict[str, Any]] = {}

    rubric: Rubric = field(default_factory=builtin_rubric)
    layers: Sequence[str] = ()
    dimension: str = "quality"

    @property
    @abstractmethod
    def layers_(self) -> list[str]:
        """The layers that the model reads."""

    @abstractmethod
    def rate(self, timelines: Sequence[Timeline]) -> Ratings:
        """Each timeline's rating."""

    @abstractmethod
    def rate_cells(self, timeline: Timeline, layer: str, cells: Floats) -> Ratings:
        """The timeline's rating under each variant of one of its layers."""

    @abstractmethod
    def gradient(self, timeline: Timeline, layer: str, cells: Floats) -> Floats:
        """The gradient of each variant's score, in the shape of `cells`."""

    @abstractmethod
    def baseline_mix(self, layer: str) -> Floats:
        """The shares of a layer's codes that explanations compare with, such as the training data's."""

    @property
    def reliable(self) -> bool:
        """Whether this is the rubric's rule, or a model that beat its controls on held-out groups.

        Only these may rank groups and give advice.
        """
        return self.basis_ == "rubric" or bool(self.held_out_ and self.held_out_["beats_controls"])

    def importance(self, layer: str) -> float:
        """How much the model leans on a layer, compared with its others."""
        return 1.0

    def reasons(self, timeline: Timeline) -> tuple[float, list[Reason]] | None:
        """A reference score, and each feature's effect, which together make up the score.

        None for a model without readable features: it is explained by code instead.
        """
        return None

    def attributions(self, timeline: Timeline, layer: str, baseline: Floats) -> Floats | None:
        """Each cell's effect against the `baseline` cells, or None to have `gradient` integrated for it."""
        return None

    def attention(self, timeline: Timeline) -> tuple[float, Floats] | None:
        """The length of a step in seconds and each step's weight from 0 to 1, for a model that has any."""
        return None

    def remarks(self, timeline: Timeline) -> list[str]:
        """Clauses for the notes, on how the model coped with a task unlike those that it was fitted on."""
        return [
            f"the model cannot weigh {listing(codes)}, of which it had no example"
            for codes, _ in self.unseen_codes(timeline)
        ]

    def known_codes(self, layer: str) -> Mask:
        """For each of a layer's codes, whether the model has learned its effect."""
        return self.baseline_mix(layer) > 0

    def unseen_codes(self, timeline: Timeline) -> list[tuple[list[str], float]]:
        """For each layer with codes outside `known_codes`: their names, in quotes, and their share."""
        by_layer = []
        for name in filter(timeline.tracks.__contains__, self.layers_):
            track, known = timeline.tracks[name], self.known_codes(name)
            if not known.all() and (unseen := track.cells.sum(axis=(0, 1)) * ~known).any():
                codes = [f'"{code}"' for code in compress(track.layer.codes, unseen)]
                by_layer.append((codes, float(unseen.sum() / track.cells.sum())))
        return by_layer

    def can_rate_without(self, missing: Collection[str]) -> bool:
        """Whether a task that lacks these layers can be rated on the others."""
        kept = sum(self.importance(name) for name in self.layers_ if name not in missing)
        return kept >= MIN_IMPORTANCE_KEPT * sum(map(self.importance, self.layers_))
