import polars as pl
import pympi
import pytest
from lxml import etree

from groupwork import read_study
from groupwork.api import talk
from groupwork.talk.coding import ready

EXPECTED = ["Ask", "Contribute", "Agree", "Disagree"] * 4 + ["Other"]


def test_a_teams_transcript_to_events_a_report_and_elan(run, teams, tmp_path, shared):
    out = tmp_path / "out"
    done = run(
        "talk",
        "predict",
        teams,
        "--out",
        out / "events.csv",
        "--elan",
        out / "d.eaf",
        "--report",
        out / "r.html",
    )
    assert "Dee and Cai may be left out" in done.out
    events = pl.read_csv(out / "events.csv")
    assert events["code"].to_list() == EXPECTED
    assert events.select("group", "layer", "coder", "source").unique().rows() == [
        ("group 3", "utterance", "talk-model", "model")
    ]
    etree.XMLSchema(file=shared / "samples/elan/EAFv3.0.xsd").assertValid(etree.parse(out / "d.eaf"))
    elan = pympi.Elan.Eaf(out / "d.eaf")
    assert elan.get_annotation_data_for_tier("utterance@Dee") == [(80000, 80467, "Other")]
    assert elan.get_parameters_for_tier("utterance@Dee")["ANNOTATOR"] == "talk-model"
    assert read_study(out / "d.eaf").events.sort("start_s").equals(read_study(out / "events.csv").events)
    review = pl.read_csv(out / "d.review.csv")
    assert review["confidence"].to_list() == sorted(events["confidence"])
    report = (out / "r.html").read_text()
    assert "adults" in report
    assert review["words"][0].split()[0] in report.partition("Check these first")[2]


def test_drafts_never_replace_a_persons_work(run, teams, tmp_path, coded):
    events, elan = tmp_path / "events.csv", tmp_path / "d.eaf"
    coded.write_csv(events)
    before = events.read_bytes()
    assert run("talk", "predict", teams, "--out", events).code == 2
    assert events.read_bytes() == before
    assert [run("talk", "predict", teams, "--out", elan).code for _ in range(2)] == [0, 0]
    elan.write_text(corrected := elan.read_text().replace(">Ask</ANN", ">Other</ANN"))
    assert run("talk", "predict", teams, "--out", elan).code == 2
    assert elan.read_text() == corrected


def test_the_least_certain_are_numbered_in_the_elan_file(teams, tmp_path):
    drafts = talk.predict(teams)
    elan = pympi.Elan.Eaf(drafts.to_elan(tmp_path / "d.eaf")[0])
    assert next(iter(elan.tiers)) == "check first"
    marks = sorted((value, start) for start, _, value in elan.get_annotation_data_for_tier("check first"))
    unsure = drafts.events.sort("confidence", maintain_order=True)
    assert [start / 1000 for _, start in marks] == unsure["start_s"].to_list()
    assert marks[0][0].startswith(f"01. {unsure['code'][0]}? {unsure['student'][0]}")
    assert not read_study(tmp_path / "d.eaf").notes


def test_later_runs_add_to_a_table_and_a_folder(run, teams, tmp_path):
    table, folder = tmp_path / "events.csv", tmp_path / "elan"
    for group, silent in (("g1", "Eve"), ("g2", "Fay"), ("g1", "Eve")):
        done = run(
            "talk", "predict", teams, "--group", group, "--member", silent, "--out", table, "--elan", folder
        )
        assert done.code == 0, done.err
    for place in (table, folder):
        assert read_study(place).events["group"].value_counts().sort("group").rows() == [
            ("g1", 17),
            ("g2", 17),
        ]
    assert read_study(folder).members.select("group", "student").rows() == [("g1", "Eve"), ("g2", "Fay")]
    assert len(list(folder.glob("*.review.csv"))) == 2

    table.write_text(corrected := table.read_text().replace(",Ask,", ",Other,"))
    done = run("talk", "predict", teams, "--group", "g1", "--out", table, "--elan", tmp_path / "new.eaf")
    assert "someone may have corrected" in done.err
    assert table.read_text() == corrected
    assert not (tmp_path / "new.eaf").exists()


@pytest.mark.parametrize("own_rubric", [False, True])
def test_drafts_change_nothing_of_the_study_that_they_join(run, teams, study, coded, own_rubric):
    folder = study(coded if own_rubric else coded.with_columns(layer=pl.lit("role"), code=pl.lit("Follower")))
    if not own_rubric:
        (folder / "rubric.toml").unlink()
    before = read_study(folder).events
    draft = talk.predict(teams).to_elan(folder)[0]
    after = read_study(folder).events
    assert (len(after), len(after.filter(source="model"))) == (len(before) + 17, 17)
    assert 'no layer "utterance"' in run("talk", "confirm", draft, "--coder", "Kim", "--out", folder).err


def test_drafts_are_learned_from_only_once_confirmed(run, teams, tmp_path):
    draft = talk.predict(teams).to_elan(tmp_path / "drafts")[0]
    renamed = draft.rename(draft.with_name("group 3 coder Kim.eaf"))
    assert "talk confirm" in run("talk", "evaluate", renamed.parent, "--method", "tfidf").err
    renamed.write_text(renamed.read_text().replace(">Ask</ANN", ">Other</ANN"))
    assert run("talk", "confirm", renamed, "--coder", "Kim", "--out", tmp_path / "study").code == 0
    events = read_study(tmp_path / "study").events
    assert events.select("coder", "source", "confidence").unique().rows() == [("Kim", "human", None)]
    assert "Ask" not in talk.train(tmp_path / "study", method="tfidf").codes


def test_utterances_without_a_code_reach_the_study_too(coded, study, tmp_path):
    speech = coded.with_columns(layer=pl.lit("utterance"), code=pl.lit("Other"), source=pl.lit("model"))
    sparse = study(pl.concat([coded.filter(pl.col("code") != "Praise"), speech], how="diagonal"))
    coder = talk.experiment(sparse, "tfidf").train(folds=2)[0]
    coded.drop("layer", "code").write_csv(tmp_path / "new.csv")
    drafts = talk.predict(tmp_path / "new.csv", coder)
    assert len(drafts.events) == (coded["code"] != "Praise").sum()
    drafts.to_elan(tmp_path / "drafts")
    talk.confirm(tmp_path / "drafts", "Kim", tmp_path / "checked")
    again = talk.experiment(tmp_path / "checked", "tfidf").cases
    assert sorted(again.names) == sorted(coded["code"].replace("Praise", "(no code)"))


def test_a_coder_learns_from_a_data_frame(coded, study):
    coder = talk.experiment(coded, "tfidf", rubric=study(None) / "rubric.toml").train(folds=2)[0]
    assert coder.predict(["where is the cup?"]).tolist() == ["Question"]


def test_pseudonymised_output_has_no_names_or_words(run, teams, tmp_path):
    out = tmp_path / "out"
    outputs = ["--out", out / "e.csv", "--elan", out / "elan", "--report", out / "r.html"]
    done = run("talk", "predict", teams, *outputs, "--pseudonymise", "--member", "Evelyn")
    everything = done.out + "".join(path.read_text() for path in out.rglob("*.*"))
    assert not [word for word in ("Ana", "Dee", "Evelyn", "bridge", "group 3") if word in everything]
    assert pl.read_csv(out / "e.csv")["code"].to_list() == EXPECTED


def test_a_speakers_short_name_is_not_a_silent_member(run, tmp_path):
    (path := tmp_path / "g.csv").write_text("speaker,text\nAna Ruiz,Shall we start?\nBen,Yes.\n")
    assert 'the speaker "Ana Ruiz"?' in run("talk", "participation", path, "--member", "Ana").err


def test_talk_gets_a_rating_only_from_a_model_of_the_users_ratings(run, teams, tmp_path):
    drafts, folder = talk.predict(teams), tmp_path / "study"
    drafts.save(folder / "events.csv")
    assert (
        run("assess", folder, "--json", "--report", tmp_path / "r.html").json["tasks"][0]["quality"] is None
    )
    assert "Dee and Cai may be left out" in (tmp_path / "r.html").read_text()

    talk.predict(teams).to_elan(tmp_path / "elan")
    (folder / "rubric.toml").write_bytes((tmp_path / "elan/rubric.toml").read_bytes())
    longer = pl.concat(drafts.events.with_columns(pl.col("start_s", "end_s") + 90 * i) for i in range(3))
    quiet = longer.with_columns(pl.col("code").replace({"Ask": "Other", "Contribute": "Other"}))
    pl.concat((longer if i % 2 else quiet).with_columns(group=pl.lit(f"g{i}")) for i in range(8)).write_csv(
        folder / "events.csv"
    )
    ratings = {
        "group": [f"g{i}" for i in range(8)],
        "task": "1",
        "quality": ["Needs Improvement", "Effective"] * 4,
    }
    pl.DataFrame(ratings).write_csv(folder / "ratings.csv")
    assert run("train", folder, "--out", tmp_path / "m.safetensors").code == 0
    tasks = run("recommend", folder, "--model", tmp_path / "m.safetensors", "--json").json["tasks"]
    assert [task["quality"] for task in tasks] == ratings["quality"]
    assert {change["to"] for change in tasks[0]["changes"]} & {"Ask", "Contribute"}


@pytest.mark.parametrize(
    ("line", "warned"), [("Wir sollten zuerst die Brücke messen", True), ("I think it is the lamp", False)]
)
def test_other_languages_are_flagged(tmp_path, line, warned):
    (tmp_path / "a.csv").write_text("speaker,text\n" + f"Ana,{line}\n" * 12)
    assert ("not read as English" in talk.predict(tmp_path / "a.csv").caution) == warned


def test_the_shipped_weights_are_small_credited_and_current():
    coder = talk.load_model()
    assert ready.WEIGHTS.stat().st_size < 1_000_000
    assert "DeliData" in coder.credit
    assert "MultiCAT" in coder.credit
    assert "AMI" in coder.credit
    assert coder.rubric.layers == ready.ready_rubric().layers
    assert coder.predict(["do you want the ruler", "the blue one?", "nope"]).tolist() == [
        "Ask",
        "Ask",
        "Disagree",
    ]


@pytest.mark.parametrize(
    "change",
    [
        pl.col("text").str.replace("bridge", "ridge"),
        pl.lit("Kim").alias("coder"),
        pl.lit("ask").alias("Notes"),
    ],
    ids=["text", "coder", "column"],
)
def test_a_rerun_erases_no_correction(run, teams, tmp_path, change):
    arguments = ["talk", "predict", teams, "--out", table := tmp_path / "events.csv"]
    assert run(*arguments).code == 0
    corrected = pl.read_csv(table).with_columns(change)
    corrected.write_csv(table)
    run(*arguments)
    assert pl.read_csv(table).equals(corrected)
