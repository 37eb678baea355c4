"""The papers' recommender: gradient descent on a task's own codes, under a frozen network."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from groupwork.collaboration.advice.edits import Edit
from groupwork.collaboration.advice.moves import Moves
from groupwork.collaboration.models.rater import Rater
from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError
from groupwork.data.timeline import Timeline

MAX_STEPS, PATIENCE = 200, 15
STEP_SIZE, LOSS_TOLERANCE = 0.1, 0.01


@runtime_checkable
class Differentiable(Protocol):
    """A model that gives the gradient of its loss: one of the networks."""

    def loss_gradient(
        self, timeline: Timeline, layer: str, cells: Floats, target: int
    ) -> tuple[Floats, float, Floats]: ...


@dataclass(frozen=True, eq=False)
class Descent:
    """The outcome of a gradient descent.

    Attributes:
        edits: The changes to the task, after rounding each cell to one code.
        probabilities: (iterations, ratings) of the unrounded task along the way.
        losses: The loss at each iteration.
    """

    edits: list[Edit]
    probabilities: Floats
    losses: Floats


def differentiable(model: Rater | None) -> Differentiable:
    """The model, if it is a network. Otherwise an error says how to get one."""
    if not isinstance(model, Differentiable):
        raise InputError(
            "The gradient method needs a network. Make one with `groupwork train --method cnn` and pass it "
            "with --model, or leave out --method to use the search."
        )
    return model


def gradient(
    model: Rater, timeline: Timeline, layer: str, target: int, students: Collection[int]
) -> list[Edit]:
    """Find advice by gradient descent. This takes the place of the search with `--method gradient`."""
    return descend(model, timeline, layer, target, students).edits


def descend(model: Rater, timeline: Timeline, layer: str, target: int, students: Collection[int]) -> Descent:
    """Descend until the loss is about zero or no longer falls, then round each cell to its leading code."""
    track = timeline.tracks[layer]
    level = int(model.rate_cells(timeline, layer, track.cells[None]).levels[0])
    moves = Moves(track, students, target > level, model.known_codes(layer))
    blends, losses, path = [], [], []
    for blend, loss, probabilities in steps(model, timeline, layer, target, moves):
        blends.append(blend)
        losses.append(loss)
        path.append(probabilities)
        stalled = len(losses) > PATIENCE and min(losses[-PATIENCE:]) > 0.99 * min(losses[:-PATIENCE])
        if loss < LOSS_TOLERANCE or stalled:
            break
    lowest = int(np.argmin(losses))
    return Descent(
        rounded(moves, blends[lowest]), np.array(path[: lowest + 1]), np.array(losses[: lowest + 1])
    )


def steps(
    model: Rater, timeline: Timeline, layer: str, target: int, moves: Moves
) -> Iterator[tuple[Floats, float, Floats]]:
    """Run projected gradient descent, and yield each iteration's blend, loss and probabilities.

    A blend is (observed cells, codes + 1): the shares of the codes that the rubric's limits leave open to
    a cell, and last the share that stays as it was.
    """
    network, no_changes = differentiable(model), np.zeros((len(moves.student), len(moves.track.layer.codes)))
    last = ((0, 0), (0, 1))  # Pads with a last column, for "unchanged".
    allowed = np.pad(moves.allowed(moves.track.cells[None], no_changes[None])[0], last, constant_values=True)
    blend = np.pad(no_changes, last, constant_values=1)
    for _ in range(MAX_STEPS):
        cell_gradient, loss, probabilities = network.loss_gradient(
            timeline, layer, moves.blended(blend[:, :-1]), target
        )
        yield blend, loss, probabilities
        direction = np.where(allowed, np.pad(-moves.gains(cell_gradient[None])[0], last), -np.inf)
        direction -= direction.max(axis=1, keepdims=True)
        # The steepest cell that can still move sets the scale, so that no learning rate needs tuning.
        steepest = -direction[blend > 0].min(initial=0)
        if steepest < 1e-30:
            return
        blend = _project_onto_simplex(blend + (STEP_SIZE / steepest * direction).clip(-9))


def rounded(moves: Moves, blend: Floats) -> list[Edit]:
    """Round each cell to its leading code, the clearest first. One that the rubric rules out is skipped."""
    cells, taken = moves.track.cells[None].copy(), np.zeros((1, *blend[:, :-1].shape))
    for unit in np.argsort(-blend.max(axis=1), kind="stable"):
        code = blend[unit].argmax()
        for _ in range(int(moves.supply[unit]) if code < taken.shape[2] else 0):
            if moves.allowed(cells, taken)[0, unit, code]:
                moves.apply(cells, np.array([unit]), np.array([code]))
                taken[0, unit, code] += 1
    return moves.edits(taken[0])


def _project_onto_simplex(rows: Floats) -> Floats:
    """The nearest rows that are not negative and sum to 1."""
    excess = (-np.sort(-rows, axis=1)).cumsum(axis=1) - 1
    nearest: Floats = (rows - (excess / np.arange(1, rows.shape[1] + 1)).max(axis=1, keepdims=True)).clip(0)
    return nearest
