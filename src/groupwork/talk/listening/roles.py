"""Each student's role in each minute, from what they said in it.

Talk can show five things of a student, the rubric's `TalkRole`s. The rubric says which of its codes each is.
Silence is never off-task or solo work: a silent student is following while the group talks about the task,
and otherwise gets no role.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric, TalkRole
from groupwork.data.transcript import WORD_S
from groupwork.talk.listening.moments import Moment
from groupwork.talk.listening.utterances import Utterance

if TYPE_CHECKING:
    from groupwork.talk.roles.detector import RoleDetector

# In a minute with fewer words than this from the whole group, nobody gets a role.
FEWEST_GROUP_WORDS = 12
# A student contributes with this many words of ideas, questions, objections or steering.
FEWEST_OWN_WORDS = 5
# In a hostile moment, a student is hostile only for an utterance of their own that is this likely to be.
HOSTILE_OWN = 0.5
ADDING_CODES = ("Contribute", "Ask", "Disagree", "Steer")
# An utterance this long adds something whatever its code, as in "Yes, and we could also...".
LONG_UTTERANCE_WORDS = 9


@dataclass(frozen=True)
class Role:
    """A student's role from one time to another, by the rubric's name for it."""

    student: str
    start_s: float
    end_s: float
    role: str


@dataclass(frozen=True)
class RoleScheme:
    """The rubric's layer of roles, its time step, and its code for each thing that talk can show."""

    layer: str
    step_s: float
    codes: dict[TalkRole, str]

    @classmethod
    def learned(cls, detector: "RoleDetector") -> "RoleScheme":
        """A trained detector's layer. It gives the roles itself, so no code stands for anything here."""
        return cls(detector.layer, detector.rubric.layers[detector.layer].step_s, {})

    @classmethod
    def of(cls, rubric: Rubric) -> "RoleScheme":
        for name, layer in rubric.layers.items():
            codes = {role: code for code, about in layer.codes.items() for role in about.talk}
            if codes and layer.kind == "state":
                # A rubric with no code for steering counts it as contributing.
                steering: dict[TalkRole, str] = (
                    {"steering": codes["contributing"]} if "contributing" in codes else {}
                )
                return cls(name, layer.step_s, steering | codes)
        raise InputError(
            f'The rubric "{rubric.name}" does not say which of its codes talk may give. Add, for example, '
            'talk = "contributing" to a code. The others are steering, following, off_topic and hostile.'
        )


def time_steps(duration_s: float, step_s: float) -> list[tuple[float, float]]:
    """Steps from 0 to the duration. A last step of under half the length joins the one before it."""
    starts = [step_s * i for i in range(max(round(duration_s / step_s), 1))]
    return list(zip(starts, [*starts[1:], duration_s], strict=True))


def talking_steps(
    utterances: Sequence[Utterance], duration_s: float, step_s: float
) -> Iterator[tuple[float, float, list[tuple[Utterance, float]]]]:
    """Each step with enough talk to judge: its start, end, and (utterance, its words within the step)."""
    steps = time_steps(duration_s, step_s)
    starts = np.array([start for start, _ in steps])
    spoken: dict[int, list[tuple[Utterance, float]]] = defaultdict(list)
    for utterance in utterances:
        length_s = max(utterance.end_s - utterance.start_s, 1e-3)
        # Speech in which no words were found is still speech, and counts for as many as would fill it.
        words = utterance.words or length_s / WORD_S
        first, last = np.searchsorted(starts, [utterance.start_s, utterance.start_s + length_s], "right") - 1
        for i in range(max(first, 0), last + 1):
            within_s = min(utterance.start_s + length_s, steps[i][1]) - max(utterance.start_s, steps[i][0])
            if within_s > 0:
                spoken[i].append((utterance, words * within_s / length_s))
    for i, (start_s, end_s) in enumerate(steps):
        if sum(words for _, words in spoken[i]) >= FEWEST_GROUP_WORDS * min(step_s, end_s - start_s) / 60:
            yield start_s, end_s, spoken[i]


def roles_by_step(
    utterances: Sequence[Utterance],
    moments: Sequence[Moment],
    students: Collection[str],
    duration_s: float,
    scheme: RoleScheme,
) -> list[Role]:
    """The students' roles, by student and then time. Hostile and off-topic roles need `moments`."""
    hostile, off_topic = (
        {utterance for moment in moments if moment.kind == kind for utterance in moment.utterances}
        for kind in ("hostile", "off_topic")
    )
    roles = [
        Role(student, start_s, end_s, scheme.codes[role])
        for start_s, end_s, spoken in talking_steps(utterances, duration_s, scheme.step_s)
        for student, role in _roles_in_step(spoken, students, hostile, off_topic).items()
        if role in scheme.codes
    ]
    return sorted(roles, key=lambda role: (role.student, role.start_s))


def _roles_in_step(
    spoken: list[tuple[Utterance, float]],
    students: Collection[str],
    hostile: set[Utterance],
    off_topic: set[Utterance],
) -> dict[str, TalkRole]:
    astray, adding, steering = (defaultdict[str, float](float) for _ in range(3))
    on_task, astray_words, unkind = 0.0, 0.0, set()
    for utterance, words in spoken:
        # Blaming a student takes more than having spoken during a quarrel.
        if utterance in hostile and (utterance.p_hostile or 0) >= HOSTILE_OWN:
            unkind.add(utterance.student)
        if utterance in hostile or utterance in off_topic:
            astray_words += words
            astray[utterance.student] += words * (utterance in off_topic)
            continue
        on_task += words * bool(utterance.words)
        if _adds_something(utterance):
            adding[utterance.student] += words
            steering[utterance.student] += words * (utterance.code == "Steer")
    group_on_task = on_task > astray_words
    guide = max(steering, key=steering.__getitem__, default=None)
    roles: dict[str, TalkRole] = {}
    for student in students:
        if student in unkind:
            roles[student] = "hostile"
        elif astray[student] > adding[student]:
            roles[student] = "off_topic"
        elif adding[student] >= FEWEST_OWN_WORDS and on_task:
            steers = student == guide and steering[student] >= FEWEST_OWN_WORDS
            roles[student] = "steering" if steers else "contributing"
        elif group_on_task:
            roles[student] = "following"
    return roles


def _adds_something(utterance: Utterance) -> bool:
    if not utterance.words:
        return utterance.end_s - utterance.start_s >= LONG_UTTERANCE_WORDS * WORD_S
    return utterance.words >= LONG_UTTERANCE_WORDS or (utterance.words > 1 and utterance.code in ADDING_CODES)
