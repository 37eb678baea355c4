import polars as pl
import pytest

import groupwork
from groupwork.data.rubric import builtin_text

SCALE = groupwork.builtin_rubric().quality


def kinds(task):
    return {moment.kind for moment in task.moments}


def test_each_kind_of_group_gets_its_own_rating_and_advice(heard):
    good, chatting, quarrel, dominated = heard.tasks
    assert good.quality in SCALE[-2:]
    assert {chatting.quality, quarrel.quality} <= set(SCALE[:2])
    assert quarrel.score < dominated.score < good.score
    assert kinds(good) == {"reasoning"}
    assert (kinds(chatting), kinds(quarrel)) == ({"off_topic"}, {"hostile"})
    assert "may have been about other things" in chatting.advice[0]
    assert "may have been unkind" in quarrel.advice[0]
    assert dominated.advice[0] == "Ana had nine tenths of the talk. Ask Ana to hand the next step to Dev."
    assert len(dominated.suggestions) == 1, "one student's reasons are not the group's"
    assert [task.group for task in heard.neediest_first[2:]] == ["dominated", "good"]


def test_without_the_topic_it_still_knows_chatter_and_says_that_it_was_not_told(class_files, heard):
    untold = groupwork.listen([class_files["good"], class_files["chatting"]])
    assert [task.quality in SCALE[:2] for task in untold.tasks] == [False, True]
    assert "The task was not given" in untold.cautions[1]
    assert len(heard.cautions) == 1


def test_a_group_is_rated_the_same_alone_as_in_a_class(class_files, heard, topic):
    alone = groupwork.listen(class_files["dominated"], topic=topic)
    assert alone.tasks[0].record() == heard.tasks[3].record()


def test_the_command_gives_the_documented_json_and_table(run, class_files, topic, tmp_path):
    table = tmp_path / "said.csv"
    found = run("listen", class_files["quarrel"], "--topic", topic, "--utterances", table, "--json").json
    (task,) = found["tasks"]
    assert (task["basis"], task["unrated"]) == ("talk", None)
    assert sum(speaker["share"] for speaker in task["speakers"]) == pytest.approx(1)
    assert set(task["roles"][0]) == {"student", "start_s", "end_s", "role"}
    assert set(task["moments"][0]) == {"kind", "student", "start_s", "end_s", "quote"}
    assert "not been checked against teachers' ratings" in found["cautions"][0]
    said = pl.read_csv(table)
    assert " ".join(said.columns) == "group task speaker start_s end_s text code p_off_topic p_hostile"
    assert said["text"][0] == "You've torn the paper, you stupid idiot."
    assert said["p_hostile"].median() > 0.8


def test_the_saved_study_gets_the_same_ratings_from_assess(run, heard, tmp_path):
    heard.save_study(tmp_path / "study")
    found = run("assess", tmp_path / "study", "--json").json
    assert {
        t["group"]: (t["quality"], pytest.approx(t["score"], abs=1e-3), t["basis"]) for t in found["tasks"]
    } == {task.group: (task.quality, task.score, "talk") for task in heard.tasks}
    assert "drafted" in " ".join(found["cautions"])


def test_speakers_are_named_afterwards_from_the_saved_study(run, write_talk, scripts, topic, tmp_path):
    script = scripts["dominated"].replace("Ana:", "Speaker 1:").replace("Dev:", "Speaker 2:")
    run("listen", write_talk(tmp_path / "t.vtt", script), "--topic", topic, "--out", tmp_path / "first")
    names = "--name", "speaker 1=Zoë", "--name", "Speaker 2=Visitor", "--ignore", "Visitor"
    found = run("listen", tmp_path / "first", *names, "--json").json
    assert [speaker["name"] for speaker in found["tasks"][0]["speakers"]] == ["Ben", "Cara", "Zoë"]
    assert "The task was not given" not in str(found["cautions"]), "the topic is kept in the study"
    assert "drafted afresh" in found["cautions"][-1]


def test_a_name_that_several_groups_share_must_say_which(class_files):
    files = [class_files["good"], class_files["quarrel"]]
    with pytest.raises(groupwork.InputError, match='Say which, as in "good/Ana"'):
        groupwork.listen(files, names={"Ana": "Amy"})
    tasks = groupwork.listen(files, names={"good/Ana": "Amy"}).tasks
    assert [task.speakers[0].student for task in tasks] == ["Amy", "Ana"]


def test_a_silent_member_is_a_follower_who_may_be_left_out_and_is_never_off_task(class_files, topic):
    good = groupwork.listen(class_files["good"], topic=topic, members=["Eve"]).tasks[0]
    assert {role.role for role in good.roles if role.student == "Eve"} == {"Follower"}
    assert [moment.student for moment in good.moments if moment.kind == "left_out"] == ["Eve"]
    chatting = groupwork.listen(class_files["chatting"], topic=topic, members=["Eve"]).tasks[0]
    assert not [role for role in chatting.roles if role.student == "Eve"]


def test_members_are_not_called_silent_while_the_voices_have_no_names(write_talk, scripts, tmp_path):
    script = scripts["good"]
    for number, name in enumerate(["Ana", "Ben", "Cara", "Dev"], 1):
        script = script.replace(f"{name}:", f"Speaker {number}:")
    path = write_talk(tmp_path / "t.vtt", script)
    four = groupwork.listen(path, members=["Ana", "Ben", "Cara", "Dev"])
    assert "left_out" not in kinds(four.tasks[0])
    assert len(four.tasks[0].speakers) == 4


def test_a_member_is_not_added_to_every_group(class_files):
    with pytest.raises(groupwork.InputError, match="one group"):
        groupwork.listen(list(class_files.values()), members=["Eve"])


FRENCH = """
    Ana: Nous devons plier le bateau pour qu'il porte beaucoup de pièces sans couler.
    Ben: Je pense qu'un fond plat sera plus stable parce que le poids est réparti.
    Cara: Tu es vraiment bête, les bords sont beaucoup trop bas pour ça.
"""


@pytest.mark.parametrize(
    ("script", "pause_s", "reason"),
    [
        ("Ana: That one?\nBen: Yes.\nCara: Okay.\nAna: Pass it here.\nBen: Done.", 40, "Too quiet to rate"),
        ("Ana: I think that a wide flat boat will carry the most coins of all.\n" * 12, 3, "only one voice"),
        (FRENCH.strip().join(["\n"] * 6).replace("\n\n", "\n"), 3, "not in English"),
    ],
)
def test_unratable_talk_says_why_and_accuses_nobody(write_talk, tmp_path, script, pause_s, reason):
    result = groupwork.listen(write_talk(tmp_path / "t.vtt", script, pause_s))
    (task,) = result.tasks
    assert reason in task.unrated
    assert (task.quality, task.score, task.roles, kinds(task)) == (None, None, [], set())
    assert task.speakers
    assert reason in result.html()
    assert groupwork.assess(result.study).tasks[0].quality is None


def test_pseudonymised_outputs_hold_no_name_or_word(run, class_files, topic, tmp_path):
    outputs = "--report", tmp_path / "r.html", "--utterances", tmp_path / "u.csv", "--out", tmp_path / "study"
    done = run("listen", *class_files.values(), "--topic", topic, "--pseudonymise", "--json", *outputs)
    assert {task["quality"] for task in done.json["tasks"]} >= {"Needs Improvement", "Progressing"}
    written = done.out + "".join(f"{f.name} {f.read_text()}" for f in tmp_path.rglob("*") if f.is_file())
    assert not [word for word in ("Cara", "idiot", "coins", "dominated") if word in written]


def test_a_rubric_says_which_codes_talk_may_give(run, class_files, tmp_path):
    own = tmp_path / "own.toml"
    own.write_text(
        'quality = ["Low", "High"]\n[layers.mode.codes]\n'
        'In = { weight = 1, talk = ["contributing", "Following"] }\n'
        'Out = { weight = 0, talk = "off-topic" }\n'
    )
    tasks = groupwork.listen([class_files["good"], class_files["chatting"]], rubric=own).tasks
    assert [(task.quality, {role.role for role in task.roles}) for task in tasks] == [
        ("High", {"In"}),
        ("Low", {"Out"}),
    ]
    own.write_text("\n".join(line for line in builtin_text().splitlines() if not line.startswith("talk =")))
    assert "which of its codes talk may give" in run("listen", class_files["good"], "--rubric", own).err


def test_a_fitted_model_rates_the_roles_and_its_caution_is_shown(class_files, role_model):
    result = groupwork.listen([class_files["good"], class_files["chatting"]], model=role_model)
    assert [task.basis for task in result.tasks] == ["fitted", "fitted"]
    assert result.tasks[0].score > result.tasks[1].score
    assert role_model.caution in result.cautions


def test_an_output_that_would_lose_a_file_is_refused_before_any_work(run, tmp_path):
    (mine := tmp_path / "mine.csv").write_text("my,own\nwork,here\n")
    refused = run("listen", tmp_path / "absent.wav", "--utterances", mine)
    assert (refused.code, "mine.csv" in refused.err, mine.read_text()) == (2, True, "my,own\nwork,here\n")


def test_the_shared_groups_are_rated_as_they_should_be(shared):
    files = sorted((shared / "cases" / "groups").glob("*.vtt"))
    dominant, good, offtopic, quarrel = groupwork.listen(files, topic="Build a bridge.").tasks
    assert good.quality in SCALE[-2:]
    assert {offtopic.quality, quarrel.quality} <= set(SCALE[:2])
    assert dominant.score < good.score
    assert "Ana" in dominant.advice[0]


def test_a_trained_detector_gives_the_roles(heard, class_files, tmp_path):
    from groupwork.api import talk

    # The drafts stand in for a person's codes, renamed so that the roles can only be the detector's.
    renamed = {"Follower": "Conflict Resolver"}
    events = heard.study.events.with_columns(pl.col("code").replace(renamed), source=pl.lit("human"))
    detector = talk.train(groupwork.build_study(events, rubric=heard.study.rubric), layer="role")
    result = groupwork.listen(
        class_files["dominated"], role_model=groupwork.save_model(detector, tmp_path / "m.safetensors")
    )
    assert {role.role for role in result.tasks[0].roles if role.student == "Dev"} == {"Conflict Resolver"}
    assert result.tasks[0].quality


@pytest.fixture
def with_lines(write_talk, scripts, topic, tmp_path):
    """Listens to the good group with some lines put into the middle of its talk."""

    def listen(*lines, topic=topic):
        good = scripts["good"].strip().splitlines()
        path = write_talk(tmp_path / "t.vtt", "\n".join([*good[:8], *lines, *good[8:]]))
        return groupwork.listen(path, topic=topic)

    return listen


def blamed(task):
    return {role.student for role in task.roles if role.role.startswith("Conflict")}


@pytest.mark.parametrize(
    "line", ["I'm going to strangle you at break.", "Why don't you kill yourself?", "No one wants you here."]
)
def test_one_threat_is_reported_and_its_group_is_not_praised(with_lines, line):
    (task,) = with_lines(f"Ben: {line}").tasks
    assert [(moment.kind, moment.student, moment.quote) for moment in task.moments] == [
        ("hostile", "Ben", line)
    ]
    assert task.needs_help


def test_a_victim_and_a_defender_are_not_blamed(with_lines):
    quarrel = "Ben: You stupid idiot.", "Cara: Stop calling me an idiot.", "Ben: Shut up, you loser."
    assert blamed(with_lines(*quarrel, "Ana: You can't call her a loser.").tasks[0]) == {"Ben"}
    comfort = "Cara: I'm so stupid.", "Ana: You're not stupid.", "Dev: Can you pass the thick paper?"
    assert "hostile" not in kinds(with_lines(*comfort).tasks[0])


def test_insults_that_the_task_may_call_for_are_shown_and_held_against_nobody(with_lines):
    (task,) = with_lines("Ben: Shut up, you stupid coward.", topic="Rehearse the quarrel in the boat.").tasks
    assert ("hostile" in kinds(task), blamed(task)) == (True, set())


def test_a_teacher_is_not_rated_as_a_pupil(with_lines):
    result = with_lines("Ms Rao: Five more minutes, everyone.")
    assert [speaker.student for speaker in result.tasks[0].speakers] == ["Ana", "Ben", "Cara", "Dev"]
    assert "Left out as staff: Ms Rao" in result.notes[-1]


def test_a_transcript_that_names_nobody_describes_the_group_alone(write_talk, scripts, tmp_path):
    script = "\n".join(line.split(":")[1] for line in scripts["quarrel"].strip().splitlines())
    (task,) = groupwork.listen(write_talk(tmp_path / "t.vtt", script)).tasks
    assert (task.quality, task.speakers, [(m.kind, m.student) for m in task.moments]) == (
        None,
        [],
        [("hostile", None)],
    )
