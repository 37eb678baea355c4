"""Starting the app on a port."""

import gc
import os
import re
import signal
import socket
import sys
from pathlib import Path

import uvicorn

from groupwork.classroom.app import EXTENSIONS, create_app
from groupwork.classroom.lan import LOOPBACK, Certificate, own_addresses, own_certificate
from groupwork.classroom.room import Room
from groupwork.classroom.store import links
from groupwork.data.errors import InputError

SIGN_IN_S = 12 * links.HOUR_S


def tune_process() -> None:
    """Settings for a process that does nothing but serve."""
    # A tap gives way to other threads at each database call. By default a busy one then keeps it 5 ms.
    sys.setswitchinterval(0.0003)
    # Boards hold many taps and no cycles. By default the collector keeps stopping to go through them.
    gc.set_threshold(100_000)


class Server:
    """The app, listening but not yet answering. Port 0 takes any free one."""

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        lan: bool = False,
        certificate: Certificate | None = None,
        address: str | None = None,
    ) -> None:
        if (certificate or address) and not lan:
            raise InputError("A certificate or an address is for other devices. Add --lan.")
        if address and not re.fullmatch(r"[A-Za-z0-9.-]+", address):
            raise InputError(
                f'"{address}" is not a host name or IPv4 address. Leave out https:// and the port.'
            )
        named = certificate.checked().names if certificate else []
        others = [*filter(None, [address]), *named, *own_addresses()] if lan else []
        hosts = list(dict.fromkeys([*others, *LOOPBACK]))
        self.room = Room(folder, EXTENSIONS)
        try:
            self._socket = socket.create_server(("" if lan else LOOPBACK[0], port), backlog=2048)
        except OSError as error:
            self.room.close()
            reason = os.strerror(error.errno or 0)
            raise InputError(f"Port {port} cannot be used: {reason}. Choose another with --port.") from None
        # Accepted connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = self._socket.getsockname()[1]
        self.certificate = (certificate or own_certificate(self.room.folder, hosts)) if lan else None
        self.origin = f"{'https' if lan else 'http'}://{LOOPBACK[0]}:{self.port}"
        if lan and hosts[0] not in LOOPBACK:
            self.room.address = f"https://{hosts[0]}:{self.port}"
        self.room.db.run("DELETE FROM links WHERE kind = ?", links.SIGN_IN)
        token = links.issue(self.room.db, links.SIGN_IN, SIGN_IN_S)
        self.sign_in_link = self.origin + links.link_path(links.SIGN_IN, token)
        config = uvicorn.Config(
            create_app(self.room, hosts),
            ssl_certfile=self.certificate.path if self.certificate else None,
            ssl_keyfile=self.certificate.key if self.certificate else None,
            access_log=False,  # Paths hold tokens.
            log_config=None,
            log_level="error",
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=30,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Answer until Ctrl-C or `stop`."""
        try:
            self.room.refit_soon()
            self._server.run([self._socket])
        finally:
            self._socket.close()
            self.room.close()

    def stop_on_signals(self) -> None:
        """Let a shutdown or a closed terminal end the app as Ctrl-C does. Call it in the main thread."""
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: self.stop())

    def stop(self) -> None:
        """Make `run` return. Any thread may call it."""
        self._server.should_exit = True
