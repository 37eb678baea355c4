"""Letting other devices in: the HTTPS listener for them, and the address that goes into QR codes."""

import asyncio
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from groupwork.classroom.lan import LOOPBACK, Certificate, own_addresses, own_certificate
from groupwork.data.errors import InputError
from groupwork.formats.output import write_private_file


def listening_socket(host: str, port: int, or_any: bool = False) -> socket.socket:
    """Listen on a port. With `or_any`, a free one is taken if that one cannot be had."""
    try:
        listener = socket.create_server((host, port), backlog=2048)
    except (OSError, OverflowError):
        if not or_any:
            raise
        listener = socket.create_server((host, 0), backlog=2048)
    # Accepted connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_config(app: ASGIApp, certificate: Certificate | None) -> uvicorn.Config:
    """Uvicorn's settings: HTTPS if there is a certificate, and otherwise HTTP."""
    return uvicorn.Config(
        app,
        ssl_certfile=certificate.path if certificate else None,
        ssl_keyfile=certificate.key if certificate else None,
        access_log=False,  # Paths hold tokens.
        log_config=None,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
    )


def checked_host(host: str) -> str:
    """Refuse anything but a host name or an IPv4 address."""
    if not re.fullmatch(r"[A-Za-z0-9.-]{1,253}", host := host.strip()):
        raise InputError(
            f'"{host[:80]}" is not a host name or IPv4 address. Leave out https:// and the port.'
        )
    return host.lower()


class _SecondServer(uvicorn.Server):
    """Runs in the first server's event loop, and leaves signals to that one."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


class Network:
    """Whether other devices can reach the app, and where. At first they cannot.

    Attributes:
        hosts: The names and addresses that the app answers to.
        host: The one in QR codes. None while other devices are off, or the computer is on no network.
        port: The port for other devices. None while they are off.
        reached_by: The address of a device that has got through to `host`, once one has.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._chosen = folder, folder / "address"
        # It holds the port, from when the teacher turns other devices on until she turns them off.
        self._left_on = folder / "devices-on"
        self._listener: socket.socket | None = None
        self._second: _SecondServer | None = None
        self._serving: asyncio.Task[None] | None = None
        self._switching = asyncio.Lock()
        self._forget()

    def _forget(self) -> None:
        self.hosts: set[str] = set(LOOPBACK)
        self.host: str | None = None
        self.port: int | None = None
        self.certificate: Certificate | None = None
        self.reached_by: str | None = None

    @property
    def address(self) -> str | None:
        """Where other devices reach the app, or None if they cannot."""
        return f"https://{self.host}:{self.port}" if self.host else None

    @property
    def can_turn_off(self) -> bool:
        """Whether other devices have a listener of their own. Under --lan they share the teacher's."""
        return self._second is not None

    def admit(self, port: int, certificate: Certificate | None = None, host: str | None = None) -> None:
        """Answer to this computer's addresses on a port that is open to the network.

        QR codes get `host`, or else the name in a school's `certificate`, or else the address that the
        teacher last chose, if the computer still has it, or else the likeliest.
        """
        own = list(own_addresses())
        chosen = self._chosen.read_text(encoding="utf-8") if self._chosen.exists() else None
        named = certificate.names if certificate else []
        others = [*filter(None, [host]), *named, *(address for address in own if address == chosen), *own]
        hosts = list(dict.fromkeys([*others, *LOOPBACK]))
        self.certificate = certificate or own_certificate(self._folder, hosts)
        self.hosts, self.port = {name.lower() for name in hosts}, port
        self.host = None if hosts[0] in LOOPBACK else hosts[0]

    def choose(self, host: str) -> None:
        """Put another name or address into QR codes."""
        if self.port is None:
            raise InputError("Other devices are off. Turn them on first.")
        self.host, self.reached_by = checked_host(host), None
        self.hosts = self.hosts | {self.host}
        write_private_file(self._chosen, self.host.encode())

    def reopen(self, wanted: bool) -> None:
        """If other devices were on when the app last stopped and are still `wanted`, open their port again.

        Tables' microphones and waiting taps then find the app with no step by the teacher. `serve` follows.
        """
        port = self._left_on.read_text(encoding="utf-8") if self._left_on.exists() else ""
        self._left_on.unlink(missing_ok=True)
        if wanted and port.isdecimal():
            with suppress(InputError):
                self._open(int(port))

    async def turn_on(self, app: ASGIApp, port: int) -> None:
        """Serve `app` to the network, on `port` if it is free."""
        async with self._switching:
            if self.port is None:
                await self.wait_closed()
                self._open(port)
                await self.serve(app)

    def _open(self, port: int) -> None:
        try:
            listener = listening_socket("", port, or_any=True)
        except OSError as error:
            raise InputError(f"This computer does not let other devices in: {error.strerror}.") from None
        try:
            write_private_file(self._left_on, str(listener.getsockname()[1]).encode())
            self.admit(listener.getsockname()[1])
        except BaseException:
            listener.close()
            raise
        self._listener = listener

    async def serve(self, app: ASGIApp) -> None:
        """Start answering on the port that has been opened for other devices, if there is one."""
        listener, self._listener = self._listener, None
        if listener:
            self._second = _SecondServer(server_config(app, self.certificate))
            self._serving = asyncio.create_task(self._second.serve([listener]))
            while not (self._second.started or self._serving.done()):
                await asyncio.sleep(0.01)

    def turn_off(self) -> None:
        """Close the listener for other devices, and keep it closed at the next start."""
        self._left_on.unlink(missing_ok=True)
        self.close()

    def close(self) -> None:
        """Close the listener for other devices. Requests that are under way are still answered."""
        if self._second:
            self._second.should_exit, self._second = True, None
            self._forget()

    async def wait_closed(self) -> None:
        """Return once the listener that was turned off has closed."""
        if self._serving:
            with suppress(asyncio.CancelledError):
                await self._serving
