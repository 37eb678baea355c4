"""From a transcript to everything but the rating: discussions, what to say, and the study to be rated."""

from dataclasses import replace

import polars as pl

from groupwork.data.rubric import Rubric
from groupwork.data.transcript import Transcript
from groupwork.talk.listening.advice import suggestions
from groupwork.talk.listening.discussion import read_discussions
from groupwork.talk.listening.result import FROM_TALK, NO_TOPIC, ListenedTask, Listening
from groupwork.talk.listening.roles import RoleScheme
from groupwork.talk.listening.study import drafted_study


def draft_roles(
    transcript: Transcript, topic: str | None, rubric: Rubric, scheme: RoleScheme, keep_words: bool = True
) -> Listening:
    """A `Listening` whose tasks have no ratings yet. Without `keep_words`, it holds no text of anyone's."""
    discussions, judged = read_discussions(transcript, (topic or "").strip() or None, scheme)
    tasks = [ListenedTask(d, suggestions(d), "talk", unrated=d.unrated) for d in discussions]
    cautions = [FROM_TALK]
    if any(discussion.on_task and not discussion.topic for discussion in discussions):
        cautions.append(NO_TOPIC)
    if not keep_words:
        tasks = [replace(task, discussion=task.discussion.without_words()) for task in tasks]
        judged = judged.with_columns(text=pl.lit(None, pl.String))
    study = drafted_study([task.discussion for task in tasks], judged, transcript, rubric, scheme.layer)
    return Listening(tasks, study, rubric.layers[scheme.layer], judged, cautions, transcript.notes)
