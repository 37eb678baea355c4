"""The default method: ridge regressions on frozen encodings, joined by a small calibrated model."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax, softmax

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.words import normalise_name
from groupwork.feedback.posts import SENTIMENTS, Post
from groupwork.feedback.sentiment.model import Reader, Reading, present
from groupwork.feedback.sentiment.picture_encoders import encode_descriptions, encode_scenes
from groupwork.feedback.sentiment.ridge import Linear, calibrate, dense_ridge, sparse_ridge
from groupwork.feedback.text import spelled_out
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.ngrams import hashed_ngrams, inverse_frequency, tfidf
from groupwork.learning.text import unit_length

# Word counts, and a picture model of the user's own, need this many labelled posts to be worth fitting.
WORD_ROWS, PICTURE_ROWS = 300, 30
# Past this many labelled comments the starter examples add nothing.
STARTER_ROWS = 1000
RARE_LABEL_LIFT = 0.25
_DESCRIPTION_SCALE, _NEUTRAL_YIELDS = 80.0, 0.25


@cache
def starter() -> dict[str, dict[str, list[str]]]:
    """The model-written examples, by kind and label."""
    return tomllib.loads(files(__package__).joinpath("starter.toml").read_text(encoding="utf-8"))


def _yielding(text: Floats, picture: Floats, neutral: Mask) -> Floats:
    """Log scores of both together. A neutral caption says little against a sad picture, and vice versa."""
    first, second = softmax(text, axis=1), softmax(picture, axis=1)
    one_alone = first * second[:, neutral] + second * first[:, neutral]
    return np.asarray(np.log(first * second + _NEUTRAL_YIELDS * one_alone * ~neutral))


@dataclass(eq=False, kw_only=True)
class Stacked(Reader):
    """Scores from the text's encoding, its words and the picture's, each held out, then weighed together.

    With the three sentiments as labels it also learns from built-in examples, so it needs no rows at all.
    """

    method: ClassVar[str] = "stacked"

    def ready(self) -> Self:
        """Fit on the built-in examples alone."""
        self.labels = SENTIMENTS
        self.fit([], [])
        return self

    @property
    def caution(self) -> str | None:
        if self.parts_["rows"][0]:
            return super().caution
        return (
            "The ready model learned from examples that a language model wrote, not from your "
            "students. On public "
            "course comments it gets about one in five wrong, most often neutral or mixed ones. "
            "Read the comments before you act on a count."
        )

    @property
    def picture_caution(self) -> str | None:
        if self.reads_pictures and "picture.weights" not in self.parts_:
            return (
                "This model learned from no labelled pictures, and compared them with written descriptions. "
                "That way it gets about one in three public posts with pictures wrong."
            )
        return super().picture_caution

    @property
    def reads_text(self) -> bool:
        return "text.weights" in self.parts_

    @property
    def reads_pictures(self) -> bool:
        return "picture.weights" in self.parts_ or (self._has_sentiments and self.modality != "text")

    @property
    def _has_sentiments(self) -> bool:
        return set(self.labels_) <= set(SENTIMENTS)

    def _learn(self, posts: list[Post], y: Ints, groups: Inputs) -> None:
        labels, rows = len(self.labels_), len(posts)
        self.parts_: Arrays = {"rows": np.array([rows])}
        wanted = self.modality != "picture" and sum(bool(post.text) for post in posts) < STARTER_ROWS
        if wanted and self._has_sentiments and self.languages_ == ["en"]:
            examples = [
                (text, i) for i, name in enumerate(self.labels_) for text in starter()["comments"][name]
            ]
            posts = posts + [Post(text) for text, _ in examples]
            y = np.concatenate([y, [i for _, i in examples]])
        self.parts_["prior"] = (np.bincount(y, minlength=labels) + 1) / (len(y) + labels)
        has_text, has_picture = present(posts)
        held: dict[str, Floats] = {}

        def learn(view: str, fit: Any, inputs: Any, at: Mask, same: list[Any]) -> None:
            model, scores = fit(inputs, y[at], labels, same)
            self._keep(view, model)
            held[view] = np.zeros((len(posts), labels))
            held[view][at] = scores

        if texts := [spelled_out(post.text) for post in posts if post.text]:
            same = [normalise_name(text) for text in texts]
            learn("encoding", dense_ridge, self._encoded(texts), has_text, same)
            if has_text[:rows].sum() >= WORD_ROWS:
                counts = hashed_ngrams(texts)
                self.parts_["idf"] = inverse_frequency(counts)
                learn("words", sparse_ridge, tfidf(counts, self.parts_["idf"]), has_text, same)
            self._keep("text", calibrate([scores[has_text] for scores in held.values()], y[has_text]))
        if has_picture.sum() >= (PICTURE_ROWS if self._has_sentiments else 1):
            scenes = self._scenes(posts)
            learn("scene", dense_ridge, scenes, has_picture, [row.tobytes() for row in scenes])
            self._keep("picture", calibrate([held["scene"][has_picture]], y[has_picture]))
            if (both := has_text & has_picture).sum() >= PICTURE_ROWS:
                self._keep("both", calibrate([scores[both] for scores in held.values()], y[both]))

    def _read(self, posts: list[Post]) -> Reading:
        has_text, has_picture = present(posts)
        prior = np.log(self.parts_["prior"])
        text, picture = np.tile(prior, (2, len(posts), 1))
        scores: dict[str, Floats] = {}

        def score(view: str, inputs: Any, at: Mask) -> None:
            scores[view] = np.zeros_like(text)
            scores[view][at] = self._part(view)(inputs)

        if texts := [spelled_out(post.text) for post in posts if post.text]:
            score("encoding", self._encoded(texts), has_text)
            if "idf" in self.parts_:
                score("words", tfidf(hashed_ngrams(texts), self.parts_["idf"]), has_text)
            text[has_text] = self._part("text")(np.hstack(list(scores.values()))[has_text])
        if has_picture.any() and "picture.weights" in self.parts_:
            score("scene", self._scenes(posts), has_picture)
            picture[has_picture] = self._part("picture")(scores["scene"][has_picture])
        elif has_picture.any():
            picture[has_picture] += self._described(posts)
        # Without enough posts that have both, text and picture are taken as independent evidence.
        joint = text + picture - prior
        if (both := has_text & has_picture).any() and "both.weights" in self.parts_:
            joint[both] = self._part("both")(np.hstack(list(scores.values()))[both])
        elif "picture.weights" not in self.parts_ and "neutral" in self.labels_:
            joint[both] = _yielding(text[both], picture[both], self.labels_ == "neutral")
        return Reading(
            (joint - RARE_LABEL_LIFT * prior).argmax(axis=1),
            softmax(joint, axis=1),
            np.where(has_text[:, None], softmax(text, axis=1), np.nan),
            np.where(has_picture[:, None], softmax(picture, axis=1), np.nan),
        )

    def _scenes(self, posts: list[Post]) -> Any:
        return encode_scenes([post.image for post in posts if post.image], self._same(self.picture_encoder))

    def _described(self, posts: list[Post]) -> Floats:
        """With no labelled pictures: how like the built-in descriptions of each sentiment a picture is."""
        kinds = [starter()["pictures"][name] for name in self.labels_]
        vectors = encode_descriptions([text for kind in kinds for text in kind], self.picture_encoder)
        parts = np.split(unit_length(vectors), np.cumsum([len(kind) for kind in kinds[:-1]]))
        centres = np.array([part.mean(axis=0) for part in parts])
        likeness = unit_length(self._scenes(posts)) @ centres.T
        return np.asarray(log_softmax(_DESCRIPTION_SCALE * likeness, axis=1))

    def _keep(self, name: str, model: Linear) -> None:
        self.parts_ |= {f"{name}.weights": model.weights, f"{name}.bias": model.bias}

    def _part(self, name: str) -> Linear:
        return Linear(self.parts_[f"{name}.weights"], self.parts_[f"{name}.bias"])

    def _arrays(self) -> Arrays:
        return self.parts_

    def _take(self, arrays: Arrays) -> None:
        self.parts_ = arrays
