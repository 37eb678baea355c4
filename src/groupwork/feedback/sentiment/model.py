"""The base of every sentiment model: its encoders, the languages that it reads, and its uncertainty."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.errors import InputError, choose
from groupwork.feedback.posts import Post, as_posts
from groupwork.feedback.sentiment.picture_encoders import SIGLIP
from groupwork.feedback.tagging.corrections import Corrections
from groupwork.feedback.text import ENGLISH, PROMPT, TEXT_ENCODER, detect_language, spell_out
from groupwork.learning.cache import Vectors
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.pretrained import fingerprint
from groupwork.learning.text import encode_texts

SENTIMENTS = ("negative", "neutral", "positive")
MODALITIES = ("both", "text", "picture")
# A language counts as learned from this many labelled comments, if they are this share of them all.
_MIN_LANGUAGE_ROWS, _MIN_LANGUAGE_SHARE = 10, 0.1


@dataclass(frozen=True, eq=False)
class Sentiments:
    """A model's answers for some posts.

    Attributes:
        predicted: Each post's label, as an index into the model's `labels_`.
        probabilities: (posts, labels), from text and picture together.
        text: The same from the text alone; NaN where a post has none.
        picture: The same from the picture alone; NaN where a post has none.
    """

    predicted: Ints
    probabilities: Floats
    text: Floats
    picture: Floats

    @property
    def disagreement(self) -> Floats:
        """How far apart text and picture are, from 0 to 1: the total variation distance. 0 without both."""
        distance: Floats = np.abs(self.text - self.picture).sum(axis=1) / 2
        return np.nan_to_num(distance)

    @property
    def uncertainty(self) -> Floats:
        """From 0 to 1: the probability that the label is wrong, raised by the disagreement."""
        confidence = self.probabilities[np.arange(len(self.predicted)), self.predicted]
        return 1 - confidence * (1 - self.disagreement**2 / 4)


@dataclass(eq=False, kw_only=True)
class SentimentModel(Estimator):
    """A method that labels `Post`s, or plain strings.

    Attributes:
        encoder: The text encoder's name on Hugging Face, or its folder.
        picture_encoder: The same for pictures.
        modality: "text" or "picture" hides the other from the model, as in the paper's experiments.
        share: How much of the training data it uses, as in the paper's experiments.
        corrections_: What `train` learned of themes and requests, which is kept in the same model file.
    """

    analysis: ClassVar[str] = "feedback"

    encoder: str = TEXT_ENCODER
    picture_encoder: str = SIGLIP
    modality: str = "both"
    share: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.modality = choose(self.modality, MODALITIES, "a modality")
        if not 0 < self.share <= 1:
            raise InputError(f"The share of the data must be above 0 and at most 1, not {self.share}.")
        self.fingerprints_: dict[str, str] = {}
        self.languages_: list[str] = []
        self.corrections_: Corrections | None = None

    @abstractmethod
    def _fit_posts(self, posts: list[Post], y: Ints, groups: Inputs) -> None:
        """Learn from posts whose hidden modality has been taken out."""

    @abstractmethod
    def _predict_posts(self, posts: list[Post]) -> Sentiments:
        """Label posts that hold only what the model can read."""

    @abstractmethod
    def _weights(self) -> Arrays:
        """What was learned, for the model file."""

    @abstractmethod
    def _load_weights(self, arrays: Arrays) -> None:
        """Take back what `_weights` gave."""

    @property
    @abstractmethod
    def reads_text(self) -> bool:
        """Whether the fitted model uses a post's text."""

    @property
    @abstractmethod
    def reads_pictures(self) -> bool:
        """Whether the fitted model uses a post's picture."""

    @property
    def picture_caution(self) -> str | None:
        """What must be said beside the results where posts have pictures."""
        return None if self.reads_pictures else "This model learned from no pictures, so they were not read."

    def predict_in_detail(self, posts: Iterable[Post | str]) -> Sentiments:
        """Each post's label, probabilities and uncertainty. `predict` gives the labels alone."""
        return self._predict_posts(_masked(posts, text=self.reads_text, pictures=self.reads_pictures))

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        sentiments = self.predict_in_detail(X)
        return sentiments.predicted, sentiments.probabilities

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        names, group = np.unique(groups, return_inverse=True)
        used = np.random.default_rng(self.seed).permutation(len(names))[group] < self.share * len(names)
        posts = _masked(X[used], text=self.modality != "picture", pictures=self.modality != "text")
        if len(posts) and not any(post.text or post.image for post in posts):
            raise InputError(
                f"No labelled post has a {self.modality} to learn from. Choose another --modality."
            )
        self.fingerprints_, self.languages_ = {}, _common_languages(posts)
        self._fit_posts(posts, y[used], groups[used])

    def _encode_texts(self, texts: list[str]) -> Vectors:
        return encode_texts(texts, self._checked_encoder(self.encoder), prompt=PROMPT)

    def _checked_encoder(self, name: str) -> str:
        """Return `name`, after checking that its weights are those that this model was fitted on."""
        if self.fingerprints_.setdefault(name, fingerprint(name)) != fingerprint(name):
            raise InputError(
                f'The encoder "{name}" has changed since this model was trained. Train it again.'
            )
        return name

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = self.corrections_.state() if self.corrections_ else ({}, {})
        facts |= {"fingerprints": self.fingerprints_, "languages": self.languages_}
        return self._weights() | arrays, facts

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.fingerprints_, self.languages_ = dict(facts["fingerprints"]), list(facts["languages"])
        self.corrections_ = Corrections.restore(arrays, facts)
        self._load_weights({name: array for name, array in arrays.items() if name != "corrections"})


def modality_masks(posts: list[Post]) -> tuple[Mask, Mask]:
    """Which posts have text, and which have a picture."""
    return np.array([bool(p.text) for p in posts], bool), np.array([bool(p.image) for p in posts], bool)


def _masked(posts: Iterable[Post | str], *, text: bool, pictures: bool) -> list[Post]:
    """The posts with only the chosen modalities."""
    return [Post(post.text if text else "", post.image if pictures else None) for post in as_posts(posts)]


def _common_languages(posts: list[Post]) -> list[str]:
    """The languages of enough posts to learn from, in a sample of up to 1,000. English if there is none."""
    sample = posts[:: len(posts) // 1000 + 1]
    counts = Counter(detect_language(spell_out(post.text)) for post in sample if post.text)
    least = max(_MIN_LANGUAGE_ROWS, _MIN_LANGUAGE_SHARE * counts.total())
    return sorted(code for code, rows in counts.items() if code and rows >= least) or [ENGLISH]
