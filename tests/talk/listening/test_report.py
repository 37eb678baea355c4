import re
import wave
from pathlib import Path

import pytest

import groupwork
import groupwork.talk.listening

RECORDING = Path(groupwork.talk.listening.__file__).with_name("demo") / "Blue table.opus"
TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    silence = tmp_path_factory.mktemp("sound") / "silent table.wav"
    with wave.open(str(silence), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(16_000 * 2 * 12))
    return groupwork.listen([silence, RECORDING], whisper=TINY)


def test_one_recording_is_rated_and_a_silent_one_does_not_sink_the_class(recorded):
    spoken, silent = recorded.tasks
    assert (silent.quality, silent.speakers, silent.advice) == (None, [], [])
    assert "speech" in silent.unrated or "silent" in silent.unrated
    assert spoken.quality in ("Satisfactory", "Effective")
    assert [round(speaker.share, 1) for speaker in spoken.speakers] == pytest.approx([0.25] * 4, abs=0.06)
    assert "heavy things" in " ".join(recorded.utterances()["text"]).lower()


def test_the_study_links_to_the_recording_so_that_a_named_report_still_plays(recorded, tmp_path):
    (eaf,) = (path for path in recorded.save_study(tmp_path / "study") if path.suffix == ".eaf")
    assert RECORDING.as_uri() in eaf.read_text()
    named = groupwork.listen(tmp_path / "study", names={"Speaker 1": "Ivy"})
    assert named.tasks[0].score == pytest.approx(recorded.tasks[0].score)
    assert named.tasks[0].speakers[0].student == "Ivy"
    assert "data:audio/mpeg" in named.html()


def test_a_moment_plays_and_a_voice_is_named_in_the_page(recorded, page, tmp_path):
    page.goto(recorded.save_report(tmp_path / "report.html").as_uri())
    page.locator(".moment .play").first.click()
    page.wait_for_function("() => document.querySelector('.moment audio').currentTime > 0")
    page.get_by_text("Name the voices").click()
    page.get_by_label("Speaker 2 is").fill("<b>Omar</b>")
    assert "<b>Omar</b>" in page.locator(".lanes").first.inner_text()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save this page").click()
    download.value.save_as(saved := tmp_path / "saved.html")
    page.goto(saved.as_uri())
    assert "Speaker 2" not in page.locator(".lanes").first.inner_text()


def test_a_class_report_leads_with_the_neediest_and_fits_a_phone(heard, page, tmp_path):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(heard.save_report(tmp_path / "report.html").as_uri())
    assert re.fullmatch(
        r"Start with (chatting, quarrel|quarrel, chatting) and dominated\.", page.inner_text(".lead")
    )
    assert page.locator(".groups a").all_inner_texts()[2:] == ["dominated", "good"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.evaluate((Path(__file__).parents[3] / "node_modules" / "axe-core" / "axe.min.js").read_text())
    assert [found["id"] for found in page.evaluate("axe.run()")["violations"]] == []


def test_the_demo_needs_no_files_of_ones_own(run, tmp_path, monkeypatch):
    monkeypatch.setattr("groupwork.talk.speech.WHISPER", TINY)
    assert run("demo", "--listen", "--out", tmp_path, "--no-open").code == 0
    report = (tmp_path / "listening.html").read_text()
    assert "Not rated" not in report
    assert all(
        text in report for text in ("is simulated", "Blue table", "Ask Eli to hand", "data:audio/mpeg")
    )
