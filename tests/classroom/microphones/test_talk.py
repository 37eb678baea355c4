"""From stored talk to every page. No speech model runs here."""

import csv
import io
import time

import pytest

import groupwork
from groupwork.classroom.after.cards import lesson_cards
from groupwork.classroom.store.microphones import tidy

INSULT = "Nobody wants your zeppelin here"
CONTRIBUTOR = "Contributor (Active)"


def quarrel(listened, start_s=240, speakers=("Benedict",), end_s=300):
    listened.talk(0, start_s)
    listened.talk(start_s, end_s, speakers, p_hostile=0.99, text=INSULT)


def review(lesson, kind, confirmed):
    [moment] = [m for m in lesson.card("Group 1")["talk"]["moments"] if m["kind"] == kind]
    times = {key: moment[key] for key in ("start_s", "end_s")}
    lesson.post("moments", "Group 1", kind=kind, confirmed=confirmed, **times)


def seconds(lesson, name):
    return lesson.observed("Group 1").amounts.get(lesson.students[name], {})


def test_talk_alone_rates_a_group_alike_on_every_page(listened, lesson, tmp_path):
    listened.talk(0, 300)
    listened.talk(300, 420, ["Amara", "Chiara"], p_off_topic=0.99)
    lesson.visit(30, Amara="LS")
    lesson.post("end")
    card = lesson.card("Group 1")
    assert card["source"] == "taps and talk"
    assert sum(share["share"] for share in card["talk"]["shares"]) == pytest.approx(1, abs=0.01)
    assert lesson.report_table()[0] == ("Group 1", card["app_rating"])
    assert f"Group 1: {card['app_rating']}" in lesson.page(group="Group 1")
    progress = lesson.app.teacher.get(f"/classes/{lesson.lesson.class_id}/progress").text
    assert f"<b>{card['app_rating']}</b> (from taps and talk)" in progress
    for to in ("study", "eaf", "xlsx"):
        folder = lesson.export(tmp_path / to, to)
        task = groupwork.assess(next(folder.glob("*.xlsx"), folder)).tasks[0]
        assert (task.quality, task.basis) == (card["app_rating"], "talk")
        assert task.score == pytest.approx(lesson.observed("Group 1").rate(None).score)
    assert "has not been checked" in lesson.page("report")


def test_a_tap_outranks_talk_for_its_student_and_time(listened, lesson):
    listened.talk(0, 300)
    lesson.visit(100, Amara="OT")
    assert seconds(lesson, "Amara") == {CONTRIBUTOR: 210, "Off-task/Disinterested": 90}
    assert seconds(lesson, "Benedict") == {CONTRIBUTOR: 300}


def test_lost_sound_is_unobserved_and_an_unknown_voice_gets_no_role(listened, lesson):
    three = ["Amara", "Benedict", "Chiara"]
    listened.talk(0, 130, three, known=three)
    listened.talk(400, 540)
    assert sum(seconds(lesson, "Amara").values()) <= 130 + 140
    assert sum(seconds(lesson, "Devendra").values()) == 140
    assert lesson.card("Group 1")["notes"] == []


def test_a_student_who_is_never_heard_may_be_left_out(listened, lesson):
    listened.talk(0, 150, ["Amara", "Benedict", "Chiara"])
    card = lesson.card("Group 1")
    assert "Devendra" not in str([card["notes"], card["talk"]["action"]])
    listened.talk(150, 300, ["Amara", "Benedict", "Chiara"])
    card = lesson.card("Group 1")
    assert "Devendra" in card["notes"][0]["text"]
    assert str(card).count("left out") == 1
    assert "Devendra" in card["talk"]["action"]
    lesson.set_student("Devendra", exempt="on")
    card = lesson.card("Group 1")
    assert "Devendra" not in str([card["notes"], card["talk"]["action"], card["talk"]["noticed"]])


def test_nobody_is_credited_with_talk_from_a_table_that_they_had_left(listened, lesson):
    listened.talk(0, 300)
    lesson.move("Amara", "Group 2", at_s=240)
    assert seconds(lesson, "Amara") == {CONTRIBUTOR: 240}
    talk = lesson.observed("Group 1").talk
    assert max(u.end_s for u in talk.stored if u.student_id == lesson.students["Amara"]) < 240


def test_a_table_heard_as_a_group_is_described_and_no_student_is(listened, lesson):
    listened.talk(0, 200, [None], known=[], p_off_topic=0.99)
    card = lesson.card("Group 1")
    assert (card["level"], card["talk"]["shares"]) == (None, [])
    assert [moment["kind"] for moment in card["talk"]["moments"]] == ["off_topic"]
    assert "may have left the task" in lesson.page("report")


@pytest.mark.parametrize(("known_from_s", "students"), [(0, 0), (300, 4)])
def test_voices_that_are_seldom_told_apart_get_no_shares_but_late_ones_do(
    listened, lesson, known_from_s, students
):
    for start_s in range(0, 360, 60):
        listened.talk(start_s, start_s + 60, *([] if start_s == known_from_s else [[None], []]))
    assert len(lesson.card("Group 1")["talk"]["shares"]) == students


def test_sampled_words_still_give_a_rating_and_the_board_says_so(listened, lesson):
    for start_s in range(0, 300, 60):
        listened.talk(start_s, start_s + 20)
        listened.talk(start_s + 20, start_s + 60, words=None, code=None)
    card = lesson.card("Group 1")
    assert card["source"] == "talk"
    assert "words from about 30%" in card["talk"]["heard"]


def test_one_voice_and_silence_are_pointed_out_and_silence_is_no_role(listened, lesson):
    listened.talk(0, 240, [*["Amara"] * 8, "Benedict", "Amara", "Chiara"])
    listened.talk(240, 400, [])
    moments = lesson.card("Group 1")["talk"]["moments"]
    assert moments[0]["kind"] == "silent"
    assert sum(seconds(lesson, "Devendra").values()) == 240
    lesson.post("end")
    assert lesson.card("Group 1")["talk"]["moments"][0]["text"] == "Amara may have taken over the talk."
    review(lesson, "dominant", False)
    assert lesson.card("Group 1")["level"] is None


def test_a_rejected_moment_leaves_the_rating_and_its_words_leave_the_disk(listened, lesson):
    quarrel(listened, speakers=["Benedict", "Amara", "Chiara", "Devendra"])
    assert lesson.card("Group 1")["talk"]["moments"][0]["quotes"][0] == {"who": "Benedict", "words": INSULT}
    assert INSULT in lesson.page(group="Group 1")
    assert INSULT not in lesson.page("report")
    before = lesson.observed("Group 1").rate(None).score
    review(lesson, "hostile", False)
    assert lesson.card("Group 1")["talk"]["moments"] == []
    assert seconds(lesson, "Benedict") == {CONTRIBUTOR: 300}
    assert lesson.observed("Group 1").rate(None).score > before
    assert not listened.on_disk("zeppelin")
    lesson.post(f"moments/{listened.db.rows('SELECT id FROM reviews')[0][0]}/undo", "Group 1")
    assert lesson.observed("Group 1").rate(None).score == before


def test_words_that_come_while_she_confirms_a_moment_are_erased_with_it(listened, lesson):
    quarrel(listened)
    listened.talk(300, 320, ["Amara"], p_hostile=0.99, text=INSULT)
    lesson.post("moments", "Group 1", kind="hostile", confirmed=True, start_s=240, end_s=299)
    assert not listened.on_disk("zeppelin")


def test_lines_from_a_play_give_nobody_a_hostile_role(listened, lesson):
    quarrel(listened, speakers=["Benedict", "Amara", "Chiara", "Devendra"])
    before = set(seconds(lesson, "Benedict"))
    lesson.post("microphones/topic", topic="Rehearse a role play about bullying.")
    assert before - set(seconds(lesson, "Benedict")) == {"Conflict Instigator/Disagreeable"}
    assert lesson.card("Group 1")["talk"]["moments"][0]["kind"] == "hostile"


def test_a_short_talk_says_why_it_has_no_rating(listened, lesson):
    listened.talk(0, 90)
    assert lesson.card("Group 1")["rating"] == "Too little heard"


def test_a_card_rests_on_an_accusation_only_once_it_is_confirmed(listened, lesson):
    quarrel(listened, 120)
    prompt = next(code.prompt for code in lesson.lesson.scheme.codes.values() if "hostile" in code.talk)

    def next_step():
        return lesson_cards(listened.db, lesson.lesson)[lesson.students["Benedict"]].next_step

    assert next_step() != prompt
    review(lesson, "hostile", True)
    assert next_step() == prompt


def test_hide_names_hides_quotes_shares_and_advice_about_a_student(listened, lesson):
    quarrel(listened)
    listened.talk(0, 300, [*["Elif"] * 6, "Hugo"], known=["Elif", "Hugo", "Graça"], group="Group 2")
    assert "Elif" in lesson.card("Group 2")["talk"]["action"]
    hidden = str(lesson.board(names=False))
    assert "unkind" in hidden
    assert not [secret for secret in [*lesson.students, "zeppelin"] if secret in hidden]


@pytest.mark.parametrize("keep", [False, True])
def test_words_are_erased_after_a_week_unless_she_keeps_transcripts(listened, lesson, keep):
    lesson.post("microphones/settings", keep_transcripts=keep)
    quarrel(listened)
    assert (b"zeppelin" in lesson.app.teacher.get("/backup").content) == keep
    for days, kept in ((6, True), (8, keep)):
        listened.db.run("UPDATE utterances SET stored_at = ?", time.time() - days * 86_400)
        tidy(listened.db)
        assert listened.on_disk("zeppelin") == kept
    assert (INSULT in lesson.page("microphones/transcript")) == keep
    lesson.post("microphones/settings", keep_transcripts=False)
    assert not listened.on_disk("zeppelin")


@pytest.mark.parametrize("speaker", ["Benedict", None])
@pytest.mark.parametrize("how", ["delete", "never record", "withdraw"])
def test_a_students_words_go_with_them_and_a_restore_respects_consent(listened, lesson, speaker, how):
    lesson.post("microphones/settings", keep_transcripts=True)
    quarrel(listened, speakers=[speaker])
    teacher, student = lesson.app.teacher, lesson.students["Benedict"]
    backup = teacher.get("/backup").content
    if how == "delete":
        teacher.post(f"/students/{student}/delete")
    elif how == "never record":
        lesson.set_student("Benedict", unrecorded="on")
    else:
        lesson.post("microphones/consent", student=student, given="off")
    assert not listened.on_disk("zeppelin")
    assert "Benedict" not in str(lesson.card("Group 1")["talk"])
    if how != "delete":
        teacher.post("/restore", files={"file": backup}).raise_for_status()
        listened.wait(lambda: not listened.on_disk("zeppelin"))


def test_a_backup_carries_the_talk(listened, lesson, serve, tmp_path):
    quarrel(listened)
    review(lesson, "hostile", True)
    lesson.post("end")
    other = serve(tmp_path / "other")
    other.teacher.post("/restore", files={"file": lesson.app.teacher.get("/backup").content})
    assert other.lesson(lesson.id).board()["groups"] == lesson.board()["groups"]


def test_your_ratings_compares_taps_with_talk_and_exports_it_without_names(listened, lesson):
    quarrel(listened)
    lesson.visit(30, Amara="C", Benedict="C", Chiara="F")
    lesson.visit(500, Amara="C")
    review(lesson, "hostile", False)
    page = lesson.app.teacher.get("/agreement").text
    assert "at the time of a tap</th><td>2 of 3</td><td>2 of 3</td>" in page
    assert "Of 1 moment that you checked, you said that 0 were right." in page
    exported = lesson.app.teacher.get("/agreement/talk").text
    assert [row["what"] for row in csv.DictReader(io.StringIO(exported))] == ["role"] * 3 + ["moment"]
    assert "Amara" not in exported


def test_try_it_shows_every_kind_of_moment(app):
    lesson = app.lesson(app.teacher.post("/try/microphones").url.path.split("/")[2])
    cards = {card["name"]: card for card in lesson.board()["groups"]}
    kinds = {name: [moment["kind"] for moment in card["talk"]["moments"]] for name, card in cards.items()}
    assert kinds == {
        "Blue table": [],
        "Green table": ["dominant"],
        "Red table": ["hostile"],
        "Yellow table": ["off_topic"],
        "Purple table": ["silent"],
    }
    assert cards["Blue table"]["level"] > cards["Red table"]["level"]
    assert "imulated" in lesson.page("report")
