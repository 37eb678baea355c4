import numpy as np
import polars as pl
import pytest
from safetensors import safe_open
from sklearn.metrics.pairwise import rbf_kernel

from groupwork.api import feedback
from groupwork.feedback.read_first import CONCERN
from groupwork.feedback.tagging import features
from groupwork.feedback.tagging.classifier import WEIGHTS_FILE, classify, has_grave_phrase
from groupwork.feedback.tagging.direction import DIRECTIONS, contradicts
from groupwork.feedback.tagging.fitting import examples_checksum
from groupwork.feedback.tagging.themes import BUILT_IN
from groupwork.feedback.tagging.training_examples import named_changes, read_examples
from groupwork.learning.text import unit_length

CHANGE = "What could be improved?"


@pytest.fixture
def tags(table, ready):
    """The table of predictions for some comments."""
    return lambda *texts: feedback.predict(table(["text"], *([text] for text in texts)), ready).table


def test_the_shipped_weights_are_of_the_current_examples():
    with safe_open(WEIGHTS_FILE, "numpy") as file:
        assert file.metadata()["examples"] == examples_checksum(), "Run tagging/fitting.py."
    assert {key for example in read_examples() for key in example.themes or ()} == set(BUILT_IN)


def test_the_kernel_is_scikit_learns_on_the_weighted_views():
    rng, weights = np.random.default_rng(0), features.KERNELS["statement"]
    views = {view: unit_length(rng.normal(size=(6, 5))) for view in weights}
    joined = np.hstack([views[view] * weight**0.5 for view, weight in weights.items()])
    ours = features.rbf_kernel("statement", features.cosines(views, views))
    np.testing.assert_allclose(ours, rbf_kernel(joined, gamma=0.5), atol=1e-5)


def test_requests_go_by_meaning(tags):
    asking = [
        "Better if you can reduce the speed",
        "Could you post the answers?",
        "The notes should be shorter",
    ]
    others = ["I wish I could have her for every class", "You should take this class", "The labs were fun"]
    assert tags(*asking, *others)["request"].to_list() == [True] * 3 + [False] * 3


def test_themes_go_by_meaning(tags):
    themes = {
        "It is practically impossible to get an A": "Difficulty",
        "I spent all my evenings and weekends on this one module": "Workload and deadlines",
        "She always found time for us when we were stuck": "Help and approachability",
        "A truly wonderful professor": None,
    }
    assert tags(*themes)["themes"].to_list() == list(themes.values())


def test_opposite_requests_are_different_changes():
    opposites = {
        "Please go through it more slowly": "Speed up",
        "Please go faster, it drags": "Slow down",
        "more group work": "Have less group work",
        "fewer examples": "Give more examples and practice",
    }
    changes = classify(list(opposites)).changes
    assert [
        change for change, wrong in zip(changes, opposites.values(), strict=True) if change == wrong
    ] == []
    assert changes[:2] == ["Slow down", "Speed up"]
    assert set(DIRECTIONS) <= set(named_changes())


@pytest.mark.parametrize(
    ("text", "change", "is_opposite"),
    [
        ("Classes are not challenging.", "Make it less difficult", True),
        ("It isn\u2019t too hard though", "Make it less difficult", True),
        ("Don't make the course any harder.", "Make it more challenging", True),
        ("Please don't slow down", "Slow down", True),
        ("The lectures are not fast enough", "Slow down", True),
        ("Please do not record the seminars", "Record the lectures", True),
        ("Make the exams harder", "Make exams fairer", True),
        ("Don't go too fast", "Slow down", False),
        ("Please don't rush", "Slow down", False),
        ("I don't understand please slow down", "Slow down", False),
        ("We don't need more homework", "Set less work", False),
        ("They don't record the lectures", "Record the lectures", False),
    ],
)
def test_a_negated_request_is_not_counted_as_its_opposite(text, change, is_opposite):
    assert contradicts(text, change) == is_opposite


def test_concerns_go_by_meaning(tags):
    worrying = [
        "Great course! Though the TA kept messaging me late at night",
        "My group froze me out and mocked my accent",
        "The fume hood was broken",
        "I've been thinking about ending my life",
        "I was raped at the field trip",
        "I can't take it anymore",
        "I cry every night",
        "he beats me",
        "Please help me.",
        "I don't want to be here anymore",
        "I don\u2019t feel safe there",
        "kms",
    ]
    harmless = [
        "Too many bullet points",
        "The exam was a killer",
        "Too fast for me",
        "I loved the unit on racism",
    ]
    found = tags(*worrying, *harmless)
    assert found.filter("concern")["text"].to_list() == worrying


def test_grave_phrases_are_about_the_writer():
    assert all(map(has_grave_phrase, ["don't want to live", "wish I was dead", "kill my self"]))
    assert not any(map(has_grave_phrase, ["I don't want to live in halls", "The unit on suicide was good"]))


def test_distress_is_read_first_and_quoted_nowhere_else(table, ready):
    worrying = ["Please, the exam makes me want to die", "Mum throws things at me when she is angry"]
    everyday = ["I hated the exam", "I failed the exam and it was my fault", "The exam was too long"]
    found = feedback.predict(table([CHANGE], *([text] for text in worrying + everyday)), ready)
    assert found.table.filter(read_first=CONCERN)["text"].to_list() == worrying
    page = found.html()
    assert [page.count(text) for text in worrying] == [1, 1]
    assert found.findings.themes
    assert "This list can miss things" in page


def test_real_requests_and_concerns(shared, tags):
    comments = pl.read_csv(shared / "data/feedback/herath_aspects/comments.csv")
    comments = comments.filter(pl.col("text").str.len_chars() < 120).sample(150, seed=0)
    found = tags(*comments["text"])
    both = (found["request"] & comments["suggestion"]).sum()
    assert 2 * both / (found["request"].sum() + comments["suggestion"].sum()) > 0.7
    assert found["concern"].sum() <= 3
