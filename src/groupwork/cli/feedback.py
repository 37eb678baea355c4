"""`groupwork feedback`: sentiment, themes, requests and concerns in students' comments."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from groupwork.cli.learning import add_learning_commands
from groupwork.cli.options import Json, ModelFile, Pseudonymise, ReportFile, Seed
from groupwork.cli.output import say, say_json, warn

if TYPE_CHECKING:
    from groupwork.feedback.posts import Feedback
    from groupwork.feedback.result import Prediction
    from groupwork.learning.experiment import Experiment, Plan

Table = Annotated[
    Path,
    Argument(
        metavar="TABLE",
        help="Comments: a table, or an export from Google or Microsoft Forms, Moodle or Qualtrics.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(metavar="TITLE", help="A column of comments, by title or number. May be repeated."),
]
Course = Annotated[str | None, Option(metavar="TITLE", help="The column that names the course or term.")]
AnyPath = Annotated[bool, Option("--any-image-path", help="Also open pictures outside the table's folder.")]
Encoder = Annotated[str | None, Option(metavar="NAME", help="A text model's Hugging Face name or folder.")]
PictureEncoder = Annotated[str | None, Option(metavar="NAME", help="A picture model's name or folder.")]
NOTES_SHOWN = 200


def add_commands(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    group.command()(predict)
    add_learning_commands(group, experiment, plan)
    app.add_typer(
        group,
        name="feedback",
        help="Read students' comments: how they feel, about what, and what they ask for.",
    )


def predict(
    data: Table,
    model: ModelFile = None,
    out: Annotated[Path | None, Option(help="Write a row for each comment to this table.")] = None,
    report: ReportFile = None,
    themes: Annotated[Path | None, Option(help="A table of theme, action and words, for the report.")] = None,
    against: Annotated[
        Path | None, Option(metavar="TABLE", help="Compare with the comments of another term or course.")
    ] = None,
    between: Annotated[
        tuple[str, str] | None, Option(metavar="COURSE COURSE", help="Compare two of the table's courses.")
    ] = None,
    column: Columns = None,
    course_column: Course = None,
    any_image_path: AnyPath = False,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Find what students ask for, each comment's feeling and themes, and what to read first."""
    import polars as pl

    from groupwork.api import feedback
    from groupwork.data.errors import InputError
    from groupwork.formats.output import all_or_none, check_replaceable, protect_inputs, table_bytes

    protect_inputs([data, model, themes, against], out, report)
    check_replaceable(out)
    if out:
        table_bytes(pl.DataFrame(), out.suffix)  # An unknown ending is refused before the slow part.
        if report and out.resolve() == report.resolve():
            raise InputError(f"--out and --report are both {out}. Give each its own name.")
    posts = _read(data, column, course_column, any_image_path)
    protect_inputs({post.image for post in posts.posts}, out, report)
    other = _read(against, column, course_column, any_image_path) if against else None
    result = feedback.predict(posts, model, themes, against=other, between=between or ())
    result = result.pseudonymise() if pseudonymise else result
    warn(*result.notes[:NOTES_SHOWN])
    if len(result.notes) > NOTES_SHOWN:
        warn(f"...and {len(result.notes) - NOTES_SHOWN:,} more, which the report lists.")
    with all_or_none():
        written = [out and result.save(out), report and result.save_report(report)]
    warn(*(f"Wrote {path}." for path in written if path))
    if json:
        say_json(result.record())
        return
    _say_result(result)
    if not (out or report):
        say("For the comments by theme, add --report report.html. For a table, add --out labels.xlsx.")


def _say_result(result: "Prediction") -> None:
    from groupwork.data.words import count

    say(result.summary)
    if changes := [c for c in result.findings.changes if c.name and c.students > 1][:3]:
        say("Most asked for: " + "; ".join(f"{c.name} ({len(c.mentions):,})" for c in changes) + ".")
    if concerns := len(result.sentences.concerns):
        say(
            f"Read {count(concerns, 'comment')} first, in case of concerns about safety, distress, fair "
            "treatment or access."
        )
    say(
        "The search for concerns can miss things, so it is no safeguarding check.",
        result.contrast.summary if result.contrast else None,
        result.caution,
    )


def experiment(
    data: Table,
    method: Annotated[
        str | None, Option(help="stacked (the default), fusion, concatenate or average.")
    ] = None,
    encoder: Encoder = None,
    picture_encoder: PictureEncoder = None,
    modality: Annotated[str | None, Option(help="both (the default), text or picture.")] = None,
    regions: Annotated[
        int | None, Option(help="For fusion: key regions of a picture, 1 to 8. By default 4.")
    ] = None,
    without: Annotated[
        list[str] | None,
        Option(
            metavar="PART", help="For fusion: switch off hashtags, gate, objects, scene, shared or private."
        ),
    ] = None,
    column: Columns = None,
    course_column: Course = None,
    any_image_path: AnyPath = False,
    seed: Seed = 0,
) -> "Experiment[Any]":
    from groupwork.api import feedback

    return feedback.experiment(
        _read(data, column, course_column, any_image_path),
        method,
        encoder=encoder,
        picture_encoder=picture_encoder,
        modality=modality,
        seed=seed,
        regions=regions,
        without=without,
    )


def plan(
    data: Table,
    encoder: Encoder = None,
    picture_encoder: PictureEncoder = None,
    column: Columns = None,
    course_column: Course = None,
    any_image_path: AnyPath = False,
    seed: Seed = 0,
) -> "Plan[Any]":
    from groupwork.api import feedback

    posts = _read(data, column, course_column, any_image_path)
    return feedback.plan(posts, encoder=encoder, picture_encoder=picture_encoder, seed=seed)


def _read(data: Path, columns: list[str] | None, course: str | None, any_image_path: bool) -> "Feedback":
    """The table's posts. If its column of comments is unclear, a person at a terminal is asked."""
    from groupwork.api import feedback
    from groupwork.feedback.readers.columns import UnclearColumnError

    try:
        return feedback.read(data, columns or (), course, any_image_path)
    except UnclearColumnError as error:
        if not (error.choices and sys.stdin.isatty()):
            raise
        choices = dict(enumerate(error.choices, 1))
    warn(*(f"{number}. {title}" for number, title in choices.items()))
    while (
        number := typer.prompt("Which column holds the comments? Give its number", type=int, err=True)
    ) not in choices:
        warn(f"Choose from 1 to {len(choices)}.")
    return feedback.read(data, [choices[number]], course, any_image_path)
