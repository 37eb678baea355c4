"""The stretches of a discussion that are worth a teacher's hearing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any, Literal

from groupwork.data.transcript import UNKNOWN_SPEAKER
from groupwork.talk.listening.utterances import Utterance
from groupwork.talk.participation.summary import Participation, Speaker

Kind = Literal["hostile", "off_topic", "dominant", "left_out", "reasoning", "exchange"]

# Utterances further apart than this belong to different moments.
LONGEST_PAUSE_S = 30.0
# An accusation does harm, so one utterance is reported alone only when it is nearly certain. Otherwise
# a moment needs two likely ones, and then takes in the suspect ones around them.
HOSTILE_SUSPECT, HOSTILE_LIKELY, HOSTILE_ALONE = 0.25, 0.6, 0.93
# A passing remark is no drift: an off-topic moment is a run of likely utterances, of which this many, with
# this many words, have content and are very likely.
OFF_TOPIC_LIKELY, OFF_TOPIC_CERTAIN, OFF_TOPIC_UTTERANCES, OFF_TOPIC_WORDS = 0.6, 0.9, 4, 25
FEWEST_DOMINANT_S = 45.0
# A task like this may call for words that sound hostile, so they are shown but held against nobody.
_ACTED = re.compile(
    r"\b(bull(y|ies|ying)|insults?|name.calling|role.?play\w*|rehears\w+|act out|drama"
    r"|reproduct\w+|puberty|sex\w*)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Moment:
    """A stretch of talk of one `kind`. `student` is None where it is no one student's.

    `utterances` are those that it rests on, and `quoted` the few of them to show and play.
    """

    kind: Kind
    student: str | None
    start_s: float
    end_s: float
    utterances: Sequence[Utterance] = field(default=(), repr=False)
    quoted: Sequence[Utterance] = field(default=(), repr=False)

    @property
    def quote(self) -> str | None:
        return " / ".join(utterance.text for utterance in self.quoted if utterance.text) or None

    def record(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("kind", "student", "start_s", "end_s", "quote")}


def hostile_moments(utterances: Sequence[Utterance]) -> list[Moment]:
    """Where someone may have been insulted, threatened or shut out."""
    moments = []
    for run in _split_at_pauses([u for u in utterances if (u.p_hostile or 0) >= HOSTILE_SUSPECT]):
        chances = [u.p_hostile or 0 for u in run]
        if max(chances) >= HOSTILE_ALONE or sum(chance >= HOSTILE_LIKELY for chance in chances) >= 2:
            moments.append(_moment("hostile", run, chances))
    return moments


def may_be_acted(topic: str | None) -> bool:
    """Whether the task itself may have students say hostile things, as in a play or a lesson on bullying."""
    return bool(_ACTED.search(topic or ""))


def off_topic_moments(utterances: Sequence[Utterance], hostile: Sequence[Moment]) -> list[Moment]:
    """Where the talk may have left the task for a while. A quarrel is reported as a quarrel alone."""
    calm = [u for u in utterances if u.words and not any(m.start_s <= u.start_s < m.end_s for m in hostile)]
    moments = []
    # Only an utterance with content can bring the talk back to the task.
    telling = (u for u in calm if u.has_content or _is_off_topic(u))
    for off_topic, stretch in groupby(telling, _is_off_topic):
        for run in _split_at_pauses(list(stretch)) if off_topic else ():
            content = [u for u in run if u.has_content and (u.p_off_topic or 0) >= OFF_TOPIC_CERTAIN]
            if len(content) >= OFF_TOPIC_UTTERANCES and sum(u.words for u in content) >= OFF_TOPIC_WORDS:
                moments.append(_moment("off_topic", run, [(u.p_off_topic or 0) * u.has_content for u in run]))
    return moments


def dominant_speaker(participation: Participation) -> Speaker | None:
    """The student who led the talk, if there was enough of it to say so."""
    leader = participation.leader
    return leader if leader and leader.talk_s >= FEWEST_DOMINANT_S else None


def participation_moments(utterances: Sequence[Utterance], participation: Participation) -> list[Moment]:
    """A dominant student's longest utterance, and the fullest attempt of each student who may be left out."""
    speakers: list[tuple[Kind, Speaker]] = [("left_out", speaker) for speaker in participation.left_out]
    if dominant := dominant_speaker(participation):
        speakers.insert(0, ("dominant", dominant))
    moments = []
    for kind, speaker in speakers:
        own = [u for u in utterances if u.student == speaker.student]
        if longest := max(own, key=lambda u: (u.words, u.end_s - u.start_s), default=None):
            moments.append(Moment(kind, speaker.student, longest.start_s, longest.end_s, own, [longest]))
        else:
            moments.append(Moment(kind, speaker.student, participation.start_s, participation.end_s))
    return moments


def exchange_moments(on_task: Sequence[Utterance]) -> list[Moment]:
    """The best example, if there is one, of a student answering another: "reasoning" if with a reason."""
    content = [u for u in on_task if u.has_content]
    answers = [
        (before, answer)
        for before, answer in pairwise(content)
        if answer.student != before.student
        and answer.start_s - before.end_s < LONGEST_PAUSE_S / 3
        and max(before.p_hostile or 0, answer.p_hostile or 0) < HOSTILE_SUSPECT / 2
    ]
    if not answers:
        return []

    def worth(pair: tuple[Utterance, Utterance]) -> tuple[bool, bool, int]:
        before, answer = pair
        responds = answer.code == "Disagree" or before.code == "Ask"
        return bool(answer.gives_reason), responds, min(answer.words, 25)

    before, answer = pair = max(answers, key=worth)
    if answer.gives_reason:
        return [Moment("reasoning", _only_speaker([answer]), before.start_s, answer.end_s, pair, pair)]
    return [Moment("exchange", None, before.start_s, answer.end_s, pair, pair)]


def _is_off_topic(utterance: Utterance) -> bool:
    return (utterance.p_off_topic or 0) >= OFF_TOPIC_LIKELY


def _split_at_pauses(utterances: Sequence[Utterance]) -> Iterator[list[Utterance]]:
    run: list[Utterance] = []
    for utterance in utterances:
        if run and utterance.start_s - run[-1].end_s > LONGEST_PAUSE_S:
            yield run
            run = []
        run.append(utterance)
    if run:
        yield run


def _moment(kind: Kind, run: list[Utterance], strength: Sequence[float]) -> Moment:
    """A moment that quotes the three utterances in a row with the most strength."""
    first = max(range(max(len(run) - 2, 1)), key=lambda i: sum(strength[i : i + 3]))
    end_s = max(utterance.end_s for utterance in run)
    return Moment(kind, _only_speaker(run), run[0].start_s, end_s, run, run[first : first + 3])


def _only_speaker(utterances: Sequence[Utterance]) -> str | None:
    speakers = {utterance.student for utterance in utterances}
    return speakers.pop() if len(speakers) == 1 and UNKNOWN_SPEAKER not in speakers else None
