TALK = "speaker,start,end,text\n" + "".join(
    f"{who},{i * 5},{i * 5 + length},some words\n"
    for i, (who, length) in enumerate([("Amara", 4), ("Hugo", 3)] * 8 + [("Elif", 0.5)])
)
VTT = "WEBVTT\n\n00:01.000 --> 00:03.000\n<v Amara>Hello</v>\n"


def drop(app, files, **fields):
    return app.teacher.post("/files/report", files=[("files", file) for file in files.items()], data=fields)


def test_a_dropped_transcript_shows_who_is_left_out(app):
    report = drop(app, {"group 1.csv": TALK, "group 2.vtt": VTT}).text
    assert "Elif may be left out" in report
    assert "group 2, task 1" in report
    private = drop(app, {"group 1.csv": TALK}, pseudonymise="on").text
    assert "may be left out" in private
    assert "Elif" not in private


def test_recordings_and_mixtures_get_a_message(app):
    assert "and then Microphones" in drop(app, {"lesson.m4a": "sound"}).text
    assert "notes.csv is not a transcript" in drop(app, {"a.vtt": VTT, "notes.csv": "a,b\n1,2"}).text
