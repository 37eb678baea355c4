"""Each student's part in a task's talk, as figures and in a teacher's words."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from groupwork.data.left_out import QUIET_FRACTION
from groupwork.data.words import clock, count, listing
from groupwork.recording.turns import is_placeholder

SILENCE_S = 10.0
# Nobody is called left out on fewer turns than these, or with more of the talk by unknown speakers.
MIN_TURNS, MIN_TURNS_EACH = 10, 3
MOST_UNNAMED = 0.2


@dataclass(frozen=True)
class Speaker:
    """One student's part in a task's talk.

    Attributes:
        share: Their share of the named students' talk time, or of the words if times were not measured.
        answered: How many of their turns another student replied to.
        overlaps: How often they began while another was speaking.
        spans: The start and end of each stretch of their speech.
        partly_recorded: Whether their track misses much of the talk. If so, they are never called left out.
        left_out: Why they may be left out: "silent", "quiet" or "unanswered". Otherwise None.
    """

    student: str
    talk_s: float
    share: float
    utterances: int
    words: int
    turns: int
    answered: int
    overlaps: int
    spans: list[tuple[float, float]]
    partly_recorded: bool = False
    left_out: str | None = None

    @property
    def voice_not_found(self) -> bool:
        """Whether they stand for a student who was counted, but whose voice may be taken for another's."""
        return not self.spans and is_placeholder(self.student)

    @property
    def percent(self) -> str:
        return "under 1%" if 0 < self.share < 0.005 else f"{self.share:.0%}"


@dataclass(frozen=True)
class Participation:
    """Who took part in one task's talk, from its first utterance to its last.

    Attributes:
        measured: Whether the times come from a clock. If not, overlaps and silences are zero or empty.
        answers: `answers[i][j]` counts the replies of `speakers[i]` to `speakers[j]`.
        overlap_s: How long two or more students spoke at once.
        silence_s: How long nobody spoke.
        silences: The start and end of each silence of `SILENCE_S` or more.
        unknown_s: The talk time of unknown and ignored speakers.
        unnamed_share: The share of the talk, ignored speakers aside, that has no known speaker.
    """

    group: str
    task: str
    measured: bool
    start_s: float
    end_s: float
    speakers: list[Speaker]
    answers: list[list[int]]
    overlap_s: float
    silence_s: float
    silences: list[tuple[float, float]]
    unknown_s: float
    unnamed_share: float

    @property
    def enough(self) -> bool:
        """Whether there is enough talk, by known speakers, to say that someone is left out."""
        turns, students = sum(speaker.turns for speaker in self.speakers), len(self.speakers)
        fewest = max(MIN_TURNS, MIN_TURNS_EACH * students)
        return students > 1 and turns >= fewest and self.unnamed_share < MOST_UNNAMED

    @property
    def left_out(self) -> list[Speaker]:
        return sorted((s for s in self.speakers if s.left_out), key=lambda speaker: speaker.share)

    @property
    def leader(self) -> Speaker | None:
        """The student, if any, whose share is nearer to all of the talk than to an equal share."""
        return next((s for s in self.speakers if s.share > 0.5 + 0.5 / len(self.speakers)), None)

    @property
    def headline(self) -> str:
        """Whether anyone may be left out, in a sentence or two."""
        if len(self.speakers) < 2:
            return "Only one speaker is named, so there is nobody to compare them with."
        if self.unnamed_share >= MOST_UNNAMED:
            return (
                f"{self.unnamed_share:.0%} of the talk has no known speaker, "
                "so it cannot be said whether anyone is left out."
            )
        if not self.enough:
            turns = count(sum(speaker.turns for speaker in self.speakers), "turn")
            return f"With only {turns}, it is too early to say whether anyone is left out."
        partly = listing(speaker.student for speaker in self.speakers if speaker.partly_recorded)
        if not self.left_out and not partly:
            most = max(self.speakers, key=lambda speaker: speaker.share)
            if any(speaker.share < QUIET_FRACTION / len(self.speakers) for speaker in self.speakers):
                return f"Most of the group said little: {most.student} had {most.percent} of the talk."
            rest = f", though {most.student} had {most.share:.0%} of the talk" if self.leader else ""
            return f"Everyone who is named took part{rest}."
        kinds = dict.fromkeys(speaker.left_out for speaker in self.left_out)
        reasons = [
            self._left_out_sentence([s for s in self.left_out if s.left_out == kind]) for kind in kinds
        ]
        if partly:
            reasons.append(
                f"Much of the talk is missing from the recording of {partly}, so their part is unknown."
            )
        return " ".join(reasons)

    @property
    def suggestion(self) -> str | None:
        """One thing to say to the group."""
        if not self.left_out:
            return None
        if any(speaker.voice_not_found for speaker in self.left_out):
            return "Watch who speaks. If someone does not, have the group ask them for an idea."
        names = listing(speaker.student for speaker in self.left_out)
        if all(speaker.left_out == "unanswered" for speaker in self.left_out):
            return f"Ask the group to say back what {names} suggested, and to answer it."
        return f"Before the group decides its next step, have it ask {names} for an idea."

    @property
    def flow(self) -> str:
        """Overlaps and silences, in words."""
        if not self.measured:
            return "Overlaps and silences are unknown, since the times of speaking were not measured."
        longest = max(self.silences, key=lambda span: span[1] - span[0], default=None)
        silences = f"It had no silence of {SILENCE_S:.0f} seconds or more."
        if longest:
            silences = (
                f"It had {count(len(self.silences), 'silence')} of {SILENCE_S:.0f} seconds or more; "
                f"the longest ran from {clock(longest[0])} to {clock(longest[1])}."
            )
        together = f"two or more spoke at once for {_duration(self.overlap_s)}"
        sentences = (
            f"The talk lasted {_duration(self.end_s - self.start_s)}. "
            f"Pauses add up to {_duration(self.silence_s)}, "
            f"and {together if self.overlap_s >= 0.5 else 'no overlaps are marked'}. {silences}"
        )
        if self.unknown_s >= 0.5:
            sentences += f" Unnamed or ignored speakers talked for {_duration(self.unknown_s)}."
        return sentences

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Titles and rows of text, a row for each student."""
        columns = {
            "Student": [s.student for s in self.speakers],
            "Share of talk": [s.percent for s in self.speakers],
            "Talk time": [_duration(s.talk_s) for s in self.speakers],
            "Words": [f"{s.words:,}" for s in self.speakers],
            "Turns": [str(s.turns) for s in self.speakers],
            "Turns answered": [str(s.answered) for s in self.speakers],
            "Starts over another": [str(s.overlaps) for s in self.speakers],
        }
        unknown = [] if self.measured else ["Talk time", "Starts over another"]
        unknown += [] if any(s.words for s in self.speakers) else ["Words"]
        shown = {title: cells for title, cells in columns.items() if title not in unknown}
        return list(shown), [list(row) for row in zip(*shown.values(), strict=True)]

    def _left_out_sentence(self, alike: list[Speaker]) -> str:
        """Say why these students, who share one reason and are in order of their shares, may be left out."""
        opening, last = f"{listing(speaker.student for speaker in alike)} may be left out:", alike[-1]
        if last.voice_not_found:
            return (
                f"Only {count(len(self.speakers) - len(alike), 'voice')} could be told apart among "
                f"{len(self.speakers)} students: someone may be left out, or two may sound alike."
            )
        if last.left_out == "silent":
            return f"{opening} they were not heard at all."
        if last.left_out == "unanswered":
            answered, turns = sum(s.answered for s in alike), sum(s.turns for s in alike)
            return f"{opening} {answered} of their {turns} turns got a reply."
        had = f"they had {last.percent}" if len(alike) == 1 else f"each had at most {ceil(last.share * 100)}%"
        return f"{opening} {had} of the talk, where an equal share is {1 / len(self.speakers):.0%}."

    def record(self) -> dict[str, Any]:
        """The figures as JSON values."""
        untimed = {} if self.measured else {"talk_s": None, "overlaps": None}
        speakers = [{k: v for k, v in vars(s).items() if k != "spans"} | untimed for s in self.speakers]
        found = vars(self) | {"speakers": speakers}
        unknown = {} if self.measured else dict.fromkeys(["overlap_s", "silence_s", "silences"])
        return found | unknown | {"headline": self.headline, "suggestion": self.suggestion}


def _duration(seconds: float) -> str:
    """65 becomes "1 min 5 s"."""
    minutes, rest = divmod(round(seconds), 60)
    if not minutes:
        return f"{rest} s"
    return f"{minutes} min {rest} s" if rest else f"{minutes} min"
