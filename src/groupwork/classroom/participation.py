"""How each student took part, and who may be left out."""

from collections.abc import Iterable, Sequence

from groupwork.classroom.store.taps import Span
from groupwork.data.intervals import already_covered_s
from groupwork.data.rubric import Layer

RECENT_S = 20 * 60
LEAST_S = 120
# A code counts as joining in if its weight is in the top quarter of the layer's range.
JOINING = 0.75
OWN_SHARE, OTHERS_SHARE = 0.1, 0.5
# Equally many taps differ by the seconds between them.
AS_MUCH = 0.9
Amounts = dict[str, float]


def amounts(observed: Iterable[Span], since_s: float = 0) -> dict[str, Amounts]:
    """Each student's seconds in each code, or number of events. Two observers' time together counts once."""
    found: dict[str, Amounts] = {}
    recent = [span for span in observed if span.end_s >= since_s]
    starts, ends = [max(span.start_s, since_s) for span in recent], [span.end_s for span in recent]
    repeated = already_covered_s(starts, ends, [span.student_id for span in recent]).tolist()
    for (student, _, code, start_s, end_s), repeated_s in zip(recent, repeated, strict=True):
        amount = 1.0 if start_s == end_s else end_s - max(start_s, since_s) - repeated_s
        if amount > 1e-5:
            own = found.setdefault(student, {})
            own[code] = own.get(code, 0) + amount
    return found


def commonest(own: Amounts) -> list[str]:
    """The code seen most, with any that were seen about as much."""
    return [code for code, amount in own.items() if amount >= AS_MUCH * max(own.values())]


def _joining(layer: Layer) -> set[str]:
    weights = layer.weights or [0.0] * len(layer.codes)
    bar = min(weights) + JOINING * (max(weights) - min(weights))
    return {code for code, weight in zip(layer.codes, weights, strict=True) if weight >= bar}


def left_out(layer: Layer, observed: Sequence[Span]) -> list[str]:
    """The students who were seen for a while and hardly joined in, while the others did."""
    if layer.kind == "event" or not observed:  # Without states, not seen and not taking part look alike.
        return []
    joining = _joining(layer)
    shares = {
        student: sum(seconds for code, seconds in own.items() if code in joining) / sum(own.values())
        for student, own in amounts(observed, max(span.end_s for span in observed) - RECENT_S).items()
        if sum(own.values()) >= LEAST_S
    }
    total, others = sum(shares.values()), len(shares) - 1
    return [
        s
        for s, share in shares.items()
        if others and share <= OWN_SHARE and total - share >= OTHERS_SHARE * others
    ]
