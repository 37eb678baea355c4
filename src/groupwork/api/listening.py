"""`listen`, which joins three analyses: a recording's words, the roles in that talk, and their rating."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from groupwork.api.assessment import assess
from groupwork.api.collaboration import load_model
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.rating.task import RatedTask
from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.data.transcript import UNKNOWN_SPEAKER
from groupwork.formats.output import write_new_files
from groupwork.formats.study.rubric_file import as_rubric
from groupwork.formats.study.source import File
from groupwork.talk.listening.drafting import as_role_detector, draft_roles, saved_rubric
from groupwork.talk.listening.naming import renamed, without_adults
from groupwork.talk.listening.result import Listening
from groupwork.talk.listening.roles import RoleScheme
from groupwork.talk.listening.task import ListenedTask, Rating
from groupwork.talk.roles.detector import RoleDetector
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
    role_model: RoleDetector | File | None = None,
    whisper: str | None = None,
    language: str | None = None,
    speaker_model: File | None = None,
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
        role_model: A model from `talk train --layer role`, or its file, to give the roles of its rubric.
        whisper: A Whisper model's name or folder.
        language: The language spoken, such as "en". By default, as heard.
        speaker_model: An ONNX speaker model to use in place of the built-in one.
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
    members = [members] if isinstance(members, str) else members
    rater = model if model is None or isinstance(model, Rater) else load_model(model)
    detector = None if role_model is None else as_role_detector(role_model)
    rubric = detector.rubric if detector else as_rubric(rubric) or saved_rubric(source) or builtin_rubric()
    scheme = RoleScheme.learned(detector) if detector else RoleScheme.of(rubric)
    if rater and scheme.layer not in rater.layers_:
        raise InputError(f'The model does not read the layer "{scheme.layer}", which is all that talk gives.')
    for name in (name for name in members if name.count(",") > 1):
        raise InputError(f'"{name}" looks like several students. Give each their own --member.')
    if members and isinstance(source, list | tuple) and len(source) > 1:
        raise InputError("Members belong to one group. Give one recording or transcript at a time with them.")

    transcript = read_talk(
        source,
        student=UNKNOWN_SPEAKER,
        members=() if names else members,
        ignore=() if names else ignore,
        whisper=whisper,
        language=language,
        speakers=speakers,
        voices=voices,
        speaker_model=speaker_model,
    )
    if members and transcript.utterances["group"].n_unique() > 1:
        raise InputError("Members belong to one group, and there are several here. Give one at a time.")
    if names:
        transcript = read_talk(renamed(transcript, names), members=members, ignore=ignore)
    transcript = without_adults(transcript, members)
    if (speakers or voices) and transcript.audio.is_empty():
        note = "--speakers and --voices are for recordings. To add a silent student, give --member."
        transcript = replace(transcript, notes=(*transcript.notes, note))
    transcript = pseudonymised(transcript) if pseudonymise else transcript

    drafts = draft_roles(transcript, topic, rubric, scheme, detector, keep_words=not pseudonymise)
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


def listen_demo(out: File = "groupwork-demo") -> Path:
    """Try `listen` on a made-up class: one recording of synthetic voices, and three transcripts.

    Args:
        out: The folder in which to write the class's files, under `talk/`, and `listening.html`.

    Returns:
        The report's path.

    Example:
        >>> listen_demo("demo")
    """
    shipped = files("groupwork.talk.listening").joinpath("demo").iterdir()
    paths = write_new_files(Path(out) / "talk", {file.name: file.read_bytes() for file in shipped})
    heard = listen(sorted(paths))
    made_up = "This class is simulated: it shows how the tool works, and is no evidence of accuracy."
    return replace(heard, cautions=[made_up, *heard.cautions]).save_report(Path(out) / "listening.html")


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
