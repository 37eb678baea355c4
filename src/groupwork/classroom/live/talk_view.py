"""A table's talk as the teacher reads it, as JSON values for the board, Why? and the report."""

from typing import Any

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.microphones import settings_of, without_consent
from groupwork.classroom.store.talk import Microphone, MomentKind, State
from groupwork.classroom.table_talk import TableTalk, TalkMoment, mentions
from groupwork.data.words import clock
from groupwork.talk.listening.discussion import TOO_QUIET

View = dict[str, Any]
# A microphone has dropped off when nothing has come from it for this long.
DROPPED_S = 25
MOMENTS_ON_A_CARD = 2
TALK_CAUTION = (
    "Ratings from talk have not been checked against teachers' ratings. "
    "A model wrote down and judged the words, and it can be wrong."
)
HEADINGS: dict[MomentKind, str] = {
    "hostile": "Some words may have been unkind",
    "off_topic": "The talk may have left the task",
    "dominant": "One voice may have taken over",
    "silent": "The table has gone silent",
}
_TROUBLE: dict[State | None, str] = {
    "paused": "The microphone is paused.",
    "unclear": "Cannot be heard well: the voices sound alike. Put the microphone in the middle of the table.",
    "muted": "Cannot be heard: the microphone gives no sound. It may be covered or muted.",
    "overloaded": "The laptop cannot keep up, so some of this table's sound is skipped.",
}


def microphone_status(
    db: Database, lesson: Lesson, group: Group, microphone: Microphone | None, now: float
) -> View | None:
    """What a table's microphone is doing, and whether that is `trouble`. None if microphones are off."""
    if lesson.over(now) or not group.present or not settings_of(db, lesson.id).turned_on:
        return None
    if without_consent(db, lesson, group):
        return {"text": "The microphone cannot be used at this table.", "trouble": False}
    if lesson.simulated and (microphone is None or microphone.state is None):
        return {"text": "Listening (simulated).", "trouble": False}
    if microphone is None or microphone.state in (None, "recording"):
        return {"text": "The microphone has not been started.", "trouble": False}
    if microphone.state != "paused" and now - microphone.at > DROPPED_S:
        return {"text": "The microphone has dropped off. Check its screen and the Wi-Fi.", "trouble": True}
    return {"text": _TROUBLE.get(microphone.state, "Listening."), "trouble": microphone.state in _TROUBLE}


def talk_view(talk: TableTalk, now: float, names: bool = True, everything: bool = False) -> View:
    """A table's shares of talk, its moments and one thing to say.

    Without `names` it holds no student's name or words. With `everything` it has all the moments that wait
    for a review, and not only the latest.
    """
    discussion, suggestion = talk.discussion, talk.suggestion
    speakers = discussion.participation.speakers if discussion.participation and names else []
    moments = [m for m in talk.moments if everything or m.end_s > talk.recent_s]
    if not everything:
        moments = sorted(moments, key=lambda moment: moment.kind == "hostile")[-MOMENTS_ON_A_CARD:]
    if suggestion and not names and mentions(str(suggestion), [s.name for s in talk.group.members]):
        suggestion = None
    too_early = discussion.unrated == TOO_QUIET and not suggestion
    return {
        "heard": _how_much_heard(talk, now),
        "heard_until_s": round(talk.end_s, 2),
        "words_until_s": round(max((u.end_s for u in talk.stored if u.words is not None), default=0), 2),
        "unrated": None if too_early else discussion.unrated,
        "shares": [{"name": s.student, "share": round(s.share, 3), "percent": s.percent} for s in speakers],
        "moments": [_moment(talk, moment, names) for moment in reversed(moments)],
        "more": len(talk.moments) - len(moments),
        "noticed": suggestion and suggestion.noticed,
        "action": suggestion and suggestion.action,
    }


def _how_much_heard(talk: TableTalk, now: float) -> str:
    elapsed_min = max(1, round((talk.lesson.until(now) - talk.lesson.started_at) / 60))
    text = f"Heard {round(talk.heard_s / 60) if talk.heard_s >= 60 else 'under 1'} of {elapsed_min} min"
    share = round(talk.transcribed_share, 1)
    # The latest talk always waits for its words.
    is_sampled = talk.stored and share < 0.9 and (talk.over or talk.heard_s > 3 * 60)
    return f"{text}; words from about {share:.0%} of the talk" if is_sampled else text


def _moment(talk: TableTalk, moment: TalkMoment, names: bool) -> View:
    text = f"{HEADINGS[moment.kind]}, from {clock(moment.start_s)}."
    named = [
        student for student in talk.group.members if student.name == moment.student and not student.exempt
    ]
    if moment.kind == "dominant":
        text = f"{moment.student if names and named else 'One voice'} may have taken over the talk."
    return {
        "kind": moment.kind,
        "start_s": moment.start_s,
        "end_s": moment.end_s,
        "text": text,
        "quotes": [{"who": talk.speaker(u), "words": u.text} for u in moment.quoted if u.text and names],
    }
