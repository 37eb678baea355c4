"""Talk: the coders on DeliData and MultiCAT, and audio on a simulated meeting."""

import os
import shutil

import numpy as np
import polars as pl
from measure import SHARED, run_parts, show, ten_times
from ready_coder import corpus
from synthetic_meeting import meeting

from groupwork.api import talk
from groupwork.formats.output import write_new_files
from groupwork.learning.evaluation import evaluate
from groupwork.talk.coding.evaluation import code_scores
from groupwork.talk.coding.ready import ReadyCoder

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


if __name__ == "__main__":
    run_parts(moves, acts, across, commands)
