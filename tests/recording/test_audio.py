"""The files are made with PyAV, whose FFmpeg is not that of the decoder under test."""

import struct
import tracemalloc
import wave

import av
import numpy as np
import pytest

from groupwork import InputError
from groupwork.recording import audio
from groupwork.recording.audio import check_audio, read_audio
from groupwork.recording.folders import find_tracks, group_recordings, mixed_recording, other_recordings

TONE = np.sin(np.arange(80_000, dtype=np.float32) * 2 * np.pi * 440 / 16_000) / 2
CODECS = {
    "a.wav": "pcm_s24le",
    "float.wav": "pcm_f32le",
    "a.m4a": "aac",
    "lossless.m4a": "alac",
    "a.aac": "aac",
    "a.mp3": "libmp3lame",
    "a.flac": "flac",
    "a.ogg": "libopus",
    "a.aiff": "pcm_s16be",
}


def write(path, codec, samples=TONE, rate=48_000):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate, layout="stereo")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = 16_000, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def changed(path, at, new):
    data = bytearray(path.read_bytes())
    data[at : at + len(new)] = new
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("name", CODECS)
def test_every_format_gives_the_same_sound(tmp_path, name):
    samples = read_audio(write(tmp_path / name, CODECS[name]))
    assert len(samples) == pytest.approx(len(TONE), abs=1000)
    assert np.abs(np.fft.rfft(samples[16_000:32_000])).argmax() == 440
    assert 0.3 < np.abs(samples[16_000:32_000]).max() < 0.55


@pytest.mark.parametrize(
    ("name", "message"), [("a.m4a", "is cut off, or holds no sound"), ("a.flac", "only 00:02 of its 00:05")]
)
def test_a_cut_off_file_is_refused(tmp_path, name, message):
    path = write(tmp_path / name, CODECS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=message):
        read_audio(path)


def test_a_wav_that_stops_in_mid_sample_is_read_as_far_as_it_goes(tmp_path):
    path = write(tmp_path / "a.wav", "pcm_s24le")
    path.write_bytes(path.read_bytes()[: -48_000 * 6 - 1])
    assert len(read_audio(path)) == pytest.approx(64_000, abs=1500)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_a_stream_that_merely_stops_is_read_as_far_as_it_goes(tmp_path, name):
    path = write(tmp_path / name, CODECS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert 40_000 < len(read_audio(path)) < 64_000


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a", "a.flac"])
def test_damage_in_the_middle_never_moves_what_follows(tmp_path, name):
    path = write(tmp_path / name, CODECS[name], np.tile(TONE, 4))
    size = path.stat().st_size
    with pytest.raises(InputError, match="cut off"):
        read_audio(changed(path, size // 3, np.random.default_rng(0).bytes(size // 5)))


def test_no_ffmpeg_need_be_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert check_audio(write(tmp_path / "a.wav", "pcm_s16le")).duration_s == pytest.approx(5, abs=0.02)


def test_false_headers_and_numbers(tmp_path):
    with pytest.raises(InputError, match="at 1 Hz; the limits"):
        check_audio(changed(write(tmp_path / "a.wav", "pcm_s16le"), 24, struct.pack("<I", 1)))
    with pytest.raises(InputError, match="limit of 3 hours"):
        check_audio(changed(write(tmp_path / "a.flac", "flac"), 22, b"\xff" * 4))
    wild = np.r_[TONE, np.nan, np.inf, 1e38, TONE].astype(np.float32)
    assert np.abs(read_audio(write(tmp_path / "b.wav", "pcm_f32le", wild, 16_000))).max() <= 2**15
    (tmp_path / "list.m4a").write_text("ffconcat version 1.0\nfile b.wav\n")
    with pytest.raises(InputError, match="holds no sound"):
        read_audio(tmp_path / "list.m4a")


def test_a_file_that_hides_its_length_is_stopped_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "MAX_HOURS", 10 / 3600)
    path = write(tmp_path / "a.flac", "flac", np.zeros(300 * 16_000, np.float32), 16_000)
    check_audio(changed(path, 22, struct.pack(">I", 16_000)))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="longer than the limit"):
            read_audio(path)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("mix", "tracks"),
    [
        (
            "audio1234567890",
            {
                "Audio Record/audioAnaMcKay11234567890": "Ana McKay",
                "Audio Record/audioJohnSmith98796876": "John Smith",
                "Audio Record/audioTablet231234567890": "Tablet 2",
                "Audio Record/audioTablet341234567890": "Tablet 3",
            },
        ),
        ("audio_only_0", {"audio_only_1_16778240_Ben": "Ben", "audio_only_16788482_Ana_Li": "Ana Li"}),
        (
            "GMT20260101-120000_Recording",
            {
                "Audio only - Cai": "Cai",
                "GMT20260101-120000_Recording_separate1_Ana Li": "Ana Li",
                "GMT20260101-120000_Recording_separate2": "Track 2",
            },
        ),
    ],
)
def test_zooms_names(tmp_path, mix, tracks):
    for name in (mix, *tracks):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.m4a").touch()
    assert sorted(find_tracks(tmp_path)) == sorted(tracks.values())
    assert mixed_recording(tmp_path).stem == mix


def test_whole_groups_recordings_are_not_taken_for_students(tmp_path):
    for name in ("Group 1.wav", "group_2.wav"):
        (tmp_path / name).touch()
    assert [file.name for file in group_recordings(tmp_path)] == ["Group 1.wav", "group_2.wav"]


def test_what_can_be_refused_is_refused_before_any_listening(run, tmp_path):
    write(tmp_path / "Ana.wav", "pcm_s16le")
    (tmp_path / "Ben.wav").write_text("not sound")
    arguments = ["talk", "predict", tmp_path, "--whisper", "./missing"]
    assert 'Did you mean "Ana"' in run(*arguments, "--ignore", "Anna").err
    assert "Ben.wav is cut off" in run(*arguments).err
    for i in range(11):
        (tmp_path / f"{i}.wav").touch()
    assert "13 tracks; the limit is 12" in run(*arguments).err


@pytest.mark.parametrize("name", ["a.mp3", "a.aac"])
def test_a_tag_with_a_picture_after_the_sound_is_no_damage(tmp_path, name):
    path = write(tmp_path / name, CODECS[name])
    whole = read_audio(path)
    path.write_bytes(path.read_bytes() + b"APETAGEX" + np.random.default_rng(0).bytes(30_000))
    assert len(read_audio(path)) == pytest.approx(len(whole), abs=1500)


@pytest.mark.parametrize(("left", "right"), [(1, -1), (0, 2), (2, 0), (1, 1)])
def test_a_voice_survives_however_the_channels_are_wired(tmp_path, left, right):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 16_000, 0, "NONE", ""))
        file.writeframes((np.outer(TONE, [left, right]) * 2**14).astype("<i2").tobytes())
    assert np.abs(read_audio(tmp_path / "a.wav") - TONE / 2).max() < 1e-3


def test_a_recording_that_is_not_read_is_named(tmp_path):
    for name in ("Ana.wav", "Ana.mp4", "Cy.webm", "Dee.mov", "video1234567890.mp4"):
        (tmp_path / name).touch()
    assert other_recordings(tmp_path).startswith("Not read as tracks: Cy.webm and Dee.mov.")
    with pytest.raises(InputError, match=r"fewer than two tracks.*Cy\.webm"):
        find_tracks(tmp_path)


def test_a_gap_in_the_timestamps_is_silence(tmp_path):
    with av.open(str(tmp_path / "a.mka"), "w") as file:
        stream = file.add_stream("pcm_s16le", 16_000, layout="mono")
        for pts in (0, 28_800):
            frame = av.AudioFrame.from_ndarray((TONE[None, :16_000] * 2**15).astype("<i2"), "s16", "mono")
            frame.sample_rate, frame.pts = 16_000, pts
            file.mux(stream.encode(frame))
    samples = read_audio(tmp_path / "a.mka")
    assert len(samples) == pytest.approx(44_800, abs=200)
    assert np.abs(samples[16_500:28_500]).max() == 0
