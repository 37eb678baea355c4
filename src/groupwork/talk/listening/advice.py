"""One thing for the teacher to say, fitted to what happened in the talk."""

from dataclasses import dataclass

from groupwork.data.words import clock, listing
from groupwork.talk.listening.discussion import ONE_VOICE, TOO_QUIET, Discussion
from groupwork.talk.listening.moments import Moment, dominant_speaker, may_be_acted

# Drifting for less than this share of the talk matters less than someone's being left out.
MUCH_OFF_TOPIC = 0.25
_TENTHS = {6: "six tenths", 7: "seven tenths", 8: "eight tenths", 9: "nine tenths", 10: "nearly all"}


@dataclass(frozen=True)
class Suggestion:
    """What was `noticed`, and the `action` that the teacher could take."""

    noticed: str
    action: str

    def __str__(self) -> str:
        return f"{self.noticed} {self.action}"


def suggestions(discussion: Discussion) -> list[Suggestion]:
    """What to say to the group, the most pressing first. There is none if nothing could be heard."""
    drift = _off_topic(discussion)
    much_drift = off_topic_share(discussion) >= MUCH_OFF_TOPIC
    found = [
        _hostile(discussion),
        drift if much_drift else None,
        _uneven(discussion),
        None if much_drift else drift,
        _next_step(discussion),
    ]
    return [suggestion for suggestion in found if suggestion]


def off_topic_share(discussion: Discussion) -> float:
    """The share of the words that are in off-topic moments."""
    off_topic = sum(u.words for moment in discussion.of_kind("off_topic") for u in moment.utterances)
    return off_topic / max(sum(u.words for u in discussion.utterances), 1)


def _times(moments: list[Moment]) -> str:
    return listing((clock(moment.start_s) for moment in moments), 3)


def _hostile(discussion: Discussion) -> Suggestion | None:
    if not (moments := discussion.of_kind("hostile")):
        return None
    if may_be_acted(discussion.topic):
        return Suggestion(
            f"Some words sounded unkind, from {_times(moments)}, though the task may have called for them.",
            "They do not count in the rating. Check that they were not meant.",
        )
    return Suggestion(
        f"Some words may have been unkind, from {_times(moments)}.",
        'Check them first. If they were, say: "You can disagree with an idea, but not put a person down. '
        'What do you each want to try next?"',
    )


def _off_topic(discussion: Discussion) -> Suggestion | None:
    if not (moments := discussion.of_kind("off_topic")):
        return None
    share = off_topic_share(discussion)
    if share >= 0.6:
        return Suggestion(
            "Most of the talk may have been about other things.",
            'They may not know how to start. Ask: "What does the task ask for, and what is your first step?"',
        )
    return Suggestion(
        f"About {max(round(share * 20) * 5, 5)}% of the talk may have been about other things, "
        f"from {_times(moments)}.",
        'Ask: "Where had you got to, and what is the next step?"',
    )


def _uneven(discussion: Discussion) -> Suggestion | None:
    participation = discussion.participation
    if not participation or not (discussion.of_kind("dominant") or discussion.of_kind("left_out")):
        return None
    if dominant := dominant_speaker(participation):
        quietest = min(participation.speakers, key=lambda speaker: speaker.share)
        heir = "someone who has not spoken" if quietest.voice_not_found else quietest.student
        share = _TENTHS.get(round(dominant.share * 10), "over half")
        return Suggestion(
            f"{dominant.student} had {share} of the talk.",
            f"Ask {dominant.student} to hand the next step to {heir}.",
        )
    return Suggestion(participation.headline, participation.suggestion or "")


def _next_step(discussion: Discussion) -> Suggestion | None:
    """For a group with no trouble to mend: the habit of good discussion that it showed least."""
    if discussion.unrated == TOO_QUIET:
        return Suggestion(
            "There was little talk.", 'If they were meant to discuss, ask: "What does each of you think?"'
        )
    if discussion.unrated == ONE_VOICE:
        return Suggestion(
            "Nobody else was heard.", "If others spoke, put the microphone in the middle of the table."
        )
    content = [u for u in discussion.on_task if u.has_content]
    troubled = any(discussion.of_kind(kind) for kind in ("hostile", "dominant", "left_out"))
    if troubled or not discussion.on_task or off_topic_share(discussion) >= MUCH_OFF_TOPIC:
        return None
    if not discussion.calm:
        return Suggestion(
            "No clear put-down was heard, but the talk may have been sharp.",
            'Ask: "How is it going between you? What would help you to work together?"',
        )
    if len(content) < 5:
        return Suggestion("Their turns were very short.", 'Ask: "Can you tell each other why?"')
    words = sum(u.words for u in content)
    if sum(bool(u.gives_reason) for u in content) < words / 400:
        return Suggestion(
            "They shared ideas, but few reasons were heard.",
            'Ask them to follow each idea with "because", and to ask each other "Why do you think that?"',
        )
    if sum(u.code == "Ask" or "?" in (u.text or "") for u in content) < len(content) / 20:
        return Suggestion(
            "They gave reasons, but few questions were heard.",
            "Ask each of them to put one question to the last speaker before adding an idea.",
        )
    if not any(u.code == "Disagree" for u in content):
        return Suggestion(
            "They asked questions and gave reasons, and no idea was heard to be challenged.",
            'Ask: "What is the best argument against your plan?"',
        )
    speakers = discussion.participation.speakers if discussion.participation else []
    quietest = min(speakers, key=lambda speaker: speaker.share, default=None)
    return Suggestion(
        "They asked questions, gave reasons and challenged ideas.",
        f"Tell them so, and ask {quietest.student if quietest else 'one of them'} to sum up their plan.",
    )
