"""`groupwork talk`: from a transcript or recording to participation and draft codes."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from groupwork.cli.learning import add_learning_commands
from groupwork.cli.options import Json, Pseudonymise, ReportFile, RubricFile, Seed, StudyPath, taking
from groupwork.cli.output import say, say_json, say_table, warn
from groupwork.cli.talk_options import (
    Ignored,
    Language,
    Members,
    SpeakerModel,
    Speakers,
    Voices,
    WhisperModel,
)

if TYPE_CHECKING:
    from groupwork.data.selection import Selection
    from groupwork.data.transcript import Transcript
    from groupwork.learning.experiment import Experiment, Plan
    from groupwork.talk.experiment import TalkModel
    from groupwork.talk.participation.result import GroupTalk

Layer = Annotated[str | None, Option(metavar="NAME", help="The layer to learn: utterances' codes, or roles.")]
CoderName = Annotated[str | None, Option(help="Learn from this person's codes alone.")]
Modality = Annotated[str | None, Option(help="Use the codes made in this modality.")]
Encoder = Annotated[
    str | None, Option(help="A sentence encoder's name or folder, such as a multilingual one.")
]
TASKS_SHOWN = 20


def add_commands(app: typer.Typer) -> None:
    talk = typer.Typer(
        help="Participation and draft codes from transcripts and recordings.", no_args_is_help=True
    )
    talk.command()(taking(transcript)(participation))
    talk.command()(taking(transcript)(predict))
    talk.command()(confirm)
    add_learning_commands(talk, experiment, plan)
    app.add_typer(talk, name="talk")


def transcript(
    data: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="Transcripts (.vtt, .srt, .docx, .txt, table, .eaf), "
            "recordings, or a folder of students' tracks.",
        ),
    ],
    group: Annotated[str | None, Option(help="The group's name. By default, from the file's.")] = None,
    task: Annotated[str | None, Option(help="The task's name. By default, from the file's.")] = None,
    student: Annotated[str | None, Option(help="Who speaks where the file names nobody.")] = None,
    member: Members = None,
    ignore: Ignored = None,
    tier: Annotated[list[str] | None, Option(help="An ELAN tier that holds speech. May be repeated.")] = None,
    whisper: WhisperModel = None,
    language: Language = None,
    speakers: Speakers = None,
    voices: Voices = None,
    speaker_model: SpeakerModel = None,
    **options: bool,
) -> "Transcript":
    from groupwork.talk.source import read_talk

    return read_talk(
        data,
        group=group,
        task=task,
        student=student,
        members=member or (),
        ignore=ignore or (),
        tiers=tier or (),
        whisper=whisper,
        language=language,
        speakers=speakers,
        voices=voices,
        speaker_model=speaker_model,
        words=options.get("words", True),
    )


def participation(
    read: "partial[Transcript]",
    out: Annotated[Path | None, Option(help="Write a row for each student to this table.")] = None,
    report: ReportFile = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Show who talks, who answers whom and who is left out. It uses no coder."""
    from groupwork.formats.output import all_or_none, protect_inputs, write_table
    from groupwork.talk.participation.result import participation as measured
    from groupwork.talk.source import read_talk

    protect_inputs(read.keywords["data"], out, report)
    found = measured(read_talk(_warn_of_notes(read(words=False), pseudonymise), pseudonymise=pseudonymise))
    table = found.table()
    with all_or_none():
        written = [
            out and write_table(table, out),
            report and found.save_report(report),
        ]
    say_json(found.record()) if json else _say_talk(found)
    warn(*(f"Wrote {path}" for path in written if path))


def predict(
    read: "partial[Transcript]",
    out: Annotated[
        Path | None, Option(help="Write the codes to this table of events, or to this .eaf file.")
    ] = None,
    elan: Annotated[
        Path | None, Option(help="Write them to this .eaf file, or as ELAN files in this folder.")
    ] = None,
    report: ReportFile = None,
    model: Annotated[
        Path | None, Option(help="A model made by `talk train`. By default, the ready coder.")
    ] = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Draft a code for each utterance, or roles with a model of them, for a person to check."""
    from groupwork.api import talk
    from groupwork.formats.output import all_or_none
    from groupwork.talk.drafts.result import check_outputs

    if out and out.suffix.lower() == ".eaf" and not elan:
        out, elan = None, out
    check_outputs(read.keywords["data"], model, out, elan, report)
    coder = talk.load_model(model)
    drafts = talk.predict(_warn_of_notes(read(), pseudonymise), coder, pseudonymise=pseudonymise)
    with all_or_none():
        elans = drafts.to_elan(elan) if elan else []
        written = [*elans, out and drafts.save(out), report and drafts.save_report(report)]
    if json:
        say_json(drafts.record())
    else:
        _say_talk(drafts.talk)
        counts = ", ".join(f"{code} {number:,}" for code, number in drafts.record()["codes"].items())
        say(f"Draft codes: {counts}.", drafts.caution)
    if not any(written) and not json:
        warn("Nothing was saved. Add --out events.csv, --elan drafts.eaf or --report talk.html.")
    warn(*(f"Wrote {path}" for path in written if path))


def confirm(
    draft: Annotated[
        list[Path], Argument(metavar="DRAFT...", help="Drafts that a person has checked, every one.")
    ],
    coder: Annotated[str, Option(help="The person who checked them.")],
    out: Annotated[Path, Option(help="The study folder to add them to.")],
) -> None:
    """Turn checked drafts into that person's codes, which a coder can then learn from."""
    from groupwork.api import talk

    warn(*(f"Wrote {path}" for path in talk.confirm(draft, coder, out)))


def experiment(
    data: StudyPath,
    layer: Layer = None,
    method: Annotated[
        str | None,
        Option(help="For utterances: context (the default), or tfidf or cues, which need no extra."),
    ] = None,
    coder: CoderName = None,
    modality: Modality = None,
    rubric: RubricFile = None,
    encoder: Encoder = None,
    curve: Annotated[bool, Option(help="Have `evaluate` show how kappa grows with the coded groups.")] = True,
    seed: Seed = 0,
) -> "Experiment[TalkModel]":
    from groupwork.api import talk

    chosen = _selection(layer, coder, modality)
    return talk.experiment(data, method, chosen, rubric=rubric, encoder=encoder, seed=seed, curve=curve)


def plan(
    data: StudyPath,
    layer: Layer = None,
    coder: CoderName = None,
    modality: Modality = None,
    rubric: RubricFile = None,
    encoder: Encoder = None,
    seed: Seed = 0,
) -> "Plan[TalkModel]":
    from groupwork.api import talk

    return talk.plan(data, _selection(layer, coder, modality), rubric=rubric, encoder=encoder, seed=seed)


def _selection(layer: str | None, coder: str | None, modality: str | None) -> "Selection":
    from groupwork.data.selection import Selection

    return Selection([layer] if layer else (), coder, modality)


def _warn_of_notes(transcript: "Transcript", pseudonymise: bool) -> "Transcript":
    """Notes name students and files, so pseudonymised results lack them. The user must still see them."""
    if pseudonymise:
        warn(*transcript.notes)
    return transcript


def _say_talk(talk: "GroupTalk") -> None:
    for task in talk.tasks[:TASKS_SHOWN]:
        say(f"{task.group}, task {task.task}: {task.headline}", task.suggestion, "")
        say_table(*task.table())
        say("", task.flow, "")
    if len(talk.tasks) > TASKS_SHOWN:
        say(f"...and {len(talk.tasks) - TASKS_SHOWN:,} more tasks. --report and --json have them all.")
    say(*talk.notes)
