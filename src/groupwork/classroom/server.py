"""Starting the app on a port."""

import asyncio
import gc
import os
import signal
import sys
from pathlib import Path

import uvicorn

from groupwork.classroom.app import EXTENSIONS, create_app
from groupwork.classroom.lan import LOOPBACK, Certificate
from groupwork.classroom.network import checked_host, listening_socket, server_config
from groupwork.classroom.room import Room
from groupwork.classroom.running_app import publish_origin, sign_in_link
from groupwork.classroom.store import links
from groupwork.classroom.store.lessons import load_lesson, running_activities
from groupwork.data.errors import InputError


def tune_process() -> None:
    """Settings for a process that does nothing but serve."""
    # A tap gives way to other threads at each database call. By default a busy one then keeps it 5 ms.
    sys.setswitchinterval(0.0003)
    # Boards hold many taps and no cycles. By default the collector keeps stopping to go through them.
    gc.set_threshold(100_000)


class Server:
    """The app, listening but not yet answering. Port 0 takes any free one.

    With `lan` it speaks HTTPS to the whole network. Without, it speaks HTTP to this computer, and the
    teacher can add a listener for other devices. With `or_any_port`, a port that is taken is no error.
    """

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        lan: bool = False,
        certificate: Certificate | None = None,
        address: str | None = None,
        or_any_port: bool = False,
    ) -> None:
        if (certificate or address) and not lan:
            raise InputError("A certificate or an address is for other devices. Add --lan.")
        address = checked_host(address) if address else None
        certificate = certificate.checked() if certificate else None
        self.room = Room(folder, EXTENSIONS)
        self.room.stop = self.stop
        try:
            self._socket = listening_socket("" if lan else LOOPBACK[0], port, or_any_port)
        except OSError as error:
            self.room.close()
            reason = os.strerror(error.errno or 0)
            raise InputError(f"Port {port} cannot be used: {reason}. Choose another with --port.") from None
        self.port = self._socket.getsockname()[1]
        if lan:
            self.room.network.admit(self.port, certificate, address)
        else:
            running = running_activities(self.room.db)
            real = any(not load_lesson(self.room.db, row["id"]).simulated for row in running)
            self.room.network.reopen(wanted=real)
        self.certificate = self.room.network.certificate
        self.origin = f"{'https' if lan else 'http'}://{LOOPBACK[0]}:{self.port}"
        self.room.db.run("DELETE FROM links WHERE kind = ?", links.SIGN_IN)
        self.sign_in_link = sign_in_link(self.room.db, self.origin)
        publish_origin(self.room.folder, self.origin)
        self._app = create_app(self.room)
        self._server = uvicorn.Server(server_config(self._app, self.certificate if lan else None))

    def run(self) -> None:
        """Answer until Ctrl-C or `stop`."""
        try:
            self.room.refit_soon()
            asyncio.run(self._serve())
        finally:
            self._socket.close()
            self.room.close()

    async def _serve(self) -> None:
        # Two listeners may serve the one app, so neither starts or stops what it holds.
        async with self._app.router.lifespan_context(self._app):
            try:
                await self.room.network.serve(self._app)
                await self._server.serve([self._socket])
            finally:
                self.room.network.close()
                await self.room.network.wait_closed()

    def stop_on_signals(self) -> None:
        """Let a shutdown or a closed terminal end the app as Ctrl-C does. Call it in the main thread."""
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: self.stop())

    def stop(self) -> None:
        """Make `run` return. Any thread may call it."""
        self._server.should_exit = True
