import mimetypes
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import httpx2
import pytest

from groupwork.classroom import lan
from groupwork.classroom.network import listening_socket


def test_with_no_arguments_it_opens_the_app_a_second_start_signs_in_to_it_and_a_button_quits(
    tmp_path, run, monkeypatch
):
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    # This "browser" prints the link that it is given.
    printer = f"'{sys.executable}' -c \"print('opened', __import__('sys').argv[1])\" %s"
    environment = os.environ | {"BROWSER": printer}
    command = [sys.executable, "-m", "groupwork"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as first:
        try:
            link = next(line.split()[1] for line in first.stdout if line.startswith("opened"))
            assert run().code == 0
            origin = re.match("http://[^/]+", link)[0]
            assert opened[0].startswith(origin)
            with httpx2.Client(trust_env=False, follow_redirects=True, timeout=60) as browser:
                assert "Add a class" in browser.get(opened[0]).text
                assert "has stopped" in browser.post(f"{origin}/quit").text
            assert first.wait(60) == 0
        finally:
            first.terminate()
    assert (tmp_path / "groupwork-classroom/classroom.sqlite3").exists()


def test_the_app_starts_without_the_slowest_libraries():
    loaded = "import sys, groupwork.classroom.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", loaded], text=True).split()
    assert {"sklearn", "matplotlib", "pandas", "joblib", "scipy"}.isdisjoint(modules)


def test_a_port_that_is_taken_gives_way_to_a_free_one(app):
    with listening_socket("127.0.0.1", app.server.port, or_any=True) as other:
        assert other.getsockname()[1] != app.server.port


def test_scripts_are_served_as_scripts_whatever_the_system_says(serve, tmp_path):
    mimetypes.add_type("text/plain", ".js")
    assert "javascript" in serve(tmp_path).teacher.get("/static/teacher.js").headers["content-type"]


@pytest.fixture
def adapters(monkeypatch):
    """A Windows laptop's adapters, with addresses that are reserved for examples."""
    listed = {
        "VMware Virtual Ethernet Adapter for VMnet8": "192.0.2.5",
        "Some unknown host-only adapter": "203.0.113.1",
        "Realtek PCIe GbE Family Controller": "169.254.3.4",
        "Intel(R) Wi-Fi 6 AX201 160MHz": "198.51.100.23",
    }
    found = [SimpleNamespace(nice_name=name, ips=[SimpleNamespace(ip=ip)]) for name, ip in listed.items()]
    monkeypatch.setattr("ifaddr.get_adapters", lambda: found)


def test_the_wifi_comes_before_virtual_adapters(adapters):
    assert list(lan.own_addresses()) == ["198.51.100.23", "203.0.113.1", "192.0.2.5", "169.254.3.4"]


def test_other_devices_are_turned_on_given_another_address_and_turned_off(adapters, app, lesson):
    assert "Turn on other devices" in app.teacher.get("/devices").text
    shown = app.teacher.post("/devices/on").text
    port, check = re.search(r"https://198\.51\.100\.23:(\d+)(/link/check/[\w-]+/)", shown).groups()
    assert "This is the computer" in app.stranger.get(f"https://127.0.0.1:{port}{check}").text
    assert app.teacher.get("/devices/reached").json() == {"by": None}
    assert app.stranger.get(f"https://127.0.0.1:{port}/").status_code == 401
    assert "not a host name" in app.teacher.post("/devices/address", data={"typed": "a/b"}).text
    app.teacher.post("/devices/address", data={"listed": "192.0.2.5"})
    assert f"https://192.0.2.5:{port}/link/observer/" in lesson.post_links("Group 1").text

    app.teacher.post("/devices/off")
    assert app.room.address is None
    assert app.teacher.post("/devices/on").is_success
    assert app.room.network.host == "192.0.2.5"


@pytest.mark.parametrize("then", ["nothing", "the activity ends", "she turns them off"])
def test_other_devices_find_the_app_again_after_a_restart_during_an_activity(
    adapters, run_app, tmp_path, then
):
    with run_app(tmp_path) as app:
        lesson = app.start()
        app.teacher.post("/devices/on")
        link = f"https://127.0.0.1:{app.room.network.port}{lesson.link('Group 1')}"
        if then != "nothing":
            app.teacher.post("/devices/off" if "off" in then else f"{lesson.path}/end")
    with run_app(tmp_path) as app:
        assert (app.room.address is not None) == (then == "nothing")
        assert not app.room.address or "Amara" in app.stranger.get(link + "state").text
