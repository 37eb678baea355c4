import numpy as np
import onnx
import pytest
from scipy.signal import oaconvolve

from groupwork import InputError
from groupwork.recording.audio import RATE, cut
from groupwork.recording.diarisation import NO_SPEECH, SILENCE, TOO_NOISY, diarise
from groupwork.recording.embedding import load_speaker_encoder
from groupwork.recording.live import LiveDiariser
from groupwork.recording.speakers.background import is_noisy_room
from groupwork.recording.speakers.clustering import Clusters, cluster_segments
from groupwork.recording.speakers.enrolment import voice_segments
from groupwork.recording.speakers.naming import names_from_transcript
from groupwork.recording.turns import LONGEST_S, Turn, join_turns
from groupwork.recording.windows import WindowBuffer


def speaking_at(turns, said, offset_s=0):
    """Who was found in the middle of each true utterance."""
    middles = [offset_s + (start + end) / 2 for _, start, end, _ in said]
    return [" ".join({name for name, start, end in turns if start <= at <= end}) for at in middles]


def test_three_voices_are_found_and_numbered_as_they_first_speak(models, table):
    samples, said = table
    found = diarise(np.array_split(samples, 17), models)
    assert speaking_at(found.turns, said) == [f"Speaker {n}" for n in (1, 2, 3, 1, 3, 2, 1)]
    assert np.allclose([turn[1:] for turn in found.turns], [line[1:3] for line in said], atol=0.3)
    assert (found.voices_distinct, found.duration_s) == (True, pytest.approx(len(samples) / RATE))


def test_one_voice_is_one_speaker_even_at_a_table_of_four(models, script, table):
    samples, _ = script([("Ben", text) for *_, text in table[1][:5]])
    assert {turn.speaker for turn in diarise([samples], models, speakers=4).turns} == {"Speaker 1"}


@pytest.mark.parametrize("speakers", [None, 3])
def test_students_who_say_only_a_word_are_not_taken_for_the_one_who_talks(models, script, table, speakers):
    replies = zip(["Ben", "Cai"] * 3, ["Okay.", "Right.", "Sure.", "Fine.", "Maybe.", "Okay."], strict=True)
    samples, said = script(
        [
            line
            for (*_, text), reply in zip(table[1], replies, strict=False)
            for line in (("Ana", text), reply)
        ]
    )
    found = speaking_at(diarise([samples], models, speakers).turns, said)
    assert set(found[::2]) == {"Speaker 1"}
    assert "Speaker 1" not in found[1::2]


def test_a_voice_with_no_sample_is_not_given_a_silent_members_name(models, table, introductions):
    voices = {name: voice_segments([introductions[name]], models) for name in ("Dee", "Ben", "Cai")}
    found = diarise([table[0]], models, voices=voices)
    assert speaking_at(found.turns, table[1])[:3] == ["Speaker 1", "Ben", "Cai"]


def test_samples_tell_apart_voices_that_clustering_alone_has_mixed(models, table, introductions):
    def lost_without_samples(segments, speakers, enrolled):
        if len(enrolled):
            return cluster_segments(segments, speakers, enrolled)
        return Clusters(np.zeros(len(segments), int), np.ones(len(segments)))

    samples, said = table
    voices = {name: voice_segments([introductions[name]], models) for name in ("Ana", "Ben", "Cai")}
    found = diarise([samples], models, 3, voices, lost_without_samples)
    assert speaking_at(found.turns, said) == [name for name, *_ in said]


def from_afar(samples):
    """The sound as a room's echo of 0.6 s alone carries it, at the same power."""
    echo = np.random.default_rng(0).normal(size=9600) * 10 ** np.linspace(0, -3, 9600)
    return oaconvolve(samples, echo / np.linalg.norm(echo)).astype(np.float32)


def test_a_distant_voice_is_kept_out(models, script, table):
    samples, said = script([(name, text) for name, *_, text in table[1][:4] if name != "Cai"])
    far = from_afar(script([("Dee", text) for *_, text in table[1][3:5]])[0]) / 12
    found = diarise([samples, far], models)
    assert speaking_at(found.turns, said) == ["Speaker 1", "Speaker 2", "Speaker 1"]
    assert found.turns[-1].end_s < len(samples) / RATE


@pytest.mark.parametrize("speakers", [None, 3])
def test_a_teacher_who_speaks_up_in_passing_is_kept_out(models, script, table, speakers):
    teacher = from_afar(script([("Dee", "You have five more minutes, so please start to tidy up.")])[0]) / 2
    found = diarise([table[0], teacher], models, speakers)
    assert speaking_at(found.turns, table[1]) == [f"Speaker {n}" for n in (1, 2, 3, 1, 3, 2, 1)]
    assert found.turns[-1].end_s < len(table[0]) / RATE


def test_enrolled_voices_are_told_apart_among_other_tables(models, script, table, introductions):
    samples, said = table
    talk = script([("Dee", text) for *_, text in said])[0]
    murmur = from_afar(sum(np.roll(np.resize(talk, len(samples)), shift * RATE) for shift in (3, 11, 17)))

    def in_the_room(sound):
        return sound + from_afar(sound)[: len(sound)] / 2 + murmur[: len(sound)] / 5

    voices = {
        name: voice_segments([in_the_room(introductions[name])], models) for name in ("Ana", "Ben", "Cai")
    }
    assert is_noisy_room(voice_segments([in_the_room(samples)], models))
    found = diarise([in_the_room(samples)], models, speakers=3, voices=voices)
    assert speaking_at(found.turns, said) == [name for name, *_ in said]


def test_a_silent_group_is_not_given_the_next_tables_talk(models, table):
    neighbours = from_afar(table[0])
    assert diarise([neighbours], models, speakers=3).problem == TOO_NOISY
    live = LiveDiariser(models)
    assert live.feed(neighbours, 0) + live.flush() == []


def test_a_soft_voice_at_the_table_is_kept(models, table):
    samples, said = table[0].copy(), table[1]
    for name, start_s, end_s, _ in said:
        samples[round(start_s * RATE) : round(end_s * RATE)] *= 0.25 if name == "Ben" else 1
    assert speaking_at(diarise([samples], models).turns, said)[1::4] == ["Speaker 2", "Speaker 2"]


def test_silence_music_and_noise_give_a_problem_and_no_turns(models):
    time_s = np.arange(8 * RATE) / RATE
    pitch = np.array([262, 330, 392, 523])[(time_s * 2).astype(int) % 4]
    music = sum(np.sin(2 * np.pi * pitch * n * time_s) / n for n in (1, 2, 3)) * np.exp(-3 * (time_s % 0.5))
    noise = np.random.default_rng(0).normal(size=len(time_s))
    sounds = [(0 * noise, SILENCE), (noise[:5], SILENCE), (noise / 1e5, SILENCE), (music / 5, NO_SPEECH)]
    for samples, problem in [*sounds, (noise / 10, NO_SPEECH)]:
        found = diarise([samples.astype(np.float32)], models)
        assert (found.turns, found.problem) == ([], problem)


def test_a_live_table_names_its_voices_and_follows_the_clock_across_a_gap(models, table, introductions):
    samples, said = table
    live = LiveDiariser(models, speakers=4)
    assert [live.enrol(name, sample) for name, sample in introductions.items()] == [True] * 4
    assert not live.enrol("Nobody", np.zeros(RATE, np.float32))
    pause = round(said[3][1] - 0.3)
    turns = []
    for second in range(len(samples) // RATE + 1):
        turns += live.feed(samples[second * RATE :][:RATE], second + 100 * (second >= pause))
    turns += live.flush()
    assert speaking_at(turns, said[:3]) + speaking_at(turns, said[3:], 100) == [name for name, *_ in said]


def test_a_live_table_with_nobody_enrolled_keeps_its_numbers(models, table):
    live = LiveDiariser(models, step_s=5)
    found = speaking_at(live.feed(table[0], 0) + live.flush(), table[1])
    assert found[0] == found[3] == found[6]
    assert len(set(found[4:])) == 3


def onnx_mean(path, shape):
    """A model that gives the mean over time of its input's absolute values."""
    helper, kind = onnx.helper, onnx.TensorProto.FLOAT
    nodes = [helper.make_node("Abs", ["x"], ["a"]), helper.make_node("ReduceMean", ["a"], ["y"], axes=[1])]
    values = (
        [helper.make_tensor_value_info("x", kind, shape)],
        [helper.make_tensor_value_info("y", kind, None)],
    )
    graph = helper.make_graph(nodes, "mean", *values)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def test_another_speaker_model_can_be_named(tmp_path, introductions):
    encoder = load_speaker_encoder(onnx_mean(tmp_path / "fbank.onnx", ["batch", "frames", 80]))
    ana, ben, quieter = encoder([introductions["Ana"], introductions["Ben"], introductions["Ana"] / 2])
    assert ana @ quieter == pytest.approx(1, abs=1e-4)
    assert ana @ ben < 0.999
    with pytest.raises(InputError, match="not a speaker model that can be used"):
        load_speaker_encoder(onnx_mean(tmp_path / "other.onnx", ["batch", 64, "frames"]))
    with pytest.raises(InputError, match="was not found"):
        load_speaker_encoder(tmp_path / "missing.onnx")


def test_windows_and_clips_are_the_same_however_the_sound_is_chunked():
    rng, samples = np.random.default_rng(0), np.arange(33 * RATE + 7, dtype=np.float32)
    for _ in range(10):
        chunks = np.split(samples, np.sort(rng.integers(len(samples), size=9)))
        buffer = WindowBuffer(int(rng.integers(RATE, 10 * RATE)))
        windows = [window for chunk in chunks for window in buffer.add(chunk)] + buffer.flush()
        assert np.array_equal(np.concatenate([w.samples[w.context :] for w in windows]), samples)
        assert all(round(w.start_s * RATE) == w.samples[0] and len(w.samples) <= 10 * RATE for w in windows)
        spans = [(start, start + rng.uniform(0, 9)) for start in np.sort(rng.uniform(0, 36, 6))]
        for (start, end), clip in zip(spans, cut(chunks, spans), strict=True):
            assert np.array_equal(clip, samples[round(start * RATE) : round(end * RATE)])


def test_a_long_turn_is_cut_at_its_widest_pause():
    pieces = [Turn("Ana", s + 0.4 * (s == 9), s + 1.5) for s in np.arange(0, 27, 1.5)]
    assert join_turns([*pieces, Turn("Ben", 3, 3.1)]) == [("Ana", 0, 9), ("Ana", 9.4, 27)]
    assert LONGEST_S > 27 - 9.4


def test_a_name_that_stands_for_several_voices_is_given_to_none():
    turns = [Turn("Speaker 1", 0, 5), Turn("Speaker 2", 5, 10), Turn("Speaker 3", 10, 15)]
    assert names_from_transcript(turns, [Turn("Laptop", 0, 10), Turn("Cai", 9.5, 14)]) == {"Speaker 3": "Cai"}
