import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score

from groupwork import InputError, save_model
from groupwork.api import feedback
from groupwork.api.feedback import Post
from groupwork.feedback.readers.picture import read_picture
from groupwork.feedback.sentiment import picture_encoders as pictures
from groupwork.feedback.sentiment import ridge
from groupwork.feedback.sentiment import stacked as default


@pytest.mark.parametrize("method", feedback.METHODS.names)
def test_every_method_learns_saves_and_repeats(method, drawn, small, tmp_path):
    model = feedback.train(drawn, method, **small)
    assert model.held_out_["accuracy"] > 0.9
    bright, dark = drawn.parent / "1.png", drawn.parent / "0.png"
    praise = "The lab in week 1 was wonderful #BestDay"
    posts = [Post(praise, bright), Post(praise, dark), Post(praise), Post("", dark), Post("#fail")]
    reading = model.predict_in_detail(posts)
    assert model.predict(posts)[[0, 2, 3]].tolist() == ["positive", "positive", "negative"]
    assert reading.uncertainty[1] > reading.uncertainty[0] + 0.1
    assert reading.disagreement[1] > 0.5
    assert reading.disagreement[2:].tolist() == [0, 0, 0]
    np.testing.assert_allclose(reading.probabilities.sum(axis=1), 1)

    path = save_model(model, tmp_path / "model.safetensors")
    np.testing.assert_allclose(
        feedback.load_model(path).predict_proba(posts), reading.probabilities, atol=1e-6
    )
    assert b"seminar" not in path.read_bytes()
    assert b"bestday" not in path.read_bytes().lower()
    cases = feedback.experiment(drawn).cases
    again = type(model)(**model.get_params()).fit(cases.inputs, cases.names, cases.units)
    np.testing.assert_allclose(again.predict_proba(posts), reading.probabilities, atol=1e-6)


def test_the_plan_has_the_papers_experiments(drawn, small, table):
    plan = feedback.plan(drawn, **small)
    assert [title.split(": ")[1] for title in plan if ": " in title] == [
        "both",
        "text",
        "picture",
        "50%",
        "75%",
        "100%",
    ]
    assert [build().estimator.regions for build in plan["Key regions"].values()] == [1, 2, 4, 6, 8]
    assert plan["Methods"]["fusion"] is plan["Key regions"]["4 regions"]
    assert len(plan["Parts switched off"]) == 7
    plain = feedback.plan(table(["text", "label"], ["Good", "positive"], ["Bad", "negative"]))
    assert list(plain["Parts switched off"]) == ["whole model", "without shared", "without private"]
    assert "Key regions" not in plain


@pytest.mark.parametrize("part", ["hashtags", "gate", "objects", "scene", "shared", "private"])
def test_each_part_can_be_switched_off(part, drawn, small):
    whole, less = (feedback.evaluate(drawn, "fusion", without=off, epochs=6, **small) for off in ([], [part]))
    assert less.scores()["accuracy"].value > 0.8
    assert not np.allclose(whole.probabilities, less.probabilities)


def test_a_hidden_modality_is_not_used(drawn, small):
    model = feedback.train(drawn, modality="text", **small)
    first, second = model.predict_proba([Post("The lab", drawn.parent / f"{i}.png") for i in (0, 1)])
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"regions": 9}, "from 1 to 8"),
        ({"without": ["shared", "private"]}, "only one"),
        ({"without": ["gat"]}, '"gate"'),
    ],
)
def test_bad_settings(settings, message, drawn):
    with pytest.raises(InputError, match=message):
        feedback.experiment(drawn, "fusion", **settings)


def test_real_comments_untrained_and_trained(shared, ready, tmp_path):
    posts = pl.read_csv(shared / "data/feedback/herath/posts.csv").filter(pl.col("text").str.len_chars() < 90)
    dev = posts.filter(split="dev")
    assert f1_score(dev["label"], ready.predict(dev["text"]), average="macro") > 0.63
    pl.concat(
        [posts.filter(split="train").sample(320, seed=0), dev.with_columns(split=pl.lit("test"))]
    ).write_csv(tmp_path / "t.csv")
    model = feedback.train(tmp_path / "t.csv")
    assert model.held_out_["macro_f1"] > 0.7
    assert "idf" in model.weights_
    assert model.caution is None


def test_a_few_labelled_rows_do_not_spoil_the_ready_model(table):
    model = feedback.train(table(["text", "label"], ["Lovely labs", "positive"], ["Dull labs", "negative"]))
    said = ["A wonderful, inspiring course", "Please add more examples", "The worst teaching I have had"]
    assert model.predict(said).tolist() == ["positive", "neutral", "negative"]
    assert "may be luck" in model.caution


@pytest.mark.parametrize("method", ["stacked", "fusion"])
def test_labels_of_the_users_own(method, table, small):
    rows = [
        [f"The {thing} {verb}", label]
        for verb in ("is fine", "was odd", "needs work", "is new", "is old", "helps")
        for thing, label in (
            ("exam", "Assessment"),
            ("final test", "Assessment"),
            ("room", "Place"),
            ("lecture hall", "Place"),
        )
    ]
    model = feedback.train(table(["text", "label"], *rows), method, folds=2, **small)
    assert model.predict(["The exam was long", "The room was cold"]).tolist() == ["assessment", "place"]


def test_a_changed_encoder_is_refused(drawn, small):
    model = feedback.train(drawn, modality="text", **small)
    model.fingerprints_[small["encoder"]] = "another"
    with pytest.raises(InputError, match="has changed since"):
        model.predict(["Good"])


def test_the_end_of_a_long_comment_counts(ready):
    start = "We met on Tuesdays in the library. " * 80
    ends = [
        start + end * 40 for end in ("It was wonderful and I loved it. ", "It was awful and I hated it. ")
    ]
    happy, angry = ready.predict_proba(ends)
    assert happy[2] > 5 * angry[2]


def test_the_ready_model_looks_at_pictures(ready, drawn):
    bright, dark = ready.predict_proba([Post("", drawn.parent / f"{i}.png") for i in (1, 0)])
    assert bright[2] - bright[0] > dark[2] - dark[0]


def test_posts_as_a_notebook_gives_them(ready, drawn):
    picture = drawn.parent / "1.png"
    given = ready.predict_proba([float("nan"), None, Post("", str(picture))])
    np.testing.assert_allclose(given, ready.predict_proba(["", "", Post("", picture)]))
    for mistake in (lambda: ready.predict_in_detail("Good"), lambda: feedback.predict(["Good"])):
        with pytest.raises(InputError, match="list"):
            mistake()


def test_a_neutral_caption_yields_in_part_to_the_picture():
    caption, picture = np.log([[0.1, 0.8, 0.1]]), np.log([[0.7, 0.2, 0.1]])
    found = np.exp(default._join_untrained(caption, picture, np.array([False, True, False])))
    np.testing.assert_allclose(found, [[0.07 + (0.02 + 0.56) / 4, 0.16, 0.01 + (0.02 + 0.08) / 4]])


def test_the_detector_finds_a_real_object(shared):
    import torch

    pixels = read_picture(shared / "data/feedback/mvsa_single/images/2.jpg", pictures.REGION_PIXELS)
    with torch.inference_mode():
        found = pictures.detect(pixels[None].astype(np.float32) / 255).logits[0].softmax(-1)
    assert found[:, 18].max() > 0.9  # A dog, in COCO's numbering.


@pytest.mark.parametrize("width", [4, 40])
def test_leave_one_out_scores_are_those_of_refitting(monkeypatch, width):
    monkeypatch.setattr(ridge, "_PENALTIES", (1,))
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(25, width)), rng.integers(3, size=25)
    model, held = ridge.dense_ridge(X, y, 3, range(25))
    scaled, targets = X / (X.std(0) + 0.1 * X.std(0).mean()), np.eye(3)[y] - np.eye(3)[y].mean(0)
    np.testing.assert_allclose(model(X), Ridge(width).fit(scaled, targets).predict(scaled), atol=1e-6)
    np.testing.assert_allclose(
        held[0], Ridge(width).fit(scaled[1:], targets[1:]).predict(scaled[:1])[0], atol=1e-6
    )
