import pytest

from groupwork import InputError, read_study

EXPECTED = [
    ("Al", "Contributor (Active)", 0, 60),
    ("Al", "Follower", 60, 120),
    ("Al", "Follower", 120, 180),
    ("Bo", "Lone Solver", 0, 60),
    ("Bo", "Follower", 120, 180),
]
BODY = "\nAl,C,F,f\nBo,LS,,F\n"


def study(tmp_path, text, name="group 3.csv"):
    (tmp_path / name).write_text(text)
    return read_study(tmp_path / name)


def spans(found):
    return found.events.sort("student", "start_s").select("student", "code", "start_s", "end_s").rows()


@pytest.mark.parametrize(
    "text",
    [
        "Student,1,2,3" + BODY,
        "Name,0,1,2" + BODY,
        ",1,2,3" + BODY,
        "Minute,1,2,3" + BODY,
        "Who,min 1,min 2,min 3" + BODY,
        "pupil,0:00,1:00,2:00" + BODY,
        "student,0-1,1-2,2-3" + BODY.replace(",,", ",-,"),
        "Each student by the minute\n\nstudent,1,2,3,Notes\nAl,C,F,F,tired\nBo,LS,,F,",
        "minute,Al,Bo,Remarks\n1,C,LS,loud\n2,F,,\n3,F,F,",
    ],
)
def test_the_ways_that_teachers_lay_out_a_grid(tmp_path, text):
    found = study(tmp_path, text)
    assert spans(found) == EXPECTED
    assert set(found.events["group"]) == {"group 3"}


@pytest.mark.parametrize("titles", ["5,10", "0,5", "1-5,6-10", "0-5,5-10"])
def test_longer_steps(tmp_path, titles):
    assert [row[2:] for row in spans(study(tmp_path, f"student,{titles}\nAl,C,F"))] == [(0, 300), (300, 600)]


def test_a_whole_class_with_merged_cells_and_ratings(tmp_path):
    found = study(
        tmp_path, "group,student,1,2,quality\nRed,Al,C,C,Effective\n,Bo,F,F,\nBlue,Cy,C,F,p", "monday.csv"
    )
    assert sorted(found.events.select("group", "task", "student").unique().rows()) == [
        ("Blue", "monday", "Cy"),
        ("Red", "monday", "Al"),
        ("Red", "monday", "Bo"),
    ]
    assert found.ratings.select("group", "quality").rows() == [("Red", "Effective"), ("Blue", "Progressing")]


def test_a_column_that_is_not_read_is_named(tmp_path):
    assert "Notes" in study(tmp_path, "student,1,2,Notes\nAl,C,F,tired").notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student,1,2\nAl,C,Folower", 'row 2: "Folower".*Did you mean "Follower"'),
        ("student,9:05,9:10\nAl,C,F", "time of day"),
        ("student,1,1\nAl,C,F", 'more than one column "1"'),
        ("minute,Al,Bo\n1,C,F\nlater,C,F", '"later" is not a minute'),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        study(tmp_path, text)
