from copy import copy
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork import InputError, save_model
from groupwork.api import movement
from groupwork.data.signal import Signal
from groupwork.movement.events.rule import EventRule, EventTracker, Vote
from groupwork.movement.events.scores import EventScores
from groupwork.movement.methods.operating_curve import OperatingCurve, OperatingPoint
from groupwork.movement.readers.samples import labelled_recordings
from groupwork.movement.windows import HOP_S, WINDOW_S

T_S = np.arange(0, 20, 0.02)


def signal(t_s, xyz):
    return Signal.of(t_s, dict(zip("xyz", xyz.T, strict=True)))


def tracked(letters, rule):
    """What the tracker reports of windows spelt as letters: a capital is a strong vote, and a dot none."""
    tracker = EventTracker()
    votes = [None if c == "." else Vote(c.lower(), 1.0, 1.0 if c.isupper() else 0.1) for c in letters]
    return [event for i, vote in enumerate(votes) if (event := tracker.add(i * HOP_S, vote, rule))]


def spans(letters, rule):
    """Each event's label, first window and number of windows."""
    final = {event.start_s: event for event in tracked(letters, rule)}.values()
    first_s = (WINDOW_S - HOP_S) / 2
    return [
        (e.code, round((e.start_s - first_s) / HOP_S), round((e.end_s - e.start_s) / HOP_S)) for e in final
    ]


def test_an_event_needs_three_windows_and_survives_a_short_lapse():
    assert spans("aa.aaa..a.....a.bbb", EventRule()) == [("a", 3, 6), ("b", 16, 3)]


def test_a_run_is_reported_whole_once_any_part_of_it_is_strong():
    rule = EventRule(threshold=0.8)
    assert spans("aaaaAAAaaa.....bbbBBbbb", rule) == [("a", 0, 10)]
    assert [event.is_new for event in tracked("aaAAAaa", rule)] == [True, False, False]


def test_a_stray_vote_ends_an_event_only_where_every_vote_is_confident():
    assert spans("AAAbAAA", EventRule(threshold=0.8)) == [("a", 0, 7)]
    assert spans("AAAbAAA", EventRule(confidence=0.8)) == [("a", 0, 3), ("a", 4, 3)]


@given(st.text("aaAAbB.", max_size=80), st.floats(0, 1))
def test_a_threshold_only_chooses_among_the_runs_which_never_overlap(letters, threshold):
    """The operating curve rests on this."""
    every = list({e.start_s: e[:5] for e in tracked(letters, EventRule(threshold=0.0))}.values())
    kept = {e.start_s: e[:5] for e in tracked(letters, EventRule(threshold=threshold))}
    assert list(kept.values()) == [event for event in every if event[4] > threshold]
    assert all(a[2] <= b[1] + 1e-9 for a, b in pairwise(every))


def test_the_curve_of_a_worked_example():
    false, true = np.array([0.2, 0.6]), np.array([0.1, 0.4, 0.8])
    curve = OperatingCurve.from_events(false, true, np.array([0.125, 0.25, 0.5]), minutes=30)
    assert curve.at(1.9) == pytest.approx((0.7, 0, 0.5))
    assert curve.at(2) == pytest.approx((0.3, 2, 0.75))
    assert curve.at(1000) == pytest.approx((0.05, 4, 0.875))


@given(st.lists(st.floats(0.01, 5), max_size=200), st.floats(0, 300))
def test_the_threshold_never_lets_through_more_than_the_stated_rate(false, rate):
    curve = OperatingCurve.from_events(np.array(false), np.array([1.0]), np.array([0.5]), minutes=60)
    assert sum(strength > curve.at(rate).threshold for strength in false) <= rate


def test_scores_count_events_against_each_recordings_label(model, samples):
    nods = labelled_recordings(samples.filter(label="Nodding", subject="P0"))
    right, wrong, rule = EventScores(), EventScores(), EventRule.for_model(model)
    right.add(model, nods, rule)
    wrong.add(model, [nod._replace(label="Clapping") for nod in nods], rule)
    assert (right.found, right.false_per_hour, wrong.found) == (1, 0, 0)
    assert wrong.false_per_hour == pytest.approx(3600 / 5.98)
    assert wrong.time_false == right.time_found > 0.4


def test_the_thresholds_are_stored_and_stated(model, model_file, lesson):
    loaded = movement.load_model(model_file)
    assert (loaded.curve_, loaded.adapted_curve_) == (model.curve_, model.adapted_curve_)
    assert (
        "at most 30 false events an hour"
        in movement.predict(signal(*lesson), loaded, false_per_hour=30).notes[-1]
    )
    with pytest.raises(InputError, match="only one of"):
        movement.predict(signal(*lesson), model, false_per_hour=30, confidence=0.5)
    with pytest.raises(InputError, match="0 or more"):
        movement.predict(signal(*lesson), model, false_per_hour=float("nan"))


def test_a_model_of_one_person_has_no_thresholds(samples, lesson):
    model, evaluation = movement.experiment(samples.filter(subject="P0")).train()
    assert (evaluation, model.curve_) == (None, None)
    assert "not been tested" in model.caution
    with pytest.raises(InputError, match="Use --confidence"):
        movement.predict(signal(*lesson), model, false_per_hour=30)


def test_an_empty_result_says_why(model, simulate, lesson):
    rng = np.random.default_rng(0)
    unknown = movement.predict(signal(T_S, simulate("still", T_S, rng)[:, ::-1] + 3), model)
    assert "100% of the recording is unlike any movement" in unknown.summary
    assert "--any-orientation" in unknown.record()["why_empty"]
    assert "unlike any movement" in unknown.html()
    assert "outside the task" in movement.predict(signal(*lesson), model, offset_s=-55).why_empty
    assert movement.predict(signal(*lesson), model).why_empty is None

    nodding, strict, ordinary = signal(T_S, simulate("Nodding", T_S, rng)), copy(model), copy(model)
    strict.curve_ = OperatingCurve((OperatingPoint(99, 0, 0.04),), 5)
    doubtful = movement.predict(nodding, strict)
    assert "saw 1 possible movement" in doubtful.why_empty
    assert "--false-per-hour" in doubtful.why_empty
    assert "missed most" in doubtful.caution
    ordinary.labels_ = np.char.replace(model.labels_, "Nodding", "other")
    assert "for ordinary activity" in movement.predict(nodding, ordinary).why_empty


@pytest.fixture(scope="module")
def newcomer(simulate):
    """A student who wears the phone on its side: labelled examples, and a later recording of nodding."""
    rng, t_s = np.random.default_rng(3), T_S[:500]
    examples = pl.concat(
        pl.DataFrame(simulate(label, t_s, rng)[:, [1, 0, 2]], list("xyz")).with_columns(
            subject=pl.lit("Cy"), recording=pl.lit(name), label=pl.lit(name), t_s=t_s
        )
        for name, label in {
            "M04": "Nodding",
            "clapping": "Clapping",
            "turning_around": "Turning around",
        }.items()
    )
    return examples, signal(T_S, simulate("Nodding", T_S, rng)[:, [1, 0, 2]])


def test_a_few_seconds_adapt_a_model_to_a_student(run, model, model_file, newcomer, samples, tmp_path):
    examples, nodding = newcomer
    assert "movement adapt" in movement.predict(nodding, model).why_empty
    pl.concat([examples, samples], how="diagonal").write_parquet(tmp_path / "samples.parquet")
    command = ["movement", "adapt", tmp_path, "--model", model_file, "--out", tmp_path / "cy.safetensors"]
    assert "Choose one with --student" in run(*command).err
    assert "false events an hour" in run(*command, "--student", "cy").out
    adapted = movement.load_model(tmp_path / "cy.safetensors")
    assert movement.predict(nodding, adapted).events["code"].to_list() == ["Nodding"]
    assert adapted.curve_ == model.adapted_curve_
    assert b'Cy\\"' not in (tmp_path / "cy.safetensors").read_bytes()
    assert run(*command[:-1], model_file, "--student", "cy").code == 2


def test_adapting_leaves_the_model_alone_and_refuses_what_it_cannot_use(model, newcomer, tmp_path):
    examples, before = newcomer[0], save_model(model, tmp_path / "a.safetensors").read_bytes()
    partly = movement.adapt(model, examples.filter(label="M04"))
    assert partly.curve_ == model.curve_
    assert save_model(model, tmp_path / "b.safetensors").read_bytes() == before
    with pytest.raises(InputError, match="already adapted"):
        movement.adapt(partly, examples)
    with pytest.raises(InputError, match="not a movement of this model"):
        movement.adapt(model, examples.with_columns(label=pl.lit("Waving")).head(500))
    with pytest.raises(InputError, match="Record about 10 s"):
        movement.adapt(model, examples.head(20))


def test_false_events_are_counted_on_movements_held_out(run, samples, tmp_path):
    """Nodding has a twin under another name, so each is taken for the other when it is held out."""
    twin = samples.filter(label="Nodding").with_columns(label=pl.lit("Bowing"))
    pl.concat([samples, twin]).filter(pl.col("subject") < "P3").write_parquet(tmp_path / "samples.parquet")
    found = run("movement", "false-events", tmp_path, "--json").json
    assert found["minutes"] == pytest.approx(4 * 5 * 5.98 / 60)
    assert 0 < found["false_share"] <= 0.5


def test_on_real_recordings_three_people_are_enough_to_find_much(shared):
    real = pl.read_parquet(shared / "data/movement/head/samples.parquet").filter(pl.col("t_s") < 40)
    known = pl.col("subject").is_in(["S1", "S4", "S5"])
    model, scores = movement.train(real.filter(known), jobs=1), EventScores()
    scores.add(model, labelled_recordings(real.filter(~known)), EventRule.for_model(model))
    assert scores.time_found > 0.5
    assert len(scores.false_events) <= 1
