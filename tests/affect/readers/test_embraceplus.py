import fastavro
import numpy as np
import pytest

from groupwork.api import affect
from groupwork.data.errors import InputError

START_US = 1_772_442_300_000_000


def schema_of(value, name="Session"):
    """The Avro schema of nested dictionaries, lists and numbers."""
    if isinstance(value, dict):
        fields = [{"name": key, "type": schema_of(inner, f"{name}_{key}")} for key, inner in value.items()]
        return {"type": "record", "name": name, "fields": fields}
    if isinstance(value, list):
        return {"type": "array", "items": schema_of(value[0]) if value else "long"}
    return {int: "long", float: "double", str: "string"}[type(value)]


def write(path, record):
    with path.open("wb") as file:
        fastavro.writer(file, schema_of(record), [record], codec="deflate")
    return path


def minute(after_s=0.0, minor=3, rate_hz=4.0):
    """A minute of skin conductance and of a wrist that lies flat, with the other sensors off."""
    start = START_US + round(after_s * 1e6)
    off = {"timestampStart": 0, "samplingFrequency": 0.0, "values": []}
    ranges = {"physicalMin": -16, "physicalMax": 16, "digitalMin": -32768, "digitalMax": 32768}
    raw = {
        "eda": {"timestampStart": start, "samplingFrequency": rate_hz, "values": [0.5, 0.75] * 120},
        "accelerometer": {
            "timestampStart": start + 2_000_000,
            "samplingFrequency": 2.0,
            "imuParams": ranges | ({"conversionFactor": 1 / 4096} if minor >= 5 else {}),
            **{"x": [0] * 9, "y": [0] * 9, "z": [4096 if minor >= 5 else 2048] * 9},
        },
        "temperature": off,
        "bvp": off,
        "systolicPeaks": {"peaksTimeNanos": [(start + ms * 1000) * 1000 for ms in (0, 800, 1700, 9000)]},
        "tags": {"tagsTimeMicros": [start + 5_000_000]},
    }
    version = {"major": 6, "minor": minor}
    return {"schemaVersion": version, "enrollment": {"participantID": "P7"}, "rawData": raw}


@pytest.mark.parametrize("minor", [3, 5])
def test_a_participants_files_become_one_session(tmp_path, minor):
    write(tmp_path / "a.avro", minute(0, minor))
    write(tmp_path / "b.avro", minute(59.6, minor))  # The clocks' drift makes them overlap a little.
    imported = affect.import_files(tmp_path)
    signals = imported.sessions.signals["P7"]
    assert sorted(signals) == ["acc", "eda", "ibi"]
    assert (len(signals["eda"]), signals["eda"]["eda"].mean()) == (479, pytest.approx(0.625, abs=0.001))
    assert (np.diff(signals["eda"].t_s) > 0).all()
    assert (signals["acc"].t_s[0], *signals["acc"].values[0]) == pytest.approx((2, 0, 0, 9.80665))
    assert signals["ibi"]["ibi"] == pytest.approx([0.8, 0.9] * 2, abs=1e-5)
    assert imported.marks["t_s"].to_list() == pytest.approx([5, 64.6])


def test_a_copy_of_a_file_is_refused(tmp_path):
    for name in ("a.avro", "a copy.avro"):
        write(tmp_path / name, minute())
    with pytest.raises(InputError, match="overlap"):
        affect.import_files(tmp_path)


def test_files_that_cannot_be_read_say_why(tmp_path):
    whole = write(tmp_path / "a.avro", minute()).read_bytes()
    for size in (3, 50, len(whole) - 40):
        (tmp_path / "a.avro").write_bytes(whole[:size])
        with pytest.raises(InputError, match="cut off"):
            affect.import_files(tmp_path)
    with pytest.raises(InputError, match="does not hold an EmbracePlus"):
        affect.import_files(write(tmp_path / "a.avro", {"steps": 3}))
    with pytest.raises(InputError, match="no start time or rate"):
        affect.import_files(write(tmp_path / "a.avro", minute(rate_hz=0.0)))


def test_a_real_file(body, run):
    found = run("inspect", body / "embraceplus", "--json").json
    means = {channel["name"]: channel["mean"] for channel in found["channels"]}
    assert (found["format"], found["samples"], found["sessions"]) == ("embraceplus", 30, ["MED1"])
    assert found["started_at"].startswith("2024-04-26T20:27:51")
    assert (means["eda"], means["temperature"]) == pytest.approx((0.23, 32.99), abs=0.02)
    assert np.hypot.reduce([means[axis] for axis in "xyz"]) == pytest.approx(9.81, abs=1.5)
