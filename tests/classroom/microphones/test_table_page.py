"""From a table's page to the board, in Chromium with its fake microphone playing real sound."""

import shutil
import tempfile
import wave
from pathlib import Path

import pytest
from playwright.sync_api import expect

from groupwork.recording.audio import RATE

AXE = Path(__file__).parents[3] / "node_modules/axe-core/axe.min.js"


@pytest.fixture
def device(browser, sound, tmp_path):
    """Opens pages in a browser that hears the recording. A script error fails the test."""
    with wave.open(str(tmp_path / "microphone.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((sound * 32767).astype("<i2").tobytes())
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags.append(f"--use-file-for-fake-audio-capture={tmp_path / 'microphone.wav'}")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    hearing = browser.browser_type.launch(executable_path=program, args=flags)
    errors = []

    def open_page(url):
        page = hearing.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        page.goto(url)
        return page

    yield open_page
    hearing.close()
    assert errors == []


def violations(page):
    page.evaluate(AXE.read_text() + "; 0")
    return [found["id"] for found in page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]]


def test_a_table_is_heard_through_an_outage_and_no_sound_reaches_the_disk(
    listened, lesson, device, tmp_path, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    lesson.post("microphones/settings", keep_transcripts="on")
    table, sent = device(listened.app.origin + listened.turn_on()["Group 1"]), []
    table.on("request", lambda request: request.post_data_buffer and sent.append(request.post_data_buffer))
    expect(table.locator("#status")).to_have_text("Not listening")
    table.get_by_role("button", name="Start listening").click()
    table.get_by_role("button", name="Amara").click()
    expect(table.get_by_role("button", name="✓ Amara")).to_be_visible()
    assert violations(table) == []
    table.context.set_offline(True)
    expect(table.locator("#offline")).to_be_visible()
    table.context.set_offline(False)

    board = device(listened.app.server.sign_in_link)
    board.goto(f"{listened.app.origin}{lesson.path}/board")
    card = board.locator(".card", has_text="Group 1")
    expect(card).to_contain_text("Heard under 1")
    expect(card.locator(".microphone")).to_have_text("Listening.")
    table.reload()
    expect(table.locator("#status")).to_have_text("Listening")
    table.get_by_role("button", name="Pause").click()
    expect(card.locator(".microphone")).to_have_text("The microphone is paused.")
    words = ("string", "swing", "park", "heavy", "weight")
    listened.wait(lambda: any(word in lesson.page("microphones/transcript") for word in words))

    stored = b"".join(path.read_bytes() for path in listened.app.room.folder.rglob("*") if path.is_file())
    pieces = [body[at : at + 64] for body in sent for at in (0, 16_000) if len(set(body[at : at + 64])) > 30]
    assert pieces
    assert not [piece for piece in pieces if piece in stored]
    assert len(stored) < 1_000_000
    assert list(temporary.iterdir()) == []
    assert table.evaluate("localStorage.length") == 0

    table.get_by_role("button", name="Listen again").click()
    expect(table.locator("#status")).to_have_text("Listening")
    lesson.set_student("Chiara", unrecorded="on")
    expect(table.locator("#closed")).to_have_text("The microphone is not used at this table just now.")
    expect(table.locator("#status")).to_have_text("Not listening")


def test_a_moment_is_answered_with_one_tap_and_hide_names_hides_its_words(app, page):
    page.goto(app.server.sign_in_link)
    page.get_by_role("button", name="See it listen to tables").click()
    red, yellow = (page.locator(".card", has_text=name) for name in ("Red table", "Yellow table"))
    expect(red.locator(".quote").first).to_be_visible()
    assert violations(page) == []
    why = app.origin + yellow.locator(".why").get_attribute("href")
    red.get_by_role("button", name="That's wrong").click()
    expect(red.locator(".moments li")).to_have_count(0)
    page.get_by_label("Hide names").check()
    expect(page.locator(".quote")).to_have_count(0)
    page.goto(why)
    expect(page.locator(".moments li")).to_be_visible()
    expect(page.locator(".quote").first).to_be_hidden()
    page.get_by_role("link", name="Microphones").click()
    expect(page.locator("#tables li")).to_have_count(5)
    assert violations(page) == []


def test_the_page_that_names_the_voices_is_accessible(listened, lesson, page, speech_models):
    page.goto(listened.app.server.sign_in_link)
    page.goto(f"{listened.app.origin}{lesson.path}/microphones")
    talk = {"name": "a.vtt", "mimeType": "text/vtt", "buffer": b"WEBVTT\n\n00:01.000 --> 00:03.000\n<v Al>Hi"}
    page.get_by_label("Recording or transcript").set_input_files(talk)
    page.get_by_role("button", name="Add the file").click()
    page.get_by_role("link", name="Name the voices").click()
    expect(page.get_by_label("Al is")).to_be_enabled()
    assert violations(page) == []
