"""The default method: stacking of ridge regressions on frozen encodings.

A post has up to three views: its text's "encoding", its hashed "words" and its picture's "scene". Each view
gets a ridge regression. Logistic regressions on their held-out scores then give probabilities from the
"text", from the "picture" and from "both". These six names are the keys of the model file's arrays.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax, softmax

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.words import normalise_name
from groupwork.feedback.posts import Post
from groupwork.feedback.sentiment.model import SENTIMENTS, SentimentModel, Sentiments, modality_masks
from groupwork.feedback.sentiment.picture_encoders import encode_descriptions, encode_scenes
from groupwork.feedback.sentiment.ridge import Linear, calibrate, dense_ridge, sparse_ridge
from groupwork.feedback.text import spell_out
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.ngrams import hashed_ngrams, inverse_frequency, tfidf
from groupwork.learning.text import unit_length

# Word counts, and a picture model of the user's own, need this many labelled posts to be worth fitting.
MIN_WORD_ROWS, MIN_PICTURE_ROWS = 300, 30
# Past this many labelled comments the starter examples add nothing.
MAX_STARTER_ROWS = 1000
# This share of the log prior is taken off before the label is chosen, which favours rare labels a little.
LOGIT_ADJUSTMENT = 0.25
# Turns a picture's cosine similarity to the written descriptions into logits.
_INVERSE_TEMPERATURE = 80.0
# What one modality's sentiment counts for, where the other modality is neutral.
_WEIGHT_AGAINST_NEUTRAL = 0.25


@cache
def starter_examples() -> dict[str, dict[str, list[str]]]:
    """The model-written "comments" and descriptions of "pictures" in starter.toml, by label."""
    return tomllib.loads(files(__package__).joinpath("starter.toml").read_text(encoding="utf-8"))


def _join_untrained(text: Floats, picture: Floats, neutral: Mask) -> Floats:
    """Join the logits of text and picture, where no labelled posts have shown how to weigh them.

    The probabilities are multiplied, but a neutral caption says little against a sad picture, and vice versa.
    """
    p_text, p_picture = softmax(text, axis=1), softmax(picture, axis=1)
    other_is_neutral = p_text * p_picture[:, neutral] + p_picture * p_text[:, neutral]
    return np.asarray(np.log(p_text * p_picture + _WEIGHT_AGAINST_NEUTRAL * other_is_neutral * ~neutral))


@dataclass(eq=False, kw_only=True)
class Stacked(SentimentModel):
    """Ridge regressions on a post's text and picture, stacked under logistic regressions.

    With the three sentiments as labels it also learns from built-in examples, so it needs no training data.
    """

    method: ClassVar[str] = "stacked"

    def fit_starter_examples(self) -> Self:
        """Fit on the built-in examples alone."""
        self.labels = SENTIMENTS
        self.fit([], [])
        return self

    @property
    def caution(self) -> str | None:
        if self.weights_["rows"][0]:
            return super().caution
        if self.corrections_:
            return (
                f'{self.corrections_.summary} There was no column "label", so feelings are read as by the '
                "ready model, which gets about one in five wrong."
            )
        return (
            "The ready model learned from examples that a language model wrote, not from your "
            "students. On public course comments it gets the feeling of about one in five wrong, most often "
            "neutral or mixed ones. Read the comments before you act on a count."
        )

    @property
    def picture_caution(self) -> str | None:
        if self.reads_pictures and "picture.weights" not in self.weights_:
            return (
                "This model learned from no labelled pictures, and compared them with written descriptions. "
                "That way it gets about one in three public posts with pictures wrong."
            )
        return super().picture_caution

    @property
    def reads_text(self) -> bool:
        return "text.weights" in self.weights_

    @property
    def reads_pictures(self) -> bool:
        return "picture.weights" in self.weights_ or (self._has_sentiments and self.modality != "text")

    @property
    def _has_sentiments(self) -> bool:
        return set(self.labels_) <= set(SENTIMENTS)

    def _fit_posts(self, posts: list[Post], y: Ints, groups: Inputs) -> None:
        n_labels, own_rows = len(self.labels_), len(posts)
        self.weights_: Arrays = {"rows": np.array([own_rows])}
        has_few = sum(bool(post.text) for post in posts) < MAX_STARTER_ROWS
        if has_few and self.modality != "picture" and self._has_sentiments and self.languages_ == ["en"]:
            examples = [
                (text, i)
                for i, name in enumerate(self.labels_)
                for text in starter_examples()["comments"][name]
            ]
            posts = posts + [Post(text) for text, _ in examples]
            y = np.concatenate([y, [i for _, i in examples]])
        self.weights_["prior"] = (np.bincount(y, minlength=n_labels) + 1) / (len(y) + n_labels)
        has_text, has_picture = modality_masks(posts)
        held_out: dict[str, Floats] = {}

        def fit_view(view: str, fit: Any, inputs: Any, rows: Mask, keys: list[Any]) -> None:
            model, scores = fit(inputs, y[rows], n_labels, keys)
            self._store(view, model)
            held_out[view] = np.zeros((len(posts), n_labels))
            held_out[view][rows] = scores

        if texts := [spell_out(post.text) for post in posts if post.text]:
            keys = [normalise_name(text) for text in texts]
            fit_view("encoding", dense_ridge, self._encode_texts(texts), has_text, keys)
            if has_text[:own_rows].sum() >= MIN_WORD_ROWS:
                counts = hashed_ngrams(texts)
                self.weights_["idf"] = inverse_frequency(counts)
                fit_view("words", sparse_ridge, tfidf(counts, self.weights_["idf"]), has_text, keys)
            self._store("text", calibrate([scores[has_text] for scores in held_out.values()], y[has_text]))
        if has_picture.sum() >= (MIN_PICTURE_ROWS if self._has_sentiments else 1):
            scenes = self._encode_scenes(posts)
            fit_view("scene", dense_ridge, scenes, has_picture, [row.tobytes() for row in scenes])
            self._store("picture", calibrate([held_out["scene"][has_picture]], y[has_picture]))
            if (both := has_text & has_picture).sum() >= MIN_PICTURE_ROWS:
                self._store("both", calibrate([scores[both] for scores in held_out.values()], y[both]))

    def _predict_posts(self, posts: list[Post]) -> Sentiments:
        has_text, has_picture = modality_masks(posts)
        prior = np.log(self.weights_["prior"])
        text, picture = np.tile(prior, (2, len(posts), 1))
        scores: dict[str, Floats] = {}

        def score_view(view: str, inputs: Any, rows: Mask) -> None:
            scores[view] = np.zeros_like(text)
            scores[view][rows] = self._linear(view)(inputs)

        if texts := [spell_out(post.text) for post in posts if post.text]:
            score_view("encoding", self._encode_texts(texts), has_text)
            if "idf" in self.weights_:
                score_view("words", tfidf(hashed_ngrams(texts), self.weights_["idf"]), has_text)
            text[has_text] = self._linear("text")(np.hstack(list(scores.values()))[has_text])
        if has_picture.any() and "picture.weights" in self.weights_:
            score_view("scene", self._encode_scenes(posts), has_picture)
            picture[has_picture] = self._linear("picture")(scores["scene"][has_picture])
        elif has_picture.any():
            picture[has_picture] += self._zero_shot(posts)
        # Without enough posts that have both, text and picture are taken as independent evidence.
        joint = text + picture - prior
        if (both := has_text & has_picture).any() and "both.weights" in self.weights_:
            joint[both] = self._linear("both")(np.hstack(list(scores.values()))[both])
        elif "picture.weights" not in self.weights_ and "neutral" in self.labels_:
            joint[both] = _join_untrained(text[both], picture[both], self.labels_ == "neutral")
        return Sentiments(
            (joint - LOGIT_ADJUSTMENT * prior).argmax(axis=1),
            softmax(joint, axis=1),
            np.where(has_text[:, None], softmax(text, axis=1), np.nan),
            np.where(has_picture[:, None], softmax(picture, axis=1), np.nan),
        )

    def _encode_scenes(self, posts: list[Post]) -> Any:
        return encode_scenes(
            [post.image for post in posts if post.image], self._checked_encoder(self.picture_encoder)
        )

    def _zero_shot(self, posts: list[Post]) -> Floats:
        """Zero-shot log probabilities, from each picture's similarity to descriptions of each sentiment."""
        descriptions = [starter_examples()["pictures"][name] for name in self.labels_]
        vectors = encode_descriptions(
            [text for of_label in descriptions for text in of_label], self.picture_encoder
        )
        parts = np.split(unit_length(vectors), np.cumsum([len(of_label) for of_label in descriptions[:-1]]))
        centres = np.array([part.mean(axis=0) for part in parts])
        similarity = unit_length(self._encode_scenes(posts)) @ centres.T
        return np.asarray(log_softmax(_INVERSE_TEMPERATURE * similarity, axis=1))

    def _store(self, name: str, model: Linear) -> None:
        self.weights_ |= {f"{name}.weights": model.weights, f"{name}.bias": model.bias}

    def _linear(self, name: str) -> Linear:
        return Linear(self.weights_[f"{name}.weights"], self.weights_[f"{name}.bias"])

    def _weights(self) -> Arrays:
        return self.weights_

    def _load_weights(self, arrays: Arrays) -> None:
        self.weights_ = arrays
