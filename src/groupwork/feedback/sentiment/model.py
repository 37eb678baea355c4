"""What the methods for feedback share: their encoders, the uncertainty, and the languages they can read."""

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
from groupwork.feedback.text import ENGLISH, language, spelled_out
from groupwork.learning.cache import Vectors
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.pretrained import fingerprint
from groupwork.learning.text import encode_texts

TEXT_ENCODER = "google/flan-t5-small"
PROMPT = "Review sentiment?"
MODALITIES = ("both", "text", "picture")
# A language counts as learned from this many labelled comments, if they are this share of them all.
_LANGUAGE_ROWS, _LANGUAGE_SHARE = 10, 0.1


@dataclass(frozen=True, eq=False)
class Reading:
    """(posts, labels) probabilities: in all, and from the text or picture alone (NaN if there is none)."""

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
        """From 0 to 1: the chance that the answer is wrong, raised by the disagreement."""
        right = self.probabilities[np.arange(len(self.predicted)), self.predicted]
        return 1 - right * (1 - self.disagreement**2 / 4)


@dataclass(eq=False, kw_only=True)
class Reader(Estimator):
    """A method whose cases are `Post`s, or plain strings.

    Encoders are Hugging Face names or folders. `modality` hides texts or pictures from it, and `share` is
    how much of the training data it uses; both serve the paper's experiments.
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

    @abstractmethod
    def _learn(self, posts: list[Post], y: Ints, groups: Inputs) -> None: ...

    @abstractmethod
    def _read(self, posts: list[Post]) -> Reading: ...

    @abstractmethod
    def _arrays(self) -> Arrays: ...

    @abstractmethod
    def _take(self, arrays: Arrays) -> None: ...

    @property
    @abstractmethod
    def reads_text(self) -> bool: ...

    @property
    @abstractmethod
    def reads_pictures(self) -> bool: ...

    @property
    def picture_caution(self) -> str | None:
        """What must be said where posts have pictures."""
        return None if self.reads_pictures else "This model learned from no pictures, so they were not read."

    def read(self, posts: Iterable[Post | str]) -> Reading:
        """Each post's label, probabilities and uncertainty. `predict` gives the labels alone."""
        return self._read(self._visible(posts, self.reads_text, self.reads_pictures))

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        reading = self.read(X)
        return reading.predicted, reading.probabilities

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        names, unit = np.unique(groups, return_inverse=True)
        used = np.random.default_rng(self.seed).permutation(len(names))[unit] < self.share * len(names)
        posts = self._visible(X[used], self.modality != "picture", self.modality != "text")
        if len(posts) and not any(post.text or post.image for post in posts):
            raise InputError(
                f"No labelled post has a {self.modality} to learn from. Choose another --modality."
            )
        self.fingerprints_ = {}
        found = Counter(
            language(spelled_out(post.text)) for post in posts[:: len(posts) // 1000 + 1] if post.text
        )
        least = max(_LANGUAGE_ROWS, _LANGUAGE_SHARE * found.total())
        self.languages_ = sorted(code for code, rows in found.items() if code and rows >= least) or [ENGLISH]
        self._learn(posts, y[used], groups[used])

    @staticmethod
    def _visible(posts: Iterable[Post | str], text: bool, pictures: bool) -> list[Post]:
        return [Post(post.text if text else "", post.image if pictures else None) for post in as_posts(posts)]

    def _encoded(self, texts: list[str]) -> Vectors:
        return encode_texts(texts, self._same(self.encoder), prompt=PROMPT)

    def _same(self, name: str) -> str:
        """`name`, once it is known to be the very model that this one was fitted on."""
        if self.fingerprints_.setdefault(name, fingerprint(name)) != fingerprint(name):
            raise InputError(
                f'The encoder "{name}" has changed since this model was trained. Train it again.'
            )
        return name

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self._arrays(), {"fingerprints": self.fingerprints_, "languages": self.languages_}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.fingerprints_, self.languages_ = dict(facts["fingerprints"]), list(facts["languages"])
        self._take(arrays)


def present(posts: list[Post]) -> tuple[Mask, Mask]:
    """Which posts have text, and which a picture."""
    return np.array([bool(p.text) for p in posts], bool), np.array([bool(p.image) for p in posts], bool)
