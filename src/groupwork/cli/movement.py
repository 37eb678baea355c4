"""`groupwork movement ...`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from groupwork.cli.learning import Jobs, add_learning_commands, say_evaluation
from groupwork.cli.options import Json, ModelFile, Pseudonymise, ReportFile, Seed
from groupwork.cli.output import say, say_json, say_table, warn
from groupwork.data.errors import InputError
from groupwork.movement import FALSE_PER_HOUR, SEGMENT_S

if TYPE_CHECKING:
    from groupwork.learning.experiment import Experiment, Plan

Data = Annotated[Path, Argument(metavar="DATA", help="A folder with samples.parquet, made by `import`.")]
MethodName = Annotated[str | None, Option(help="kernel (the default), spectrum-cnn or spectrum-ensemble.")]
Labels = Annotated[str | None, Option(help="communicative, casual, all, or labels with commas between.")]
AnyOrientation = Annotated[bool, Option("--any-orientation", help="For phones worn any way round.")]
Segment = Annotated[float, Option(metavar="SECONDS", help="Find one window in each segment of this length.")]
FalsePerHour = Annotated[
    float | None,
    Option(min=0, help=f"Set the threshold for so many false events an hour; {FALSE_PER_HOUR:g} by default."),
]
Confidence = Annotated[
    float | None, Option(min=0, max=1, help="In place of a threshold, say nothing below this probability.")
]
Unit = Annotated[str | None, Option(help="m/s2, g or mg, where the file does not say.")]
Gravity = Annotated[str | None, Option(help="included or removed, where it cannot be told.")]
Platform = Annotated[
    str | None, Option(help="ios (which reverses the signs) or android, where the file does not say.")
]


def add_commands(app: typer.Typer) -> None:
    group = typer.Typer(help="Recognise body movements in phones' motion.", no_args_is_help=True)
    group.command("import")(import_files)
    add_learning_commands(group, experiment, plan)
    for command in (adapt, predict, false_events, grow):
        group.command()(command)
    app.add_typer(group, name="movement")


def experiment(
    data: Data,
    method: MethodName = None,
    labels: Labels = None,
    any_orientation: AnyOrientation = False,
    segment: Segment = SEGMENT_S,
    seed: Seed = 0,
) -> "Experiment[Any]":
    from groupwork.api import movement

    return movement.experiment(
        data, method, labels=labels, any_orientation=any_orientation, segment_s=segment, seed=seed
    )


def plan(data: Data, labels: Labels = None, segment: Segment = SEGMENT_S, seed: Seed = 0) -> "Plan[Any]":
    from groupwork.api import movement

    return movement.plan(data, labels=labels, segment_s=segment, seed=seed)


def import_files(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Exports named like ana_nodding.zip.")],
    out: Annotated[Path, Option(help="The folder of labelled samples to make or add to.")],
    subject: Annotated[str | None, Option(help="Who moved, in place of the file name's first word.")] = None,
    label: Annotated[str | None, Option(help="The movement, in place of the rest of the name.")] = None,
    spans: Annotated[
        Path | None, Option(help="A table of start_s, end_s and label for one recording.")
    ] = None,
    unit: Unit = None,
    gravity: Gravity = None,
    platform: Platform = None,
    json: Json = False,
) -> None:
    """Add phone recordings to a folder of labelled samples."""
    from groupwork.api import movement
    from groupwork.movement.readers.samples import describe_samples

    samples = movement.import_files(
        files, out, subject=subject, label=label, spans=spans, unit=unit, gravity=gravity, platform=platform
    )
    contents = describe_samples(samples.drop_nulls("label"))
    if json:
        say_json(contents)
    else:
        say(f"{out} now holds:")
        say_table(list(contents["labels"][0]), (list(row.values()) for row in contents["labels"]))


def adapt(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A folder made by `import`, with about 10 s of each movement.")
    ],
    model: Annotated[Path, Option(help="The model to start from, made by `train`.")],
    out: Annotated[Path, Option(help="The student's own model file to write.")],
    student: Annotated[
        str | None, Option(help="Whose recordings to use, if DATA has several people.")
    ] = None,
) -> None:
    """Adapt a model to one student, from a few seconds of the student's own movements."""
    from groupwork.api import movement
    from groupwork.formats.output import protect_inputs
    from groupwork.learning.experiment import save_model

    protect_inputs([data, model], out)
    adapted = movement.adapt(model, data, student=student)
    save_model(adapted, out)
    say(adapted.curve_.describe() if adapted.curve_ else None, adapted.caution)
    warn(f"Saved the model as {out}. Use it for this student only, with the phone worn as it was just now.")


def predict(
    recording: Annotated[Path, Argument(metavar="INPUT", help="A phone's export: a file, zip or folder.")],
    out: Annotated[Path, Option(help="The table of events to make or add to.")],
    model: ModelFile = None,
    report: ReportFile = None,
    group: Annotated[str, Option(help="The student's group.")] = "1",
    task: Annotated[str, Option(help="The task.")] = "1",
    student: Annotated[str | None, Option(help="Who wore the phone. By default, the file's name.")] = None,
    offset: Annotated[float | None, Option(help="Seconds into the task when the recording began.")] = None,
    started_at: Annotated[str | None, Option(help="When the task began: 2026-03-02T10:05:00+01:00.")] = None,
    study: Annotated[Path | None, Option(help="Take the task's start and length from this study.")] = None,
    segment: Annotated[
        float | None, Option(help="Label segments of so many seconds; the paper used 10.")
    ] = None,
    false_per_hour: FalsePerHour = None,
    confidence: Confidence = None,
    unit: Unit = None,
    gravity: Gravity = None,
    platform: Platform = None,
    pseudonymise: Pseudonymise = False,
    json: Json = False,
) -> None:
    """Turn a whole recording into events on a student's timeline."""
    from groupwork.api import movement
    from groupwork.formats.output import all_or_none, protect_inputs

    if model is None:
        raise InputError(
            "There is no ready-made movement model. Make one with `groupwork movement train`, or with the "
            "classroom app's guided recording, and give it with --model."
        )
    protect_inputs([recording, model], out, report)
    prediction = movement.predict(
        recording,
        model,
        group=group,
        task=task,
        student=student,
        offset_s=offset,
        started_at=started_at,
        study=study,
        false_per_hour=false_per_hour,
        confidence=confidence,
        segment_s=segment,
        unit=unit,
        gravity=gravity,
        platform=platform,
    )
    prediction = prediction.pseudonymised() if pseudonymise else prediction
    with all_or_none():
        prediction.save(out)
        if report:
            prediction.save_report(report)
    if json:
        say_json(prediction.record())
    else:
        say(prediction.summary, prediction.caution)
        if totals := prediction.totals():
            say_table(["movement", "times", "in all"], totals)
        warn(*prediction.notes)
    warn(f"Saved the events in {out}", f"Saved the report as {report}" if report else None)


def false_events(
    data: Data,
    method: MethodName = None,
    any_orientation: AnyOrientation = False,
    false_per_hour: FalsePerHour = None,
    confidence: Confidence = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Count the events that `predict` reports on movements that were held out from training."""
    from groupwork.api import movement

    found = movement.false_events(
        data,
        method,
        any_orientation=any_orientation,
        false_per_hour=false_per_hour,
        confidence=confidence,
        seed=seed,
    )
    if json:
        say_json(found.record())
    else:
        say(str(found))


def grow(
    data: Data,
    model: Annotated[Path, Option(help="A spectrum-cnn or spectrum-ensemble model.")],
    out: Annotated[Path, Option(help="The model file to write.")],
    jobs: Jobs = None,
) -> None:
    """Add a member to the paper's ensemble for each batch of ten new people."""
    from groupwork.api import movement
    from groupwork.formats.output import protect_inputs
    from groupwork.learning.experiment import save_model

    protect_inputs([data, model], out)
    grown, evaluation = movement.grow(model, data, jobs)
    save_model(grown, out)
    if evaluation:
        say_evaluation(evaluation)
    else:
        say(grown.caution)
    warn(f"Saved the model as {out}")
