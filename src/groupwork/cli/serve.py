"""`groupwork serve`, and `groupwork` alone: the classroom app."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from groupwork.cli.options import NoOpen
from groupwork.cli.output import say
from groupwork.data.errors import InputError

if TYPE_CHECKING:
    from groupwork.classroom.server import Server

FOLDER = Path("~/groupwork-classroom")
PORT = 8765


def serve(
    folder: Annotated[
        Path, Argument(metavar="[DIR]", help="Where classes and observations are kept.")
    ] = FOLDER,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = PORT,
    no_open: NoOpen = False,
    lan: Annotated[
        bool, Option("--lan", help="Serve tablets and phones on this network, over HTTPS.")
    ] = False,
    certificate: Annotated[Path | None, Option(help="With --lan: your own certificate, as PEM.")] = None,
    key: Annotated[Path | None, Option(help="The certificate's key, if it is in a file of its own.")] = None,
    address: Annotated[
        str | None, Option(help="With --lan: the name or address at which devices reach this computer.")
    ] = None,
) -> None:
    """Run the classroom app: observe live, see which group needs help, and know what to say."""
    from groupwork.classroom.lan import Certificate
    from groupwork.classroom.server import Server

    if key and not certificate:
        raise InputError("--key belongs to a certificate. Add --certificate.")
    own = Certificate(certificate, key) if certificate else None
    _run(lambda: Server(folder.expanduser(), port, lan, own, address), no_open, must_be_new=no_open or lan)


def open_app() -> None:
    """What a double click does: open the app in a browser, and start it first unless it is running."""
    say("Starting groupwork. For its other commands, run it with --help.")
    sys.stdout.flush()
    from groupwork.classroom.server import Server

    _run(lambda: Server(FOLDER.expanduser(), PORT, or_any_port=True))


def _run(start: "Callable[[], Server]", no_open: bool = False, must_be_new: bool = False) -> None:
    """Serve until stopped or, if the folder's app is running already, open that one."""
    import sqlite3
    import threading
    import webbrowser
    from contextlib import suppress

    from groupwork.classroom.running_app import AlreadyRunningError, link_to_running_app
    from groupwork.classroom.server import tune_process
    from groupwork.classroom.store.database import DISK_FULL, disk_full

    try:
        server = start()
    except AlreadyRunningError as running:
        if must_be_new:
            raise
        link = link_to_running_app(running.folder)
        say("The app is running already. Open this link to sign in. Keep it to yourself:", "", f"  {link}")
        webbrowser.open(link)
        return
    except (OSError, sqlite3.Error) as error:
        if disk_full(error):
            raise InputError(DISK_FULL) from None
        raise
    server.stop_on_signals()
    _describe(server)
    if not no_open:
        threading.Thread(target=webbrowser.open, args=[server.sign_in_link], daemon=True).start()
    tune_process()
    with suppress(KeyboardInterrupt):
        server.run()


def _describe(server: "Server") -> None:
    say("Open this link to sign in. Keep it to yourself:", "", f"  {server.sign_in_link}", "")
    say(f"Classes and observations are kept in {server.room.folder.resolve()}")
    if not server.certificate:
        say("Only this computer can reach the app. Let tablets and phones in under Devices.")
    elif server.room.address:
        say(f"Other devices reach the app at {server.room.address}; sign them in under Devices.")
    else:
        say("This computer is on no network, so no other device can reach the app.")
    if server.certificate:
        say(
            "A browser that does not know the certificate warns once. Its SHA-256 fingerprint is",
            server.certificate.fingerprint,
        )
    say("Leave this window open. To stop, choose Quit in the app, or press Ctrl-C here.")
    sys.stdout.flush()


def add_commands(app: Typer) -> None:
    app.command()(serve)
