import io

import polars as pl
import pytest

from groupwork import InputError
from groupwork.api import feedback
from groupwork.feedback.read_first import CONCERN, CRITICAL, UNREAD
from groupwork.feedback.readers.survey import read_comments
from groupwork.formats.output import table_bytes, workbook_bytes

ROWS = [
    ("Biology", "The labs were wonderful. The exam was terribly unfair.", "Please give us more examples."),
    ("Biology", "I loved the labs, they were great fun.", "More examples"),
    (
        "Biology",
        "n/a",
        "The exam was awful and had nothing at all to do with what we had been taught in class.",
    ),
    ("Art", "El curso fue muy aburrido y no aprendí nada", "None"),
    ("Art", "=1+1 is all I learned <script>alert(1)</script>", "I am being bullied by Zebedee in my group."),
    ("Art", "The canteen food was tasty 👍", None),
]


@pytest.fixture
def survey(tmp_path):
    titles = ["Course", "What did you like?", "What could be improved?"]
    export = pl.DataFrame(ROWS, titles, orient="row").with_columns(Name=pl.lit("Quentin Marsh"))
    (tmp_path / "comments.xlsx").write_bytes(workbook_bytes({"Form": export}))
    return tmp_path / "comments.xlsx"


@pytest.fixture
def themes(table):
    rows = [
        ["exams", "Go through a past paper", ""],
        ["Catering", "Tell the <b>kitchen</b>", "canteen, lunch*"],
    ]
    return table(["Theme", "Resource", "Words"], *rows, name="themes.csv")


def test_predict_needs_no_training(run, survey, tmp_path):
    found = run("feedback", "predict", survey, "--out", tmp_path / "out.csv", "--json").json
    assert found["status"] == {"no comment": 3, "other language": 1, "read": 8}
    assert "language model wrote" in found["caution"]
    out = pl.read_csv(tmp_path / "out.csv")
    assert out["predicted"][2:8].to_list() == ["positive", "neutral", None, "negative", None, None]
    assert out["read_first"].gather([5, 6, 9]).to_list() == [CRITICAL, UNREAD, CONCERN]
    assert out["uncertainty"].is_null().to_list() == out["predicted"].is_null().to_list()
    assert out["themes"][0] == "Labs and practical work;Exams and quizzes"
    assert out["request"][:4].to_list() == [False, True, False, True]
    assert out["concern"].arg_true().to_list() == [9]
    assert out["text"][8].startswith("'=")
    assert "Quentin" not in (tmp_path / "out.csv").read_text()


def test_themes_go_by_what_each_sentence_says(survey, themes, ready):
    findings = feedback.predict(survey, ready, themes).findings
    found = {theme.name: theme for theme in findings.themes}
    assert found["Labs and practical work"].counts == {"positive": 2}
    assert found["Exams and quizzes"].counts == {"negative": 2}
    assert found["Exams and quizzes"].action == "Go through a past paper"
    assert found["Catering"].posts == (10,)
    assert (findings.changes[0].name, findings.changes[0].students) == ("Give more examples and practice", 2)


def test_a_request_stands_under_its_subject(table, ready):
    path = table(["What could be improved?"], *[["Faster marking"]] * 3, ["Marking was fair and helpful"])
    change = feedback.predict(path, ready).findings.changes[0]
    assert (change.theme, change.students) == ("Marking and feedback", 3)


def test_a_topic_that_is_not_listed_is_found(table, ready):
    said = [
        "Parking on campus is impossible",
        "There is never any parking",
        "Parking costs too much",
        "I could not find parking",
    ]
    found = feedback.predict(
        table(["text"], *([text] for text in [*said, "Great course"])), ready
    ).findings.themes
    assert ["parking" in theme.name for theme in found] == [True]


def test_pseudonymised_files_hold_no_words_of_students(run, survey, tmp_path):
    out, report = tmp_path / "out.csv", tmp_path / "r.html"
    assert run("feedback", "predict", survey, "--out", out, "--report", report, "--pseudonymise").code == 0
    written = out.read_text() + report.read_text()
    assert "Course 2" in written
    assert [
        word for word in ("Zebedee", "Biology", "wonderful", "give us", "comments.xlsx") if word in written
    ] == []


def test_a_table_with_nothing_to_read(run, table, tmp_path):
    outcome = run(
        "feedback", "predict", table(["text"], ["none"], ["10/10"]), "--report", tmp_path / "r.html"
    )
    assert "No comment got a label. 1 answer could not be read." in outcome.out
    assert "1 answer was blank" in outcome.out
    assert "10/10" in (tmp_path / "r.html").read_text()


def test_an_unclear_column_is_asked_for_at_a_terminal(run, table, monkeypatch):
    path = table(["Q1", "Q2"], ["Oak", "Boring"], ["Elm", "Terrible"])
    refused = run("feedback", "predict", path)
    assert (refused.code, "--column" in refused.err) == (2, True)
    keyboard = io.StringIO("7\n2\n")
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    assert "2 negative" in run("feedback", "predict", path).out


def test_the_input_is_never_overwritten(run, survey):
    before = survey.read_bytes()
    assert run("feedback", "predict", survey, "--out", survey).code == 2
    assert survey.read_bytes() == before


def test_train_evaluate_and_predict_with_pictures(run, drawn, small, tmp_path):
    options = [
        "--encoder",
        small["encoder"],
        "--picture-encoder",
        small["picture_encoder"],
        "--method",
        "fusion",
    ]
    held, model, out = tmp_path / "held.csv", tmp_path / "m.safetensors", tmp_path / "out.parquet"
    assert run("feedback", "evaluate", drawn, *options, "--predictions", held, "--json").json[
        "beats_controls"
    ]
    assert {"truth", "predicted", "p_positive"} <= set(pl.read_csv(held).columns)
    assert run("feedback", "train", drawn, *options, "--regions", 2, "--out", model).code == 0
    assert run("feedback", "predict", drawn, "--model", model, "--out", out, "--json").json["status"] == {
        "read": 80
    }
    assert (pl.read_parquet(out)["predicted"] == pl.read_csv(drawn)["label"]).mean() > 0.9


def test_compare(run, drawn, small, tmp_path):
    pl.read_csv(drawn).drop("image").gather_every(3).write_csv(tmp_path / "text.csv")
    tables = run("feedback", "compare", tmp_path / "text.csv", "--encoder", small["encoder"], "--json").json[
        "tables"
    ]
    assert list(tables["Methods"]) == ["stacked", "fusion", "concatenate", "average"]
    assert {"accuracy", "weighted_precision", "weighted_recall", "weighted_f1"} <= set(
        tables["Methods"]["fusion"]
    )


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_second_run_keeps_what_a_person_added(table, ready, tmp_path, suffix):
    found = feedback.predict(
        table(["Comments"], ["Great labs"], ["Too much homework"], ["I liked it"]), ready
    )
    path = found.save(tmp_path / f"out{suffix}")
    found.pseudonymise().save(path)
    assert not read_comments(found.save(path)).notes
    path.write_bytes(table_bytes(found.table.with_columns(Done=pl.Series([None, "Rang them", None])), suffix))
    with pytest.raises(InputError, match="would be lost"):
        found.save(path)
    (path := tmp_path / "two.xlsx").write_bytes(workbook_bytes({"a": found.table, "Mine": found.table}))
    with pytest.raises(InputError, match="would be lost"):
        found.save(path)


@pytest.mark.parametrize(
    ("column", "value"), [("predicted", "neutral"), ("themes", "Pace"), ("request", True)]
)
def test_a_second_run_erases_no_correction(run, survey, tmp_path, column, value):
    out = tmp_path / "out.csv"
    assert [run("feedback", "predict", survey, "--out", out).code for _ in range(2)] == [0, 0]
    pl.read_csv(out).with_columns(pl.lit(value).alias(column)).write_csv(out)
    corrected = out.read_bytes()
    assert run("feedback", "predict", survey, "--out", out).code == 2
    assert out.read_bytes() == corrected
