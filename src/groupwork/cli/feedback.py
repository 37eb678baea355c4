"""`groupwork feedback`: sentiment and themes in students' comments."""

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
    from groupwork.learning.experiment import Experiment, Plan

Table = Annotated[
    Path,
    Argument(metavar="TABLE", help="Comments: a table, or a Google Forms, Microsoft Forms or Moodle export."),
]
Columns = Annotated[
    list[str] | None,
    Option(metavar="TITLE", help="A column of comments, by title or number. May be repeated."),
]
Course = Annotated[str | None, Option(metavar="TITLE", help="The column that names the course.")]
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
        help="Read students' comments: how they feel, about what, and what to read first.",
    )


def predict(
    data: Table,
    model: ModelFile = None,
    out: Annotated[Path | None, Option(help="Write a row for each comment to this table.")] = None,
    report: ReportFile = None,
    themes: Annotated[Path | None, Option(help="A table of theme, action and words, for the report.")] = None,
    column: Columns = None,
    course_column: Course = None,
    any_image_path: AnyPath = False,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Label each comment, and say which to read first. Needs no training."""
    import polars as pl

    from groupwork.api import feedback
    from groupwork.data.errors import InputError
    from groupwork.data.words import count
    from groupwork.formats.output import all_or_none, check_replaceable, protect_inputs, table_bytes

    protect_inputs([data, model, themes], out, report)
    check_replaceable(out)
    if out:
        table_bytes(pl.DataFrame(), out.suffix)  # An unknown ending is refused before the slow part.
        if report and out.resolve() == report.resolve():
            raise InputError(f"--out and --report are both {out}. Give each its own name.")
    posts = _read(data, column, course_column, any_image_path)
    protect_inputs({post.image for post in posts.posts}, out, report)
    found = feedback.predict(posts, model, themes)
    found = found.pseudonymise() if pseudonymise else found
    warn(*found.notes[:NOTES_SHOWN])
    if len(found.notes) > NOTES_SHOWN:
        warn(f"...and {len(found.notes) - NOTES_SHOWN:,} more, which the report lists.")
    with all_or_none():
        written = [out and found.save(out), report and found.save_report(report)]
    warn(*(f"Wrote {path}." for path in written if path))
    if json:
        say_json(found.record())
        return
    flagged = found.table["read_first"].count()
    say(
        found.summary,
        f"{count(flagged, 'comment is', 'comments are')} marked for a person to read first.",
        found.caution,
    )
    if not (out or report):
        say(
            "For the themes and what to read first, add --report report.html. For a table, add "
            "--out labels.xlsx."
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

    settings = _given(
        encoder=encoder, picture_encoder=picture_encoder, modality=modality, regions=regions, without=without
    )
    return feedback.experiment(
        _read(data, column, course_column, any_image_path), method, seed=seed, **settings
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

    settings = _given(encoder=encoder, picture_encoder=picture_encoder)
    return feedback.plan(_read(data, column, course_column, any_image_path), seed=seed, **settings)


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _read(data: Path, columns: list[str] | None, course: str | None, any_image_path: bool) -> "Feedback":
    """The table's posts. If its column of comments is unclear, a person at a terminal is asked."""
    from groupwork.api import feedback
    from groupwork.feedback.readers.survey import UnclearColumnError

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
