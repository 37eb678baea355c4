"""The commands that answer a researcher's questions: contrast, sequences and validate."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from groupwork.cli.collaboration import Chosen, chosen
from groupwork.cli.options import Figures, Json, ModelFile, Pseudonymise, ReportFile, Seed, taking
from groupwork.cli.output import say, say_json, say_table, warn

if TYPE_CHECKING:
    from groupwork.collaboration.findings import Findings

MAX_PRINTED_ROWS = 40
Reference = Annotated[
    str | None, Option(metavar="VALUE", help="The condition to compare the others with, such as the control.")
]
Classes = Annotated[
    str | None, Option(metavar="COLUMN", help='The column of each group\'s class, if it is not "class".')
]
Unit = Annotated[
    str | None,
    Option(metavar="group|class", help="The independent unit; by default what each condition was given to."),
]
Table = Annotated[Path | None, Option(help="Write the main table to this .csv, .xlsx or .tex file.")]


def add_commands(app: typer.Typer) -> None:
    for command in (contrast, sequences, validate):
        app.command()(taking(chosen)(command))


def contrast(
    chosen: Chosen,
    by: Annotated[str, Option(metavar="COLUMN", help="The column of conditions, in any table; or task.")],
    reference: Reference = None,
    covariate: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Allow for this column. May be repeated.")
    ] = None,
    classes: Classes = None,
    unit: Unit = None,
    measure: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Only measures with this in their name. May be repeated."),
    ] = None,
    report: ReportFile = None,
    table: Table = None,
    figures: Figures = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Test whether conditions, or before and after, differ in rating, codes, evenness and talk."""
    from groupwork.api.contrast import contrast

    _check_outputs(chosen, None, report, table, figures)
    study, selection = chosen()
    result = contrast(
        study,
        by,
        selection,
        reference=reference,
        covariates=covariate or (),
        classes=classes,
        unit=unit,
        measures=measure or (),
        pseudonymise=pseudonymise,
    )
    _save_and_print(result, report, table, figures, json)


def sequences(
    chosen: Chosen,
    lag: Annotated[int, Option(help="How many events later the second code comes.")] = 1,
    scope: Annotated[
        str | None,
        Option(
            metavar="group|between|within",
            help="The whole group, between students, or within a student. By default the group, unless "
            "students' states often start together.",
        ),
    ] = None,
    window: Annotated[int, Option(help="Codes within this many events occur together.")] = 4,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Compare the conditions in this column; or quality.")
    ] = None,
    reference: Reference = None,
    classes: Classes = None,
    unit: Unit = None,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Write the sequences for the ENA and TNA packages.")
    ] = None,
    report: ReportFile = None,
    table: Table = None,
    figures: Figures = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Show which codes follow which in a group, and which occur close together."""
    from groupwork.api.sequences import sequences

    _check_outputs(chosen, None, report, table, figures, export)
    study, selection = chosen()
    result = sequences(
        study,
        None,
        selection,
        lag=lag,
        window=window,
        scope=scope,
        by=by,
        reference=reference,
        classes=classes,
        unit=unit,
        pseudonymise=pseudonymise,
    )
    tables = 1 + (len(result.design.conditions) - 1 if result.design else 0)
    _save_and_print(
        result, report, table, figures, json, tables, partial(result.export, export) if export else None
    )


def validate(
    chosen: Chosen,
    model: ModelFile = None,
    hold_out: Annotated[
        str | None, Option(metavar="COLUMN", help="Take this column, such as class, as the unit.")
    ] = None,
    seed: Seed = 0,
    report: ReportFile = None,
    table: Table = None,
    figures: Figures = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Check the ratings of the rubric's rule, or of a model, against people's ratings."""
    from groupwork.api.collaboration import load_model
    from groupwork.api.validation import validate

    _check_outputs(chosen, model, report, table, figures)
    rater = load_model(model) if model else None
    study, selection = chosen(fallback=rater.rubric if rater else None)
    result = validate(study, rater, selection, hold_out=hold_out, seed=seed, pseudonymise=pseudonymise)
    _save_and_print(result, report, table, figures, json)


def _check_outputs(chosen: Chosen, model: Path | None, *outputs: Path | None) -> None:
    """Refuse, before any work, outputs that would replace the study, its rubric or the model."""
    from groupwork.formats.output import protect_inputs

    protect_inputs([chosen.keywords["data"], chosen.keywords["rubric"], model], *outputs)


def _save_and_print(
    result: "Findings",
    report: Path | None,
    table: Path | None,
    figures: Path | None,
    json: bool,
    printed_tables: int | None = None,
    export: Callable[[], list[Path]] | None = None,
) -> None:
    """Write the files that were asked for, all or none. Then print the result and its first tables."""
    from groupwork.formats.output import all_or_none
    from groupwork.reports.tables import save_table

    with all_or_none():
        written = [result.save_report(report)] if report else []
        if table:
            written.append(save_table(result, table, caution=" ".join(result.cautions)))
        if figures and result.save_figures(figures):
            written.append(figures)
        written += export() if export else []
    if json:
        say_json(result.record())
    else:
        say(*result.cautions, *result.summary)
        shown = result.text_tables()[:printed_tables]
        for caption, titles, rows, _ in shown:
            say("", f"{caption}:")
            say_table(titles, rows[:MAX_PRINTED_ROWS])
            more = len(rows) - MAX_PRINTED_ROWS
            say(f"...and {more:,} more rows, which --report and --figures have." if more > 0 else None)
        say("", *dict.fromkeys(table.note for table in shown if table.note))
    warn(*result.notes, *(f"Wrote {path}." for path in written))
