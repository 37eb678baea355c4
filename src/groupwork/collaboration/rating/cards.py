"""A card for each student: one strength and one next step, with no rating, blame or classmate's name."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from groupwork.data.arrays import Floats
from groupwork.data.rubric import Layer
from groupwork.data.timeline import Timeline
from groupwork.data.transcript import UNKNOWN_SPEAKER

HABIT = 0.25
SETTLED = 0.85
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
    timelines: Iterable[Timeline], name: str, layer: Layer, exempt: Collection[tuple[str, str]] = ()
) -> list[Card]:
    """Cards from one layer's codes over all tasks, for each student who was seen for a step or more."""
    if not layer.weights and not any(code.strength for code in layer.codes.values()):
        return []
    seen: dict[tuple[str, str], Floats] = {}
    for timeline in timelines:
        if name in timeline.tracks:
            for student, amounts in zip(
                timeline.students, timeline.tracks[name].cells.sum(axis=1), strict=True
            ):
                seen[timeline.group, student] = seen.get((timeline.group, student), 0) + amounts
    cards, given = [], Counter[tuple[str, str]]()
    for (group, student), amounts in seen.items():
        if amounts.sum() < 1 - 1e-9 or student == UNKNOWN_SPEAKER:
            continue
        full = {code for code, about in layer.codes.items() if given[group, code] == about.at_most}
        shares = dict(zip(layer.codes, (amounts / amounts.sum()).tolist(), strict=True))
        role = None if (group, student) in exempt else _next_role(layer, shares, full)
        given[group, role or ""] += 1
        praised = _strength(layer, shares, role)
        strength = (
            layer.codes[praised].strength or f'You took the part of "{praised}" in your group.'
            if praised
            else WELCOME
        )
        cards.append(Card(group, student, strength, role and _next_step(layer, shares, role, praised), role))
    return cards


def _weights(layer: Layer) -> dict[str, float]:
    """From 0 for the worst code to 1 for the best; all 1 where the layer has no weights."""
    weights = np.array(layer.weights or [0.0] * len(layer.codes))
    scaled = (weights - weights.min()) / np.ptp(weights) if layer.weights else weights + 1
    return dict(zip(layer.codes, scaled.tolist(), strict=True))


def _strength(layer: Layer, shares: dict[str, float], role: str | None) -> str | None:
    """Something good that was really seen. A part that few may take at once counts double.

    It is the `role` to try next only if nothing else that is good was seen more.
    """
    weights = _weights(layer)
    good = {name: c for name, c in layer.codes.items() if c.strength or (c.suggest and weights[name] > 0.5)}
    merits = {
        name: shares[name] * (0.05 + weights[name] ** 3) * (2 if c.at_most else 1) for name, c in good.items()
    }
    if role in merits and any(shares[name] > shares[role] for name in merits):
        del merits[role]
    return max((name for name in merits if shares[name] >= 0.05), key=merits.__getitem__, default=None)


def _next_role(layer: Layer, shares: dict[str, float], full: set[str]) -> str | None:
    """The best part that anyone may take, or for a student who is there already, the least tried good one."""
    weights = _weights(layer)
    codes = {n: c for n, c in layer.codes.items() if c.suggest and not c.needs and n not in full}
    if sum(shares[name] * weights[name] for name in shares) < SETTLED:
        return max(codes, key=lambda name: (weights[name], not codes[name].at_most), default=None)
    good = [name for name in codes if weights[name] > 0.5]
    return min(good, key=lambda name: shares[name] - weights[name], default=None)


def _next_step(layer: Layer, shares: dict[str, float], role: str, praised: str | None) -> str:
    habits = [name for name, c in layer.codes.items() if not c.suggest and c.prompt and shares[name] >= HABIT]
    name = max(habits, key=shares.__getitem__, default=role)
    prompt = layer.codes[name].prompt
    if name == praised == role:
        return f"Do this even more often. {prompt or ''}".strip()
    return prompt or f'Try the part of "{role}".'
