"""Transcripts as other programs write them and as people type them, and cues that go wrong."""

import io
import zipfile

import pytest

from groupwork import InputError
from groupwork.api import talk
from groupwork.talk.readers.transcript import is_transcript, parse_transcript

TALK = [("Ida Moen", "Try the short rope."), ("Raj Pal", "Meet me at 10:30"), ("Ida Moen", "Look: it holds.")]
TIMES = [(0, 3), (0, 9), (1, 5)]
STARTS = [3, 9, 65]


def lines(template, before="", after=""):
    turns = zip(TALK, TIMES, strict=True)
    return (
        before
        + "".join(template.format(who=who, said=said, m=m, s=s) for (who, said), (m, s) in turns)
        + after
    )


def docx(*paragraphs, body=""):
    """A Word file, in which a paragraph's line breaks and tabs are Word's own."""
    runs = (p.replace("\n", "</w:t><w:br/><w:t>").replace("\t", "</w:t><w:tab/><w:t>") for p in paragraphs)
    body = (
        "".join(f"<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>{r}</w:t></w:r></w:p>" for r in runs)
        + body
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as file:
        file.writestr(
            "word/document.xml", f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
        )
    return data.getvalue()


def word_table(*rows):
    cells = ("".join(f"<w:tc><w:p><w:r><w:t>{cell}</w:t></w:r></w:p></w:tc>" for cell in row) for row in rows)
    return docx("Lesson 4", body="<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>")


TIMED = {
    "otter.txt": lines("{who}  {m}:{s:02}  \n{said}\n\n", after="Transcribed by https://otter.ai\n"),
    "time first.txt": lines("[00:{m:02}:{s:02}] {who}: {said}\n"),
    "time after name.txt": lines("{who} ({m}:{s:02}): {said}\n", before="Date: 3 May\nGroup: 4\n"),
    "time after colon.txt": lines("{who}: [00:{m:02}:{s:02}] {said}\n"),
    "noScribe.txt": lines(
        "{who} [00:{m:02}:{s:02}]: {said}\n\n",
        before="a\n\nTranscribed with noScribe vers. 0.6\nAudio file: a.wav\n",
    ),
    "meet.md": lines(
        "### 00:{m:02}:{s:02}\n\n**{who}:** {said}\n\n",
        before="Science - Transcript\n",
        after="### Transcription ended after 00:01:30\n\n*This editable transcript was computer generated.*",
    ),
    "teams.docx": docx(
        "Science-20260503-Meeting Recording",
        "May 3, 2026, 10:05AM",
        "\nIda Moen started transcription",
        *lines("\n{who}   {m}:{s:02}\n{said}|").split("|"),
        "\nIda Moen stopped transcription",
    ),
    "older teams.docx": docx(*lines("0:{m}:{s}.0 --> 0:{m}:{s}.{s}00\n{who}\n{said}|").split("|")),
    "word.docx": docx(
        "Audio file", "a.m4a", "Transcript", *lines("00:{m:02}:{s:02} {who}|{said}|").split("|")
    ),
    "table.docx": word_table(
        ("Time", "Speaker", "Text"), *((s, *turn) for s, turn in zip(STARTS, TALK, strict=True))
    ),
}
UNTIMED = {
    "numbered.txt": "".join(f"{n}. {who}: {said}\n" for n, (who, said) in enumerate(TALK, 1)),
    "extract.txt": "".join(f"{n:03}  {who}:  {said}\n" for n, (who, said) in enumerate(TALK, 98)),
    "bulleted.md": lines("- {who}: {said}\n"),
    "typed.txt": lines("{who}: {said}\n", before="Bridge lesson\n\n").replace("the short", "the\nshort"),
    "no space.txt": lines("{who}:{said}\n(laughter)\n"),
    "typed.docx": docx(*lines("{who}:\t{said}|").split("|")),
    "from a terminal.txt": lines("{who}: {said}\n", before="Lesson 4 " * 30 + "\n\x1b[32m"),
    "name above.txt": lines("{who}:\n{said}\n\n"),
    "columns.docx": word_table(*TALK),
}


def parse(content, name):
    return parse_transcript(content if isinstance(content, bytes) else content.encode(), name)


@pytest.mark.parametrize("name", [*TIMED, *UNTIMED])
def test_every_layout_gives_the_same_talk(name):
    found = parse((TIMED | UNTIMED)[name], name)
    assert found.utterances.select("student", "text").rows() == TALK
    assert (found.utterances["start_s"].to_list() == STARTS) == (name in TIMED)
    assert found.tasks["measured"].to_list() == [name == "older teams.docx"]


def test_zooms_captions_count_from_their_first_time_of_day_even_past_midnight():
    found = parse("[Ida] 23:59:58\nGo on.\n\n[Raj] 00:00:03\nDone.\n", "meeting_saved_closed_caption.txt")
    assert found.utterances.select("student", "start_s").rows() == [("Ida", 0), ("Raj", 5)]


def test_turns_between_two_of_meets_times_are_spread_by_their_words():
    found = parse("00:00:00\nIda: one two three\nRaj: four\n00:01:00\nIda: five\nRaj: six\n", "a.txt")
    assert found.utterances["start_s"].to_list() == [0, 45, 60, 60.373]


def test_a_noscribe_page_with_renamed_speakers_and_an_overlap():
    page = """<html><body><p>a</p><p>Transcribed with noScribe vers. 0.6</p>
    <p><a name="ts_0_2000_S00">Ida <span>[00:00:00]</span>: Tie it</a> up
    <a name="ts_1500_2500_//S01"> //Raj: Not there.//</a><a name="ts_2500_4000_S00"> at the top.</a></p>
    <p><a name="ts_5000_6500_S01">Raj: 2 &lt; 3</a></p></body></html>"""
    assert parse(page, "a.html").utterances.select("student", "start_s", "end_s", "text").rows() == [
        ("Ida", 0, 2, "Tie it up"),
        ("Raj", 1.5, 2.5, "Not there."),
        ("Ida", 2.5, 4, "at the top."),
        ("Raj", 5, 6.5, "2 < 3"),
    ]


def vtt(*texts):
    return "WEBVTT\n\n" + "".join(
        f"00:{i:02}.000 --> 00:{i + 1:02}.000\n{text}\n\n" for i, text in enumerate(texts)
    )


def speakers(*texts):
    return parse(vtt(*texts), "a.vtt").utterances["student"].to_list()


def test_a_cue_with_no_name_continues_the_last_speaker_only_where_names_mark_changes():
    assert speakers("Ida: we tie it", *["and then"] * 7, "Raj: fine") == ["Ida"] * 8 + ["Raj"]
    assert speakers("Ida: we tie it", "Ida: here", "hmm", "Raj: fine")[2] == "Unknown speaker"
    assert speakers("Ida: we tie it", ">> where", "exactly", "Raj: fine")[1:3] == ["Unknown speaker"] * 2


@pytest.mark.parametrize("opening", ["<v Ida>", "Ida: "])
def test_an_overlapping_remark_is_its_own_speakers(opening):
    found = parse(vtt(f"{opening}See http://a.org //Raj: No, mine. // and tie it."), "a.vtt").utterances
    assert found.select("student", "text").rows() == [
        ("Ida", "See http://a.org and tie it."),
        ("Raj", "No, mine."),
    ]
    assert 0 < found["start_s"][1] < found["end_s"][1] < 1


@pytest.mark.parametrize(
    "times",
    [
        "00:01.900 --> 00:01.000",
        "00:01.000 00:02.000",
        "O0:01.000 --> 00:02.000",
        "soon --> later",
        "00:01.000 --> 99:00:00.000",
    ],
)
def test_one_bad_cue_is_kept_with_a_note(times):
    text = vtt("Ida: one", "Raj: two", "Ida: three").replace("00:01.000 --> 00:02.000", times)
    found = parse(text, "a.vtt")
    assert found.utterances.select("start_s", "text").rows() == [(0, "one"), (1, "two"), (2, "three")]
    assert [note[:14] for note in found.notes] == ["a.vtt, line 6:"]


def test_times_in_bare_seconds():
    found = parse("WEBVTT\n\n0.000 --> 3.500\n<v Ida>Go.\n\n63.250 --> 1:05.000\n<v Raj>Done.", "a.vtt")
    assert found.utterances.select("start_s", "end_s").rows() == [(0, 3.5), (63.25, 65)]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (vtt("Ida: one", "[music]", "Raj: two"), "1 cue with no words (line 6)"),
        (vtt("Ida: one").replace("\n\n", "\n\nRaj: lost its times\n\n", 1), "Raj: lost its times"),
        (vtt("Ida: one") + "00:00.000 --> 00:01.000\nIda: one", "1 exact repeat"),
    ],
)
def test_nothing_is_left_out_silently(text, note):
    assert note in " ".join(parse(text, "a.vtt").notes)


def test_a_short_and_a_full_name_are_joined_or_asked_about():
    assert speakers("Ben: a", "Ida: b", "Ben: c", "Ben Stone: d") == [
        "Ben Stone",
        "Ida",
        "Ben Stone",
        "Ben Stone",
    ]
    assert speakers("Student: a", "Student A: b", "Student 2: c") == ["Student", "Student A", "Student 2"]
    with pytest.raises(InputError, match='is "Ben" the same student as "Ben Stone"'):
        speakers("Ben: a", "Ben Stone: b", "Ben: c")
    with pytest.raises(InputError, match='"Ben Stone" or "Ben Li"'):
        speakers("Ben: a", "Ben Stone: b", "Ben Li: c")


def test_a_folder_gives_each_meeting_once_and_passes_over_notes_and_chat(tmp_path):
    (tmp_path / "group 1.vtt").write_text(vtt("Ida: one", "Raj: two"))
    (tmp_path / "group 1.docx").write_bytes(TIMED["teams.docx"])
    (tmp_path / "group 2.docx").write_bytes(TIMED["teams.docx"])
    (tmp_path / "group 3.txt").write_text(UNTIMED["typed.txt"])
    (tmp_path / "chat.txt").write_text(TIMED["time first.txt"])
    (tmp_path / "plan.txt").write_text("Aim: build a bridge\nKit: rope and tape\n")
    found = talk.read_talk(tmp_path)
    assert sorted(found.utterances["group"].value_counts().rows()) == [
        ("group 1", 2),
        ("group 2", 3),
        ("group 3", 3),
    ]
    assert found.notes[0].startswith("Not read: chat.txt, plan.txt and group 1.docx.")
    assert not is_transcript(tmp_path / "plan.txt")


def test_answers_that_are_numbers_are_no_line_numbers():
    found = parse_transcript(b"Ida 0:01\n2 of them\nRaj 0:04\n3\nIda 0:09\n4 then\n", "a.txt")
    assert found.utterances["text"].to_list() == ["2 of them", "3", "4 then"]


def test_the_initial_i_is_a_speaker():
    found = parse_transcript(b"A: We need glue.\nB: No, tape.\nI: Why?\nA: It holds.\n", "a.txt")
    assert found.utterances["student"].to_list() == ["A", "B", "I", "A"]
