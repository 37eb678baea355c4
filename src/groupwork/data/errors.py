"""InputError, which all bad input raises, and the means to report many faults at once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from groupwork.data.words import listing

FAULTS_SHOWN, PLACES_SHOWN, VALUES_SHOWN = 200, 3, 10
_WITH_PLACE = re.compile(
    r'(.{1,300}?), ((?:row|line|annotation) \d+|tier ".{0,300}?", [\d:]+): (.*)', re.DOTALL
)


class InputError(ValueError):
    """One or more faults in what the user gave. Each names the place, the value and how to correct it."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return self.faults[0]
        lines = [f"{len(self.faults)} things to mend:", *(f"- {f}" for f in self.faults[:FAULTS_SHOWN])]
        if len(self.faults) > FAULTS_SHOWN:
            lines.append(f"...and {len(self.faults) - FAULTS_SHOWN} more.")
        return "\n".join(lines)


class Faults(list[str]):
    """Gathers faults, so that the user sees them all at once."""

    @contextmanager
    def gather(self) -> Iterator[None]:
        """Keep the faults that the block raises, and carry on after it."""
        try:
            yield
        except InputError as error:
            self.extend(error.faults)

    def raise_any(self) -> None:
        """Raise one InputError with all the faults, if there are any."""
        if self:
            raise InputError(*_summarise_repeats(dict.fromkeys(self)))


def _summarise_repeats(faults: Iterable[str]) -> Iterator[str]:
    """Give a message that occurs in many places once, with its first places and a count of the rest."""
    kinds: defaultdict[str, defaultdict[str, list[re.Match[str]]]] = defaultdict(lambda: defaultdict(list))
    for fault in faults:
        if located := _WITH_PLACE.fullmatch(fault):
            kinds[re.sub(r"[\d.]*\d", "0", located[3])][located[3]].append(located)
        else:
            kinds[fault][fault] = []
    for kind, by_message in kinds.items():
        # Many faults that differ only in their numbers are one, such as times in the wrong unit.
        varied = len(by_message) > VALUES_SHOWN
        for repeats in (
            [[m for found in by_message.values() for m in found]] if varied else by_message.values()
        ):
            if len(repeats) <= PLACES_SHOWN:
                yield from [located[0] for located in repeats] or [kind]
                continue
            file, place, words = repeats[0].groups()
            others = [m[2] if m[1] == file else f"{m[1]}, {m[2]}" for m in repeats[1:PLACES_SHOWN]]
            rest = listing([*others, f"{len(repeats) - PLACES_SHOWN:,} more"])
            yield f"{file}, {place} ({'likewise' if varied else 'also'} {rest}): {words}"


def suggest(value: str, choices: Iterable[str]) -> str:
    """A sentence to follow "X is unknown": the nearest of the choices, or else a list of them."""
    from difflib import get_close_matches

    by_key = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(value.casefold()[:200], by_key, n=1)
    near = near or [key for key in by_key if len(value) > 2 and value.casefold() in key]
    if near:
        return f'Did you mean "{by_key[near[0]]}"?'
    names = list(by_key.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:25])}{', ...' if len(names) > 25 else '.'}"


def choose(value: str, choices: Iterable[str], what: str) -> str:
    """The choice that `value` names, in any letter case.

    If there is none, raises InputError with the message '"value" is not {what}' and a suggestion.
    """
    choices = list(choices)
    for choice in choices:
        if choice.casefold() == value.strip().casefold():
            return choice
    raise InputError(f'"{value}" is not {what}. {suggest(value, choices)}')
