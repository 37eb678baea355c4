"""What a teacher could say, chosen from the rubric's wordings to fit the situation."""

from collections.abc import Collection
from dataclasses import dataclass

from groupwork.data.rubric import Layer

# From this many seconds on, what was seen counts as lasting and gets the firmer wordings.
LASTING_S = 240
WHOLE_GROUP_ADDRESS = "the group"


@dataclass(frozen=True)
class Situation:
    """What the words are to change.

    Attributes:
        seen: The code that was observed.
        wanted: The code that would be better.
        whole_group: Whether the words are for the whole group. Otherwise they are for one student.
        lasted_s: For how long `seen` has gone on.
    """

    seen: str
    wanted: str
    whole_group: bool = False
    lasted_s: float = 0


def is_most_of_group(students: int, group_size: int) -> bool:
    """Whether so many students do the same thing that it is better to speak to the whole group."""
    return students > max(1, group_size / 2)


def wordings(
    layer: Layer, situation: Situation, already_said: Collection[str] = (), variant: int = 0
) -> list[str]:
    """The rubric's wordings for a situation, the best fitting first. The list may be empty.

    Wordings in `already_said` are left out. `variant` picks which of the equally fitting wordings comes
    first, so that groups in the same situation need not get the same sentence.
    """
    seen, wanted = layer.codes[situation.seen], layer.codes[situation.wanted]
    found: list[str] = []
    # The words of a code that is never suggested are about getting out of it, so they come first.
    for code in [wanted] if seen.suggest else [seen, wanted]:
        if situation.whole_group:
            brief, lasting = code.wordings.group, code.wordings.group_lasting
        else:
            brief = (*filter(None, [code.prompt]), *code.wordings.student)
            lasting = code.wordings.student_lasting
        for choices in [lasting, brief] if situation.lasted_s >= LASTING_S else [brief]:
            found += [choices[(variant + i) % len(choices)] for i in range(len(choices))]
    return [words for words in dict.fromkeys(found) if words not in already_said]
