"""The one thing that the board suggests saying to a group."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from groupwork.classroom.observations import GroupObservations
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.roster import Student
from groupwork.classroom.store.taps import Tap
from groupwork.collaboration.advice.wording import Situation, is_most_of_group, wordings
from groupwork.collaboration.rating.task import RatedTask

# Words that she has chosen to say stay in view for this long, and their student gets no other advice.
ACCEPTED_S = 300


@dataclass(frozen=True)
class Tip:
    """Words for one student or, where `student` is None, for the whole group.

    `wordings` are ways to say it, the best first. `seen` has the codes that it answers, by student id.
    """

    student: Student | None
    wordings: list[str]
    seen: dict[str, str] = field(default_factory=dict)

    def fits(self, latest: Mapping[str, Tap]) -> bool:
        """Whether its students' last taps still say what it answers."""
        return all(key in latest and latest[key].code == code for key, code in self.seen.items())

    def fresh_wordings(self, lesson: Lesson) -> list[str]:
        """The wordings, with those that she has said to other groups last."""
        said_at = {r.words: r.at for group in lesson.groups.values() for r in group.replies if r.accepted}
        return sorted(self.wordings, key=lambda words: said_at.get(words, 0))


def unadvisable_ids(group: Group, now: float) -> set[str | None]:
    """The students who get no advice just now. None stands for the group as a whole."""
    just_advised = {reply.student_id for reply in group.replies if now < reply.at + ACCEPTED_S}
    others = {student.id for student in group.members if student.exempt or student not in group.present}
    return group.dismissed_ids | just_advised | others


def choose_tip(
    observed: GroupObservations, task: RatedTask, latest: Mapping[str, Tap], now: float
) -> Tip | None:
    """While the lesson runs, words about what students were last seen doing; after it, the report's."""
    lesson, group = observed.lesson, observed.group
    if lesson.over(now):
        if not (task.advice and task.advice.prompt):
            return None
        name, words = task.advice.prompt
        return Tip(next((student for student in observed.students if student.name == name), None), [words])
    spared = unadvisable_ids(group, now)
    doing = {
        s: code
        for s in group.present
        if s.id not in spared and s.id in latest and (code := latest[s.id].code)
    }
    said = {reply.words for reply in group.replies if reply.accepted}
    variant = list(lesson.groups).index(group.id)
    for student, seen, wanted in _changes_wanted(lesson, task, doing):
        alike = [other for other, code in doing.items() if code == seen]
        whole_group = None not in spared and is_most_of_group(len(alike), len(group.present))
        for students in [alike, [student]] if whole_group else [[student]]:
            lasted_s = min(_lasted_s(observed, each.id, seen) for each in students)
            found = wordings(
                lesson.scheme, Situation(seen, wanted, len(students) > 1, lasted_s), said, variant
            )
            plain = f"Could you try the part of {wanted}?"
            if not found and len(students) == 1 and wanted != seen and plain not in said:
                found = [plain]
            if found:
                addressed = student if len(students) == 1 else None
                return Tip(addressed, found, {each.id: seen for each in students})
    return None


def _changes_wanted(
    lesson: Lesson, task: RatedTask, doing: Mapping[Student, str]
) -> Iterator[tuple[Student, str, str]]:
    """Students with their present code and a better one, the most promising first.

    First come those whom the advice on the whole activity would change, then those who are doing
    something that it would change in another student, or that the rubric never suggests.
    """
    by_student = task.advice.by_student if task.advice and doing else {}
    changes = [change for own in by_student.values() for change in own]
    students = {student.name: student for student in doing}
    for change in changes:
        if change.student in students and doing[students[change.student]] == change.old:
            yield students[change.student], change.old, change.new
    better = {change.old: change.new for change in changes}
    for student, code in sorted(doing.items(), key=lambda entry: lesson.scheme.codes[entry[1]].suggest):
        if code in better or not lesson.scheme.codes[code].suggest:
            yield student, code, better.get(code, code)


def _lasted_s(observed: GroupObservations, student_id: str, code: str) -> float:
    """For how long a student has had this code at every visit."""
    own = (span for span in reversed(observed.spans) if span.student_id == student_id)
    run = list(takewhile(lambda span: span.code == code, own))
    return run[0].end_s - run[-1].start_s if run else 0
