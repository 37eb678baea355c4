"""`listen`, which joins three analyses: a recording's words, the roles in that talk, and their rating."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from groupwork.api.assessment import assess
from groupwork.api.collaboration import load_model
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.rating.task import RatedTask
from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.formats.study.rubric_file import as_rubric
from groupwork.formats.study.source import File
from groupwork.talk.listening.drafting import draft_roles
from groupwork.talk.listening.naming import placeable_members, renamed
from groupwork.talk.listening.result import ListenedTask, Listening, Rating
from groupwork.talk.listening.roles import RoleScheme
from groupwork.talk.source import Talk, pseudonymised, read_talk


def listen(
    source: Talk,
    *,
    topic: str | None = None,
    speakers: int | None = None,
    voices: File | None = None,
    members: Sequence[str] = (),
    ignore: Sequence[str] = (),
    names: Mapping[str, str] | None = None,
    model: Rater | File | None = None,
    rubric: Rubric | File | None = None,
    whisper: str | None = None,
    language: str | None = None,
    speaker_model: str | None = None,
    pseudonymise: bool = False,
) -> Listening:
    """Rate group work from a recording or a transcript, with no coding.

    Args:
        source: A sound or video file, a transcript, a folder of one group's tracks, or a study that
            `save_study` wrote; or several of these, a group each.
        topic: The task, in a sentence or a page. Without it, only everyday chatter counts as off the topic.
        speakers: How many spoke on a recording. By default this is found.
        voices: A folder with a few seconds of each student's voice, in files named after them.
        members: Students who were there, so that one who never spoke is still seen.
        ignore: Speakers to leave out, such as the teacher, by their names after `names`.
        names: New names for speakers, such as `{"Speaker 1": "Ana"}`, or among several groups
            `{"table 3/Speaker 1": "Ana"}`.
        model: A rating model from `train`, or its file, in place of the rubric's rule.
        rubric: A rubric, or its file, whose codes say which of them talk may give. By default the
            built-in one.
        whisper: A Whisper model's name or folder.
        language: The language spoken, such as "en". By default, as heard.
        speaker_model: An ONNX speaker model's name or file.
        pseudonymise: Replace names, and keep no words, sound or paths.

    Returns:
        The `tasks`, each with `quality`, `speakers`, `roles`, `moments` and `advice`. A recording that
        cannot be rated, such as a silent one, has a reason in `unrated`.

    Example:
        >>> heard = groupwork.listen("table 3.m4a", topic="Build a bridge from twenty straws.")
        >>> heard.tasks[0].quality, heard.tasks[0].advice[0]
        >>> heard.save_report("report.html")
    """
    # Transcribing takes minutes, so whatever can be refused is refused first.
    rater = model if model is None or isinstance(model, Rater) else load_model(model)
    rubric = as_rubric(rubric) or builtin_rubric()
    scheme = RoleScheme.of(rubric)
    if rater and scheme.layer not in rater.layers_:
        raise InputError(f'The model does not read the layer "{scheme.layer}", which is all that talk gives.')

    transcript = read_talk(
        source,
        ignore=() if names else ignore,
        whisper=whisper,
        language=language,
    )
    if names:
        transcript = read_talk(renamed(transcript, names), ignore=ignore)
    if members:
        transcript, members = placeable_members(
            transcript, [members] if isinstance(members, str) else members
        )
        transcript = read_talk(transcript, members=members)
    transcript = pseudonymised(transcript) if pseudonymise else transcript

    drafts = draft_roles(transcript, topic, rubric, scheme, keep_words=not pseudonymise)
    basis = "fitted" if rater else "talk"
    if not (drafts.study and scheme.layer in drafts.study.layers):
        return replace(drafts, tasks=[replace(task, basis=basis) for task in drafts.tasks])
    rated = {(task.group, task.task): task for task in assess(drafts.study, rater).tasks}
    tasks = [
        _with_rating(replace(task, basis=basis), rated.get((task.group, task.task))) for task in drafts.tasks
    ]
    return replace(
        drafts, tasks=tasks, cautions=[*drafts.cautions, *filter(None, [rater.caution if rater else None])]
    )


def _with_rating(task: ListenedTask, rated: RatedTask | None) -> ListenedTask:
    if task.unrated or rated is None:
        return task
    if rated.model is None or rated.level is None or rated.score is None:
        return replace(task, unrated=rated.unrated)
    rating = Rating(
        rated.model.labels_.tolist(),
        rated.level,
        rated.score,
        rated.model.rubric.quality_definitions.get(rated.quality or ""),
        rated.explanation.sentences if rated.explanation else [],
        rated.advice.sentences if rated.advice else [],
    )
    return replace(task, rating=rating)
