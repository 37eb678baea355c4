"""Turning templates and files into responses."""

import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import segno
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response, StreamingResponse

from groupwork.classroom.extension import Extension
from groupwork.classroom.live.talk_view import HEADINGS, TALK_CAUTION
from groupwork.data.words import clock, count, listing

_TEMPLATES = Environment(
    loader=PackageLoader("groupwork.classroom"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    clock=clock,
    count=count,
    date=lambda at: f"{datetime.fromtimestamp(at):%d %b %Y}".lstrip("0"),
    hour=lambda at: f"{datetime.fromtimestamp(at):%H:%M}",
    date_input=lambda at: f"{datetime.fromtimestamp(at):%Y-%m-%dT%H:%M}",
    listing=listing,
    qr=lambda url: segno.make(url, error="m").svg_data_uri(scale=5, light="#fff"),
)
_TEMPLATES.globals.update(talk_caution=TALK_CAUTION, talk_headings=HEADINGS)


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """A template's page. It is given `root`, under which `static/` lies for whoever is asking."""
    state = request.scope.get("state", {})
    shared = {"root": state.get("root"), "teacher": state.get("root") == "/", "path": request.scope["path"]}
    if shared["teacher"]:
        shared["extensions"] = request.app.state.room.extensions
    return HTMLResponse(_TEMPLATES.get_template(template).render(shared | values), status)


def refusal(request: Request, status: int, message: str) -> Response:
    """A page for a browser that is navigating, and `{"error": ...}` for a script."""
    extensions: Sequence[Extension] = request.app.state.room.extensions
    for extension in extensions:
        if extension.refusal and (own := extension.refusal(request, message)):
            return own
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"error": message}, status)
    if request.scope.get("state", {}).get("root"):
        return page(request, "refusal.html", status, message=message)
    return unlinked_page(request, "refusal.html", status, message=message)


def unlinked_page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """A page that fetches nothing more, for a browser that is not let in or an app that is stopping."""
    styles = files("groupwork.classroom").joinpath("static/app.css").read_text(encoding="utf-8")
    response = page(request, template, status, styles=styles, root=None, teacher=False, **values)
    response.headers["content-security-policy"] = (
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
    )
    return response


def go_to(path: str) -> Response:
    """Send the browser on to a page, after a change."""
    return RedirectResponse(path, 303)


def report_page(html: str, links: Mapping[str, str]) -> Response:
    """A self-contained report, under a bar of `links` by their titles.

    The sandbox keeps its inline styles and scripts away from the app.
    """
    bar = _TEMPLATES.get_template("report_links.html").render(links=links)
    html = html.replace("<body>", f"<body>{bar}", 1)
    policy = (
        "sandbox allow-scripts allow-downloads allow-modals; default-src 'none'; img-src data:; "
        "style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'"
    )
    return HTMLResponse(html, headers={"content-security-policy": policy})


def download(content: bytes | str | Iterator[bytes], name: str) -> Response:
    """A file for the browser to save under `name`."""
    headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    headers["content-type"] = "application/octet-stream"
    if isinstance(content, bytes | str):
        return Response(content, headers=headers)
    return StreamingResponse(content, headers=headers)


def zipped(contents: Mapping[str, bytes | str]) -> bytes:
    """A zip of files, given by their paths in it."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return buffer.getvalue()
