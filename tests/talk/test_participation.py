import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork.data.transcript import UTTERANCES, Transcript, in_order
from groupwork.talk.participation.turns import participation


def measured(spans, members=()):
    rows = [("g", "t", who, start, end, "some words") for who, start, end in spans]
    said = in_order(pl.DataFrame(rows, UTTERANCES, orient="row"))
    return participation(Transcript("test", said).with_members(list(members)))[0]


def test_a_conversation_worked_out_on_paper():
    task = measured([("A", 0, 10), ("B", 4, 5), ("A", 11, 12), ("C", 11.5, 14), ("B", 30, 32), ("A", 33, 35)])
    assert [(s.student, s.talk_s, s.turns, s.answered, s.overlaps) for s in task.speakers] == [
        ("A", 13, 2, 1, 0),
        ("B", 3, 2, 1, 1),
        ("C", 2.5, 1, 0, 1),
    ]
    assert task.answers == [[0, 1, 0], [1, 0, 0], [1, 0, 0]]
    assert (task.overlap_s, task.silence_s, task.silences) == (1.5, 18, [(14, 30)])
    assert "too early" in task.headline


@given(
    st.lists(
        st.tuples(st.sampled_from("ABC"), st.integers(0, 80), st.integers(2, 15)), min_size=1, max_size=25
    )
)
def test_times_agree_with_counting_seconds(spans):
    task = measured([(who, start, start + length) for who, start, length in spans])
    grid = np.zeros((3, 100), dtype=bool)
    for who, start, length in spans:
        grid["ABC".index(who), start : start + length] = True
    assert [s.talk_s for s in task.speakers] == [total for total in grid.sum(axis=1) if total]
    assert task.overlap_s == (grid.sum(axis=0) > 1).sum()
    assert task.silence_s == task.end_s - task.start_s - grid.any(axis=0).sum()
    assert sum(s.share for s in task.speakers) == pytest.approx(1)
    assert all(s.answered <= s.turns <= s.utterances for s in task.speakers)


def test_a_voice_that_was_not_found_is_not_said_to_have_been_silent():
    task = measured([(f"Speaker {i % 3 + 1}", i * 4, i * 4 + 3) for i in range(24)], members=["Speaker 4"])
    assert task.headline.startswith("Only 3 voices could be told apart among 4 students")
    assert "Speaker 4" not in task.headline + task.suggestion


def test_who_is_left_out():
    even = [("ABC"[i % 3], i * 4, i * 4 + 3) for i in range(24)]
    assert not measured(even).left_out
    found = measured([*even, ("D", 97, 98), ("Unknown speaker", 99, 99.5)], members=["E", "a"])
    assert [(s.student, s.left_out) for s in found.left_out] == [("E", "silent"), ("D", "quiet")]
    assert len(found.speakers) == 5
    quiet = measured([*even, ("D", 97, 99), ("E", 100, 101)]).headline
    assert quiet == "E and D may be left out: each had at most 3% of the talk, where an equal share is 20%."
    ignored = [(who, i * 30 + j * 4, i * 30 + j * 4 + 3) for i in range(7) for j, who in enumerate("ABC")]
    assert [(s.student, s.left_out) for s in measured(ignored).left_out] == [("C", "unanswered")]


def test_a_teacher_who_is_ignored_leaves_no_silence_and_no_reply(run, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "speaker,start,end,text\nAna,0,2,so\nMs Li,2,40,look\nBen,41,44,oh"
    )
    for options in ([], ["--pseudonymise"]):
        task = run("talk", "participation", path, "--ignore", "ms li", "--json", *options).json["tasks"][0]
        assert (task["silences"], task["silence_s"], task["answers"]) == ([], 1, [[0, 0], [0, 0]])


def test_estimated_times_give_no_overlaps_or_silences(run, tmp_path):
    (tmp_path / "a.csv").write_text("speaker,time,text\nAna,0,one two three\nBen,0.5,yes\nAna,60,so\n")
    task = run("talk", "participation", tmp_path / "a.csv", "--json").json["tasks"][0]
    assert (task["measured"], task["overlap_s"], task["silences"]) == (False, None, None)
    assert [(s["share"], s["talk_s"]) for s in task["speakers"]] == [(0.8, None), (0.2, None)]


def test_the_report_in_a_browser(run, teams, page, tmp_path):
    teams.write_text(teams.read_text().replace("<v Dee>", "<v &lt;img src=x onerror=alert(1)&gt;>"))
    assert run("talk", "participation", teams, "--report", tmp_path / "r.html").code == 0
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "r.html").as_uri())
    assert page.inner_text(".lead").startswith("<img src=x onerror=alert(1)> and Cai may be left out")
    assert (page.locator("img").count(), page.locator(".talk-lane").count()) == (0, 4)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_participation_and_the_ready_coder_need_no_extra(teams):
    script = (
        "import sys; from groupwork.api import talk; print(talk.predict(sys.argv[1]).html()[:9]);"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, teams], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["<!doctype", "set()"]


def test_nobody_is_called_left_out_on_thin_evidence():
    even = [("ABC"[i % 3], i * 4, i * 4 + 3) for i in range(24)]
    unnamed = measured([*even, ("Unknown speaker", 100, 124)], members=["D"])
    assert not unnamed.left_out
    assert unnamed.headline.startswith("25% of the talk has no known speaker")
    one_each = measured([(who, i * 4, i * 4 + 3) for i, who in enumerate("ABCDEFGHIJ")], members=["K"])
    assert not one_each.left_out
    assert "too early" in one_each.headline


def test_a_second_run_keeps_a_teachers_notes(run, tmp_path):
    (path := tmp_path / "a.csv").write_text("speaker,text\nAna,Hello\nBen,Hi\nAll,Yes\n")
    arguments = ["talk", "participation", path, "--out", out := tmp_path / "out.csv"]
    assert "had no single speaker" in run(*arguments, "--pseudonymise").err
    assert "Wrote" in run(*arguments).err
    pl.read_csv(out).with_columns(Notes=pl.lit("Ask on Monday")).write_csv(out)
    assert "would be lost" in run(*arguments).err
    assert "Monday" in out.read_text()


@pytest.mark.parametrize("out", ["events.csv", "drafts.eaf"])
def test_a_written_study_remembers_that_times_were_estimated(run, tmp_path, out):
    (path := tmp_path / "a.csv").write_text(
        "speaker,time,text\nAna,0,one two three\nBen,0.5,yes\nAna,60,so\n"
    )
    assert run("talk", "predict", path, "--pseudonymise", "--out", tmp_path / "study" / out).code == 0
    assert not run("talk", "participation", tmp_path / "study", "--json").json["tasks"][0]["measured"]


def test_measured_times_may_be_multiples_of_a_words_length(run, tmp_path):
    (path := tmp_path / "a.csv").write_text("speaker,start,end,text\nAna,0,3.73,so\nBen,20,27.46,yes\n")
    assert run("talk", "participation", path, "--json").json["tasks"][0]["silences"] == [[3.73, 20]]


def test_a_speaker_with_a_title_is_pointed_out(run, tmp_path):
    (path := tmp_path / "a.csv").write_text("speaker,text\nMs Li,Begin\nMissy,Yes\n")
    assert run("talk", "participation", path).out.count("If this is the teacher") == 1
    assert "teacher" not in run("talk", "participation", path, "--ignore", "Ms Li").out
