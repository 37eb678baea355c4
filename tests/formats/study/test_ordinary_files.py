"""Files as people really have them."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pympi
import pytest

from groupwork import InputError, Rubric, Selection, build_study, export, features, import_files, read_study
from groupwork.formats.elan.naming import without_student

HEAD = "group,task,student,code,start_s,end_s"
MOVES = Rubric(
    quality=("None", "Some"),
    layers={"move": {"kind": "event", "codes": {c: {} for c in ("Ask", "Tell", "None")}}},
)


def events_file(folder, names, encoding="utf-8"):
    rows = [f"Red,1,{name},C,0,300" for name in names]
    (folder / "events.csv").write_text("\n".join([HEAD, *rows]), encoding=encoding)
    return folder / "events.csv"


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["Łucja", "Michał", "Małgorzata"]),
        ("cp1251", ["Мария", "Дмитрий", "Юлия"]),
        ("cp1252", ["Günther", "Renée", "Søren"]),
        ("gbk", ["刘洋", "陈静", "张敏"]),
    ],
)
def test_another_code_page_is_read_with_a_note(tmp_path, encoding, names):
    study = read_study(events_file(tmp_path, names, encoding))
    assert study.events["student"].to_list() == names
    assert all(part in study.notes[0] for part in ("encoding was guessed", f'"{names[0]}"', "UTF-8"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_needs_no_note(tmp_path, encoding):
    study = read_study(events_file(tmp_path, ["Zoë"], encoding))
    assert (study.events["student"][0], study.notes) == ("Zoë", ())


def test_any_command_names_a_guessed_encoding_once(run, tmp_path):
    (tmp_path / "talk.csv").write_text("speaker,text\nGünther,Schöne Grüße\nAl,Hello", encoding="cp1252")
    assert run("talk", "participation", tmp_path / "talk.csv").err.count('That reads "Günther"') == 1


def test_redirected_output_keeps_every_letter(tmp_path):
    command = [sys.executable, "-m", "groupwork", "inspect", events_file(tmp_path, ["Łukasz"])]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True
    )
    assert "Łukasz" in done.stdout.decode()


def random_coding(rng, gap_s):
    start = rng.exponential(gap_s, 60).cumsum() + 5
    columns = {"student": rng.choice(["Al", "Bo", "Cy"], 60), "code": rng.choice(["Ask", "Tell", "None"], 60)}
    return pl.DataFrame({"group": "g", "task": "t", **columns, "start_s": start, "end_s": start + 1})


@pytest.mark.parametrize("seed", range(10))
def test_two_unnamed_coders_a_few_seconds_apart_are_refused(seed):
    rng = np.random.default_rng(seed)
    first = random_coding(rng, 10)
    code = np.where(rng.random(60) < 0.85, first["code"], "Ask")
    second = first.with_columns(
        pl.col("start_s", "end_s") + rng.uniform(-3, 3, 60), code=pl.Series(list(code))
    )
    with pytest.raises(InputError, match="as if from two coders"):
        build_study(pl.concat([first, second]), rubric=MOVES)
    assert len(build_study(random_coding(rng, 1.5 + seed), rubric=MOVES).events) == 60


@pytest.mark.parametrize("pattern", ["group1_{}", "{}_group1", "group1_task2_{}", "owls {}"])
def test_a_file_for_each_student_is_one_task(tmp_path, pattern):
    for student in ("Ana", "Ben"):
        eaf = pympi.Eaf()
        eaf.add_tier(f"role@{student}")
        eaf.add_annotation(f"role@{student}", 0, 300_000, "C")
        eaf.to_file(str(tmp_path / f"{pattern.format(student)}.eaf"))
    (tmp_path / f"{pattern.format('Cy')}.csv").write_text("student,code,start_s,end_s\nCy Jones,F,0,300")
    events = read_study(tmp_path).events
    assert (len(events), events.n_unique(["group", "task"]), events["coder"].count()) == (3, 1, 0)


@pytest.mark.parametrize(
    ("name", "student"), [("team Ana", "Ana"), ("Ana_bridge", "Ana"), ("Ana", "Ana"), ("g_1", "1")]
)
def test_a_name_that_may_be_the_groups_stays(name, student):
    assert without_student(name, student) == name


def test_boris_pairs_on_all_modifiers(tmp_path):
    rows = [("Al", "START", 1), ("Bo", "START", 5), ("Al", "STOP", 10), ("Bo", "STOP", 20)]
    lines = [f"g1,Cy,Ask,softly,{whom},{status},{time}" for whom, status, time in rows]
    titles = "Observation id,Subject,Behavior,Modifier #1,Modifier #2,Behavior type,Time"
    (tmp_path / "boris.csv").write_text("\n".join([titles, *lines]))
    found = read_study(tmp_path, MOVES).events.select("start_s", "end_s", "text").rows()
    assert found == [(1, 10, "softly; Al"), (5, 20, "softly; Bo")]


def test_pandas_is_named_where_it_blanked_the_word_none(tmp_path):
    (events := tmp_path / "events.csv").write_text(f"{HEAD},rank\ng,t,Al,None,0,1,\ng,u,Al,Ask,5,6,primary")
    (ratings := tmp_path / "ratings.csv").write_text("group,task,quality\ng,t,None\ng,u,Some")
    whole = [pd.read_csv(path, keep_default_na=False) for path in (events, ratings)]
    assert build_study(*whole, rubric=MOVES).events["code"].to_list() == ["None", "Ask"]
    for tables in ([pd.read_csv(events)], [whole[0], pd.read_csv(ratings)]):
        with pytest.raises(InputError, match="keep_default_na=False"):
            build_study(*tables, rubric=MOVES)


@pytest.mark.parametrize("form", ["csv", "xlsx", "eaf"])
def test_further_columns_of_every_table_survive_import_and_export(tmp_path, form):
    tables = {
        "events": f"{HEAD},class,kind\ng,t,Al,C,0,9,7B,x\ng,t,Bo,F,0,9,7B,y",
        "ratings": "group,task,quality,wave\ng,t,Effective,2",
        "tasks": "group,task,condition\ng,t,scripted",
        "members": "group,student,age\ng,Al,11\ng,Bo,12",
    }
    for name, text in tables.items():
        (tmp_path / f"{name}.csv").write_text(text)
    imported = import_files(tmp_path, tmp_path / "study").folder
    study = read_study(export(imported, form, tmp_path / "out").folder)
    assert study.events["kind"].to_list() == ["x", "y"]
    assert (study.tasks if form == "eaf" else study.events)["class"][0] == "7B"
    assert (study.ratings["wave"][0], study.tasks["condition"][0]) == ("2", "scripted")
    assert study.members["age"].to_list() == ["11", "12"]


def test_a_rubrics_path_serves_wherever_a_rubric_does(tmp_path):
    (path := tmp_path / "mine.toml").write_text('[layers.move.codes]\n"C" = {}')
    frame = pl.read_csv(events_file(tmp_path, ["Al"]))
    assert build_study(frame, rubric=str(path)).layers == ["move"]
    assert features(frame, rubric=path)["features"].to_pandas()["move_c_s"][0] == 300


def test_features_of_one_coder_can_be_pseudonymised(tmp_path):
    frame = pl.read_csv(events_file(tmp_path, ["Al"]))
    both = pl.concat(
        [frame.with_columns(coder=pl.lit("Kim")), frame.with_columns(code=pl.lit("F"), coder=pl.lit("Lee"))]
    )
    export(both, "features", tmp_path / "out", Selection(coder="lee"), pseudonymise=True)
    found = pl.read_csv(tmp_path / "out/features.csv")
    assert found.select("student", "role_follower_s").row(0) == ("Student 1", 300)


def test_a_review_list_is_passed_over_in_silence(tmp_path):
    events_file(tmp_path, ["Al"])
    (tmp_path / "g1.review.csv").write_text(
        "confidence,group,task,at,said_by,draft,words\n0.5,g,1,00:01,Al,Ask,So"
    )
    assert read_study(tmp_path).notes == ()


@pytest.mark.parametrize("name", ["talk.vtt", "talk.m4a", "talk.wav", "talk.txt", "talk.csv", "."])
def test_assess_points_from_talk_to_listen(run, tmp_path, name):
    for suffix in ("vtt", "m4a", "wav", "txt"):
        (tmp_path / f"talk.{suffix}").write_text("Al: Hello")
    (tmp_path / "talk.csv").write_text("group,task,speaker,start,end,text\ng,t,Al,0,1,Hello")
    assert "groupwork listen" in run("assess", tmp_path / name).err


def test_further_columns_change_no_result_whatever_their_titles(run, tmp_path, simulated_study):
    events = simulated_study.events.filter(group=simulated_study.events["group"][0], layer="role")
    titles = ["k", "n", "number", "weight", "own", "case", "track", "step", "level", "from", "to", "quality"]
    answers, tables = [], []
    for table in (events, events.with_columns(pl.lit("x").alias(title) for title in titles)):
        table.write_csv(tmp_path / "events.csv")
        rated, agreed = (run(command, tmp_path, "--json").json for command in ("assess", "agreement"))
        answers.append((rated["tasks"], agreed["layers"]))
        tables.append(features(tmp_path)["features"].to_dict(as_series=False))
    assert answers[0] == answers[1]
    # The features carry the further columns along, beside the same figures.
    assert {title: tables[1].pop(title) for title in tables[0]} == tables[0]
    assert set(tables[1]) <= set(titles)
    assert {cell for column in tables[1].values() for cell in column} == {"x"}
