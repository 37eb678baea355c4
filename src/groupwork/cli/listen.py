"""`groupwork listen`: from a recording or transcript to a rating and one thing to say."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from groupwork.cli.options import Json, ModelFile, Pseudonymise, ReportFile
from groupwork.cli.output import say, say_json, warn
from groupwork.cli.talk_options import (
    Ignored,
    Language,
    Members,
    SpeakerModel,
    Speakers,
    Voices,
    WhisperModel,
)
from groupwork.data.errors import InputError

if TYPE_CHECKING:
    from groupwork.talk.listening.result import Listening


def add_commands(app: typer.Typer) -> None:
    app.command()(listen)


def listen(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Recordings, transcripts or folders of tracks: a group each."),
    ],
    topic: Annotated[str | None, Option(metavar="TEXT", help="The task, in a sentence or a page.")] = None,
    speakers: Speakers = None,
    voices: Voices = None,
    member: Members = None,
    ignore: Ignored = None,
    name: Annotated[
        list[str] | None,
        Option(metavar="SPEAKER=NAME", help='Name a voice, as in "Speaker 1=Ana". May be repeated.'),
    ] = None,
    model: ModelFile = None,
    rubric: Annotated[
        Path | None, Option(help="A rubric that says which of its codes talk may give.")
    ] = None,
    role_model: Annotated[
        Path | None, Option(help="A model from `talk train --layer role`, to give the roles.")
    ] = None,
    report: ReportFile = None,
    out: Annotated[
        Path | None, Option(metavar="STUDY", help="Write a study of ELAN files, for a person to correct.")
    ] = None,
    utterances: Annotated[Path | None, Option(help="Write every utterance to this table.")] = None,
    whisper: WhisperModel = None,
    language: Language = None,
    speaker_model: SpeakerModel = None,
    pseudonymise: Pseudonymise = False,
    as_json: Json = False,
) -> None:
    """Rate a group from a recording or transcript, and suggest one thing to say."""
    from groupwork.api import listening
    from groupwork.formats.output import all_or_none

    _check_outputs([*inputs, model, rubric, role_model, voices], report, utterances, out)
    result = listening.listen(
        inputs,
        topic=topic,
        speakers=speakers,
        voices=voices,
        members=member or (),
        ignore=ignore or (),
        names={old.strip(): new for old, _, new in (pair.partition("=") for pair in name or ())},
        model=model,
        rubric=rubric,
        role_model=role_model,
        whisper=whisper,
        language=language,
        speaker_model=speaker_model,
        pseudonymise=pseudonymise,
    )
    written = []
    with all_or_none():
        if report:
            written.append(f"The report is {result.save_report(report)}")
        if utterances:
            written.append(f"The utterances are in {result.save_utterances(utterances)}")
        if out and result.study:
            result.save_study(out)
            written.append(f"The study is in {out}. Its codes are drafts, to be corrected in ELAN.")
        elif out:
            written.append("No study was written, since nobody was heard.")
    if as_json:
        say_json(result.record())
    else:
        show(result)
    warn(*result.notes, *written)


def show(result: "Listening") -> None:
    """Print each group's rating, the one thing to say and the shares of talk, the neediest group first."""
    for task in result.neediest_first:
        shares = ", ".join(f"{speaker.student} {speaker.percent}" for speaker in task.speakers)
        say(
            f"{task.group}, task {task.task.removeprefix('Task ')}: {task.quality or task.unrated}",
            *(f"  {suggestion}" for suggestion in task.suggestions[:1]),
            f"  Shares of talk: {shares}" if shares else None,
            "",
        )
    if result.study:
        say(*result.cautions)


def _check_outputs(
    inputs: list[Path | None], report: Path | None, utterances: Path | None, out: Path | None
) -> None:
    """Refuse at once what would be refused after minutes of transcribing."""
    import polars as pl

    from groupwork.formats.output import check_replaceable, protect_inputs, table_bytes
    from groupwork.talk.readers.files import is_audio

    protect_inputs(inputs, report, utterances)
    check_replaceable(report, utterances)
    if utterances:
        table_bytes(pl.DataFrame(), utterances.suffix)
    if out and out.is_file():
        raise InputError(f"{out} is a file, and a study is a folder. Choose another name for --out.")
    if out and any(out.glob("*.eaf")) and any(path and is_audio(path) for path in inputs):
        raise InputError(f"{out} already holds a study, which may have corrections. Choose another --out.")
