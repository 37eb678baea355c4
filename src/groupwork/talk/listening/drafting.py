"""From a transcript to everything but the rating: discussions, what to say, and the study to be rated."""

from dataclasses import replace

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric
from groupwork.data.study import Study
from groupwork.data.transcript import Transcript
from groupwork.formats.study.reader import find_rubric
from groupwork.formats.study.source import File, as_paths
from groupwork.talk.experiment import METHODS
from groupwork.talk.listening.advice import suggestions
from groupwork.talk.listening.discussion import Discussion, read_discussions
from groupwork.talk.listening.result import FROM_TALK, NO_TOPIC, Listening
from groupwork.talk.listening.roles import Role, RoleScheme
from groupwork.talk.listening.study import drafted_study
from groupwork.talk.listening.task import ListenedTask
from groupwork.talk.roles.detector import RoleDetector, role_events
from groupwork.talk.source import Talk

DRAFTED_AFRESH = (
    "The roles were drafted afresh from the study's words. If you have corrected its roles, "
    "rate those with `groupwork assess`."
)


def draft_roles(
    transcript: Transcript,
    topic: str | None,
    rubric: Rubric,
    scheme: RoleScheme,
    detector: RoleDetector | None = None,
    keep_words: bool = True,
) -> Listening:
    """A `Listening` whose tasks have no ratings yet. Without `keep_words`, it holds no text of anyone's."""
    discussions, judged = read_discussions(transcript, (topic or "").strip() or None, scheme)
    if detector:
        discussions = _with_learned_roles(discussions, role_events(detector, transcript))
    tasks = [ListenedTask(d, suggestions(d), "talk", unrated=d.unrated) for d in discussions]
    cautions = [FROM_TALK, *filter(None, [detector.caution if detector else None])]
    if any(discussion.on_task and not discussion.topic for discussion in discussions):
        cautions.append(NO_TOPIC)
    if transcript.format == "study":
        cautions.append(DRAFTED_AFRESH)
    if not keep_words:
        tasks = [replace(task, discussion=task.discussion.without_words()) for task in tasks]
        judged = judged.with_columns(text=pl.lit(None, pl.String))
    study = drafted_study([task.discussion for task in tasks], judged, transcript, rubric, scheme.layer)
    return Listening(tasks, study, rubric.layers[scheme.layer], judged, cautions, transcript.notes)


def saved_rubric(source: Talk) -> Rubric | None:
    """The rubric of a study that is listened to again, if it says which codes talk may give."""
    if isinstance(source, Transcript):
        return None
    if isinstance(source, Study):
        rubric: Rubric | None = source.rubric
    else:
        folders = [path for path in as_paths(source) if path.is_dir()]
        rubric = find_rubric(folders[:1]) if folders else None
    codes = (code for layer in rubric.layers.values() for code in layer.codes.values()) if rubric else ()
    return rubric if any(code.talk for code in codes) else None


def as_role_detector(model: RoleDetector | File) -> RoleDetector:
    """The detector itself, or the one in a model file."""
    loaded = model if isinstance(model, RoleDetector) else METHODS.load(model)
    if not isinstance(loaded, RoleDetector):
        raise InputError(f"{model} codes utterances, and not roles. Make one with `talk train --layer role`.")
    return loaded


def _with_learned_roles(discussions: list[Discussion], events: pl.DataFrame) -> list[Discussion]:
    rows = events.select("group", "task", "student", "start_s", "end_s", "code").rows_by_key(
        ["group", "task"]
    )
    return [
        d if d.unrated else replace(d, roles=[Role(*row) for row in rows.get((d.group, d.task), [])])
        for d in discussions
    ]
