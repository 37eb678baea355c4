"""Roles that `listen` drafted from talk: they are rated, every output says so, and people outrank them."""

import polars as pl
import pytest

from groupwork import Selection, assess, build_study, builtin_rubric, export
from groupwork.data.rubric import Layer

FROM_TALK = "comes from talk, and has not been checked against teachers' ratings"
ROLES = {"Ana": "C C C C", "Ben": "OT OT OT OT", "Cai": "CI CI CI F"}
RUBRIC = builtin_rubric().with_layers(
    {"utterance": Layer(kind="event", codes={"Idea": {"weight": 1}, "Other": {"weight": -5}})}
)


@pytest.fixture(scope="module")
def coded(study_of):
    return study_of(**ROLES).events


@pytest.fixture(scope="module")
def drafts(coded):
    roles = coded.with_columns(coder=pl.lit("talk"), source=pl.lit("model"))
    said = roles.with_columns(layer=pl.lit("utterance"), code=pl.lit("Other"), text=pl.lit("Some words."))
    return pl.concat([roles, said])


def rate(*events, **options):
    return assess(build_study(pl.concat(events), rubric=RUBRIC), **options)


@pytest.mark.parametrize("pseudonymise", [False, True])
def test_drafted_roles_get_the_rating_of_coded_ones_and_utterances_play_no_part(coded, drafts, pseudonymise):
    result = rate(drafts, pseudonymise=pseudonymise)
    assert result.tasks[0].score == pytest.approx(rate(coded).tasks[0].score)
    assert (result.basis, result.tasks[0].basis, rate(coded).basis) == ("talk", "talk", "rubric")


def test_every_output_says_that_the_rating_comes_from_talk(drafts, run, tmp_path):
    export(build_study(drafts, rubric=RUBRIC), "eaf", tmp_path / "study")
    for command in ("assess", "recommend"):
        assert FROM_TALK in run(command, tmp_path / "study").out
        record = run(command, tmp_path / "study", "--json").json
        assert (record["basis"], FROM_TALK in record["cautions"][0]) == ("talk", True)
    result = rate(drafts)
    assert FROM_TALK in repr(result)
    assert FROM_TALK in result.table()["caution"][0]
    assert "comes from talk" in result.html()
    assert "may have been" in result.tasks[0].advice.sentences[0]


def test_a_fitted_model_and_other_detectors_say_that_they_read_drafts(drafts, role_model):
    fitted = rate(drafts, model=role_model)
    assert (fitted.basis, any(FROM_TALK in caution for caution in fitted.cautions)) == ("simulated", True)
    other = rate(drafts.with_columns(coder=pl.lit("camera")))
    assert other.basis == "rubric"
    assert other.cautions == ["The rating rests on codes that a model drafted, which can be wrong."]


def test_drafted_events_alone_are_not_rated_and_the_reason_is_true(drafts):
    result = rate(drafts.filter(layer="utterance"))
    assert result.tasks[0].quality is None
    assert "does not weigh single events that a model drafted" in result.rests_on


def test_a_correction_replaces_only_the_drafts_that_it_covers(study_of, drafts):
    correction = study_of(Ben=". C C .").events.with_columns(coder=pl.lit("Ms Rao"))
    corrected = study_of(**ROLES | {"Ben": "OT C C OT"}).events
    assert rate(drafts, correction).tasks[0].score == pytest.approx(rate(corrected).tasks[0].score)
    assert rate(drafts, correction).basis == "talk"
    assert rate(drafts, corrected).basis == "rubric"
    drafts_only = rate(drafts, correction, selection=Selection(coder="talk"))
    assert drafts_only.tasks[0].score == pytest.approx(rate(drafts).tasks[0].score)


def test_no_card_rests_on_unconfirmed_off_task_or_hostile_drafts(coded, drafts):
    reproofs = {code.prompt for code in RUBRIC.layers["role"].codes.values() if not code.suggest}
    assert sum(card.next_step in reproofs for card in rate(coded).cards()) == 2
    cards = rate(drafts).cards()
    assert [card.student for card in cards] == list(ROLES)
    assert not {card.next_step for card in cards} & reproofs
    confirmed = rate(drafts, coded.filter(student="Ben")).cards()
    assert [card.student for card in confirmed if card.next_step in reproofs] == ["Ben"]
