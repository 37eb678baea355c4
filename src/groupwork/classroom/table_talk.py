"""What a table's stored talk means: shares of talk, moments, roles, and one thing to say.

The judgements are those of `groupwork listen`. What this adds is the classroom's: time that was not heard,
voices that were not known, students who moved, and the teacher's reviews.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.microphones import settings_of
from groupwork.classroom.store.roster import Student
from groupwork.classroom.store.talk import (
    MomentKind,
    Review,
    StoredUtterance,
    read_heard,
    read_reviews,
    read_utterances,
)
from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError
from groupwork.data.intervals import intersection, total_s, union, without
from groupwork.data.transcript import RECORDINGS, UNKNOWN_SPEAKER, UTTERANCES, Transcript
from groupwork.talk.listening.advice import Suggestion, suggestions
from groupwork.talk.listening.discussion import Discussion, interpret
from groupwork.talk.listening.moments import (
    Moment,
    dominant_speaker,
    hostile_moments,
    may_be_acted,
    off_topic_moments,
)
from groupwork.talk.listening.roles import RoleScheme, roles_by_step
from groupwork.talk.listening.utterances import Utterance
from groupwork.talk.participation import turns
from groupwork.talk.participation.summary import MOST_UNNAMED, Participation

# During a lesson, the board's moments and its one thing to say are about this much of the latest talk.
RECENT_S = 5 * 60
# A table has gone silent when no speech is found in this much of the latest sound.
SILENT_S = 2 * 60
# A student whose voice was known for less than this share of the time is never said to be left out.
WHOLLY_HEARD = 0.8
# During a lesson, nor is one whose voice has been known for less than this long. Their turn may yet come.
LEFT_OUT_AFTER_S = 3 * 60
# Students are described only if their voices were told apart for this share of the time since they enrolled.
LEAST_TOLD_APART = 0.5
_NO_TIME: Floats = np.empty((0, 2))
_JUDGEMENT_OF = {"hostile": "p_hostile", "off_topic": "p_off_topic"}


class TalkMoment(NamedTuple):
    """A stretch of talk for the teacher to confirm or reject. `quoted` has the utterances to show her."""

    kind: MomentKind
    start_s: float
    end_s: float
    student: str | None = None
    quoted: Sequence[StoredUtterance] = ()


@dataclass(frozen=True, eq=False)
class TableTalk:
    """One table's talk so far.

    Attributes:
        stored: Its utterances in order of start.
        heard: The (n, 2) times in which it was heard.
        known: For each student id, the times in which their voice was known at this table.
        reviews: The moments that the teacher has confirmed or rejected.
        over: Whether the lesson has ended, so that all of it counts as recent.
        topic: The task, in the teacher's words.
    """

    lesson: Lesson
    group: Group
    stored: Sequence[StoredUtterance]
    heard: Floats
    known: dict[str, Floats]
    reviews: Sequence[Review]
    over: bool
    topic: str

    @property
    def end_s(self) -> float:
        """When the sound that has been heard ends."""
        return float(self.heard[-1, 1])

    @property
    def heard_s(self) -> float:
        """How long the table was heard for."""
        return total_s(self.heard)

    @property
    def transcribed_share(self) -> float:
        """The share of the speech that was transcribed. It is below 1 when the laptop cannot keep up."""
        seconds = sum(u.end_s - u.start_s for u in self.stored)
        return sum(u.end_s - u.start_s for u in self.stored if u.words is not None) / (seconds or 1)

    def speaker(self, utterance: StoredUtterance) -> str:
        """The name of whoever said it."""
        return self.lesson.students[utterance.student_id].name if utterance.student_id else UNKNOWN_SPEAKER

    @cached_property
    def discussion(self) -> Discussion:
        """The whole of the talk, as `listen` reads it, without the moments that the teacher rejected."""
        utterances = list(self._utterances)
        participation = self._participation_since(0)
        heard = Discussion(
            self.group.name,
            self.lesson.name,
            self.end_s,
            topic=self.topic or None,
            utterances=utterances,
            participation=participation,
            heard_s=self.heard_s,
        )
        if not utterances:
            return replace(heard, unrated="No talk has been heard.")
        english = sum((u.words or 0) * (1 if u.english else -1) for u in self.stored) >= 0
        return interpret(heard, self._scheme, english)

    @cached_property
    def roles(self) -> list[tuple[str, str, Floats]]:
        """(student id, code, (n, 2) times). A role counts only while its student's voice was known."""
        discussion = self.discussion
        if discussion.unrated or not discussion.participation:
            return []
        partly = [s.student for s in discussion.participation.speakers if s.partly_recorded]
        roles = list(discussion.roles)
        if partly:
            counted = [m for m in discussion.moments if m.kind != "hostile" or not may_be_acted(self.topic)]
            roles += roles_by_step(discussion.utterances, counted, partly, self.end_s, self._scheme)
        times: dict[tuple[str, str], list[tuple[float, float]]] = {}
        for role in roles:
            times.setdefault((role.student, role.role), []).append((role.start_s, role.end_s))
        # If one voice did not take over after all, the voices were mixed up, and so were their roles.
        disputed = self._reviewed("dominant", confirmed=False)
        usable = {
            self.lesson.students[key].name: (key, without(own, disputed)) for key, own in self.known.items()
        }
        return [
            (usable[name][0], code, intersection(_union(spans), usable[name][1]))
            for (name, code), spans in times.items()
        ]

    def is_unconfirmed(self, code: str, start_s: float, end_s: float) -> bool:
        """Whether a role from talk rests on hostile or off-topic words that the teacher has not confirmed."""
        step_s = self._scheme.step_s
        return any(
            (moment.kind, code) in self._scheme.codes.items()
            and moment.start_s < end_s + step_s
            and start_s - step_s < moment.end_s
            for moment in self.word_moments
        )

    @cached_property
    def word_moments(self) -> list[TalkMoment]:
        """The hostile and off-topic moments that wait for the teacher's review, with their quotes."""
        return [
            TalkMoment(
                cast(MomentKind, moment.kind),
                moment.start_s,
                moment.end_s,
                moment.student,
                [self._utterances[utterance] for utterance in moment.quoted],
            )
            for moment in self._astray
            if not self._is_reviewed(moment.kind, moment.start_s, moment.end_s)
        ]

    @cached_property
    def moments(self) -> list[TalkMoment]:
        """All the moments that wait for the teacher's review, the latest last."""
        others = [m for m in self._participation_moments() if not self._is_reviewed(*m[:3])]
        return sorted([*self.word_moments, *others], key=lambda moment: moment.end_s)

    @property
    def recent_s(self) -> float:
        """When the talk that counts as recent begins."""
        return 0 if self.over else max(0, self.end_s - RECENT_S)

    @property
    def left_out(self) -> list[Student]:
        """The students at the table who were hardly heard or answered, while the others talked."""
        names = {moment.student for moment in self.discussion.of_kind("left_out")}
        disputed = len(self._reviewed("dominant", confirmed=False))
        return [
            student
            for student in self.group.present
            if student.name in names
            and not (student.exempt or disputed)
            and (self.over or total_s(self.known.get(student.id, _NO_TIME)) >= LEFT_OUT_AFTER_S)
        ]

    @cached_property
    def suggestion(self) -> Suggestion | None:
        """The most pressing thing to say about the recent talk, of those that name nobody who is spared."""
        whole, since_s = self.discussion, self.recent_s
        moments = [m for m in self._astray if m.end_s > since_s]
        participation = whole.participation
        if dominant := next((m for m in self._participation_moments() if m.kind == "dominant"), None):
            if self._is_reviewed(*dominant[:3], confirmed=False):
                participation = None
            else:
                participation = self._recent_participation
                moments.append(Moment("dominant", dominant.student, dominant.start_s, dominant.end_s))
        else:
            left_out = [student.name for student in self.left_out]
            moments += [moment for moment in whole.of_kind("left_out") if moment.student in left_out]
        utterances = [u for u in whole.utterances if u.end_s > since_s]
        recent = replace(whole, utterances=utterances, moments=moments, participation=participation)
        spared = [
            student.name
            for student in self.group.members
            if student.exempt
            or student.id in self.group.dismissed_ids
            or not (self.over or student in self.group.present)
        ]
        # In the first minute, every table has said too little.
        found = suggestions(recent) if moments or self.over or self.heard_s >= SILENT_S else []
        return next((s for s in found if not mentions(str(s), spared)), None)

    def _participation_moments(self) -> Iterator[TalkMoment]:
        participation = self._recent_participation
        if participation and participation.enough and (dominant := dominant_speaker(participation)):
            yield TalkMoment("dominant", participation.start_s, participation.end_s, dominant.student)
        silent_from_s = max([float(self.heard[-1, 0]), *(u.end_s for u in self.stored)])
        if not self.over and self.end_s - silent_from_s >= SILENT_S:
            yield TalkMoment("silent", silent_from_s, self.end_s)

    @cached_property
    def _recent_participation(self) -> Participation | None:
        if not self.recent_s:
            return self.discussion.participation
        participation = self._participation_since(self.recent_s)
        return participation if participation and participation.unnamed_share < MOST_UNNAMED else None

    def _participation_since(self, since_s: float) -> Participation | None:
        """Who took part, over the time in which any voices were known. None if it has too little talk."""
        named = _union([span for own in self.known.values() for span in own.tolist()])
        # Voices that can be told apart only now and then give scraps of the talk, whose shares mislead.
        since_known = intersection(self.heard, np.array([[named.min(initial=self.end_s), self.end_s]]))
        if total_s(named) < LEAST_TOLD_APART * total_s(since_known):
            return None
        named = intersection(named, np.array([[since_s, self.end_s]]))
        middles = [(u.start_s + u.end_s) / 2 for u in self.stored]
        inside = np.searchsorted(named.ravel(), middles, "right") % 2
        task = (self.group.name, self.lesson.name)
        said = [
            (*task, self.speaker(u), u.start_s, u.end_s, None)
            for u, is_inside in zip(self.stored, inside.tolist(), strict=True)
            if is_inside
        ]
        if not said:
            return None
        shares = {key: total_s(intersection(own, named)) / total_s(named) for key, own in self.known.items()}
        recordings = [
            (*task, self.lesson.students[key].name, share >= WHOLLY_HEARD, None)
            for key, share in shares.items()
            if share
        ]
        transcript = Transcript(
            "microphone",
            pl.DataFrame(said, UTTERANCES, orient="row"),
            recordings=pl.DataFrame(recordings, RECORDINGS, orient="row"),
        )
        return turns.participation(transcript.with_members([row[2] for row in recordings]))[0]

    @cached_property
    def _utterances(self) -> dict[Utterance, StoredUtterance]:
        """Each utterance as `listen` reads it. What the teacher rejected is judged harmless."""
        found = {}
        rejected = [r for r in self.reviews if not r.confirmed and r.kind in _JUDGEMENT_OF]
        for stored in self.stored:
            cleared = {_JUDGEMENT_OF[r.kind]: 0.0 for r in rejected if r.covers(stored.start_s, stored.end_s)}
            u = stored._replace(**cleared) if cleared else stored  # type: ignore[arg-type]
            judgements = (u.code, u.gives_reason, u.p_off_topic, u.p_hostile, u.words or 0)
            # The text is left out, so that no result changes when the words are erased.
            found[Utterance(self.speaker(u), u.start_s, u.end_s, None, *judgements, u.words is not None)] = u
        return found

    @cached_property
    def _astray(self) -> list[Moment]:
        utterances = list(self._utterances)
        hostile = hostile_moments(utterances)
        return [*hostile, *off_topic_moments(utterances, hostile)]

    @cached_property
    def _scheme(self) -> RoleScheme:
        """The codes that talk can give in the layer that is tapped. There may be none."""
        no_roles = RoleScheme(self.lesson.layer, 60, {})
        try:
            scheme = RoleScheme.of(self.lesson.rubric)
        except InputError:
            return no_roles
        return scheme if scheme.layer == self.lesson.layer else no_roles

    def _is_reviewed(self, kind: str, start_s: float, end_s: float, confirmed: bool | None = None) -> bool:
        return any(
            r.kind == kind and r.covers(start_s, end_s) and confirmed in (None, r.confirmed)
            for r in self.reviews
        )

    def _reviewed(self, kind: MomentKind, confirmed: bool) -> Floats:
        return _union(
            [(r.start_s, r.end_s) for r in self.reviews if (r.kind, r.confirmed) == (kind, confirmed)]
        )


def mentions(text: str, names: Sequence[str]) -> bool:
    """Whether a sentence has any of these names in it."""
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names)


def _union(spans: Sequence[Sequence[float]]) -> Floats:
    return union(*np.array(spans).T) if spans else _NO_TIME


def read_table_talk(db: Database, lesson: Lesson, group: Group, now: float | None = None) -> TableTalk | None:
    """A table's talk up to now, or None if it has not been heard."""
    with db.read() as connection:
        if not (heard := read_heard(connection, group.id)):
            return None
        stored, reviews = read_utterances(connection, group.id), read_reviews(connection, group.id)
    until_s = lesson.until(now) - lesson.started_at

    def times_of(student_id: str | None) -> Floats:
        own = _union([span for key, *span in heard if key == student_id])
        return intersection(own, np.array([[0, until_s]]))

    if not len(table := times_of(None)):
        return None
    known = {}
    for student in group.members:
        stays = np.array(group.stays[student.id]) - lesson.started_at
        if len(own := intersection(times_of(student.id), stays)):
            known[student.id] = own

    def attributed(utterance: StoredUtterance) -> StoredUtterance:
        """Talk is never a student's who was sitting elsewhere, whatever the voice sounded like."""
        middle_at = lesson.started_at + (utterance.start_s + utterance.end_s) / 2
        seated = utterance.student_id is None or group.stay_at(utterance.student_id, middle_at)
        return utterance if seated else utterance._replace(student_id=None)

    stored = [attributed(u) for u in stored if u.end_s <= until_s + 1]
    topic = settings_of(db, lesson.id).topic
    return TableTalk(lesson, group, stored, table, known, reviews, lesson.over(now), topic)
