from groupwork import read_study
from groupwork.recording.segmentation import PyannoteSegmenter
from groupwork.recording.tracks import diarise_tracks


def shares(meeting):
    tracks, notes = diarise_tracks({k: [v] for k, v in meeting.tracks.items()}, PyannoteSegmenter())
    return *meeting.shares([turn for track in tracks for turn in track.turns]), " ".join(notes)


def test_a_folder_of_tracks_to_a_report_and_elan(run, synthetic, tmp_path):
    meeting = synthetic.meeting(30, 5, weights=(1, 1, 1, 1))
    folder, elan, report = meeting.save(tmp_path / "group 2"), tmp_path / "d.eaf", tmp_path / "r.html"
    done = run(
        "talk", "predict", folder, "--whisper", "openai/whisper-tiny", "--out", elan, "--report", report
    )
    assert done.code == 0, done.err
    events = read_study(elan).events.sort("start_s")
    assert events["student"].to_list() == [student for student, *_ in meeting.said]
    for heard, (*_, text) in zip(events["text"], meeting.said, strict=True):
        wanted, found = ({word.strip(".,?!") for word in side.lower().split()} for side in (text, heard))
        # The tiny model's mistakes differ with the processor. Another turn's words would share far less.
        assert len(wanted & found) >= 0.4 * len(wanted | found), (text, heard)
    assert "Ana.wav" in elan.read_text()
    assert "Who spoke when" in report.read_text()


def test_a_silent_student_gets_none_of_the_neighbours_speech(synthetic):
    meeting = synthetic.meeting(40, 6, weights=(2, 2, 2, 0))
    meeting.tracks["Dee"] *= 8
    right, wrong, notes = shares(meeting)
    assert right > 0.97
    assert wrong < 0.06
    assert "No speech of their own was found for Dee." in notes


def test_a_recorder_that_stops_at_once_does_not_spoil_the_others(synthetic):
    meeting = synthetic.meeting(40, 6, weights=(2, 2, 2, 0))
    meeting.tracks["Dee"] = meeting.tracks["Dee"][:8000]
    right, wrong, notes = shares(meeting)
    assert right > 0.97
    assert wrong < 0.06
    assert "end early" in notes


def test_recorders_started_at_different_times_are_lined_up(synthetic):
    meeting = synthetic.meeting(40, 7, weights=(1, 1, 1, 1))
    first = next(start for student, start, *_ in meeting.said if student != meeting.said[0][0])
    late = next(name for name in meeting.tracks if name != meeting.said[0][0])
    meeting.tracks[late] = meeting.tracks[late][int((first - 0.3) * 16_000) :]
    right, wrong, notes = shares(meeting)
    assert right > 0.95
    assert wrong < 0.06
    assert f"lined up by their sound: {late}" in notes


def test_a_call_with_no_crosstalk_and_a_muted_student(synthetic):
    meeting = synthetic.meeting(30, 8, leak_db=(110, 120), noise_db=120, weights=(1, 1, 1, 0))
    meeting.tracks["Dee"] *= 0
    right, wrong, _ = shares(meeting)
    assert right > 0.97
    assert wrong < 0.06


def test_a_student_whose_recorder_stopped_is_not_called_left_out(run, synthetic, tmp_path):
    meeting = synthetic.meeting(70, 6, weights=(2, 2, 2, 0))
    meeting.tracks["Dee"] = meeting.tracks["Dee"][: 15 * 16_000]
    meeting.save(tmp_path / "group 5")
    task = run("talk", "participation", tmp_path, "--whisper", "./not needed", "--json").json["tasks"][0]
    assert [(s["partly_recorded"], s["left_out"]) for s in task["speakers"]][3] == (True, None)
    assert (task["group"], "the recording of Dee" in task["headline"]) == ("group 5", True)
