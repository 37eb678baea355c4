"""Talk: the coders on DeliData, MultiCAT and AMI, roles on AMI, and the commands' speed."""

import os
import shutil

import numpy as np
import polars as pl
from measure import SHARED, run_parts, show, ten_times
from ready_coder import CORPORA, corpus, fit, misheard, without_punctuation, written_examples
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score as kappa
from sklearn.pipeline import make_pipeline

from groupwork.api import talk
from groupwork.data.rubric import Code, Layer, Rubric
from groupwork.formats.output import write_new_files
from groupwork.talk.coding.evaluation import code_scores
from groupwork.talk.coding.features import in_context

STUDIES = SHARED / "data" / "studies"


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
    """The ready coder on each corpus in turn, fitted on the other two and the model-written examples"""
    for name in CORPORA:
        others, test = {other: corpus(other) for other in CORPORA if other != name}, corpus(name)
        coder = fit(others)
        score_ready(name, coder, test, by_code=True)
        score_ready(f"{name}, no punctuation", coder, without_punctuation(test))
        score_ready(f"{name}, a third of the words wrong", coder, misheard(test, np.random.default_rng(1)))
        train = pl.concat(rows["text", "code"].sample(10_000, seed=0) for rows in others.values())
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+(?:'\w+)?|[?!]")
        peer = make_pipeline(words, LogisticRegression(C=3, max_iter=300)).fit(train["text"], train["code"])
        show(f"{name}, scikit-learn's TF-IDF: kappa", kappa(test["code"], peer.predict(test["text"])))


def within():
    """The ready coder as it ships, but with a quarter of AMI's series and of the written examples held out"""
    ami, written = corpus("ami"), written_examples()
    held_out, cut = pl.col("group").is_in(ami["group"].unique().sort().to_list()[::4]), len(written) // 4
    coder = fit({name: corpus(name) for name in CORPORA} | {"ami": ami.filter(~held_out)}, written[cut:])
    score_ready("ami", coder, ami.filter(held_out), by_code=True)
    score_ready("model-written", coder, written[:cut].with_columns(steers=False), by_code=True)


def score_ready(title, coder, rows, by_code=False):
    """No corpus has the code Steer. It is right on the corpus's nearest act, and wrong on any other."""
    predicted, steers = coder.predict(in_context(rows)), rows["steers"].to_numpy()
    truth = np.where(steers & (predicted == "Steer"), "Steer", rows["code"])
    show(f"{title}: kappa, accuracy", f"{kappa(truth, predicted):.3f} {np.mean(truth == predicted):.2f}")
    if by_code:
        show(
            "  kappa if those nearest acts must be Steer", kappa(np.where(steers, "Steer", truth), predicted)
        )
        for score in code_scores([(code,) for code in truth], [(code,) for code in predicted]):
            # A nearest act counts as Steer only where it was found, so its recall would always be 1.
            recall = "unknown" if score.code == "Steer" and steers.any() else f"{score.recall:.2f}"
            show(f"  {score.code}: precision, recall", f"{score.precision:.2f} {recall}")


def roles():
    """AMI's social roles by the minute, each of its three coded meetings held out in turn"""
    folder, meeting = SHARED / "data" / "talk" / "ami", pl.col("group") + pl.col("task")
    coded = pl.read_csv(folder / "roles.csv").rename({"role": "code"}).with_columns(layer=pl.lit("role"))
    spoken = pl.read_parquet(folder / "utterances.parquet").join(coded, ["group", "task"], "semi")
    spoken = spoken.with_columns(layer=pl.lit("utterance"), code=pl.lit("Other"), source=pl.lit("model"))
    events = pl.concat([coded, spoken.drop("act", "reply", "chitchat")], how="diagonal")
    events = events.rename({"speaker": "student"}).with_columns(group=meeting)
    rubric = Rubric(layers={"role": Layer(codes={code: Code() for code in sorted(set(coded["code"]))})})
    found = talk.evaluate(events, layer="role", rubric=rubric)
    show("minutes", len(found.truth))
    for name in ("kappa", "accuracy"):
        show(name, str(found.scores()[name]))
    for control in found.controls:
        show(
            f"{control}: kappa, accuracy",
            " ".join(str(found.scores(control)[n]) for n in ("kappa", "accuracy")),
        )
    for (group,), rows in found.predictions().group_by("group", maintain_order=True):
        show(f"{group}: kappa", kappa(rows["truth"], rows["predicted"]))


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
    report, own = ["--report", out / "report.html"], [study, "--layer", "move"]
    timed = {
        "participation": ["participation", texts, *report],
        "predict": ["predict", texts, "--out", out / "a.csv", "--elan", out / "elan", *report],
        "confirm": ["confirm", out / "elan", "--coder", "Kim", "--out", out / "checked"],
        "train": ["train", *own, "--out", out / "m.safetensors"],
        "evaluate": ["evaluate", *own],
        "predict --model": ["predict", texts, "--model", out / "m.safetensors", *report],
    }
    return [(title, ["talk", *command]) for title, command in timed.items()]


def three(score):
    return "{:.3f} ({:.3f} to {:.3f})".format(score.value, *score.interval)


if __name__ == "__main__":
    run_parts(moves, acts, across, within, roles, commands)
