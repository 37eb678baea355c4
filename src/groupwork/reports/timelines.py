"""What every timeline in a report shares: a colour and letters for each code, and the axis of time."""

import re
from dataclasses import dataclass

from groupwork.data.rubric import Layer
from groupwork.data.words import clock
from groupwork.reports.charts import code_colours, ink_on


@dataclass(frozen=True)
class Swatch:
    """How a code looks everywhere: `style` is its CSS class, and `letters` the cue besides its colour."""

    name: str
    letters: str
    colour: str
    ink: str
    style: str


def swatches(layer: Layer, number: int = 0) -> list[Swatch]:
    """A swatch for each code. `number` keeps the classes of a page's layers apart."""
    found: list[Swatch] = []
    for k, ((name, code), colour) in enumerate(zip(layer.codes.items(), code_colours(layer), strict=True)):
        words = re.findall(r"[^\W_]+", name) or [name]
        options = [
            code.short,
            "".join(w[0] for w in words[:2]).upper() if words[1:] else None,
            name[:2],
            name[:3],
        ]
        letters = next((o for o in options if o and all(o != s.letters for s in found)), str(k + 1))
        found.append(Swatch(name, letters, colour, ink_on(colour), f"c{number}-{k}"))
    return found


def ticks(duration_s: float) -> list[tuple[float, str]]:
    """Up to six round times, as (percent of the way along, text)."""
    gap = next((g for g in (10, 30, 60, 120, 300, 600, 1800, 3600) if duration_s <= 6 * g), 14_400)
    return [(100 * t / duration_s, clock(t)) for t in range(0, int(duration_s * 0.92) + 1, gap) if duration_s]
