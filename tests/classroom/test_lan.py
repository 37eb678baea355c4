"""A laptop and a phone, each a network namespace of this test's, joined by a virtual cable.

Neither namespace has any other link, and both end with the processes that hold them.
"""

import hashlib
import io
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import ExitStack

import pytest
import zxingcpp
from PIL import Image
from playwright.sync_api import Error, expect, sync_playwright

LAPTOP_ADDRESS, PHONE_ADDRESS = "192.0.2.1", "192.0.2.2"
HOLD = ["sh", "-c", "echo ready; exec cat"]


def inside(host):
    return ["nsenter", "--target", str(host.pid), "--user", "--net", "--preserve-credentials"]


def ip(host, command):
    subprocess.run([*inside(host), "ip", *command.split()], check=True)


@pytest.fixture
def start():
    """Starts a process that ends with the test."""
    with ExitStack() as stack:

        def run(*command):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
            stack.callback(process.terminate)
            return process

        yield run


@pytest.fixture
def hosts(start):
    unshare = ["unshare", "--user", "--map-root-user", "--net"]
    programs = all(map(shutil.which, ["unshare", "nsenter", "ip", "chromium"]))
    if not programs or subprocess.run([*unshare, "true"], check=False).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("It needs namespaces, iproute2 and Chromium.")
    laptop = start(*unshare, *HOLD)
    laptop.stdout.readline()
    phone = start(*inside(laptop), "unshare", "--net", *HOLD)
    phone.stdout.readline()
    ip(laptop, f"link add wlan0 type veth peer name wlan0 netns {phone.pid}")
    for host, address in ((laptop, LAPTOP_ADDRESS), (phone, PHONE_ADDRESS)):
        # An IPv6 address would come a moment later, and Chromium drops its requests at such a change.
        ip(host, "link set wlan0 addrgenmode none")
        for command in (f"address add {address}/24 dev wlan0", "link set wlan0 up", "link set lo up"):
            ip(host, command)
    return laptop, phone


@pytest.fixture
def browser_on(tmp_path):
    """Starts Chromium inside a namespace. Playwright drives it through pipes, so it needs no network."""
    with sync_playwright() as playwright, ExitStack() as stack:

        def launch(host):
            program = tmp_path / f"chromium-{host.pid}"
            program.write_text(f'#!/bin/sh\nexec {" ".join(inside(host))} chromium --no-proxy-server "$@"\n')
            program.chmod(0o755)
            return stack.enter_context(playwright.chromium.launch(executable_path=program))

        yield launch


def scan(page):
    [code] = zxingcpp.read_barcodes(Image.open(io.BytesIO(page.locator(".qr img").screenshot())))
    return code.text


def test_a_phone_on_the_network_scans_a_code_and_its_taps_reach_the_board(hosts, start, browser_on, tmp_path):
    laptop, phone_host = hosts
    command = [sys.executable, "-m", "groupwork", "serve", tmp_path / "room", "--no-open"]
    server, printed = start(*inside(laptop), *command), []
    while not printed or "Ctrl-C" not in printed[-1]:
        printed.append(next(server.stdout).strip())

    teacher = browser_on(laptop).new_page()
    teacher.goto(next(line for line in printed if "/link/" in line), timeout=60_000)
    teacher.get_by_role("link", name="Devices").click()
    teacher.get_by_role("button", name="Turn on other devices").click()
    browser = browser_on(phone_host)
    phone = browser.new_page(ignore_https_errors=True)
    expect(teacher.locator("#reached")).to_have_text("No device has got through yet.")
    phone.goto(scan(teacher))
    expect(teacher.locator("#reached")).to_contain_text(f"A device got through ({PHONE_ADDRESS})")
    fingerprint = teacher.locator("details code").text_content()

    teacher.get_by_role("link", name="Classes").click()
    teacher.get_by_label("Names, one on each line").fill("Amara\nBen\nChloe")
    teacher.get_by_role("button", name="Read the list").click()
    teacher.get_by_role("button", name="Save the class").click()
    teacher.get_by_role("button", name="Start observing").click()
    teacher.get_by_role("link", name="Links for other observers").click()
    teacher.get_by_role("button", name="Make links").click()
    address = scan(teacher)
    assert address.startswith(f"https://{LAPTOP_ADDRESS}:8766/link/observer/")
    teacher.get_by_role("link", name="Board", exact=True).click()

    # The browser warns, and the certificate that the phone gets is the one whose fingerprint was shown.
    with pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"):
        browser.new_page().goto(address)
    phone.goto(address)
    fetch = f"import ssl; print(ssl.get_server_certificate(('{LAPTOP_ADDRESS}', 8766)))"
    certificate = start(*inside(phone_host), sys.executable, "-c", fetch).stdout.read().strip()
    assert hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).digest().hex(":").upper() == fingerprint

    phone.get_by_role("group", name="Amara").get_by_role("button", name="Follower").click()
    expect(teacher.locator(".card abbr")).to_have_text(["F"])
    ip(phone_host, "link set wlan0 down")
    phone.get_by_role("group", name="Ben").get_by_role("button", name="Off-task").click()
    expect(phone.locator("#status")).to_contain_text("1 tap is kept on this device")
    ip(phone_host, "link set wlan0 up")
    expect(teacher.locator(".card abbr")).to_have_text(["F", "OT"])
    assert phone.goto(f"https://{LAPTOP_ADDRESS}:8766/").status == 401
