import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork import InputError
from groupwork.talk.readers.subtitles import read_subtitles
from groupwork.talk.readers.transcript import Names, parse_transcript
from groupwork.talk.source import read_talk


def said(text, name="a.vtt", **names):
    found = parse_transcript(text.encode(), name, Names(**names))
    return found.utterances.select("student", "start_s", "end_s", "text").rows()


def cues(*lines):
    return "WEBVTT\n\n" + "".join(
        f"{i}\n00:{i:02}.000 --> 00:{i:02}.900\n{line}\n\n" for i, line in enumerate(lines)
    )


def test_teams_parts_are_joined_around_another_speaker(shared):
    found = read_talk(shared / "samples/transcripts/teams_style.vtt").utterances
    assert found["student"].value_counts().sort("student").rows() == [
        ("Speaker A", 5),
        ("Speaker B", 4),
        ("Unknown speaker", 1),
    ]
    assert found.row(5)[:5] == ("teams_style", "1", "Speaker A", 70.243, 75.907)
    assert found["text"][5].count("than") == 2


def test_zoom_sample_against_a_plain_count(shared):
    path = shared / "samples/transcripts/zoom_masked.vtt"
    found, text = read_talk(path).utterances, path.read_text()
    assert len(found) == text.count("-->")
    assert found["student"].filter(found["student"] != "Unknown speaker").to_list() == re.findall(
        r"^(Speaker \d):", text, re.MULTILINE
    )


def test_a_colon_in_speech_is_no_name():
    lines = [
        "Ana: the ratio is 3:1",
        "Ben: Here's why: it leaks",
        "so the answer is: ten",
        "Note: it is wet",
        "dee (she/her): ok",
    ]
    assert [(who, text) for who, _, _, text in said(cues(*lines))] == [
        ("Ana", "the ratio is 3:1"),
        ("Ben", "Here's why: it leaks"),
        ("Ben", "so the answer is: ten"),
        ("Ben", "Note: it is wet"),
        ("dee (she/her)", "ok"),
    ]


def test_voices_markup_and_comments():
    text = cues("<v.loud Ana &amp; co>Ben: is 2 &lt; 3?</v> <v Ben><i>yes</i>", "Cai: hello\n\nNOTE checked")
    assert said(text) == [
        ("Ana & co", 0, 0.9, "Ben: is 2 < 3?"),
        ("Ben", 0, 0.9, "yes"),
        ("Ben", 1, 1.9, "Cai: hello"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_srt_as_windows_saves_it(encoding):
    text = (
        "1\r\n01:00:01,5 --> 01:00:02,000\r\n[José] one\r\n2\r\n\r\n2\r\n01:00:03,000 --> "
        "01:00:04,000\r\nJOSÉ: 42\r\n"
    )
    found = parse_transcript(text.encode(encoding), "a.SRT").utterances
    assert found.select("student", "start_s", "text").rows() == [
        ("José", 3601.5, "one 2"),
        ("José", 3603, "42"),
    ]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Ana", "Ben Li", "李明"]),
            st.from_regex(r"[a-z0-9]+(:? [a-z]+){0,4}", fullmatch=True),
        ),
        min_size=1,
        max_size=20,
    )
)
def test_every_style_gives_back_what_was_said(lines):
    for text in (cues(*(f"{a}: {b}" for a, b in lines)), cues(*(f"<v {a}>{b}</v>" for a, b in lines))):
        assert [(who, words) for who, _, _, words in said(text)] == lines


def test_a_table_as_people_type_it():
    text = "Lesson 4\n\nSPEAKER;Start;End;Utterance\nAna;1:05;66,5;None\n;;;\n ana ;70;71;NA\n"
    assert said(text, "a.csv") == [("Ana", 65, 66.5, "None"), ("Ana", 70, 71, "NA")]


def test_a_table_without_times_keeps_its_order_and_says_so():
    found = parse_transcript(b"group,speaker,text\nx,Ben,one two\n,Ana,yes\n,Ana,yes\ny,Cai,hi\n", "a.csv")
    assert found.utterances.select("group", "student").rows() == [
        ("x", "Ben"),
        ("x", "Ana"),
        ("x", "Ana"),
        ("y", "Cai"),
    ]
    assert "no times" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.vtt", "WEBVTT\n", "no timed lines"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> soon\nAna: hi", "line 3.*not a usable pair of times"),
        ("a.vtt", "WEBVTT\n\n00:05.000 --> 00:01.000\nAna: hi", "line 3.*ends before it starts"),
        ("a.srt", cues("hello", "there"), "does not say who is speaking"),
        ("a.csv", "speaker,start,text\nAna,1,hi\nBen,,ho", "row 3: the start time is empty"),
        ("a.csv", "speaker,mood\nAna,fine", 'no column "text"'),
        ("a.docx", "x", "cut off, damaged"),
        ("a.pdf", "x", "Bring subtitles"),
        ("a.txt", "We built a bridge today.", "Bring subtitles"),
        ("a.csv", "start,text\n1,hi", 'no column "speaker"'),
        ("a.vtt", cues("Ana: hi", "Ben: ho") + cues("Cai: hey"), "a second transcript begins"),
        ("a.tsv", "speaker\tstart\tend\ttext\nAna\t0\t1840\tShall we start\n", "seem to be milliseconds"),
    ],
)
def test_bad_input_names_its_cause(name, text, message):
    with pytest.raises(InputError, match=message):
        said(text, name)


TWO = [("Ana", 1.0, 2.09, "so 2 --> 4"), ("José", 3.0, 4.5, "a<b and c>d")]
CLEAN = (
    "1\n00:00:01.000 --> 00:00:02.090\nAna: so 2 --> 4\n\n"
    "2\n00:00:03.000 --> 00:00:04.500\nJosé: a<b and c>d\n"
)
SAVED_AS = {
    "clean": CLEAN,
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "no blank lines": CLEAN.replace("\n\n", "\n"),
    "arrows from a word processor": CLEAN.replace("000 -->", "000 \u2192", 1).replace(
        "000 -->", "000 \u2014>"
    ),
    "accents apart": CLEAN.replace("é", "e\u0301"),
    "terminal colours": CLEAN.replace("José", "\x1b[32mJosé\x1b[0m"),
    "settings": CLEAN.replace("090\n", "090 align:start position:10%\n"),
    "header, style and notes": "WEBVTT - x\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n"
    + CLEAN.replace("\n\n", "\n\n00:02.100 --> 00:02.200\n\nNOTE an empty cue\nBen: no\n\n"),
    "named cues": CLEAN.replace("\n2\n", "\nthe second: cue\n"),
    "sounds": CLEAN + "\n00:05.000 --> 00:06.000\n[BLANK_AUDIO]\n",
    "older Teams": "0:0:1.0 --> 0:0:2.90\n<v Ana>so 2 --> 4</v>\n\n"
    "0:0:3.0 --> 0:0:4.500\n<v José>a<b and c>d",
    "Whisper's console": "[00:01.000 --> 00:02.090]  Ana: so 2 --> 4\n"
    "[00:03.000 --> 00:04.500]  José: a<b and c>d",
    "WhisperX's highlights": "00:01.000 --> 00:01.500\n[Ana]: <u>so</u> 2 --> 4\n\n00:01.500 --> 00:02.090\n"
    "[Ana]: so <u>2 --> 4</u>\n\n00:03.000 --> 00:04.500\n[José]: <u>a<b and c>d</u>",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_subtitles_however_they_were_saved(way):
    assert said(SAVED_AS[way]) == said(SAVED_AS[way], "a.txt") == TWO


@pytest.mark.parametrize(
    ("lines", "speakers"),
    [
        (["Ana: hi", "Ben: ho", "[coughs] so"], ["Ana", "Ben", "Ben"]),
        (["Ana: ja", "Also das Problem ist: zu viel"], ["Ana", "Ana"]),
        (["- Ana: ready?\n- Dee: yes", "Ana: go"], ["Ana", "Dee", "Ana"]),
        (["Ana Li\nhi", "Ben\nho", "Ana Li\nso", "Ben\nno"], ["Ana Li", "Ben"] * 2),
    ],
)
def test_who_speaks(lines, speakers):
    assert [who for who, *_ in said(cues(*lines))] == speakers


def test_a_table_of_one_students_speech():
    assert said("start_ms\tend_ms\ttext\n0\t1840\thi", "a.tsv", student="Ana") == [("Ana", 0, 1.84, "hi")]


def test_a_folder_is_read_whole_and_once(teams, tmp_path):
    teams.rename(tmp_path / "g1.transcript.vtt")
    (tmp_path / "g1.cc.vtt").write_text(cues("live captions"))
    (tmp_path / "g2.csv").write_text("speaker,text\nEve,hello\n")
    (tmp_path / "marks.csv").write_text("name,mark\nEve,3\n")
    found = read_talk(tmp_path)
    assert found.utterances["group"].value_counts().sort("group").rows() == [("g1", 17), ("g2", 1)]
    assert "marks.csv" in found.notes[0]


def test_names_fill_in_what_the_file_lacks():
    found = parse_transcript(cues("hello").encode(), "a.vtt", Names("G", "T", "Ana"))
    assert found.utterances.row(0)[:3] == ("G", "T", "Ana")


@pytest.mark.parametrize(
    ("file", "speakers"),
    [
        ("poio_dyad_gesture_2.3.eaf", {"K": 7, "W": 15}),
        ("sktalk_two_speakers.eaf", {"A": 4, "B": 4}),
    ],
)
def test_elan_speech_tiers_are_told_from_the_rest(shared, file, speakers):
    found = read_talk(shared / "samples/elan" / file).utterances
    assert dict(found["student"].value_counts().rows()) == speakers


def test_elan_tiers_can_be_named(shared):
    path = shared / "samples/elan/chattr_5s.eaf"
    with pytest.raises(InputError, match="--tier"):
        read_talk(path)
    assert set(read_talk(path, tiers=["chi", "MA1"]).utterances["student"]) == {"CHI", "MA1"}


def test_several_files_and_speakers_left_out(teams):
    teams.with_name("group 4.vtt").write_bytes(teams.read_bytes())
    found = read_talk(teams.parent, ignore=["ana"]).utterances
    assert found.group_by("group").agg(pl.col("student").n_unique()).sort("group").rows() == [
        ("group 3", 3),
        ("group 4", 3),
    ]
    with pytest.raises(InputError, match="both group"):
        read_talk(teams.parent, group="one")
    with pytest.raises(InputError, match='Did you mean "Ana"'):
        read_talk(teams, ignore=["Anna"])


def test_inspect_describes_a_transcript(run, teams):
    found = run("inspect", teams, "--json").json
    assert (found["format"], found["utterances"], found["tiers"][0]) == (
        "vtt",
        17,
        {"name": "Ana", "annotations": 8},
    )


def test_a_folder_of_elan_files_is_not_taken_for_tracks(shared, tmp_path):
    for group in ("g1", "g2"):
        (tmp_path / f"{group}.eaf").write_bytes(
            (shared / "samples/elan/sktalk_two_speakers.eaf").read_bytes()
        )
        (tmp_path / f"{group}.wav").touch()
    assert read_talk(tmp_path).utterances["group"].to_list() == ["g1"] * 8 + ["g2"] * 8


def test_huge_subtitles_are_refused_unread():
    with pytest.raises(InputError, match="the limit is 20 MB"):
        read_subtitles(cues("Ana: hi") * 600_000, "a.vtt")


def test_too_many_speakers_are_refused(run, tmp_path):
    (tmp_path / "a.csv").write_text("speaker,text\n" + "".join(f"s{i},hello\n" for i in range(201)))
    assert "the limit is 200" in run("talk", "participation", tmp_path / "a.csv").err


def speakers(*labels):
    rows = "".join(f"{label},some words\n" for label in labels)
    return [row[0] for row in said(f"speaker,text\n{rows}", "a.csv")]


@pytest.mark.parametrize("label", ["All", "?", "(unclear)", "Ana & Ben", "ana/ben", "Ana?", "Whole group"])
def test_a_label_for_several_or_nobody_is_no_student(label):
    assert speakers("Ana", "Ben", label) == ["Ana", "Ben", "Unknown speaker"]


def test_a_remark_after_a_name_makes_no_second_student():
    assert set(speakers("Ana", "Ana (she/her)", "Ana (to Ben)", "ana (laughing)", "Ana:")) == {"Ana"}
    apart = ["Sam", "Sam (he/him)", "Sam (she/her)", "Sam (2)", "Sam (Jones)", "Al", "Jo and Kit's tablet"]
    assert speakers(*apart) == apart


def test_a_long_display_name_and_an_empty_one():
    name = "So Yeon Kim - Year 9 - Group 3"
    assert said(cues("Ana: Hello", f"{name}: Hi"))[1][0] == name
    assert said(cues("<v Ana>Hello</v>", "<v >Hmm.</v>"))[1][::3] == ("Unknown speaker", "Hmm.")


def test_what_a_folder_leaves_unread_is_named(tmp_path):
    for name in ("a/group 1.vtt", "a/group 2.docx", "a/group 3/Ana.wav", "a/Audio Record/x.m4a", "b/x.docx"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(cues("Ana: Hello", "Ben: Hi"))
    assert read_talk(tmp_path / "a").notes[0].startswith("Not read: group 2.docx and group 3.")
    assert re.match(r"Not read: a.group 2.docx, a.group 3 and b\.", read_talk(tmp_path).notes[0])


def test_each_task_keeps_its_topic(tmp_path):
    rows = "task,speaker,text,Topic\n1,,,Build a bridge\n1,Ana,hi,\n2,Ana,so,Plan a trip\n3,Ben,yes,\n"
    (tmp_path / "g.csv").write_text(rows)
    found = read_talk(tmp_path / "g.csv", ignore=["Ben"])
    assert [found.topic("g", task) for task in "123"] == ["Build a bridge", "Plan a trip", None]
