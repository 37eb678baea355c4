import html
import io
import re
import sys

import polars as pl
import pytest

from groupwork.data.rubric import builtin_rubric

TALK = "speaker,start,end,text\n" + "".join(
    f"{who},{i * 5},{i * 5 + 4},some words\n" for i, who in enumerate(["Amara", "Hugo", "Ms Rao"] * 6)
)
EVENTS = "group,task,student,code,start_s,end_s,modality\n"


def drop(app, name, content, **fields):
    return app.teacher.post("/files/report", files={"files": (name, content)}, data=fields)


def follow(app, page, title):
    return app.teacher.get(html.unescape(re.search(f'href="([^"]*)">{title}', page.text)[1]))


def test_an_export_with_two_rubrics_gives_two_reports_that_link_back_and_can_be_saved(app, observed):
    other = app.start(
        rubric=builtin_rubric().model_copy(update={"name": "Ours"}), class_id=observed.lesson.class_id
    )
    other.visit(10, Amara="C")
    export = app.teacher.get(f"/classes/{observed.lesson.class_id}/export?to=xlsx").content
    first = drop(app, "7B.zip", export)
    assert "Get a report from files" in follow(app, first, "Back to Files").text
    saved = follow(app, follow(app, first, "Report 2 of 2: Ours"), "Save this report")
    assert "report-2.html" in saved.headers["content-disposition"]
    assert ("Bridges (2)" in saved.text, "Back to Files" in saved.text) == (True, False)


def test_the_teacher_can_be_left_out_of_a_transcript(app):
    assert "Speakers to leave out" in drop(app, "talk.csv", TALK).text
    report = drop(app, "talk.csv", TALK, leave_out="ms rao").raise_for_status().text
    assert "counted as a student" not in report


@pytest.mark.parametrize(
    "content",
    [
        TALK,
        "a,b\n1,2",
        EVENTS + "g,t,Ann,C,0,300,video\ng,t,Ann,F,0,300,audio",
        EVENTS + "g,t,Ann,Talking,0,300,\ng,t,Bo,Reading,0,300,",
        "group,task,student,layer,code,start_s,end_s\ng,t,Ann,mood,Glad,0,300",
    ],
)
def test_reports_and_refusals_name_no_command_or_option(app, content):
    text = re.sub(r"<(style|script|svg).*?</\1>", "", drop(app, "data.csv", content).text, flags=re.S)
    assert re.findall(r".{30}(?: --[a-z]+|(?:`|<code>)groupwork ).{9}", text) == []


def test_a_file_whose_reader_the_download_leaves_out_says_so(app, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    pl.DataFrame({"student": ["Ann"], "code": ["C"]}).write_parquet(content := io.BytesIO())
    answer = app.teacher.post("/files/report", files={"files": ("events.parquet", content.getvalue())})
    assert "needs duckdb, which this copy" in answer.text
