"""One student under two names, and two groups or codings under one."""

import polars as pl
import pytest

from groupwork import InputError, build_study, read_study
from groupwork.data.rubric import parse_rubric
from groupwork.talk.readers.transcript import parse_transcript

COLUMNS = ["student", "coder", "code", "start_s", "end_s"]
MOMENTS = parse_rubric({"layers": {"role": {"kind": "event", "codes": {"C": {}, "F": {}}}}}, "moments")


def study(rows, members=(), layer="role", rubric=None, **columns):
    events = pl.DataFrame(rows, COLUMNS, orient="row").with_columns(
        group=pl.lit("g"), task=pl.lit("t"), layer=pl.lit(layer)
    )
    listed = pl.DataFrame({"group": "g", "student": members}) if members else None
    return build_study(events.with_columns(**columns), members=listed, rubric=rubric)


def coded(coder, *students, code="C", start=0):
    return [(student, coder, code, start, start + 60) for student in students]


def students(found):
    return set(found.events["student"])


ONE = [("Zoe", "Zoë"), ("Anne Marie", "Anne-Marie"), ("Soren", "Søren"), ("S 1", "S1"), ("Ana", "Anna")]
ONE += [("Ben", "Benjamin"), ("Maira", "Maria"), ("Anna", "Anne")]
TWO = [
    ("S1", "S2"),
    ("S1", "S10"),
    ("Ben K", "Ben L"),
    ("ChildA", "ChildB"),
    ("Tim", "Tom"),
    ("1.12", "11.2"),
]
TWO += [("Anna", "Nina"), ("Student 1", "Student 2"), ("かん", "がん")]


@pytest.mark.parametrize(("one", "other"), ONE)
def test_one_student_spelt_two_ways_is_refused(one, other):
    message = f'"{one}" .* and "{other}" .* seem to be one student'
    with pytest.raises(InputError, match=message):
        study(coded("kim", one, "Cy") + coded("lee", other, "Cy"))
    with pytest.raises(InputError, match=message):
        study(coded("kim", one, "Cy"), members=[other, "Cy"])


@pytest.mark.parametrize(("one", "other"), ONE)
def test_two_students_who_are_both_there_pass(one, other):
    both = {one, other}
    assert students(study(coded("kim", one, other) + coded("lee", one), members=[one])) == both
    assert students(study(coded("kim", one) + coded("lee", other), members=[one, other])) == both


@pytest.mark.parametrize(("one", "other"), TWO)
def test_different_names_pass(one, other):
    assert students(study(coded("kim", one) + coded("lee", other), members=[one])) == {one, other}


def test_like_names_pass_where_nothing_speaks_against_them():
    turns = coded("kim", "Anna") + coded("kim", "Anne", start=60)
    assert len(students(study(turns))) == 2
    assert len(students(study(turns + coded("lee", "Anna"), rubric=MOMENTS))) == 2
    assert len(students(study(coded("kim", "Anna", "Bo") + coded("lee", "Anne", "Cy")))) == 4


def test_one_coders_slip_is_refused():
    with pytest.raises(InputError, match="one student"):
        study(coded("kim", "Zoë") + coded("kim", "Zoe", start=60))
    with pytest.raises(InputError, match="one student"):
        study(coded("kim", "Maria") + coded("kim", "Mraia", start=60) + coded("lee", "Maria"))
    with pytest.raises(InputError, match='"Zoe" and "Zoë" seem to be one speaker'):
        parse_transcript("speaker,text\nZoë,Hello\nZoe,Again".encode(), "g.csv")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("Class,group,task,student,code,start,end\n7a,1,t,Al,C,0,60\n7b,1,t,Bo,LS,0,60", '"7a 1"'),
        ("school,group,task,student,code,start,end\nX,1,t,S1,C,0,60\nY,1,u,S1,C,0,60", '"X 1"'),
        ("lesson,group,task,student,code,start,end\nMon,1,t,Al,C,0,60\nTue,1,t,Al,F,0,60", '"Mon t"'),
        ("class,group,student,1,2\n7a,1,Al,C,C\n7b,1,Bo,F,F", '"7a 1"'),
    ],
)
def test_one_name_for_two_groups_or_tasks_is_refused(tmp_path, table, message):
    (tmp_path / "codes.csv").write_text(table)
    with pytest.raises(InputError, match=f"would be merged.*{message}"):
        read_study(tmp_path)


def test_two_classes_ratings_of_one_group_are_refused():
    events = study(coded("kim", "Al")).events
    ratings = pl.DataFrame({"group": "g", "task": "t", "quality": "E", "class": ["7a", "7b"]})
    with pytest.raises(InputError, match="would be merged"):
        build_study(events, ratings)


@pytest.mark.parametrize(
    "columns",
    [
        {"gender": pl.Series(["f", "m", "f", "m"])},
        {"class": pl.lit("7a")},
        {"class": pl.Series(["active", "active", "passive", "passive"])},
        {"session": pl.Series(["1", "1", "2", "2"])},
    ],
)
def test_further_columns_that_part_no_groups_pass(columns):
    rows = coded("kim", "Al", "Bo") + coded("kim", "Al", "Bo", code="F", start=60)
    assert study(rows, **columns).events.equals(study(rows).events.with_columns(**columns))


def test_two_unnamed_codings_are_refused():
    with pytest.raises(InputError, match='two different codings of "role"'):
        study(coded(None, "Al", "Bo") + coded(None, "Al", "Bo", code="LS"))
    agreed = coded(None, "Al", "Bo", code="Talking") * 2
    apart = [row for code in ("Talking", "Reading") for row in coded(None, "Al", "Bo", code=code, start=60)]
    with pytest.raises(InputError, match='two different codings of "behaviour"'):
        study(agreed + apart, layer="behaviour")


def test_overlaps_within_one_coding_pass():
    at_once = coded(None, "Al", "Bo", code="Talking") + coded(None, "Al", "Bo", code="Reading")
    assert len(study(at_once, layer="behaviour").events) == 4
    assert len(study(coded(None, "Al", "Bo") + coded(None, "Al", "Bo", code="F", start=50)).events) == 4
    twice = coded(None, "Al", "Bo") + coded(None, "Al", "Bo", code="F")
    assert len(study(twice, rank=pl.Series(["1", "1", "2", "2"])).events) == 4
    assert len(study(twice, rubric=MOMENTS).events) == 4


def asked(times, length=1, students=("Al", "Bo")):
    return [(student, None, "C", t + 0.0, t + length + 0.0) for t in times for student in students]


@pytest.mark.parametrize(("length", "later"), [(0, 0), (0, 1.5), (3, 0), (3, 0.7)])
def test_two_unnamed_codings_of_events_are_refused(length, later):
    first = asked(range(0, 200, 20), length)
    second = asked([t + later for t in range(0, 140, 20)] + [150, 170], length)
    with pytest.raises(InputError, match='many events of "role" twice'):
        study(first + second, rubric=MOMENTS)
    named = [(student, "Kim", *rest) for student, _, *rest in second]
    assert len(study(first + named, rubric=MOMENTS).events) == 38


@pytest.mark.parametrize(
    "rows",
    [
        asked(range(40), 0),  # A burst.
        asked(range(40), 1),  # One right after the other.
        asked([0, 0, 60, 60, 60, 120, 120, 180, 240, 240], 60),  # A tally for each minute.
    ],
)
def test_events_that_one_coder_repeats_pass(rows):
    assert len(study(rows, rubric=MOMENTS).events) == len(rows)


def lettered(*rows):
    table = pl.DataFrame(rows, ["group", "student", "start_s"], orient="row")
    return build_study(table.with_columns(task=1, code=pl.lit("C"), end_s=pl.col("start_s") + 60, coder=1))


@pytest.mark.parametrize("others", [("Cem", "Dua"), ("Al", "Bo")])
@pytest.mark.parametrize(("one", "other"), [("A", "a"), ("Table B", "Table b")])
def test_groups_that_only_a_letters_case_tells_apart_are_refused(one, other, others):
    with pytest.raises(InputError, match=f'"{one}" and "{other}" seem to be two groups'):
        lettered((one, "Al", 0), (one, "Bo", 0), *((other, student, 0) for student in others))


@pytest.mark.parametrize(
    "rows",
    [
        [("A", "Al", 0), ("A", "Bo", 0), ("a", "Al", 60), ("a", "Bo", 60)],
        [("A", "Al", 0), ("A", "Bo", 0), ("a", "Cem", 0)],
        [("Red", "Al", 0), ("Red", "Bo", 0), ("red", "Cem", 0), ("red", "Dua", 0)],
    ],
)
def test_a_group_typed_in_either_case_is_one(rows):
    assert lettered(*rows).events["group"].n_unique() == 1
