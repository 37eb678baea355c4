"""One group in one task: its discussion, its rating and what to say."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from groupwork.talk.listening.advice import Suggestion
from groupwork.talk.listening.discussion import Discussion
from groupwork.talk.listening.moments import Moment
from groupwork.talk.listening.roles import Role
from groupwork.talk.participation.summary import Speaker


@dataclass(frozen=True)
class Rating:
    """A task's rating from its roles. `level` is its place on the `scale`, where 0 is the worst."""

    scale: Sequence[str]
    level: int
    score: float
    meaning: str | None = None
    reasons: Sequence[str] = ()
    advice: Sequence[str] = ()


@dataclass(frozen=True, eq=False, repr=False)
class ListenedTask:
    """One group in one task. Either it has a `quality` and a `score`, or `unrated` says why not."""

    discussion: Discussion
    suggestions: Sequence[Suggestion]
    basis: str
    rating: Rating | None = None
    unrated: str | None = None

    @property
    def group(self) -> str:
        return self.discussion.group

    @property
    def task(self) -> str:
        return self.discussion.task

    @property
    def quality(self) -> str | None:
        return self.rating.scale[self.rating.level] if self.rating else None

    @property
    def score(self) -> float | None:
        """Higher is better."""
        return self.rating.score if self.rating else None

    @property
    def speakers(self) -> list[Speaker]:
        """Each member's part in the talk. It is empty where it is not clear who said what."""
        return self.discussion.participation.speakers if self.discussion.participation else []

    @property
    def roles(self) -> Sequence[Role]:
        return self.discussion.roles

    @property
    def moments(self) -> Sequence[Moment]:
        return self.discussion.moments

    @property
    def needs_help(self) -> bool:
        """Whether it is rated below the middle of the scale, or has a moment that is not for praise."""
        low = self.rating is not None and self.rating.level < (len(self.rating.scale) - 1) / 2
        return low or any(moment.kind not in ("reasoning", "exchange") for moment in self.moments)

    @property
    def advice(self) -> list[str]:
        """The one thing to say, anything else worth saying, and then what would change the rating."""
        return [*map(str, self.suggestions), *(self.rating.advice if self.rating else ())]

    def record(self) -> dict[str, Any]:
        """The task as JSON values."""
        return {
            **{key: getattr(self, key) for key in ("group", "task", "quality", "score", "basis", "unrated")},
            "speakers": [{"name": s.student, "talk_s": s.talk_s, "share": s.share} for s in self.speakers],
            "roles": [asdict(role) for role in self.roles],
            "moments": [moment.record() for moment in self.moments],
            "reasons": list(self.rating.reasons) if self.rating else [],
            "advice": self.advice,
        }

    def __repr__(self) -> str:
        return f"<{self.group}, {self.task}: {self.quality or self.unrated}>"
