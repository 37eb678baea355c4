import polars as pl
import pytest

from groupwork import InputError
from groupwork.api import feedback

PLACEMENTS = [
    "My placement at the hospital taught me a lot",
    "Nobody told us how to apply for a placement",
    "The placement was too far from home",
]
OTHERS = ["The exam was unfair", "Please slow down", "A wonderful teacher", "The slides were excellent"]
NOT_A_REQUEST = "I would like to hear from her again next year"


def test_corrections_made_in_the_table_are_learned(run, table, tmp_path):
    out, model, corrected = tmp_path / "out.csv", tmp_path / "m.safetensors", tmp_path / "corrected.csv"
    comments = table(["text"], *([text] for text in [*PLACEMENTS, *OTHERS, NOT_A_REQUEST]))
    assert run("feedback", "predict", comments, "--out", out).code == 0
    assert "nothing to learn from" in run("feedback", "train", out, "--out", model).err
    is_last = pl.col("text") == NOT_A_REQUEST
    wanted = pl.read_csv(out).with_columns(
        themes=pl.when(pl.col("text").is_in(PLACEMENTS)).then(pl.lit("Placements")).otherwise("themes"),
        request=pl.when(is_last).then(~pl.col("request")).otherwise("request"),
    )
    wanted.write_csv(corrected)
    assert "Themes and requests follow" in run("feedback", "train", corrected, "--out", model).out
    assert b"hospital" not in model.read_bytes()

    columns = ["themes", "request", "predicted"]
    assert feedback.predict(comments, model).table.select(columns).rows() == wanted.select(columns).rows()
    new = table(
        ["text"], ["I learned a lot on my hospital placement"], ["The quizzes were unfair"], name="new.csv"
    )
    assert feedback.predict(new, model).table["themes"].to_list() == ["Placements", "Exams and quizzes"]


def test_themes_as_people_type_them_beside_labels(table):
    path = table(
        ["text", "label", "themes"],
        ["Tuesdays were a slog", "negative", "workload, PACE"],
        ["The exam was great", "positive", "none"],
        ["The hall was lovely", "positive", "Rooms, sound and technology"],
        ["The slides were excellent", "positive", ""],
    )
    found = feedback.predict(path, feedback.train(path, jobs=1)).table["themes"].to_list()
    assert found == [
        "Pace;Workload and deadlines",
        None,
        "Rooms, sound and technology",
        "Slides and materials",
    ]


def test_slips_are_named(table):
    path = table(["text", "themes", "request"], ["Too much", "Worklod", "maybe"])
    with pytest.raises(InputError, match=r'(?s)Did you mean "Workload and deadlines".*"maybe" is not true'):
        feedback.train(path)
