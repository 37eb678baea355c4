import csv
import zipfile

import numpy as np
import pytest

from groupwork.api.movement import read_motion
from groupwork.data.errors import InputError

# Each sample's first reading, worked out from its text; or the cause for which it is refused.
SAMPLES = {
    "phyphox/comma_linear.csv": "Gravity has been taken out",
    "phyphox/comma_with_g.csv": (0.0355, 0.1515, 9.7458),
    "phyphox/custom_experiment_resaved_bom.csv": "does not say the unit.*--unit",
    "phyphox/semicolon_decimal_comma.csv": (0.5803, -0.7766, 10.0541),
    "phyphox/semicolon_with_g.csv": (0.5803, -0.7766, 10.0541),
    "phyphox/tab_linear.zip": "Acceleration with g",
    "phyphox/with_g.xls": (0.0245, 0.1558, 9.7350),
    "physics_toolbox/multi_record.csv": (-0.1438 * 9.80665, 0.4596 * 9.80665, 0.8090 * 9.80665),
    "sensor_logger/android/Accelerometer.csv": (0.1269, -0.0024, 9.6654),
    "sensor_logger/android/AccelerometerUncalibrated.csv": "is empty",
    "sensor_logger/android/Annotation.csv": "is empty",
    "sensor_logger/android/Gravity.csv": "whole folder",
    "sensor_logger/android/Metadata.csv": "whole folder",
    "sensor_logger/android/TotalAcceleration.csv": (0.1269, -0.0024, 9.6654),
    "sensor_logger/android_1.35_sidecars/Annotation.csv": "whole folder",
    "sensor_logger/android_1.35_sidecars/Metadata.csv": "whole folder",
    "sensor_logger/ios.json": (-0.0985, 4.7266, 8.2179),
    "sensor_logger/ios.zip": (0.1145 - 2.7728, 3.1692 - 0.0187, 8.8565 + 0.0049),
    "sensor_logger/ios_uncalibrated_in_g/AccelerometerUncalibrated.csv": (-0.8333, 2.6945, 9.2276),
}
TITLES = "Time (s),Acceleration x (m/s^2),Acceleration y (m/s^2),Acceleration z (m/s^2)"


@pytest.fixture
def motion(shared):
    return shared / "samples/motion"


def table(path, header, row, times=None):
    times = [f"{i / 50:.2f}" for i in range(300)] if times is None else times
    path.write_text("\n".join([header, *(row.format(t) for t in times)]), encoding="utf-8")
    return path


def test_every_sample_is_listed(motion):
    assert {p.relative_to(motion).as_posix() for p in motion.rglob("*") if p.is_file()} == set(SAMPLES)


@pytest.mark.parametrize(("name", "expected"), SAMPLES.items())
def test_each_sample_is_read_or_refused_with_its_cause(motion, name, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_motion(motion / name)
        return
    signal = read_motion(motion / name)
    assert (signal.channels, set(signal.units)) == (("x", "y", "z"), {"m/s²"})
    assert signal.duration_s < 60
    assert signal.values[0] == pytest.approx(expected, abs=1e-3)


def test_inspect_shows_a_signal_with_or_without_gravity(motion, run):
    with (motion / "phyphox/comma_with_g.csv").open() as file:
        rows = np.array(list(csv.reader(file))[1:], dtype=float)
    found = run("inspect", motion / "phyphox/comma_with_g.csv", "--json").json
    assert (found["format"], found["samples"]) == ("phyphox", len(rows))
    assert [channel["mean"] for channel in found["channels"]] == pytest.approx(rows[:, 1:4].mean(axis=0))
    assert "Gravity has been taken out" in run("inspect", motion / "phyphox/tab_linear.zip").out
    assert "--unit" in run("inspect", motion / "phyphox/custom_experiment_resaved_bom.csv").err


def test_linear_plus_gravity_is_the_phones_own_total(motion):
    added, total = (
        read_motion(motion / "sensor_logger/android" / name) for name in ("Accelerometer.csv", "")
    )
    both, i, j = np.intersect1d(added.t_s, total.t_s, return_indices=True)
    assert len(both) > 1000
    assert np.abs(added.values[i] - total.values[j]).mean() < 0.01
    assert f"{total.started_at:%Y-%m-%d_%H-%M-%S}" == "2023-03-17_15-50-47"


def sensor_logger(folder, sensor, z):
    return table(folder / f"{sensor}.csv", "time,seconds_elapsed,z,y,x", f"1700000000000000000,{{}},{z},0,0")


def test_an_iphones_signs_need_its_metadata_or_the_users_word(tmp_path):
    sensor_logger(tmp_path, "Accelerometer", -0.25)
    sensor_logger(tmp_path, "Gravity", -9.75)
    with pytest.raises(InputError, match="--platform"):
        read_motion(tmp_path)
    assert set(read_motion(tmp_path, platform="iOS")["z"]) == {10}
    (tmp_path / "Metadata.csv").write_text("platform,standardisation\nios,false")
    assert set(read_motion(tmp_path)["z"]) == {10}
    (tmp_path / "Metadata.csv").write_text("platform,standardisation\nios,true")
    assert set(read_motion(tmp_path)["z"]) == {-10}
    (tmp_path / "Metadata.csv").write_text("platform;standardisation\nios;WAHR")
    with pytest.raises(InputError, match="true or false"):
        read_motion(tmp_path)


def test_linear_acceleration_alone_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Gravity\.csv"):
        read_motion(sensor_logger(tmp_path, "Accelerometer", 0.25))


def test_a_phyphox_pause_becomes_a_gap(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(table(tmp_path / "raw.csv", TITLES, "{},0,0,9.8"), "Raw Data.csv")
        presses = "START,0,1700000000\nPAUSE,3,1700000003\nSTART,3,1700000063"
        archive.writestr("meta/time.csv", f"event,experiment time,system time\n{presses}")
    signal = read_motion(tmp_path / "export.zip")
    assert [signal.t_s[run.start] for run in signal.runs()] == [0, 63]
    assert signal.started_at.timestamp() == 1700000000


@pytest.mark.parametrize(
    ("header", "row", "times"),
    [
        ("t_s,x,y,z", "{},-1,0,9.80665", None),
        ("My walk\n\nTIME (S);Z (m/s²);Y (m/s²);X (m/s²)", "{};9,80665;0;\u22121", None),
        ("time (ms),acc_x (g),acc_y (g),acc_z (g)", "{},-0.10197,0,1", range(0, 6000, 20)),
        (
            "timestamp,ax (m/s^2),ay (m/s^2),az (m/s^2)",
            "{},-1,0,9.80665",
            range(17 * 10**11, 17 * 10**11 + 6000, 20),
        ),
        (
            "time,x (mg),y (mg),z (mg)",
            "2026-03-02T10:05:{}Z,-101.97,0,1000",
            [f"{i / 50:06.3f}" for i in range(300)],
        ),
    ],
)
def test_plain_tables_as_people_save_them(tmp_path, header, row, times):
    signal = read_motion(table(tmp_path / "a.csv", header, row, times))
    assert signal.t_s == pytest.approx(np.arange(300) / 50, abs=1e-4)
    assert signal.values.mean(axis=0) == pytest.approx([-1, 0, 9.80665], abs=1e-3)


@pytest.mark.parametrize("misread_as", ["cp1252", "cp874", "cp1251", "cp1250"])
def test_the_unit_survives_a_wrong_guess_at_the_encoding(tmp_path, misread_as):
    header = "time (s),x (m/s²),y (m/s²),z (m/s²)".encode("cp1252").decode(misread_as)
    assert set(read_motion(table(tmp_path / "a.csv", header, "{},0,0,9.75"))["z"]) == {9.75}


def test_times_of_day_count_from_the_first_and_pass_midnight(tmp_path):
    times = [f"{'23:59:5' if i < 100 else '00:00:0'}{(8 + i / 50) % 10:.3f}" for i in range(300)]
    signal = read_motion(
        table(tmp_path / "a.csv", "time,x (g),y (g),z (g)", "{},0,0,-1", times), platform="ios"
    )
    assert signal.t_s == pytest.approx(np.arange(300) / 50)
    assert signal["z"].min() == 9.80665


def test_physics_toolboxs_zeros_before_the_first_reading_are_no_readings(tmp_path):
    (tmp_path / "a.csv").write_text("# sensor:g_force\ntime,gFx,gFy,gFz\n0,0,0,0\n0.02,0,0,1\n0.04,0,0.1,1")
    assert read_motion(tmp_path / "a.csv").t_s.tolist() == [0.02, 0.04]


def test_a_still_phone_in_physics_toolbox_has_no_gaps(tmp_path):
    times = [f"10:05:{i // 50:02}:{i % 50 * 20:03}" for i in range(300)]
    signal = read_motion(table(tmp_path / "a.csv", "time,gFx,gFy,gFz,", "{},0,0,1,", times))
    assert (len(signal.runs()), signal.t_s[0]) == (1, 0)


@pytest.mark.parametrize(
    ("header", "row", "times", "conventions", "cause"),
    [
        ("time,x,y,z", "{},0,0,9.8", None, {}, "--unit m/s2 or --unit g"),
        ("time,x,y,z", "{},0,0,9.8", None, {"unit": "g"}, "Check the unit"),
        ("time,x,y,z", "{},0,0,9.8", None, {"unit": "feet"}, "not a unit"),
        ("time,x,y,z", "{},0,0,9.8", range(0, 6000, 20), {"unit": "m/s2"}, r'Rename it "time \(s\)"'),
        ("t_s,x,y,z", "{},0,0,1", None, {}, "--gravity included"),
        ("t_s,x,y,z", "{},0,0,1", None, {"gravity": "included"}, "should include gravity"),
        ("t_s,x,y,z", "{},0,0,0.01", None, {}, "Gravity has been taken out"),
        ("t_s,x,y,z", "{},0,0,98066", None, {}, "no phone can measure"),
        ("t_s,x,y,z", "{},0,up,9.8", None, {}, 'row 2.*"up"'),
        ("t_s,x,y,z", "{},0,,9.8", None, {}, "no row with all"),
        ("t_s,x,y,z", "{},0,0,9.8", [0, 0.02, 253402300800, 0.06], {}, "row 4: .* over 7 days"),
        ("t_s,x,y,z", "{},0,0,9.8", [-1e308, 1e308], {}, "over 7 days"),
        ("t_s,x,y,z", "{},0,0,9.8", [i // 5 / 10 for i in range(300)], {}, "may have rounded"),
        ("t_s,x,y,z,device", "{0},0,0,9.8,a\n{0},0,9.8,0,b", None, {}, 'more than one "device"'),
        ("t_s,x,y,z", "", [], {}, "fewer than two"),
        ("t_s,x,y", "{},0,9.8", None, {}, "no columns of time and of acceleration"),
    ],
)
def test_what_cannot_be_known_is_asked_for(tmp_path, header, row, times, conventions, cause):
    with pytest.raises(InputError, match=cause):
        read_motion(table(tmp_path / "a.csv", header, row, times), **conventions)


@pytest.mark.parametrize("name", ["sensor_logger/ios.zip", "sensor_logger/ios.json", "phyphox/with_g.xls"])
def test_a_cut_off_file_is_refused(motion, tmp_path, name):
    cut = tmp_path / (motion / name).name
    cut.write_bytes((motion / name).read_bytes()[:5000])
    with pytest.raises(InputError, match=cut.name):
        read_motion(cut)
