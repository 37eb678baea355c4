"""One group as the board follows it: its latest taps, a steady rating, and one thing to say."""

from math import inf

from groupwork.classroom.live.tips import ACCEPTED_S, Tip, choose_tip, unadvisable_ids
from groupwork.classroom.observations import GroupObservations, counts_until, observe_group
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.taps import Tap
from groupwork.classroom.table_talk import TableTalk
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.rating.task import RatedTask

# A tap that has just been made covers no time yet, so it cannot move the rating before the next turn.
RATE_EVERY_S = 5
# The shown rating moves only if it would also have moved at each of these many seconds ago.
STEADY_S = (10, 20, 30)
TIP_LASTS_S = 60


class GroupMonitor:
    """Keeps a group's taps in memory, and rates the group again only when that could change something.

    Attributes:
        latest: Each student's last tap that counts, by student id.
        counted: The number of taps that count.
        talk: What has been heard of the group. `talk_version` says how new it is.
        observed: The group's observations when it was last rated.
        task: The rating that is shown, or None before anything is observed.
        tip: What the teacher could say. `tip_due` means that `advise` has to choose it again.
    """

    def __init__(self) -> None:
        self.latest: dict[str, Tap] = {}
        self.counted = 0
        self.talk: TableTalk | None = None
        self.talk_version: object = None
        self.observed: GroupObservations | None = None
        self.task: RatedTask | None = None
        self.tip: Tip | None = None
        self.tip_due = False
        self.rated_at = self._tip_at = -inf
        self._taps: dict[str, Tap] = {}
        self._codes: dict[str, str | None] = {}
        self._seating: object = None
        self._inputs: object = None
        self._corrected = False

    @property
    def visited_at(self) -> float | None:
        """The time of the group's last tap."""
        return max((tap.at for tap in self.latest.values()), default=None)

    def add_taps(self, lesson: Lesson, group: Group, taps: list[Tap], now: float) -> None:
        """Take in new and corrected taps. Call it after every change of the lesson too, with none."""
        corrected = any(tap.id in self._taps for tap in taps)
        self._taps.update((tap.id, tap) for tap in taps)
        reseated, self._seating = group.stays != self._seating, group.stays
        if corrected or reseated:
            self.latest, self.counted, self._corrected = {}, 0, True
            taps = list(self._taps.values())
        for tap in taps:
            if counts_until(lesson, tap) is not None:
                self.counted += 1
                self.latest[tap.student_id] = max(tap, self.latest.get(tap.student_id, tap))
        at_once = self.task is None or lesson.over(now)
        if self._corrected or any(at_once or tap.at < now - RATE_EVERY_S for tap in taps):
            self.rated_at = -inf

    def hear(self, talk: TableTalk | None, version: object) -> None:
        """Take in the table's talk as it now stands. A review by the teacher counts as a correction."""
        self._corrected |= (talk and talk.reviews) != (self.talk and self.talk.reviews)
        self.talk, self.talk_version = talk, version

    def due(self, lesson: Lesson, group: Group, model: Rater | None, now: float) -> bool:
        """Whether `rate` has anything new to work with."""
        inputs = (group.members, group.replies, lesson.over(now), lesson.ended_at, model)
        if inputs != self._inputs:
            self._inputs, self.rated_at, self._corrected = inputs, -inf, True
        if lesson.ended_at is not None:
            return self.rated_at == -inf
        settled_at = min((self.visited_at or 0) + lesson.hold_s, lesson.until(now)) + max(STEADY_S)
        accepted_until = max((reply.at + ACCEPTED_S for reply in group.replies), default=0)
        return self.rated_at < min(max(settled_at, accepted_until), now - RATE_EVERY_S)

    def rate(self, lesson: Lesson, group: Group, model: Rater | None, now: float) -> None:
        """Rate the group, but keep the shown rating while the new one has not yet held for a while."""
        spared = () if lesson.over(now) else unadvisable_ids(group, now)

        def observed_until(until: float) -> GroupObservations:
            return observe_group(lesson, group, self._taps.values(), until, self.talk)

        self.observed = observed_until(lesson.until(now))
        task = self.observed.rate(model, spared)
        shown, level = _level(self.task), _level(task)
        wavering = False
        if not (shown is None or level is None or level == shown or self._corrected or lesson.over(now)):
            earlier = (_level(observed_until(now - back_s).rate(model)) for back_s in STEADY_S)
            wavering = any(then is None or (then - shown) * (level - shown) <= 0 for then in earlier)
        if not wavering:
            self.task = task
        codes_before, self._codes = self._codes, {key: tap.code for key, tap in self.latest.items()}
        outdated = not self.tip.fits(self.latest) if self.tip else codes_before != self._codes
        expired = any(self.rated_at < reply.at + ACCEPTED_S <= now for reply in group.replies)
        if (
            outdated
            or expired
            or self._corrected
            or _level(self.task) != shown
            or now >= self._tip_at + TIP_LASTS_S
        ):
            self._tip_at, self.tip_due = now, True
        self.rated_at, self._corrected = now, False

    def advise(self, now: float) -> None:
        """Choose the tip that `rate` has called for. That can take ten times as long as a rating."""
        self.tip, self.tip_due = None, False
        if self.observed and self.task:
            self.tip = choose_tip(self.observed, self.task, self.latest, now)


def _level(task: RatedTask | None) -> int | None:
    return task.level if task else None
