"""Talk: the coders on DeliData and MultiCAT, and audio on a simulated meeting."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import SHARED, run_parts, show, side_by_side, ten_times
from ready_coder import corpus
from synthetic_meeting import RATE, meeting

from groupwork.api import talk
from groupwork.formats.output import write_new_files
from groupwork.learning.evaluation import evaluate
from groupwork.learning.pretrained import loading
from groupwork.recording import whisper
from groupwork.recording.audio import read_audio
from groupwork.recording.voices import find_voices
from groupwork.talk.coding.evaluation import code_scores
from groupwork.talk.coding.ready import ReadyCoder
from groupwork.talk.speech import transcribe

STUDIES = SHARED / "data" / "studies"
TINY = "openai/whisper-tiny"


def moves():
    """DeliData's eight moves, groups held out in ten folds"""
    for method in ("context", "tfidf"):
        found = talk.evaluate(STUDIES / "delidata", method, layer="move", curve=method == "context")
        for name in ("accuracy", "kappa"):
            show(f"{method}: {name}", three(found.scores()[name]))
        for groups, score in found.curve.items():
            show(f"{method}: kappa after {groups} groups", str(score))
    show("utterance length alone: kappa", str(found.scores("utterance length")["kappa"]))


def acts():
    """MultiCAT's acts, several an utterance, teams held out in four folds"""
    found = talk.evaluate(STUDIES / "multicat", layer="act", folds=4, curve=False)
    show("kappa on the whole set of an utterance's acts", str(found.scores()["kappa"]))
    for score in found.codes[:6]:
        show(f"kappa of {score.code} ({score.utterances} utterances)", score.kappa)


def across():
    """The ready coder from each corpus to the other, beside TF-IDF"""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import cohen_kappa_score
    from sklearn.pipeline import make_pipeline

    corpora = {name: corpus(name) for name in ("delidata", "multicat")}
    for source, target in (("delidata", "multicat"), ("multicat", "delidata")):
        train, test, title = corpora[source], corpora[target], f"{source} to {target}"
        found = evaluate(ReadyCoder(), train.joined(test))
        show(f"{title}, ready: kappa", three(found.scores()["kappa"]))
        show(f"{title}, ready: accuracy", str(found.scores()["accuracy"]))
        for score in code_scores(
            [(name,) for name in test.names], [(test.labels[i],) for i in found.predicted]
        ):
            show(
                f"  {score.code}: precision, recall, F1",
                f"{score.precision:.2f} {score.recall:.2f} {score.f1:.2f}",
            )
        right = (found.predicted == found.truth)[found.probabilities.max(axis=1).argsort()]
        show(
            "  right, by fifths from least to most certain",
            " ".join(f"{p.mean():.2f}" for p in np.array_split(right, 5)),
        )
        same = evaluate(talk.METHODS("tfidf")(balance=ReadyCoder.balance), train.joined(test))
        show(f"{title}, TF-IDF fitted the same way: kappa", three(same.scores()["kappa"]))
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+(?:'\w+)?|[?!]")
        peer = make_pipeline(words, LogisticRegression(C=3, max_iter=300))
        predicted = peer.fit([u.text for u in train.inputs], train.names).predict(
            [u.text for u in test.inputs]
        )
        show(f"{title}, scikit-learn's TF-IDF on words: kappa", cohen_kappa_score(test.names, predicted))


def crosstalk():
    """Simulated: speech time given to the right student, and time given to one who was not speaking"""
    rooms = {
        "neighbours 10 to 18 dB down": {},
        "neighbours 5 to 9 dB down": {"leak_db": (5, 9)},
        "noise 12 dB below speech": {"noise_db": 12},
        "one student silent": {"weights": (4, 3, 2, 0)},
    }
    for title, room in rooms.items():
        found = []
        for seed in (11, 12, 13):
            simulated = meeting(240, seed, **room)
            voices, _ = find_voices(simulated.tracks.items())
            found.append(simulated.shares([(v.student, *span) for v in voices for span in v.spans]))
        show(f"{title}: right, wrongly given", "{:.1%}, {:.1%}".format(*np.mean(found, axis=0)))


def words():
    """Simulated: word error rate, with each word counted in the utterance that it was given to"""
    simulated = meeting(180, 21)
    with tempfile.TemporaryDirectory() as folder:
        for model in (TINY, whisper.WHISPER):
            heard = transcribe(simulated.save(Path(folder)), whisper.Whisper(model)).utterances
            errors, used = 0, set()
            for student, start, end, text in simulated.said:
                middle = (pl.col("start_s") + pl.col("end_s")) / 2
                own = heard.with_row_index().filter(
                    pl.col("student") == student, middle.is_between(start, end)
                )
                errors += edits(plain(text), plain(" ".join(own["text"])))
                used |= set(own["index"])
            errors += sum(len(plain(text)) for i, text in enumerate(heard["text"]) if i not in used)
            show(model, f"{errors / sum(len(plain(said[3])) for said in simulated.said):.1%}")


def tracks_speed():
    """Four tracks of ten minutes, from files to words, against transformers over each whole track"""
    ours, peer = whisper.Whisper(TINY), whisper.Whisper(TINY, "en", int8=False)

    def whole_tracks(folder):
        for path in sorted(folder.iterdir()):
            samples = read_audio(path)
            windows = np.split(samples, range(30 * RATE, len(samples), 30 * RATE))
            for at in range(0, len(windows), whisper.WINDOWS_AT_ONCE):
                batch = windows[at : at + whisper.WINDOWS_AT_ONCE]
                heard = peer.processor.feature_extractor(batch, sampling_rate=RATE, return_tensors="pt")
                peer.network.generate(heard.input_features, language="en", max_new_tokens=200)

    with tempfile.TemporaryDirectory() as name, loading(TINY):
        folder = meeting(600, 31).save(Path(name))
        contenders = {
            "groupwork": lambda: transcribe(folder, ours),
            "whole tracks": lambda: whole_tracks(folder),
        }
        seconds = side_by_side(contenders, repeats=1, warm=False)
    for contender, taken in seconds.items():
        show(f"{contender}: seconds", taken)
    show("times faster", seconds["whole tracks"] / seconds["groupwork"])


def commands():
    """Each command on a small input and on ten times as much: seconds, their ratio, and peak memory"""
    ten_times(command_lines)


def command_lines(out, times):
    zoom = (SHARED / "samples" / "transcripts" / "zoom_masked.vtt").read_bytes()
    events = pl.read_csv(STUDIES / "delidata" / "events.csv", infer_schema=False)
    groups = events["group"].unique(maintain_order=True).tail(10 * times)
    os.environ["GROUPWORK_CACHE"] = str(out / "cache")
    texts = write_new_files(out / "vtt", {f"g{i}.vtt": zoom for i in range(times)})[0].parent
    study = shutil.copytree(STUDIES / "delidata", out / "study", ignore=shutil.ignore_patterns("*.csv"))
    study.chmod(0o700)
    events.filter(pl.col("group").is_in(groups.implode())).write_csv(study / "events.csv")
    tracks = meeting(30 * times, 41).save(out / "tracks")
    report, own = ["--report", out / "report.html"], [study, "--layer", "move"]
    timed = {
        "participation": ["participation", texts, *report],
        "predict": ["predict", texts, "--out", out / "a.csv", "--elan", out / "elan", *report],
        "confirm": ["confirm", out / "elan", "--coder", "Kim", "--out", out / "checked"],
        "train": ["train", *own, "--out", out / "m.safetensors"],
        "evaluate": ["evaluate", *own],
        "predict --model": ["predict", texts, "--model", out / "m.safetensors", *report],
        "participation, tracks": ["participation", tracks, *report],
        "predict, tracks": ["predict", tracks, "--whisper", TINY, "--out", out / "b.eaf", *report],
    }
    return [(title, ["talk", *command]) for title, command in timed.items()]


def three(score):
    return "{:.3f} ({:.3f} to {:.3f})".format(score.value, *score.interval)


def plain(text):
    return re.findall(r"[a-z0-9']+", text.lower())


def edits(wanted, found):
    row = list(range(len(found) + 1))
    for i, word in enumerate(wanted, 1):
        above, row = row, [i]
        for j, other in enumerate(found):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


if __name__ == "__main__":
    run_parts(moves, acts, across, crosstalk, words, tracks_speed, commands)
