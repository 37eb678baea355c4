"""A card for each student: one strength and one next step, with no rating, blame or classmate's name."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from groupwork.data.arrays import Floats
from groupwork.data.rubric import Layer
from groupwork.data.timeline import Timeline
from groupwork.data.transcript import UNKNOWN_SPEAKER

# A code is praised from this share of a student's time, and an unwanted one is addressed from the next.
MIN_PRAISED_SHARE = 0.05
MIN_HABIT_SHARE = 0.25
# From this mean weight (0 to 1) a student does well already, and is asked to try something new.
DOING_WELL = 0.85
WELCOME = "There is a place for your ideas in your group."


@dataclass(frozen=True)
class Card:
    """`role` is the code to try next time. It and `next_step` are None for a student exempt from advice."""

    group: str
    student: str
    strength: str
    next_step: str | None
    role: str | None


def student_cards(
    timelines: Iterable[Timeline],
    name: str,
    layer: Layer,
    exempt: Collection[tuple[str, str]],
    evidence: Iterable[Timeline],
) -> list[Card]:
    """Make a card for each student who was observed for a step or more, over all tasks.

    Args:
        timelines: The tasks, which say who gets a card.
        name: The name of the layer to use, and `layer` its codes. It needs weights or `strength` texts.
        exempt: (group, student) pairs who get no next step.
        evidence: The same tasks with only the codes that a card's words may rest on.
    """
    if not layer.weights and not any(code.strength for code in layer.codes.values()):
        return []
    usable = _amounts_by_student(evidence, name)
    cards, assigned = [], Counter[tuple[str, str | None]]()
    for (group, student), observed in _amounts_by_student(timelines, name).items():
        if observed.sum() < 1 - 1e-9 or student == UNKNOWN_SPEAKER:
            continue
        amounts = usable.get((group, student), np.zeros_like(observed))
        shares = dict(zip(layer.codes, (amounts / observed.sum()).tolist(), strict=True))
        filled = {code for code, about in layer.codes.items() if assigned[group, code] == about.at_most}
        role = None if (group, student) in exempt else _next_role(layer, shares, filled)
        assigned[group, role] += 1
        praised, strength = _praised_code(layer, shares, role), WELCOME
        if praised:
            strength = layer.codes[praised].strength or f'You took the part of "{praised}" in your group.'
        cards.append(Card(group, student, strength, role and _next_step(layer, shares, role, praised), role))
    return cards


def _amounts_by_student(timelines: Iterable[Timeline], layer: str) -> dict[tuple[str, str], Floats]:
    """For each (group, student), the steps or events in each of a layer's codes, over all tasks."""
    totals: dict[tuple[str, str], Floats] = {}
    for timeline in timelines:
        if layer in timeline.tracks:
            by_student = timeline.tracks[layer].cells.sum(axis=1)
            for student, amounts in zip(timeline.students, by_student, strict=True):
                totals[timeline.group, student] = totals.get((timeline.group, student), 0) + amounts
    return totals


def _scaled_weights(layer: Layer) -> dict[str, float]:
    """Each code's weight, from 0 for the worst to 1 for the best; all 1 where the layer has no weights."""
    weights = np.array(layer.weights or [0.0] * len(layer.codes))
    scaled = (weights - weights.min()) / np.ptp(weights) if layer.weights else weights + 1
    return dict(zip(layer.codes, scaled.tolist(), strict=True))


def _praised_code(layer: Layer, shares: dict[str, float], next_role: str | None) -> str | None:
    """The good code to praise, by its share and weight. One that few may take at once counts double.

    The `next_role` is praised too only if no other good code was seen more.
    """
    weights = _scaled_weights(layer)
    good = {name: c for name, c in layer.codes.items() if c.strength or (c.suggest and weights[name] > 0.5)}
    merits = {
        name: shares[name] * (0.05 + weights[name] ** 3) * (2 if c.at_most else 1) for name, c in good.items()
    }
    if next_role in merits and any(shares[name] > shares[next_role] for name in merits):
        del merits[next_role]
    seen = (name for name in merits if shares[name] >= MIN_PRAISED_SHARE)
    return max(seen, key=merits.__getitem__, default=None)


def _next_role(layer: Layer, shares: dict[str, float], filled: set[str]) -> str | None:
    """The best role not yet `filled` or, for a student who does well already, the least tried good one."""
    weights = _scaled_weights(layer)
    codes = {name: c for name, c in layer.codes.items() if c.suggest and not c.needs and name not in filled}
    if sum(shares[name] * weights[name] for name in shares) < DOING_WELL:
        return max(codes, key=lambda name: (weights[name], not codes[name].at_most), default=None)
    good = [name for name in codes if weights[name] > 0.5]
    return min(good, key=lambda name: shares[name] - weights[name], default=None)


def _next_step(layer: Layer, shares: dict[str, float], role: str, praised: str | None) -> str:
    """The prompt for getting out of an unwanted habit if the student has one, else the prompt for `role`."""
    habits = [
        name
        for name, c in layer.codes.items()
        if not c.suggest and c.prompt and shares[name] >= MIN_HABIT_SHARE
    ]
    name = max(habits, key=shares.__getitem__, default=role)
    prompt = layer.codes[name].prompt
    if name == praised == role:
        return f"Do this even more often. {prompt or ''}".strip()
    return prompt or f'Try the part of "{role}".'
