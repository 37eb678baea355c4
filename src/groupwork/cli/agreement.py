"""The command that compares coders."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from groupwork.cli.options import Json, Pseudonymise, ReportFile, RubricFile, Seed, StudyPath
from groupwork.cli.output import say, say_json, say_table, warn


def agreement(
    study: StudyPath,
    layer: Annotated[list[str] | None, Option(help="Compare only this layer. May be repeated.")] = None,
    modality: Annotated[str | None, Option(help="Compare the codes of this modality.")] = None,
    rating_modality: Annotated[str | None, Option(help="Compare the ratings of this modality.")] = None,
    dimension: Annotated[str, Option(help="The rating to compare.")] = "quality",
    step: Annotated[float | None, Option(help="The time step in seconds; by default the rubric's.")] = None,
    tolerance: Annotated[float, Option(help="Events that start within so many seconds are paired.")] = 2.0,
    disagreements: Annotated[
        Path | None, Option(metavar="DIR", help="Write where coders differ, as ELAN tiers and a table.")
    ] = None,
    table: Annotated[Path | None, Option(help="Write every figure to this .csv, .xlsx or .tex file.")] = None,
    report: ReportFile = None,
    rubric: RubricFile = None,
    seed: Seed = 0,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Show how far coders agree, on the ratings and on each layer."""
    from groupwork.api import agreement as api
    from groupwork.data.selection import Selection
    from groupwork.formats.output import all_or_none, protect_inputs
    from groupwork.formats.study.source import read_study
    from groupwork.reports.tables import save_table

    protect_inputs([study, rubric], table, report)
    selection = Selection(layer or (), None, modality, rating_modality, dimension)
    opened = read_study(study, rubric, pseudonymise=pseudonymise)
    result = api.agreement(opened, selection, step_s=step, tolerance_s=tolerance, seed=seed)
    with all_or_none():
        written = [
            table and save_table(result, table, caution=result.caution or ""),
            disagreements and result.save_disagreements(disagreements) and disagreements,
            report and result.save_report(report),
        ]
    warn(*opened.notes, *(f"Wrote {path}." for path in written if path))
    if json:
        return say_json(result.record())
    say(result.caution)
    for section in result.sections:
        say("", f"== {section.name} ==", result.verdict(section), section.basis if section.units else None)
        for caption, titles, rows in result.tables(section):
            say("", f"{caption}:")
            say_table(titles, rows)
    return say("", *result.notes)


def add_commands(app: typer.Typer) -> None:
    app.command()(agreement)
