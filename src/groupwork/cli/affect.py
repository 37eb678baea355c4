"""`groupwork affect`: posture and skin conductance, for research only."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from groupwork.affect.notice import RESEARCH_ONLY
from groupwork.cli.learning import add_learning_commands
from groupwork.cli.options import Json, Pseudonymise, ReportFile, Seed
from groupwork.cli.output import say, say_json, say_table, warn
from groupwork.data.errors import InputError

if TYPE_CHECKING:
    from groupwork.learning.experiment import Experiment, Plan

Folder = Annotated[Path, Argument(metavar="DATA", help="An affect folder, as `affect import` makes.")]
Modalities = Annotated[
    list[str] | None, Option(metavar="NAME", help="Use only this modality; repeat for more.")
]
Name = Annotated[str | None, Option(help="What to call it in the events.")]


def add_commands(app: typer.Typer) -> None:
    affect = typer.Typer(
        help=f"Detect affect from posture and skin conductance. {RESEARCH_ONLY}",
        short_help="Research only: detect affect from posture and skin conductance.",
        no_args_is_help=True,
        rich_markup_mode=None,
    )
    affect.command("import")(import_files)
    add_learning_commands(affect, experiment, plan)
    affect.command()(predict)
    for command in affect.registered_commands:
        command.epilog = RESEARCH_ONLY
    app.add_typer(affect, name="affect")


def experiment(
    data: Folder,
    method: Annotated[
        str | None,
        Option(
            help="discriminant (the default), or the paper's svm, network, early-fusion-1, "
            "early-fusion-2 or late-fusion."
        ),
    ] = None,
    mode: Annotated[
        str | None,
        Option(
            help="after-the-fact (the default) adjusts for the person from the whole session; live "
            "sees only the past."
        ),
    ] = None,
    modality: Modalities = None,
    state: Annotated[
        str | None, Option(metavar="LABEL", help="Detect this label against all others.")
    ] = None,
    seed: Seed = 0,
) -> "Experiment[Any]":
    from groupwork.api import affect

    return affect.experiment(data, method, mode=mode, modalities=modality or (), state=state, seed=seed)


def plan(
    data: Folder,
    modality: Modalities = None,
    networks: Annotated[bool, Option(help="The networks take most of the time.")] = True,
    seed: Seed = 0,
) -> "Plan[Any]":
    from groupwork.api import affect

    return affect.plan(data, modalities=modality or (), networks=networks, seed=seed)


def import_files(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="Q-Sensor, E4, EmbracePlus, Shimmer, Kinect, OpenPose or BROMP files or folders.",
        ),
    ],
    out: Annotated[Path, Option(help="The affect folder to make.")],
    session: Annotated[
        list[str] | None,
        Option(
            metavar="[FILE=]NAME",
            help="Whose recording a file is. By default, the observed student in its name.",
        ),
    ] = None,
    start: Annotated[
        list[str] | None,
        Option(metavar="[SESSION=]TIME", help="When the observers began, as 2024-05-01T09:30:00+02:00."),
    ] = None,
    offset: Annotated[
        list[str] | None,
        Option(metavar="[FILE=]SECONDS", help="How far into the session a recording or an observer began."),
    ] = None,
    together: Annotated[
        bool, Option("--together", help="Whatever has no time of day began with the first recording.")
    ] = False,
    fps: Annotated[float | None, Option(help="Frames a second, for skeletons with no times.")] = None,
    joint: Annotated[
        list[str] | None,
        Option(
            metavar="JOINT=NAME", help="The recorder's name or number for head, top_skull or center_shoulder."
        ),
    ] = None,
    person: Annotated[
        int | None, Option(help="Whom to follow in OpenPose frames, from 1 at the left.")
    ] = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Align raw recordings and observations in an affect folder, and draw what each session covers."""
    from groupwork.api import affect

    try:
        offsets = {name: float(seconds.replace(",", ".")) for name, seconds in _pairs(offset).items()}
    except ValueError:
        raise InputError(
            f'--offset needs seconds, as in "kinect.csv=12.5", not "{" ".join(offset or ())}".'
        ) from None
    imported = affect.import_files(
        files,
        session=_pairs(session),
        start=_pairs(start),
        offset=offsets,
        together=together,
        fps=fps,
        joints=_pairs(joint),
        person=person,
    )
    imported = imported.pseudonymised() if pseudonymise else imported
    imported.save(out)
    if json:
        say_json({**imported.record(), "folder": str(out)})
    else:
        say(imported.summary)
        if imported.sessions.modalities:
            say("")
            say_table(*imported.table())
        say("", *imported.sessions.notes)
    warn(f"Saved the affect folder as {out}. Check it in {out / 'coverage.html'}")


def predict(
    data: Annotated[Path, Argument(metavar="INPUT", help="An affect folder, or one device's raw recording.")],
    out: Annotated[Path, Option(help="The table of events to make or add to.")],
    model: Annotated[Path | None, Option(help="A model file made by `affect train`.")] = None,
    report: ReportFile = None,
    group: Name = None,
    task: Name = None,
    student: Name = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Write an event for each 20 seconds of a recording, and a timeline chart."""
    from groupwork.api import affect
    from groupwork.formats.output import all_or_none, file_name, protect_inputs

    if model is None:
        raise InputError(
            "No affect model comes ready made. Fit one with `groupwork affect train`, and give it "
            "with --model."
        )
    protect_inputs([data, model], report)  # Saving refuses any `out` that holds more than drafts.
    prediction = affect.predict(data, model, group=group, task=task, student=student)
    prediction = prediction.pseudonymised() if pseudonymise else prediction
    # Students who share a table keep a chart each.
    who = next(iter(prediction.inputs)) if len(prediction.inputs) == 1 else ()
    named = [name for name in who if name != "1"]
    report = report or out.with_name("-".join([out.stem, *map(file_name, named)]) + ".html")
    with all_or_none():
        prediction.save(out)
        prediction.save_report(report)
    if json:
        say_json({**prediction.record(), "out": str(out), "report": str(report)})
    else:
        say(prediction.summary, prediction.model.caution, *prediction.basis, RESEARCH_ONLY)
    warn(f"Saved the events in {out} and the timeline as {report}")


def _pairs(given: list[str] | None) -> dict[str, str]:
    """NAME=VALUE options. A value alone gets the name "", which stands for all."""
    return {name.strip(): value.strip() for name, _, value in (text.rpartition("=") for text in given or ())}
