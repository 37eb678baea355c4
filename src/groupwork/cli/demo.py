"""`groupwork demo`."""

from pathlib import Path
from typing import Annotated

import typer

from groupwork.cli.options import NoOpen
from groupwork.cli.output import say


def add_commands(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("groupwork-demo"),
    listen: Annotated[
        bool,
        typer.Option(
            "--listen", help="Listen to a made-up class instead: one recording and three transcripts."
        ),
    ] = False,
    no_open: NoOpen = False,
) -> None:
    """Simulate a class, and take it from ELAN files to a report."""
    import webbrowser

    if listen:
        from groupwork.api.listening import listen_demo

        report = listen_demo(out)
        say(
            f"A made-up class's talk is in {out / 'talk'}. Its report is {report}",
            "The scripts are model-written and the voices synthetic. They are no evidence of accuracy.",
            "For your own files, run: groupwork listen RECORDING --report report.html",
        )
    else:
        from groupwork.api import demonstration

        report = demonstration.demo(out)
        say(
            f"A simulated class is in {out / 'study'}, as ELAN files. Its report is {report}",
            "Simulated data shows how the tool works. It is no evidence of accuracy.",
            "For your own files, run: groupwork assess FOLDER --report report.html",
        )
    if not no_open:
        webbrowser.open(report.resolve().as_uri())
