"""The board as the teacher reads it: the groups in order of need, as JSON values for the page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import inf
from typing import Any

from groupwork.classroom.extension import Note
from groupwork.classroom.live.board import Board
from groupwork.classroom.live.talk_view import TALK_CAUTION, microphone_status, talk_view
from groupwork.classroom.live.tips import ACCEPTED_S, unadvisable_ids
from groupwork.classroom.observations import counts_until
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.roster import Student
from groupwork.classroom.store.taps import late_taps
from groupwork.classroom.store.teacher_input import mark_seen
from groupwork.classroom.table_talk import TableTalk, mentions
from groupwork.data.words import count, listing

View = dict[str, Any]


def board_view(board: Board, now: float, notes: Mapping[str, Sequence[Note]], names: bool = True) -> View:
    """What the page shows. `notes` are the extensions' lines, by group id.

    Without `names`, the view holds nothing about any one student.
    """
    lesson = board.lesson
    groups = sorted((g for g in lesson.groups.values() if g.members), key=lambda g: _need(board, g, now))
    mark_seen(board.db, [group for group in groups if board.app_rating(group)])
    cards = [_card(board, group, now, notes.get(group.id, []), names) for group in groups]
    return {
        "over": lesson.over(now),
        "late": len(late_taps(board.db, lesson)),
        "headline": _headline(lesson, [card for card in cards if not card["emptied"]], now),
        "visit": _longest_wait(board, now),
        "basis": board.teacher_models.basis(lesson),
        "caution": board.model.caution if board.model else None,
        "talk_caution": TALK_CAUTION if any(card["talk"] for card in cards) else None,
        "groups": cards,
    }


def _level(board: Board, group: Group) -> int | None:
    rating = group.own_rating or board.app_rating(group)
    return board.lesson.rubric.quality.index(rating) if rating else None


def _is_emptied(lesson: Lesson, group: Group, now: float) -> bool:
    """Whether everyone has left a group of a running lesson, so that there is nobody to go to."""
    return not group.present and not lesson.over(now)


def _need(board: Board, group: Group, now: float) -> tuple[bool, float, float]:
    """A sort key: the lowest rating first, and within it the lowest score. Emptied groups come last."""
    level, task = _level(board, group), board.monitors[group.id].task
    score = task.score if task and board.app_rating(group) else None
    return (
        _is_emptied(board.lesson, group, now),
        inf if level is None else level,
        inf if score is None else score,
    )


def _card(board: Board, group: Group, now: float, further_notes: Sequence[Note], names: bool) -> View:
    lesson, monitor, level = board.lesson, board.monitors[group.id], _level(board, group)
    veiled = lesson.hides_app_rating(group) and monitor.task is not None and monitor.task.quality is not None
    emptied, notes = _is_emptied(lesson, group, now), list(further_notes)
    if left_out := [student.name for student in monitor.observed.left_out] if monitor.observed else []:
        be = "have been" if lesson.over(now) else "be"
        text = f"{listing(left_out)} seldom joined in while the others did, and may {be} left out."
        notes.insert(0, Note(text, personal=True, alert=True))
    can_improve = level is not None and level + 1 < len(lesson.rubric.quality)
    return {
        "id": group.id,
        "name": group.name,
        "level": level,
        "rating": _no_rating(board, group, veiled) if level is None else lesson.rubric.quality[level],
        "own_rating": group.own_rating,
        "app_rating": board.app_rating(group),
        "veiled": veiled,
        "emptied": emptied,
        "observed": "Everyone has left this group" if emptied else _how_much_observed(board, group, now),
        "taps": monitor.counted,
        "source": monitor.observed.source if monitor.observed and board.app_rating(group) else None,
        "microphone": microphone_status(board.db, lesson, group, board.microphones.get(group.id), now),
        "talk": monitor.talk and _talk(monitor.talk, now, names, left_out),
        "tip": _tip(board, group, now, names) if can_improve and not emptied else None,
        "dismissed": [
            {"id": reply.id, "who": lesson.students[reply.student_id].name if reply.student_id else None}
            for reply in group.replies
            if names and not reply.accepted
        ],
        "notes": [asdict(note) for note in notes if names or not note.personal],
        "students": [_student(board, group, student, now) for student in group.present if names],
    }


def _talk(talk: TableTalk, now: float, names: bool, left_out: Sequence[str]) -> View:
    """The table's talk, without what a moment or the note on being `left_out` already says on its card."""
    view = talk_view(talk, now, names)
    noticed = view["noticed"] or ""
    in_note = "left out" in noticed and mentions(noticed, left_out)
    if in_note or noticed in [moment["text"] for moment in view["moments"]]:
        view["noticed"] = None
    return view


def _student(board: Board, group: Group, student: Student, now: float) -> View:
    """A student's last code, which is `fresh` while the tap still counts."""
    tap = board.monitors[group.id].latest.get(student.id)
    fresh = tap is not None and not board.lesson.over(now) and now < (counts_until(board.lesson, tap) or 0)
    return {"name": student.name, "code": tap and tap.code, "fresh": fresh}


def _no_rating(board: Board, group: Group, veiled: bool) -> str:
    lesson, monitor = board.lesson, board.monitors[group.id]
    if veiled:
        return "Your rating first"
    if not (lesson.scheme.weights and lesson.rubric.quality) and board.model is None:
        return "No rating"
    if monitor.talk and not monitor.counted:
        if not monitor.talk.discussion.unrated:
            return "Too little heard"
        return "Not rated" if lesson.over() else "Not rated yet"
    return "Rating..." if monitor.counted and monitor.rated_at < 0 and board.behind else "Too little observed"


def _how_much_observed(board: Board, group: Group, now: float) -> str:
    lesson, monitor = board.lesson, board.monitors[group.id]
    if monitor.visited_at is None or monitor.observed is None:
        return "Not visited" if lesson.over(now) else "Not visited yet"
    total = sum(sum(amounts.values()) for amounts in monitor.observed.amounts.values())
    text = count(round(total), "event")
    if lesson.scheme.kind == "state":
        each_s = total / max(1, len(monitor.observed.students))
        elapsed_min = max(1, round((lesson.until(now) - lesson.started_at) / 60))
        verb = "Observed or heard" if monitor.talk else "Observed"
        text = f"{verb} {round(each_s / 60) if each_s >= 60 else 'under 1'} of {elapsed_min} min"
    return text if lesson.over(now) else f"{text}; visited {_ago(now - monitor.visited_at)}"


def _tip(board: Board, group: Group, now: float, names: bool) -> View | None:
    """What to say and to whom. `open` means that the teacher can still accept or dismiss it."""
    lesson, monitor = board.lesson, board.monitors[group.id]

    def view(lead: str, student: Student | None, wordings: list[str], is_open: bool = False) -> View:
        who = "the group" if student is None else student.name if names else "one student"
        return {
            "lead": f"{lead} say to {who}:",
            "words": wordings[0],
            "other_words": wordings[1:],
            "student": student.id if student and is_open else None,
            "open": is_open,
        }

    tip = monitor.tip
    if lesson.over(now):
        return view("Next time, you could", tip.student, tip.wordings) if tip else None
    advisable = {student.id: student for student in group.present if not student.exempt}
    for reply in reversed(group.replies):
        if reply.accepted and now < reply.at + ACCEPTED_S and reply.student_id in (None, *advisable):
            return view("You chose to", advisable.get(reply.student_id or ""), [reply.words])
    # The monitor may not have caught up with a reply or a tap of a moment ago.
    if tip is None or not tip.fits(monitor.latest):
        return None
    if (tip.student.id if tip.student else None) in unadvisable_ids(group, now):
        return None
    return view("You could", tip.student, tip.fresh_wordings(lesson), is_open=names)


def _headline(lesson: Lesson, cards: Sequence[View], now: float) -> str:
    rated, over = [card for card in cards if card["level"] is not None], lesson.over(now)
    if not rated and any(card["veiled"] for card in cards):
        return "Give your own rating, and the app will show its own."
    if not rated:
        return "No group was rated." if over else "No group is rated yet."
    all_rated = len(rated) == len(cards)
    if 2 * rated[0]["level"] > len(lesson.rubric.quality) - 1:
        if over:
            return "Every group did well." if all_rated else "The rated groups did well."
        return "Every group is doing well." if all_rated else "The rated groups are doing well."
    lowest = listing([card["name"] for card in rated if card["level"] == rated[0]["level"]], 4)
    return (
        f"{lowest} may {'have needed' if over else 'need'} you most{'' if all_rated else ', of those rated'}."
    )


def _longest_wait(board: Board, now: float) -> str | None:
    groups = [group for group in board.lesson.groups.values() if group.present]
    if board.lesson.over(now) or not groups:
        return None
    group = min(groups, key=lambda group: board.monitors[group.id].visited_at or 0)
    visited_at = board.monitors[group.id].visited_at
    if visited_at is None:
        return f"{group.name} has not been visited yet."
    waited_s = now - visited_at
    return f"{group.name} has waited longest: last visited {_ago(waited_s)}." if waited_s >= 60 else None


def _ago(seconds: float) -> str:
    return "just now" if seconds < 60 else f"{int(seconds // 60)} min ago"
