"""The `groupwork` command. Modules here import the heavy libraries only inside their commands."""

import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from groupwork.cli.output import terminal_output, warn
from groupwork.data.errors import InputError

# Each of these modules has `add_commands(app)`. Help lists the commands in this order.
MODULES = [
    "listen",
    "demo",
    "serve",
    "collaboration",
    "agreement",
    "research",
    "files",
    "feedback",
    "movement",
    "talk",
    "affect",
]


def build_app() -> typer.Typer:
    """The Typer application, with the commands of every module in `MODULES`."""
    app = typer.Typer(
        help="Rate student group work from coded observations, explain why and suggest what to change.",
        epilog="With no command, it opens the classroom app.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(_open_app_by_default)
    for name in MODULES:
        import_module(f"groupwork.cli.{name}").add_commands(app)
    return app


def _open_app_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        import_module("groupwork.cli.serve").open_app()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends it with a message and the exit status 2."""
    try:
        with terminal_output():
            build_app()(arguments, prog_name="groupwork")
    except InputError as error:
        warn(str(error))
        sys.exit(2)
