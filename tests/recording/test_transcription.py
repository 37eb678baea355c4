import base64
import subprocess
from itertools import product

import numpy as np
import pytest

from groupwork import InputError
from groupwork.recording.audio import read_audio
from groupwork.recording.excerpts import MEDIA_TYPE, mp3_excerpts, sample_spans
from groupwork.recording.words.transcription import Whisper
from groupwork.recording.words.word_alignment import viterbi
from groupwork.talk.source import read_talk

TINY = "openai/whisper-tiny"


def words(text):
    return {word.strip(".,?!") for word in text.lower().split()}


@pytest.fixture(scope="module")
def recording(synthetic, table, tmp_path_factory):
    return synthetic.Meeting({"group 2": table[0]}, []).save(tmp_path_factory.mktemp("one")) / "group 2.wav"


def test_one_recording_and_voice_samples_give_words_by_name(
    recording, synthetic, table, introductions, tmp_path
):
    transcript = read_talk(
        recording, voices=synthetic.Meeting(introductions, []).save(tmp_path), whisper=TINY
    )
    assert transcript.utterances["student"].to_list() == [name for name, *_ in table[1]]
    for heard, (*_, text) in zip(transcript.utterances["text"], table[1], strict=True):
        assert len(words(heard) & words(text)) >= 0.6 * len(words(heard) | words(text)), (text, heard)
    assert sorted(transcript.members["student"]) == ["Ana", "Ben", "Cai", "Dee"]
    [audio] = transcript.audio.to_dicts()
    assert (audio["language"], audio["named"], audio["problem"]) == ("en", True, None)


def test_a_transcript_of_the_start_names_the_voices(recording, table, tmp_path):
    rows = (f"{name},{start:.2f},{end:.2f},{text}" for name, start, end, text in table[1][:3])
    (tmp_path / "group 2.csv").write_text("\n".join(["speaker,start,end,text", *rows]))
    transcript = read_talk([recording, tmp_path / "group 2.csv"], words=False, ignore="ben")
    assert transcript.utterances["student"].to_list() == [n for n, *_ in table[1] if n != "Ben"]


def test_a_silent_recording_does_not_sink_the_others(run, recording, synthetic, tmp_path):
    silent = synthetic.Meeting({"group 9": np.zeros(32_000)}, []).save(tmp_path) / "group 9.wav"
    transcript = read_talk([recording, silent], words=False, speakers=4, members=["Ana"])
    assert transcript.audio["problem"].is_null().to_list() == [True, False]
    # Ana may be any of the voices, so she is not listed as a student who never spoke.
    assert transcript.members["student"].to_list() == [f"Speaker {n}" for n in (1, 2, 3, 4)]
    done = run("talk", "participation", silent)
    assert (done.code, "The recording is silent" in done.err) == (2, True)


def test_copies_of_one_recording_are_not_tracks(run, synthetic, table, tmp_path):
    copies = synthetic.Meeting({"Ana": table[0][:160_000], "Ben": table[0][:160_000] / 3}, []).save(tmp_path)
    assert "carry the same sound" in run("talk", "participation", copies).err


def test_a_french_track_beside_an_english_one_is_not_translated(synthetic, table, tmp_path):
    line = (
        "Je pense que nous devons mesurer la longueur du pont avant de commencer, parce que c'est important."
    )
    subprocess.run(["espeak-ng", "-v", "fr", "-s", "140", "-w", tmp_path / "Zoe.wav", line], check=True)
    english = np.concatenate([np.zeros(8 * 16_000), table[0][:64_000]])
    transcript = read_talk(synthetic.Meeting({"Ana": english}, []).save(tmp_path), whisper=TINY)
    french, ana = (words(" ".join(transcript.utterances.filter(student=n)["text"])) for n in ("Zoe", "Ana"))
    assert len(french & words(line)) >= 4, french
    assert not french & {"the", "think", "we", "because"}
    assert "bridge" in ana
    assert '"fr"' in " ".join(transcript.notes)


def test_clips_that_fill_a_window_to_the_brim_keep_their_own_words(table):
    clips = [np.pad(table[0][a:b], (0, 238_400 - b + a)) for a, b in ((0, 64_000), (66_000, 128_000))]
    first, second = Whisper(TINY, "en").transcribe(clips)
    assert ("bridge" in words(first.text), "temperature" in words(second.text)) == (True, True)


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match='"english" is no language code'):
        Whisper(TINY, "english")


def test_viterbi_finds_what_a_full_search_does():
    rng, paths = np.random.default_rng(0), np.array(list(product(range(3), repeat=5)))
    for _ in range(20):
        costs, changes = rng.random((5, 3)), rng.random(4) / 2
        totals = costs[np.arange(5), paths].sum(axis=1) + (np.diff(paths) != 0) @ changes
        assert viterbi(costs, changes.tolist()) == paths[totals.argmin()].tolist()


def test_excerpts_come_in_the_order_asked_and_play_in_a_browser(recording, table, page, tmp_path):
    excerpts = mp3_excerpts(recording, [(10, 13), (0.5, 2.5)])
    (tmp_path / "a.mp3").write_bytes(excerpts[1])
    assert np.correlate(read_audio(tmp_path / "a.mp3"), table[0][8000:40_000]).max() > 100
    source = f"data:{MEDIA_TYPE};base64,{base64.b64encode(excerpts[0]).decode()}"
    duration = "s => new Promise(done => { new Audio(s).oncanplay = event => done(event.target.duration) })"
    assert page.evaluate(duration, source) == pytest.approx(3, abs=0.2)


def test_a_sample_is_where_the_speaker_is_alone():
    turns = [("Ana", 0, 10), ("Ben", 1, 7), ("Ana", 20, 22), ("Cai", 30, 50)]
    assert sample_spans(turns) == {"Ana": (7, 10), "Ben": (1, 7), "Cai": (37, 43)}
