import polars as pl
import pytest

from groupwork import InputError, build_study, read_study
from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.words import clock, count, listing, natural_key

ROW = {
    "group": "g",
    "task": "t",
    "student": "Al",
    "layer": "role",
    "code": "F",
    "start_s": 0.0,
    "end_s": 60.0,
}


def events(*changes):
    return pl.DataFrame([ROW | change for change in changes], infer_schema_length=None)


def test_names_take_their_commonest_spelling():
    study = build_study(events({}, {"student": " al "}, {"modality": "Audio + Video"}, {"modality": "AV"}))
    assert set(study.events["student"]) == {"Al"}
    assert set(study.events["modality"]) == {None, "audio+video"}


def test_a_word_processors_dash_is_a_hyphen():
    assert build_study(events({"code": "off\u2013task"})).events["code"][0] == "Off-task/Disinterested"


def test_every_fault_is_listed_with_its_row():
    wrong = [{"code": "Folower"}, {"layer": "rol"}, {"end_s": -1.0}, {"end_s": 1e9}, {"student": None}]
    wrong += [{"rank": "third"}, {"start_s": float("nan")}]
    with pytest.raises(InputError) as raised:
        build_study(events({}, *wrong))
    assert sorted(fault.split(":")[0] for fault in raised.value.faults) == [
        f"events, row {n}" for n in range(2, 9)
    ]


def test_a_code_of_two_layers_needs_its_layer():
    with pytest.raises(InputError, match="a code of role and behaviour"):
        build_study(events({"layer": None, "code": "Off-task"}))


def test_one_coder_gives_a_task_one_rating():
    ratings = pl.DataFrame({"group": "g", "task": "t", "quality": ["E", "effective", "P"]})
    assert build_study(events({}), ratings[:2]).ratings["quality"].to_list() == ["Effective"]
    with pytest.raises(InputError, match="different ratings from one coder"):
        build_study(events({}), ratings)


@pytest.mark.parametrize("column", ["duration_s", "offset_s"])
def test_a_task_has_limits(column):
    with pytest.raises(InputError, match="a task cannot"):
        build_study(events({}), tasks=pl.DataFrame({"group": "g", "task": "t", column: [2.5e11]}))


def test_what_is_odd_but_usable_is_noted():
    ratings = pl.DataFrame({"group": "h", "task": "t", "quality": ["E"]})
    uncoded, moment = build_study(events({"end_s": 0.0}), ratings).notes
    assert "had no codes: h/t" in uncoded
    assert "counted as one second" in moment


def test_pseudonyms_leave_no_name_and_keep_the_links():
    study = build_study(
        events(
            {"group": "Owls", "student": "Alma", "coder": "Kim", "text": "Hello Bert"},
            {"group": "Owls", "student": "Bert", "coder": "consensus"},
        ),
        pl.DataFrame({"group": ["Owls"], "task": "t", "quality": "E", "coder": "Kim", "teacher": "Jones"}),
        pl.DataFrame({"group": ["Owls"], "task": "t", "media": "Alma.mp4", "started_at": "2026-01-01"}),
        pl.DataFrame({"group": ["Owls"], "student": "Alma", "person": "Alma Smith"}),
        notes=["Bert was late."],
    )
    hidden = Pseudonyms(study).study()
    everything = "".join(table.write_csv() for table in hidden.tables().values()) + str(hidden.notes)
    assert not [
        word for word in ("Owls", "Alma", "Bert", "Kim", "Jones", "Smith", "2026") if word in everything
    ]
    assert set(hidden.events["coder"]) == {"Coder 1", "consensus"}
    assert hidden.members["student"][0] == hidden.events.filter(coder="Coder 1")["student"][0]


@pytest.mark.parametrize(
    ("name", "groups", "ratings"), [("delidata", 500, 500), ("cotrack", 22, 196), ("multicat", 24, 45)]
)
def test_real_studies_lose_no_row(shared, name, groups, ratings):
    folder = shared / "data/studies" / name
    study = read_study(folder)
    assert study.events["code"].equals(pl.read_csv(folder / "events.csv", infer_schema=False)["code"])
    assert (study.events["group"].n_unique(), len(study.ratings)) == (groups, ratings)


def test_words():
    assert (clock(65), clock(3725), count(1, "task"), count(1200, "task")) == (
        "01:05",
        "1:02:05",
        "1 task",
        "1,200 tasks",
    )
    assert (listing("ab"), listing("abcd", 3)) == ("a and b", "a, b and 2 more")
    assert sorted(["g10", "G2", "g1"], key=natural_key) == ["g1", "G2", "g10"]


def test_repeats_of_a_fault_are_one_message():
    late = [{"start_s": 1e5 + n, "end_s": 2e5} for n in range(50)]
    with pytest.raises(InputError) as raised:
        build_study(events(*[{"layer": "gaze"}] * 540, {"code": "X1"}, {"code": "X2"}, *late))
    assert [fault.split(":")[0] for fault in raised.value.faults] == [
        "events, row 1 (also row 2, row 3 and 537 more)",
        "events, row 541",
        "events, row 542",
        "events, row 543 (likewise row 544, row 545 and 47 more)",
    ]
