"""Fits the off-topic and hostility detectors, and writes the weights that ship with the package.

python benchmarks/listening_fit.py
"""

import numpy as np
import polars as pl
from listening_corpora import ami, convabuse, written_lines
from measure import SHARED
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from groupwork import read_study
from groupwork.talk.listening.hostility import hostility_features
from groupwork.talk.listening.text import embed, plain_words
from groupwork.talk.listening.utterances import FEWEST_WORDS
from groupwork.talk.listening.weights import WEIGHTS

CREDIT = "Fitted on ConvAbuse, AMI, DeliData, MultiCAT and model-written examples. See the NOTICE file."


def task_talk(name, size):
    """A sample of an open corpus of calm talk about a task."""
    if name == "ami":
        texts = ami("fitting").filter(chitchat=False)["text"]
    else:
        texts = read_study(SHARED / "data" / "studies" / name).events["text"]
    return texts.drop_nulls().unique().sort().sample(size, seed=0).to_list()


def fit(sources, features, inverse_penalty):
    """A logistic regression on `sources`, each (texts, their label, the weight of each text)."""
    texts = [plain_words(text) for own, _, _ in sources for text in own]
    labels, weights = (np.concatenate([[s[column]] * len(s[0]) for s in sources]) for column in (1, 2))
    model = LogisticRegression(C=inverse_penalty, max_iter=500)
    return model.fit(features(texts, embed(texts)), labels, weights)


def main():
    messages = convabuse("train")
    abusive, harmless = (messages.filter(abusive=label)["text"].to_list() for label in (True, False))
    real = [*task_talk("ami", 2000), *task_talk("delidata", 1000), *task_talk("multicat", 1000)]
    # Calm talk that addresses someone is what a detector of insults most easily mistakes.
    addressing = ami("fitting").filter(pl.col("text").str.contains(r"(?i)\byou"))["text"].unique().sort()
    with_content = [text for text in real if len(plain_words(text).split()) >= FEWEST_WORDS]
    chatter, lessons, teamwork, hostile, civil = map(
        written_lines, ["chatter", "lessons", "teamwork", "hostile", "civil"]
    )
    models = {
        "chatter": fit(
            [
                (chatter, 1, 2.0),
                (harmless, 1, 0.04),
                (lessons, 0, 1.2),
                (teamwork, 0, 1.2),
                (civil, 0, 0.3),
                (with_content, 0, 0.05),
            ],
            lambda texts, embeddings: embeddings,
            1.5,
        ),
        "hostility": fit(
            [
                (abusive, 1, 1.0),
                (hostile, 1, 2.0),
                (harmless, 0, 1.0),
                (civil, 0, 2.0),
                ([*lessons, *teamwork], 0, 1.0),
                (chatter, 0, 0.5),
                ([*real, *addressing], 0, 0.15),
            ],
            hostility_features,
            2.0,
        ),
    }
    arrays = {}
    for name, model in models.items():
        arrays[f"{name}.coefficients"] = model.coef_[0].astype(np.float16)
        arrays[f"{name}.intercept"] = model.intercept_.astype(np.float32)
    save_file(arrays, WEIGHTS, {"credit": CREDIT})


if __name__ == "__main__":
    main()
