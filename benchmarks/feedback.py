"""Feedback: accuracy on real comments, the paper's experiments, and speed.

python benchmarks/feedback.py [tags] [concerns] [corrections] [untrained] [trained] [paper] [languages]
    [speed] [commands]
"""

import os
import tempfile
import tomllib
from hashlib import sha256
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from measure import SHARED, run_parts, show, side_by_side, ten_times
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_pipeline

from groupwork.api import feedback
from groupwork.feedback.text import TEXT_ENCODER

SETS = {name: SHARED / "data" / "feedback" / name / "posts.csv" for name in ("herath", "mvsa_single")}

ASPECTS = SHARED / "data" / "feedback" / "herath_aspects" / "comments.csv"
DATA = Path(__file__).parent / "data"


def digest(text):
    """A comment's hash. An odd first byte holds it out; the second picks a third to be model-labelled."""
    return sha256(" ".join(text.casefold().split()).encode()).digest()


def aspects(held_out=True):
    """One half of the comments that people gave aspects and suggestions. Design looks only at the other."""
    comments = pl.read_csv(ASPECTS)
    return comments.filter(pl.Series([bool(digest(text)[0] % 2) == held_out for text in comments["text"]]))


def predict_texts(texts, model=None):
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame({"text": texts}).write_parquet(path := Path(folder) / "comments.parquet")
        return feedback.predict(path, model).table


def show_f1(what, truth, found):
    """Shows precision, recall and F1 with its bootstrap interval, beside the F1 of tagging every comment."""
    truth, found = np.asarray(truth), np.asarray(found)
    draws = np.random.default_rng(0).integers(len(truth), size=(2000, len(truth)))
    low, high = np.quantile(
        2 * (truth & found)[draws].sum(1) / (1 * truth + found)[draws].sum(1), [0.025, 0.975]
    )
    precision, recall = truth[found].mean(), found[truth].mean()
    f1, always = f1_score(truth, found), f1_score(truth, np.ones_like(truth))
    show(
        f"{what} ({truth.sum()} of {len(truth)}): precision, recall, F1, F1 of tagging all",
        f"{precision:.2f} {recall:.2f} {f1:.3f} ({low:.2f} to {high:.2f}) {always:.2f}",
    )
    return f1


def has_any(column, names):
    return column.str.contains_any(names).fill_null(False).to_numpy()


def tags():
    """Requests and five themes on the held-out half."""
    comments = aspects()
    table = predict_texts(comments["text"])
    show_f1("requests", comments["suggestion"], table["request"])
    by_people = {
        "materials": (["Subject_Material"], ["Slides and materials"]),
        "assessment": (["CA", "End_Exam"], ["Exams and quizzes", "Assignments and projects"]),
    }
    scores = [
        show_f1(name, has_any(comments["aspects"], theirs), has_any(table["themes"], ours))
        for name, (theirs, ours) in by_people.items()
    ]
    labelled = table.filter(pl.Series([digest(text)[1] % 3 == 0 for text in comments["text"]]))
    labelled = labelled.unique("text", maintain_order=True)
    for theme, digests in tomllib.loads((DATA / "feedback_themes.toml").read_text()).items():
        truth = [digest(text).hex()[:8] in digests for text in labelled["text"]]
        scores.append(show_f1(f"{theme}, model-labelled", truth, has_any(labelled["themes"], [theme])))
    show("five themes: mean F1", float(np.mean(scores)))


def concerns():
    """The share flagged of planted concerns, harmless look-alikes, and the held-out real comments."""
    planted = tomllib.loads((DATA / "feedback_concerns.toml").read_text())
    for kind, texts in (planted | {"real comments": aspects()["text"]}).items():
        show(f"{kind}: flagged", f"{predict_texts(texts)['concern'].sum()} of {len(texts)}")


def corrections():
    """Scores on the held-out half, after people's labels for part of the other serve as corrections."""
    held_out, theme = aspects(), "Slides and materials"
    for rows in (100, 400):
        some = aspects(held_out=False).sample(rows, seed=0)
        ready = predict_texts(some["text"])["themes"].fill_null("")
        themes = [
            ";".join([*(name for name in cell.split(";") if name != theme), *([theme] if has_it else [])])
            for cell, has_it in zip(ready, has_any(some["aspects"], ["Subject_Material"]), strict=True)
        ]
        with tempfile.TemporaryDirectory() as folder:
            corrected = some.select("text", request="suggestion", themes=pl.Series(themes))
            corrected.write_csv(path := Path(folder) / "corrected.csv")
            model = feedback.train(path)
        print(model.corrections_.summary)
        table = predict_texts(held_out["text"], model)
        show_f1(f"{rows} rows, requests", held_out["suggestion"], table["request"])
        truth = has_any(held_out["aspects"], ["Subject_Material"])
        show_f1(f"{rows} rows, materials", truth, has_any(table["themes"], [theme]))


def split(name):
    """The cases, and which of them are test rows."""
    cases = feedback.experiment(SETS[name]).cases
    return cases, (cases.ids["split"] == "test").to_numpy()


def show_scores(what, truth, predicted):
    f1 = [f1_score(truth, predicted, average=kind) for kind in ("weighted", "macro")]
    show(
        f"{what}: accuracy, weighted F1, macro F1",
        "{:.3f} {:.3f} {:.3f}".format(accuracy_score(truth, predicted), *f1),
    )


def show_certain_half(what, model, posts, truth):
    reading = model.predict_in_detail(posts)
    wrong = model.labels_[reading.predicted] != truth
    half = wrong[np.argsort(reading.uncertainty, kind="stable")[: len(wrong) // 2]]
    show(f"{what}: errors in the more certain half, against all", half.mean() / wrong.mean())
    if (apart := reading.disagreement >= 0.5).any():
        for name, rows in (("disagree", apart), ("agree", ~apart)):
            figures = f"{rows.sum()} {reading.uncertainty[rows].mean():.2f} {wrong[rows].mean():.2f}"
            show(f"{what}, where text and picture {name}: posts, uncertainty, errors", figures)


def untrained():
    """The ready model on the test rows, beside VADER with its usual cuts."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    model, vader = feedback.ready_model(), SentimentIntensityAnalyzer()
    for name in SETS:
        cases, test = split(name)
        posts, truth = cases.inputs[test], cases.names[test]
        show_scores(f"{name}, ready model", truth, model.predict(posts))
        if posts[0].image:
            show_scores(
                f"{name}, ready model on text alone", truth, model.predict([post.text for post in posts])
            )
        compound = np.array([vader.polarity_scores(post.text)["compound"] for post in posts])
        answers = np.select([compound >= 0.05, compound <= -0.05], ["positive", "negative"], "neutral")
        show_scores(f"{name}, VADER", truth, answers)
        show_certain_half(f"{name}, ready model", model, posts, truth)


def trained():
    """The default method, fitted on the train and dev rows, on the test rows."""
    for name in SETS:
        cases, test = split(name)
        posts, truth = cases.inputs, cases.names
        for modality in ("both", "text", "picture") if posts[0].image else ("both",):
            scores = feedback.evaluate(SETS[name], modality=modality).scores()
            figures = "; ".join(
                f"{scores[k].value:.3f} ({scores[k].interval[0]:.2f} to {scores[k].interval[1]:.2f})"
                for k in ("accuracy", "weighted_f1", "macro_f1")
            )
            show(f"{name}, {modality}: accuracy; weighted F1; macro F1", figures)
        model = feedback.METHODS()().fit(posts[~test], truth[~test])
        show_certain_half(name, model, posts[test], truth[test])
        texts = np.array([post.text for post in posts])
        words = make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            LogisticRegression(C=10, class_weight="balanced", max_iter=500),
        )
        show_scores(
            f"{name}, TF-IDF", truth[test], words.fit(texts[~test], truth[~test]).predict(texts[test])
        )
        if posts[0].image:
            seen = {key for post in posts[~test] for key in (post.text.casefold(), post.image.read_bytes())}
            new = test & [not {post.text.casefold(), post.image.read_bytes()} & seen for post in posts]
            show_scores(
                f"{name}, the {new.sum()} posts that repeat nothing", truth[new], model.predict(posts[new])
            )
        for rows in () if posts[0].image else (50, 200, 800):
            draws = [
                np.random.default_rng(seed).choice(np.flatnonzero(~test), rows, replace=False)
                for seed in range(3)
            ]
            fitted = [feedback.METHODS()().fit(posts[some], truth[some]) for some in draws]
            f1 = [f1_score(truth[test], one.predict(posts[test]), average="macro") for one in fitted]
            show(f"{name}, {rows} labelled rows: macro F1, mean of three draws", float(np.mean(f1)))


def paper():
    """`feedback compare` on both sets."""
    for name, path in SETS.items():
        for title, rows in feedback.compare(path).tables.items():
            print(f"{name}: {title} (accuracy, precision, recall, weighted F1, macro F1)")
            for row, evaluation in rows.items():
                scores = evaluation.scores()
                kinds = ("accuracy", "weighted_precision", "weighted_recall", "weighted_f1", "macro_f1")
                show(f"  {row}", " ".join(f"{scores[kind].value:.3f}" for kind in kinds))


def languages():
    """How many of the English course comments are set aside unread."""
    for status, rows in sorted(feedback.predict(SETS["herath"]).table["status"].value_counts().rows()):
        show(status, rows)


def speed():
    """Sentiment with no cache, in comments a second, against a default pipeline on the same encoder."""
    from transformers import AutoTokenizer, T5EncoderModel, pipeline

    comments = pl.read_csv(SETS["herath"]).filter(split="test").sample(fraction=1, shuffle=True, seed=0)
    peer = pipeline(
        "feature-extraction",
        T5EncoderModel.from_pretrained(TEXT_ENCODER),
        tokenizer=AutoTokenizer.from_pretrained(TEXT_ENCODER),
    )
    model = feedback.ready_model()
    texts = iter(comments["text"])
    for rows in (20, 160):
        # Each turn gets new comments, so that no encoding is remembered from the turn before.
        batches = [list(islice(texts, rows)) for _ in range(3 if rows < 100 else 2)]
        ours, theirs = iter(batches), iter(batches)
        contenders = {
            "groupwork": lambda turns=ours: model.predict(next(turns)),
            "pipeline": lambda turns=theirs: peer(next(turns)),
        }
        with patch.dict(os.environ, GROUPWORK_CACHE="off"):
            seconds = side_by_side(contenders, repeats=2, warm=rows < 100)
        for who, taken in seconds.items():
            show(f"{rows} comments, {who}: comments a second", rows / taken)
        show(f"{rows} comments: times the pipeline's speed", seconds["pipeline"] / seconds["groupwork"])


def commands():
    """Whole commands with an empty cache, on 40 training comments or 4 pictures, and on ten times as many."""
    ten_times(command_lines)


def command_lines(out, times):
    comments, posts = (pl.read_csv(path).filter(split="train").drop("split") for path in SETS.values())
    comments.sample(40 * times, seed=times).write_csv(text := out / "comments.csv")
    posts = posts.sample(4 * times, seed=times)
    posts.with_columns(image=f"{SETS['mvsa_single'].resolve().parent}/" + pl.col("image")).write_csv(
        out / "posts.csv"
    )
    report = ["predict", text, "--report", out / "report.html", "--out", out / "labels.xlsx"]
    runs = {
        "predict": (out, report),
        "predict, again": (out, report),
        "train": (out / "cache", ["train", text, "--out", out / "model.safetensors"]),
        "predict, with pictures": ("off", ["predict", out / "posts.csv", "--any-image-path"]),
    }
    for title, (cache, command) in runs.items():
        with patch.dict(os.environ, GROUPWORK_CACHE=str(cache)):
            yield title, ["feedback", *command]


if __name__ == "__main__":
    run_parts(tags, concerns, corrections, untrained, trained, paper, languages, speed, commands)
