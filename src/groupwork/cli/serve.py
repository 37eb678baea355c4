"""`groupwork serve`: the classroom app."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from groupwork.cli.options import NoOpen
from groupwork.cli.output import say
from groupwork.data.errors import InputError


def serve(
    folder: Annotated[
        Path, Argument(metavar="[DIR]", help="Where classes and observations are kept.")
    ] = Path("~/groupwork-classroom"),
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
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
    import sqlite3
    import threading
    import webbrowser
    from contextlib import suppress

    from groupwork.classroom.lan import Certificate
    from groupwork.classroom.server import Server, tune_process
    from groupwork.classroom.store.database import DISK_FULL, disk_full

    if key and not certificate:
        raise InputError("--key belongs to a certificate. Add --certificate.")
    own = Certificate(certificate, key) if certificate else None
    try:
        server = Server(folder.expanduser(), port, lan, own, address)
    except (OSError, sqlite3.Error) as error:
        if disk_full(error):
            raise InputError(DISK_FULL) from None
        raise
    server.stop_on_signals()
    say("Open this link to sign in. Keep it to yourself:", "", f"  {server.sign_in_link}", "")
    say(f"Classes and observations are kept in {server.room.folder.resolve()}")
    if not server.certificate:
        say("Only this computer can reach the app. For tablets and phones, add --lan.")
    elif server.room.address:
        say(f"Other devices reach the app at {server.room.address}; sign them in under Devices.")
    else:
        say("This computer is on no network, so no other device can reach the app.")
    if server.certificate and not own:
        say(
            "Each browser warns once that it does not know the certificate. Its SHA-256 fingerprint is",
            server.certificate.fingerprint,
        )
    say("Press Ctrl-C to stop.")
    sys.stdout.flush()
    if not no_open:
        threading.Thread(target=webbrowser.open, args=[server.sign_in_link], daemon=True).start()
    tune_process()
    with suppress(KeyboardInterrupt):
        server.run()


def add_commands(app: Typer) -> None:
    app.command()(serve)
