import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from groupwork.affect.readers.devices import read_sensor_files
from groupwork.affect.readers.skeleton import SkeletonOptions
from groupwork.data.errors import InputError


def only(path, **tracking):
    (recording,) = read_sensor_files([path], SkeletonOptions(**tracking)).recordings
    return recording


def test_every_sample_file_is_inspected(body, run):
    formats = {
        path.relative_to(body).parts[0]: run("inspect", path, "--json").json["format"]
        for path in sorted(body.rglob("*.*"))
    }
    assert formats == {
        "bromp": "bromp",
        "embraceplus": "embraceplus",
        "empatica_e4": "empatica-e4",
        "kinect": "kinect-v2",
        "openpose": "openpose",
        "qsensor": "q-sensor",
        "shimmer": "shimmer",
    }


@pytest.mark.parametrize(
    ("name", "rate", "start"),
    [
        ("q_analytics_32hz", 32, "2016-10-17T15:06:28-05:00"),
        ("q_live_8hz_resaved", 8, "2013-04-24T09:44:32+01:00"),
    ],
)
def test_qsensor(body, name, rate, start):
    path = body / f"qsensor/{name}.csv"
    rows, recording = pd.read_csv(path, skiprows=8, header=None, encoding="latin-1").to_numpy(), only(path)
    np.testing.assert_allclose(recording.signals["eda"]["eda"], rows[:, 5])
    np.testing.assert_allclose(recording.signals["acc"].values, rows[:, 2::-1] * 9.80665)
    assert (recording.signals["eda"].step_s, recording.started_at.isoformat()) == (1 / rate, start)


def test_a_qsensor_mark_takes_no_time_and_a_resaved_file_reads_the_same(devices, tmp_path):
    source = devices / "qsensor.csv"
    lines = source.read_text().splitlines()
    text = (
        "\r\n".join([*lines[:69], ",,,,,", *lines[69:90], "", *lines[90:]])
        .replace(",", ";")
        .replace(".", ",")
    )
    (tmp_path / "q.csv").write_bytes(text.encode("utf-16"))
    found = only(tmp_path / "q.csv")
    assert found.marks_s == (2.0,)
    np.testing.assert_array_equal(found.signals["eda"].values, only(source).signals["eda"].values)


def test_empatica_folder_and_zip(body, run):
    folder, zipped = (
        run("inspect", body / "empatica_e4" / name, "--json").json for name in ("S02", "S02_rezipped.zip")
    )
    means = {channel["name"]: channel["mean"] for channel in folder["channels"]}
    assert means["eda"] == pytest.approx(np.loadtxt(body / "empatica_e4/S02/EDA.csv")[2:].mean())
    assert means["z"] == pytest.approx(
        np.loadtxt(body / "empatica_e4/S02/ACC.csv", delimiter=",")[2:, 2].mean() / 64 * 9.80665
    )
    assert (folder["samples"], folder["marks"]) == (720, 9)
    assert zipped["channels"] == folder["channels"]


def test_an_e4_start_may_be_a_date_in_utc(devices, tmp_path):
    source = devices / "S02/ACC.csv"
    (tmp_path / "ACC.csv").write_text(source.read_text().replace("1644227574.000000", "2022-02-07 09:52:54"))
    assert only(tmp_path / "ACC.csv").started_at == only(source).started_at


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        (15, {"top_skull": 0, "center_shoulder": 1}),
        (18, {"head": 0, "center_shoulder": 1}),
        (135, {"head": 0, "top_skull": 18, "center_shoulder": 5.5}),
    ],
)
def test_openpose_models_have_the_joints_of_its_own_tables(tmp_path, points, expected):
    person = {"pose_keypoints_2d": [value for i in range(points) for value in (100 + i, 50, 1)]}
    (tmp_path / "v_0.json").write_text(json.dumps({"people": [person]}))
    posture = only(tmp_path).signals["posture"]
    assert {c[:-2]: posture[c][0] - 100 for c in posture.channels if c.endswith("x")} == expected


def test_shimmer_averages_repeated_times_and_can_use_resistance(body, tmp_path):
    path = body / "shimmer/consensys_gsr_semicolon.csv"
    table, recording = pd.read_csv(path, sep=";", skiprows=[0, 2]), only(path)
    expected = table.groupby(table.columns[0])["Shimmer_40AC_GSR_Skin_Conductance_CAL"].mean()
    np.testing.assert_allclose(recording.signals["eda"]["eda"], expected)
    assert recording.started_at == datetime.fromtimestamp(1595933810.034, UTC)
    (tmp_path / "r.csv").write_text(path.read_text().replace("GSR_Skin_Conductance", "Other"))
    np.testing.assert_allclose(only(tmp_path / "r.csv").signals["eda"]["eda"], expected, rtol=1e-4)


def test_kinect_v2_leaves_untracked_joints_empty(body, tmp_path):
    rows = np.genfromtxt(body / "kinect/v2_kinectreader_joints.csv", delimiter=",")[:, :101]
    rows[5:9, 4::4] = 0
    np.savetxt(tmp_path / "k.csv", rows, "%.12g", ",")
    recording = only(tmp_path / "k.csv", joints={"top_skull": "2"})
    posture, untracked = recording.signals["posture"], rows[:, 4] == 0
    for channel, column in (("head_x", 13), ("center_shoulder_z", 83), ("top_skull_y", 10)):
        np.testing.assert_allclose(posture[channel], np.where(untracked, np.nan, rows[:, column]))
    assert posture.duration_s == pytest.approx((rows[-1, 0] - rows[0, 0]) / 1e7)


def test_kinect_v1_has_a_recording_for_each_subject_timed_by_its_clock(body):
    path = body / "kinect/v1_matlab_skeleton.tsv"
    first, second = read_sensor_files([path]).recordings
    table, posture = pd.read_csv(path, sep="\t", index_col=False), first.signals["posture"]
    assert len(posture) + len(second.signals["posture"]) == 300
    np.testing.assert_allclose(
        posture["center_shoulder_y"], table["Shoulder_Center_Y"].replace(0, np.nan)[: len(posture)]
    )
    assert first.started_at == datetime(2019, 8, 7, 15, 13, 53)
    assert (len(posture.runs()), int(posture.t_s[48])) == (4, 18)
    assert "no top_skull" in posture.notes[0]


def test_another_recorders_joints_can_be_mapped(tmp_path):
    (tmp_path / "k.csv").write_text("time_ms,Kopf.x,Kopf.y,Kopf.z\n1000,1,2,3\n1100,0,0,0\n1200,2,3,4\n")
    posture = only(tmp_path / "k.csv", joints={"Head": "kopf"}).signals["posture"]
    np.testing.assert_allclose(posture.t_s, [0, 0.1, 0.2])
    np.testing.assert_array_equal(posture["head_z"], [3, np.nan, 4])


def test_openpose_knows_the_samples_body_model(body):
    posture = only(body / "openpose", fps=60).signals["posture"]
    assert (len(posture), posture.step_s) == (30, pytest.approx(1 / 60))
    assert np.nanmin(posture["head_y"] - posture["top_skull_y"]) > 0
    assert (posture["top_skull_y"] < posture["center_shoulder_y"]).all()
    assert np.nanmin(posture["head_x"]) > 400


def test_openpose_follows_one_person_whatever_the_order(tmp_path):
    def person(x, size):
        points = np.column_stack([np.full(25, x), np.linspace(10, size, 25), np.ones(25)])
        points[[1, 2, 5], :2] = [[x, 30], [x - 20, 30], [x + 20, 30]]
        return {"pose_keypoints_2d": points.ravel().tolist()}

    small, large = person(100, 200), person(600, 400)
    for i, people in enumerate([[small, large], [large, small], [small], [], [large]]):
        (tmp_path / f"v_{i:012}_keypoints.json").write_text(json.dumps({"people": people}))
    np.testing.assert_array_equal(
        only(tmp_path).signals["posture"]["head_x"], [600, 600, np.nan, np.nan, 600]
    )
    left = only(tmp_path, person=1).signals["posture"]
    np.testing.assert_array_equal(left["center_shoulder_x"], [100, 100, 100, np.nan, np.nan])
    assert "top_skull_x" not in left.channels


@pytest.mark.parametrize("name", ["S02/ACC.csv", "kinect_v2.csv"])
def test_a_title_above_untitled_rows_changes_nothing(devices, tmp_path, name):
    copy = tmp_path / (devices / name).name
    copy.write_text("Tuesday's class\n\n" + (devices / name).read_text())
    (found,), (expected,) = (only(path).signals.values() for path in (copy, devices / name))
    np.testing.assert_array_equal(np.c_[found.t_s, found.values], np.c_[expected.t_s, expected.values])


def test_bromp(body):
    (observed,) = read_sensor_files([body / "bromp"]).observed
    assert dict(observed.rows["label"].value_counts().rows()) == {
        "engaged": 3614,
        "confused": 370,
        "frustrated": 271,
        "bored": 94,
    }
    assert observed.rows.row(0)[:3] == ("BNHS0104", pytest.approx(47.853), "engaged")
    assert "540 rows" in observed.notes[0]


@pytest.mark.parametrize("ms", ["60123", "60.123", "60,123", "60 123"])
def test_bromp_as_a_spreadsheet_shows_it(tmp_path, ms):
    (tmp_path / "b.csv").write_text(f"studentid;msoffsetfromstart;affect\ns1;{ms};Bored.\n")
    assert read_sensor_files([tmp_path]).observed[0].rows.row(0)[:3] == ("s1", 60.123, "bored")


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("EDA.csv", "1644227574\n4\n0.5\nabc\n", 'row 4: "abc"'),
        ("EDA.csv", "1644227574\n0\n0.5\n", "sampling rate"),
        ("EDA.csv", "1644227574\n0.52\n0.5\n", "sampling rate"),
        ("EDA.csv", "4\n0.5\n0.6\n", "start time in its first row"),
        ("EDA.csv", "1644227574\n4\n0.5\n\n\n0.6\n", "row 4: .* Write NA"),
        ("EDA.csv", "1.64E+09\n4\n0.5\n", "row 1: a spreadsheet has rounded"),
        ("s.csv", "Timestamp,GSR_Conductance\nms,uS\n" + "1.59593E+12,2\n" * 9, "may have rounded"),
        ("s.csv", "Timestamp,GSR_Conductance\nms,uS\n0,2\n253402300800000,2\n20,2", "row 4: .* over 7 days"),
        ("ACC.csv", "1644227574\n32\n1\n", "where an E4 writes 3"),
        ("q.csv", "Log File Created by Q Live\n1,2,3,4,5,6\n", "sampling rate"),
        ("EDA.csv", "1644227574\n4\n1e300\n", "no sensor gives"),
        pytest.param(
            "b.csv",
            "student,t_s,affect" + "".join(f"\n{i},1,x" for i in range(1001)),
            "limit is 1,000",
            id="many",
        ),
        ("e4.zip", "not a zip", "cut off, damaged"),
        ("f_0001.json", '{"people":[{"pose_keypoints_2d":[1,2', "cut off"),
        pytest.param(
            "k.csv",
            "time_ms,Head_X" + "".join(f'\n"1,{33 * i:03}",1' for i in range(20)),
            "thousands",
            id="grouped",
        ),
        ("k.csv", "Head_X,Head_Y\n1,2\n", "no column of times"),
        ("k.csv", "frame,Head_X\n1,1\n1,2\n2,1\n2,2\n", "several people"),
        ("b.csv", "studentid,msoffsetfromstart,affect\ns1,,BORED\n", "row 2"),
    ],
)
def test_damaged_files_say_what_is_wrong(tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=said):
        read_sensor_files([tmp_path / name])
