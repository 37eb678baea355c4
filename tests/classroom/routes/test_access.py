import logging
import re
import ssl
import stat
import time

import httpx2
import pytest
from fastapi.openapi.utils import get_openapi

from groupwork.classroom import lan
from groupwork.classroom.app import create_app
from groupwork.classroom.server import Server
from groupwork.classroom.store import links
from groupwork.data.errors import InputError


def every_route(app, lesson, token):
    values = {"activity_id": lesson.id, "group_id": lesson.groups["Group 1"], "token": token}
    paths = get_openapi(title="routes", version="1", routes=create_app(app.room).routes)["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    routes += [("get", "/static/app.css"), ("get", "/link/observer/{token}/static/app.css"), ("get", "/docs")]
    assert len(routes) > 45
    return [(m, re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], "x"), path)) for m, path in routes]


def test_every_route_refuses_a_stranger(app, lesson):
    for method, path in every_route(app, lesson, "guess"):
        response = app.stranger.request(method, path, headers={"accept": "text/html"})
        assert response.status_code in (401, 403), path
        assert "Amara" not in response.text


def test_a_group_link_opens_its_page_and_nothing_else(app, observed):
    link = observed.link("Group 1")
    token = link.split("/")[3]
    for method, path in every_route(app, observed, token):
        if not path.startswith(link):
            response = app.stranger.request(method, path, headers={"cookie": f"{app.room.cookie}={token}"})
            assert response.status_code in (401, 403), path
    observed.post("rating", "Group 1", quality="Effective")
    for text in (app.stranger.get(link).text, app.stranger.get(link + "state").text):
        assert "Amara" in text
        assert not re.search("Elif|Effective|Satisfactory|own_rating", text)
    assert app.stranger.get(link + "state").json()["groups"][0]["taps"] == []
    [tap] = observed.taps(5, Elif="C")
    assert "another group" in observed.send([tap], link)[tap["id"]]
    assert observed.send([tap | {"group": observed.groups["Group 1"]}], link)


def test_links_run_out_and_can_be_withdrawn(app, lesson):
    first, second = lesson.link("Group 1"), lesson.link("Group 2")
    rows = app.db.rows("SELECT id FROM links WHERE kind = 'observer' ORDER BY rowid")
    lesson.post(f"links/{rows[0]['id']}/revoke")
    assert [app.stranger.get(link).status_code for link in (first, second)] == [403, 200]
    app.db.run("UPDATE links SET expires_at = ? WHERE id = ?", time.time() - 1, rows[1]["id"])
    assert app.stranger.post(second + "taps", json={"taps": []}).status_code == 403


def test_reloading_the_links_makes_none_and_two_for_one_group_differ(app, lesson):
    made = lesson.post_links("Group 1")
    assert (made.request.method, app.teacher.get(made.url).text) == ("GET", made.text)
    titles = re.findall("<figcaption>(.*?)<", lesson.post_links("Group 1").text)
    assert titles == ["Group 1, link 1", "Group 1, link 2"]


def test_a_code_for_a_tablet_works_once_and_the_tablet_can_be_signed_out(app):
    link = re.search(r"/link/signin/[\w-]+/", app.teacher.post("/devices").text)[0]
    assert "httponly" in app.stranger.get(link).headers["set-cookie"].lower()
    assert app.stranger.get("/").status_code == 200
    assert (
        app.stranger.get(link).headers["location"] == "/"
    )  # It is signed in, so the old link opens the app.
    app.teacher.post("/devices/sign-out-others")
    assert app.stranger.get(link).status_code == 403
    assert [client.get("/").status_code for client in (app.teacher, app.stranger)] == [200, 401]
    assert app.teacher.post("/devices/sign-out").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.invalid"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
        {"host": "other.invalid"},
    ],
)
def test_other_sites_and_hosts_cannot_write(app, headers):
    assert app.teacher.post("/try", headers=headers).status_code == 403
    assert app.db.rows("SELECT * FROM classes") == []


def test_uploads_have_a_limit(app):
    large = b"Amara\n" * 400_000
    assert app.read_list(file=("list.csv", large)).status_code == 413
    chunks = (large[i : i + 100_000] for i in range(0, len(large), 100_000))
    assert (
        app.teacher.post("/taps", content=chunks, headers={"content-type": "application/json"}).status_code
        == 413
    )
    assert app.teacher.post("/files/report", files={"files": ("list.csv", large)}).status_code == 400


def test_the_folder_is_private_and_holds_no_token(app, lesson):
    tokens = [lesson.link("Group 1").split("/")[3], app.teacher.cookies[app.room.cookie]]
    assert stat.S_IMODE(app.room.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE(app.db.path.stat().st_mode) == 0o600
    stored = b"".join(file.read_bytes() for file in app.room.folder.glob("classroom*"))
    assert not any(token.encode() in stored for token in tokens)


def test_a_folder_with_other_files_is_left_as_it_is(serve, tmp_path):
    (tmp_path / "essay.txt").write_text("mine")
    tmp_path.chmod(0o755)
    assert serve(tmp_path).room.folder == tmp_path / "groupwork-classroom"
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


def test_a_failure_is_logged_without_names_or_tokens(app, lesson, monkeypatch, caplog):
    link, name = lesson.link("Group 1"), "Amara"

    def fail(*_):
        raise KeyError(name)

    monkeypatch.setattr("groupwork.classroom.store.taps.TapWriter._commit", fail)
    with caplog.at_level(logging.WARNING):
        assert app.stranger.post(link + "taps", json={"taps": []}).status_code == 500
    assert "KeyError" in caplog.text
    assert name not in caplog.text
    assert link not in caplog.text


def test_by_default_it_listens_on_loopback_only(app):
    assert app.server._socket.getsockname()[0] == "127.0.0.1"


def test_lan_serves_https_with_a_certificate_that_it_keeps(serve, tmp_path):
    app = serve(tmp_path / "room", lan=True, address="laptop.test")
    certificate = app.server.certificate
    trusting = ssl.create_default_context(cafile=certificate.path)
    with httpx2.Client(verify=trusting, trust_env=False) as client:
        assert "secure" in client.get(app.server.sign_in_link).headers["set-cookie"].lower()
    assert f"https://laptop.test:{app.server.port}/link/observer/" in app.start().post_links("Group 1").text
    before = certificate.fingerprint
    assert lan.own_certificate(app.room.folder, ["127.0.0.1"]).fingerprint == before
    assert lan.own_certificate(app.room.folder, ["127.0.0.2"]).fingerprint != before


def test_lan_takes_her_own_certificate(serve, tmp_path):
    own = lan.own_certificate(tmp_path / "own", ["school.test", "127.0.0.1"])
    app = serve(tmp_path / "room", ssl.create_default_context(cafile=own.path), lan=True, certificate=own)
    assert app.room.address == f"https://school.test:{app.server.port}"
    own.path.write_text("not a certificate")
    with pytest.raises(InputError, match="PEM files"):
        Server(tmp_path / "other", lan=True, certificate=own)


def test_serve_names_what_stands_in_its_way(app, run, tmp_path):
    for arguments, said in [
        ((tmp_path / "other", "--port", app.server.port), "--port"),
        ((app.room.folder, "--port", 0), "already running"),
        ((tmp_path / "other", "--address", "laptop.test"), "--lan"),
        ((app.db.path,), "Choose another folder"),
    ]:
        outcome = run("serve", *arguments, "--no-open")
        assert (outcome.code, said in outcome.err) == (2, True), outcome.err
    assert links.find(app.db, links.SIGN_IN, app.server.sign_in_link.split("/")[-2])
