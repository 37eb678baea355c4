"""The commands that bring files in and send them out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from groupwork.cli.options import Json, Pseudonymise, RubricFile, StudyPath
from groupwork.cli.output import say, say_json, say_table, warn
from groupwork.data.errors import InputError
from groupwork.data.words import listing

if TYPE_CHECKING:
    from groupwork.api.transfer import Transfer

Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The study's folder; it is made if need be.")],
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE]...", help="Coded files to draft the rubric from.")
    ] = None,
    students: Annotated[int, Option(help="How many students the template has tiers for.")] = 5,
    json: Json = False,
) -> None:
    """Write a rubric and a matching ELAN template. Given coded files, draft the rubric from them."""
    from groupwork.api import preparation

    done = preparation.init(folder, files or (), students=students)
    if json:
        return say_json(done.record())
    if done.mapping:
        rows = [(m.file, m.format, m.group, m.task, m.coder, m.modality) for m in done.mapping]
        say_table(["File", "Format", "Group", "Tasks", "Coder", "Modality"], rows)
        say("")
    if tiers := dict.fromkeys(pair for file in done.mapping for pair in file.tiers.items()):
        say_table(["Tier", "Read as"], tiers)
        say("")
    say(f"Wrote {listing(map(str, done.written))}." if done.written else None, *done.checks)
    if done.faults:
        warn("The files cannot be read as they are.", str(InputError(*done.faults)))
    elif done.mapping:
        say("If a name is misread, add its pattern under [elan] in the rubric, and run this again.")
    else:
        say(
            "In ELAN, choose File > New and add your recording and this template. Save each coding in this "
            "folder with a name such as group1_coderA.eaf. Then run: groupwork assess " + str(folder)
        )
    return None


def inspect(
    file: Annotated[
        Path, Argument(metavar="FILE", help="Annotations, a recording, a rubric, a model or a folder.")
    ],
    json: Json = False,
) -> None:
    """Show what any supported file holds."""
    from groupwork.api import inspection

    found = inspection.inspect(file)
    if json:
        return say_json(found.record())
    say(*(f"{_title(key)}: {value}" for key, value in found.facts().items()))
    for key, (titles, rows) in found.tables().items():
        say("", f"{_title(key)}:")
        say_table(list(map(_title, titles)), rows)
    return say(*found.record().get("notes", ()))


def _title(key: str) -> str:
    stem, _, unit = key.rpartition("_")
    words = f"{stem} ({ {'s': 's', 'hz': 'Hz'}[unit] })" if stem and unit in ("s", "hz") else key
    return words[:1].upper() + words[1:].replace("_", " ")


def import_files(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="ELAN or BORIS files, tables or folders.")],
    out: Out,
    rubric: RubricFile = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Check coded files and write them as a study's tables."""
    from groupwork.api import transfer

    _print_transfer(transfer.import_files(files, out, rubric, pseudonymise=pseudonymise), json)


def export(
    study: StudyPath,
    to: Annotated[str, Option(metavar="eaf|xlsx|csv|features", help="The form to write.")],
    out: Out,
    layer: Annotated[list[str] | None, Option(help="For features: use this layer. May be repeated.")] = None,
    coder: Annotated[str | None, Option(help="For features: use this coder's codes alone.")] = None,
    modality: Annotated[str | None, Option(help="For features: use the codes of this modality.")] = None,
    rating_modality: Annotated[str | None, Option(help="For features: the same for ratings.")] = None,
    dimension: Annotated[str, Option(help="For features: the rating to include.")] = "quality",
    rubric: RubricFile = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Write a study as ELAN files, a workbook, tables, or features with their codebook."""
    from groupwork.api import transfer
    from groupwork.data.selection import Selection

    selection = Selection(layer or (), coder, modality, rating_modality, dimension)
    _print_transfer(
        transfer.export(study, to, out, selection, rubric=rubric, pseudonymise=pseudonymise), json
    )


def _print_transfer(done: "Transfer", json: bool) -> None:
    warn(*done.notes)
    if json:
        say_json(done.record())
    else:
        say(str(done))


def add_commands(app: typer.Typer) -> None:
    app.command()(init)
    app.command()(inspect)
    app.command("import")(import_files)
    app.command()(export)
