"""The commands init, inspect, import and export."""

import polars as pl
import pympi
import pytest

from groupwork import build_study, builtin_rubric, export, features, init, read_study
from groupwork.collaboration.simulation import simulate_study
from groupwork.formats.study.rubric_file import read_rubric

HEAD = "group,task,student,layer,code,start_s,end_s\n"


def table(path, text):
    path.write_text(text)
    return path


def test_a_template_filled_in_is_a_study(run, tmp_path):
    assert run("init", tmp_path / "new", "--students", 3).code == 0
    assert read_rubric(tmp_path / "new/rubric.toml") == builtin_rubric()
    eaf = pympi.Eaf(str(tmp_path / "new/template.etf"), suppress_version_warning=True)
    for tier, value in (
        ("role@S3", "Follower"),
        ("behaviour@S1@secondary", "Joking"),
        ("quality", "Effective"),
    ):
        eaf.add_annotation(tier, 0, 60_000, value)
    eaf.to_file(str(tmp_path / "new/group1_coderA.eaf"))
    study = read_study(tmp_path / "new")
    assert set(study.events.select("student", "code", "coder").rows()) == {
        ("S3", "Follower", "coderA"),
        ("S1", "Joking", "coderA"),
    }
    assert study.ratings["quality"].to_list() == ["Effective"]
    (mapped,) = run("init", tmp_path / "new", "--json").json["mapping"]
    assert (mapped["group"], mapped["tiers"]["role@S3"]) == ("group1", "role of S3")


def test_init_keeps_what_is_there(run, tmp_path):
    init(tmp_path)
    own = table(tmp_path / "rubric.toml", '[layers.mood.codes]\n"Calm" = {} # mine').read_text()
    assert "template.etf is kept" in run("init", tmp_path).out
    assert (tmp_path / "rubric.toml").read_text() == own


def test_a_draft_reads_every_sample_that_it_was_made_from(tmp_path, shared):
    patterns = ("elan/*.eaf", "elan/*.etf", "elan/*.txt", "coding/*")
    for path in (path for pattern in patterns for path in (shared / "samples").glob(pattern)):
        done = init(tmp_path / path.name, [path])
        assert not done.faults, path
        assert read_rubric(tmp_path / path.name / "rubric.toml") == done.rubric
        if done.rubric.name == "Draft rubric":
            assert not any(layer.weights for layer in done.rubric.layers.values())


def test_a_draft_has_the_files_layers_and_ratings(tmp_path):
    table(
        tmp_path / "events.csv",
        HEAD + "g,1,Al,Mood,calm,0,60\ng,1,Bo,mood,Calm,0,60\ng,1,Bo,mood,tense,60,90\ng,1,Al,act,ask,3,4",
    )
    table(tmp_path / "ratings.csv", "group,task,quality\ng,1,High\ng,2,low\ng,3,Medium")
    rubric = init(tmp_path).rubric
    assert {name: (layer.kind, list(layer.codes)) for name, layer in rubric.layers.items()} == {
        "Mood": ("state", ["calm", "tense"]),
        "act": ("event", ["ask"]),
    }
    assert rubric.quality == ("low", "Medium", "High")


def test_a_slip_of_the_pen_does_not_become_a_code(run, tmp_path):
    file = table(tmp_path / "codes.csv", HEAD + "g,1,Al,role,Folower,0,60")
    outcome = run("import", file, "--out", tmp_path / "out")
    assert (outcome.code, (tmp_path / "out").exists()) == (2, False)
    assert 'Did you mean "Follower"' in outcome.err
    assert 'Did you mean "Follower"' in init(tmp_path).faults[0]


def test_import_drafts_a_rubric_but_never_guesses_the_order_of_ratings(run, tmp_path):
    own_codes = table(tmp_path / "own.csv", HEAD + "g,1,Al,mood,calm,0,60\ng,1,Al,mood,tense,60,90")
    assert run("import", own_codes, "--out", tmp_path / "a", "--json").json["events"] == 2
    assert read_study(tmp_path / "a").layers == ["mood"]
    files = [
        table(tmp_path / "events.csv", HEAD + "g,1,Al,mood,calm,0,60"),
        table(tmp_path / "ratings.csv", "group,task,quality\ng,1,Gold\ng,2,Bronze"),
    ]
    assert "order cannot be told" in run("import", *files, "--out", tmp_path / "b").err
    run("init", tmp_path / "b", *files)
    rubric = tmp_path / "b/rubric.toml"
    rubric.write_text(rubric.read_text().replace('"Gold", "Bronze"', '"Bronze", "Gold"') + "# checked")
    assert run("import", *files, "--out", tmp_path / "b").code == 0
    assert read_study(tmp_path / "b").rubric.quality == ("Bronze", "Gold")


def test_import_never_overwrites(run, tmp_path):
    own = table(tmp_path / "events.csv", HEAD + "g,1,Al,role,f,0,60").read_text()
    assert "would be lost" in run("import", tmp_path / "events.csv", "--out", tmp_path).err
    assert [path.read_text() for path in tmp_path.iterdir()] == [own]


def test_inspect_counts_empty_annotations_too(run, shared):
    for name in ("chattr_ct_sample1.eaf", "elan_long_ct_sample1.txt"):
        tiers = run("inspect", shared / "samples/elan" / name, "--json").json["tiers"]
        assert (len(tiers), sum(tier["annotations"] for tier in tiers)) == (3, 226)
    assert run("inspect", shared / "samples/elan/pyelan_no_tiers_2.7.eaf", "--json").json["tiers"] == []
    assert "subject2" in run("inspect", shared / "samples/coding/boris_tabular.csv").out


def test_inspect_takes_folders_rubrics_and_side_tables(run, tmp_path):
    export(simulate_study(groups=1), "eaf", tmp_path)
    tiers = {tier["name"]: tier for tier in run("inspect", tmp_path, "--json").json["tiers"]}
    assert (tiers["quality"]["annotations"], tiers["role@S1"]["read_as"]) == (48, "role of S1")
    assert len(run("inspect", tmp_path / "rubric.toml", "--json").json["codes"]) == 30
    members = table(tmp_path / "class.csv", "group,student\ng,Al")
    assert run("inspect", members, "--json").json["rows"] == {"members": 1}


@pytest.mark.parametrize("name", ["absent.eaf", "list.csv", "picture.png", "empty.xlsx", "folder"])
def test_inspect_says_what_is_wrong(run, tmp_path, name):
    for file, text in {"list.csv": "fruit,colour\npear,green", "picture.png": "x", "empty.xlsx": ""}.items():
        table(tmp_path / file, text)
    (tmp_path / "folder").mkdir()
    outcome = run("inspect", tmp_path / name)
    assert (outcome.code, name in outcome.err) == (2, True)


@pytest.mark.parametrize("form", ["eaf", "csv", "features"])
def test_a_pseudonymised_export_has_no_names(run, tmp_path, form):
    file = table(tmp_path / "events.csv", HEAD[:-1] + ",coder,text\nOwls,Bridge,Alma,role,F,0,60,Kim,secret")
    written = run("export", file, "--to", form, "--out", tmp_path / "out", "--pseudonymise", "--json").json
    everything = str(written) + "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert "Student 1" in everything
    assert not [word for word in ("Owls", "Bridge", "Alma", "Kim", "secret") if word in everything]
    assert "real names" in run("export", file, "--to", "xlsx", "--out", tmp_path, "--pseudonymise").err


def test_features_of_a_state_layer():
    spans = [("A", "C", 0, 60), ("A", "C", 60, 120), ("A", "F", 120, 180), ("A", "C", 240, 300)]
    spans += [("B", "C", 0, 180), ("B", "C", 240, 300)]
    events = pl.DataFrame(spans, ["coder", "code", "start_s", "end_s"], orient="row")
    events = events.with_columns(group=pl.lit("g"), task=pl.lit("t"), student=pl.lit("Al"))
    found = features(build_study(events, members=pl.DataFrame({"group": "g", "student": ["Al", "Bo"]})))
    al, bo = found["features"].to_dicts()
    own = [al[f"role_contributor_active_{measure}"] for measure in ("count", "per_min", "s", "share")]
    assert (al["role_observed_s"], al["role_transitions"], own) == (240, 0.5, [2, 0.5, 210, 0.875])
    assert {value for column, value in bo.items() if column.startswith("role_")} == {None}
    assert found["transitions"].rows() == [("g", "t", "Al", "role", "Contributor (Active)", "Follower", 0.5)]
    assert found["task_features"]["role_follower_s"].to_list() == [30]


def test_features_of_real_events_match_a_plain_count(shared):
    folder = shared / "data/studies/multicat"
    found = features(folder)
    raw = pl.read_csv(folder / "events.csv", infer_schema=False)
    counts = raw.filter(layer="act", code="aa").group_by("group", "task", "student").len()
    joined = found["features"].join(counts, on=["group", "task", "student"], how="left")
    assert (joined["act_aa_count"] == joined["len"].fill_null(0)).all()
    described = found.pop("codebook")["column"]
    assert sorted(described) == sorted({column for table in found.values() for column in table.columns})


def test_a_task_without_events_of_a_sparse_layer_counts_none(tmp_path):
    table(
        tmp_path / "rubric.toml", '[layers.role.codes]\nC = {}\n[layers.act]\nkind = "event"\ncodes.ask = {}'
    )
    table(tmp_path / "events.csv", HEAD + "g,1,Al,role,C,0,60\ng,1,Al,act,ask,3,4\ng,2,Al,role,C,0,60")
    assert features(tmp_path)["task_features"]["act_ask_count"].to_list() == [1, 0]


def test_a_tally_survives_elan_and_the_tables_made_from_there(run, tmp_path):
    table(tmp_path / "rubric.toml", '[layers.move]\nkind = "event"\n[layers.move.codes]\nAsks = {}')
    rows = "".join(f"g,t,Al,move,Asks,{60 * m},{60 * m + 60}\n" * (m % 3 + 1) for m in range(12))
    first = read_study(table(tmp_path / "events.csv", HEAD + rows))
    export(first, "eaf", tmp_path / "elan")
    assert run("import", tmp_path / "elan", "--out", tmp_path / "back").code == 0
    assert read_study(tmp_path / "back").events.equals(first.events)


def test_each_coders_own_columns_survive_elan_where_a_rating_may_change(tmp_path):
    table(tmp_path / "events.csv", HEAD + "g,t,Al,role,C,0,60")
    table(tmp_path / "ratings.csv", "group,task,quality,coder,why\ng,t,E,kim,all spoke\ng,t,P,lee,Al led")
    export(tmp_path, "eaf", tmp_path / "elan")
    lees = tmp_path / "elan/g_t_lee.eaf"
    lees.write_bytes(lees.read_bytes().replace(b"VALUE>Progressing<", b"VALUE>Satisfactory<"))
    assert read_study(tmp_path / "elan").ratings.select("coder", "quality", "why").rows() == [
        ("kim", "Effective", "all spoke"),
        ("lee", "Satisfactory", "Al led"),
    ]


def test_an_export_into_its_own_study_may_be_repeated(tmp_path):
    table(tmp_path / "events.csv", HEAD + "g,t,Al,role,C,0,60")
    table(tmp_path / "members.csv", "group,student\ng,Al\ng,Bo")
    for _ in range(2):
        export(tmp_path, "xlsx", tmp_path)
    assert read_study(tmp_path).members["student"].to_list() == ["Al", "Bo"]
