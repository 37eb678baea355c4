"""The models that code utterances: their base class, and the methods that `talk train` offers."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError
from groupwork.data.rubric import Rubric
from groupwork.learning.cache import Vectors
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.ngrams import hashed_ngrams, inverse_frequency, tfidf
from groupwork.learning.pretrained import fingerprint
from groupwork.learning.text import MINILM, encode_texts, unit_length
from groupwork.talk.coding import features
from groupwork.talk.coding.features import Utterance

RARE = "(rarer combination)"
_BATCH_SIZE = 5000


@dataclass(eq=False, kw_only=True)
class Coder(Estimator):
    """The base of the models that give each utterance a label. `X` holds `Utterance` objects or strings.

    Attributes:
        layer: The layer that the codes are written to.
        rubric: The rubric that the layer belongs to.
        combinations: The codes of each label that is not a single code: several at once, or none.
    """

    analysis: ClassVar[str] = "talk"

    layer: str = "code"
    rubric: Rubric | None = None
    combinations: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @abstractmethod
    def _logits(self, utterances: list[Utterance]) -> Floats:
        """(utterances, labels): the scores that a softmax turns into probabilities."""

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        from scipy.special import softmax

        utterances = features.as_utterances(X)
        batches = (utterances[at : at + _BATCH_SIZE] for at in range(0, len(utterances), _BATCH_SIZE))
        logits = np.vstack([np.empty((0, len(self.labels_))), *map(self._logits, batches)])
        probabilities = softmax(logits, axis=1)
        return probabilities.argmax(axis=1), probabilities

    def codes_of(self, label: str) -> Sequence[str]:
        """The codes that a label stands for."""
        return self.combinations.get(label, [label])

    @property
    def codes(self) -> list[str]:
        """Every code that this coder can give."""
        labels = self.labels_.tolist()
        return list(dict.fromkeys(code for label in labels if label != RARE for code in self.codes_of(label)))

    @property
    def may_give_none(self) -> bool:
        """Whether one of the labels means that an utterance has no code."""
        return not all(self.combinations.values())

    @property
    def membership(self) -> Vectors:
        """(labels, codes): 1 where a label includes a code."""
        codes, labels = self.codes, self.labels_.tolist()
        return np.array([[code in self.codes_of(label) for code in codes] for label in labels], np.float32)


@dataclass(eq=False, kw_only=True)
class LinearCoder(Coder):
    """Multinomial logistic regression on dense features and TF-IDF n-grams, which subclasses choose.

    A combination's logit is the sum of its codes' logits, so that it learns from every use of them.

    Attributes:
        balance: How far rare labels are favoured, from 0 (not at all) to 1 (as if all were equally common).
        most_groups: Learn from at most this many groups, drawn at random. It serves the learning curve.
    """

    ngram_weight: ClassVar[float] = 1.0

    balance: float = 0.0
    most_groups: int | None = None

    @abstractmethod
    def _dense(self, utterances: list[Utterance]) -> Vectors:
        """(utterances, features): all features but the n-grams."""

    def _counts(self, utterances: list[Utterance]) -> list[Any]:
        """Sparse matrices of hashed n-gram counts: by default one of words and one of characters."""
        texts = [one.text for one in utterances]
        return [hashed_ngrams(features.with_boundaries(texts)), hashed_ngrams(texts, characters=True)]

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        used = self.labels_[y] != RARE
        if self.most_groups:
            used &= np.isin(
                groups, np.random.default_rng(self.seed).permutation(np.unique(groups))[: self.most_groups]
            )
        utterances, y = features.as_utterances(X[used]), y[used]
        if not utterances:
            raise InputError("Too few utterances share a code to learn from. Code more of them.")
        dense, counts = self._dense(utterances), self._counts(utterances)
        # An n-gram that occurs only once teaches nothing general, and may be a name.
        self.columns_ = [np.flatnonzero(np.bincount(block.indices) > 1).astype(np.int32) for block in counts]
        self.idf_ = [
            inverse_frequency(block)[kept] for block, kept in zip(counts, self.columns_, strict=True)
        ]
        self.mean_ = dense.mean(axis=0)
        sizes = np.bincount(y, minlength=len(self.labels_))
        seen = np.flatnonzero(sizes)
        self.weights_, bias = _fit_softmax(
            dense - self.mean_, self._sparse(counts, len(y)), np.searchsorted(seen, y), self.membership[seen]
        )
        self.bias_ = np.full(len(sizes), -1e4, np.float32)
        self.bias_[seen] = bias - self.balance * np.log(sizes[seen])

    def _sparse(self, counts: list[Any], rows: int) -> Any:
        from scipy import sparse

        blocks = [
            tfidf(block[:, kept], idf)
            for block, kept, idf in zip(counts, self.columns_, self.idf_, strict=True)
        ]
        return (
            sparse.hstack([sparse.csr_matrix((rows, 0), dtype=np.float32), *blocks], "csr")
            * self.ngram_weight
        )

    def _logits(self, utterances: list[Utterance]) -> Floats:
        width = len(self.mean_)
        by_code = (self._dense(utterances) - self.mean_) @ self.weights_[:width]
        by_code += self._sparse(self._counts(utterances), len(utterances)) @ self.weights_[width:]
        logits: Floats = (by_code @ self.membership.T + self.bias_).astype(float)
        return logits

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays: Arrays = {"mean": self.mean_, "weights": self.weights_, "bias": self.bias_}
        for i, (kept, idf) in enumerate(zip(self.columns_, self.idf_, strict=True)):
            arrays |= {f"columns.{i}": kept, f"idf.{i}": idf}
        return arrays, {"blocks": len(self.columns_)}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.mean_, self.weights_, self.bias_ = arrays["mean"], arrays["weights"], arrays["bias"]
        self.columns_ = [arrays[f"columns.{i}"] for i in range(facts["blocks"])]
        self.idf_ = [arrays[f"idf.{i}"] for i in range(facts["blocks"])]


def _fit_softmax(dense: Vectors, sparse: Any, y: Ints, membership: Vectors) -> tuple[Vectors, Vectors]:
    """Fit L2-penalised softmax regression, and return the (features, codes) weights and each label's bias.

    scikit-learn is not used because it cannot share a code's weights among the labels that include it.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    (labels, codes), width, rows = membership.shape, dense.shape[1], np.arange(len(y))
    # Under one fixed penalty, a few hundred utterances would all get the commonest code.
    penalty = np.full(labels + (width + sparse.shape[1]) * codes, min(1.0, (len(y) / 10_000) ** 0.5))
    penalty[:labels] = 0.01

    def loss(flat: Floats) -> tuple[float, Floats]:
        bias, weights = flat[:labels].astype(np.float32), flat[labels:].astype(np.float32).reshape(-1, codes)
        log_p = log_softmax(
            (dense @ weights[:width] + sparse @ weights[width:]) @ membership.T + bias, axis=1
        )
        error = np.exp(log_p)
        error[rows, y] -= 1
        by_code = error @ membership
        gradient = np.concatenate(
            [error.sum(axis=0), (dense.T @ by_code).ravel(), (sparse.T @ by_code).ravel()]
        )
        return (penalty * flat) @ flat / 2 - log_p[rows, y].sum(dtype=float), gradient + penalty * flat

    start = np.zeros(len(penalty))
    start[:labels] = np.log(np.bincount(y) / len(y))
    options = {"maxiter": 200, "ftol": 1e-4, "maxcor": 5}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x.astype(np.float32)
    return best[labels:].reshape(-1, codes), best[:labels]


@dataclass(eq=False, kw_only=True)
class LengthCoder(LinearCoder):
    """The control: it knows only how many words were said."""

    method: ClassVar[str] = "length"

    def _dense(self, utterances: list[Utterance]) -> Vectors:
        return features.lengths([one.text for one in utterances])

    def _counts(self, utterances: list[Utterance]) -> list[Any]:
        return []


@dataclass(eq=False, kw_only=True)
class TfidfCoder(LinearCoder):
    """Word and letter n-grams of the utterance alone. It runs on the core install, in any language."""

    method: ClassVar[str] = "tfidf"

    def _dense(self, utterances: list[Utterance]) -> Vectors:
        return np.zeros((len(utterances), 0), np.float32)


@dataclass(eq=False, kw_only=True)
class CueCoder(LinearCoder):
    """Length, cue phrases and down-weighted word n-grams, for a coder that must carry to other subjects."""

    method: ClassVar[str] = "cues"
    ngram_weight: ClassVar[float] = 0.3

    def _dense(self, utterances: list[Utterance]) -> Vectors:
        texts = [one.text for one in utterances]
        return np.hstack([features.lengths(texts, 12), features.cues(texts)])

    def _counts(self, utterances: list[Utterance]) -> list[Any]:
        return [hashed_ngrams(features.with_boundaries([one.text.replace("?", "") for one in utterances]))]


@dataclass(eq=False, kw_only=True)
class ContextCoder(LinearCoder):
    """The default: n-grams, cue phrases, and sentence embeddings of the utterance and its two neighbours."""

    method: ClassVar[str] = "context"

    encoder: str = MINILM

    def _dense(self, utterances: list[Utterance]) -> Vectors:
        texts = [[getattr(one, part) for one in utterances] for part in ("text", "before", "after")]
        own, before, after = np.split(self._embeddings([text for part in texts for text in part]), 3)
        forms = [form(part) for part in texts for form in (features.lengths, features.question_marks)]
        links: list[Any] = [
            [(one.same_before, one.same_after, not one.before) for one in utterances],
            np.column_stack([(own * before).sum(axis=1), (own * after).sum(axis=1)]),
        ]
        embeddings = [1.5 * own, 0.7 * before, 0.4 * after]
        return np.hstack(
            [*embeddings, *(0.5 * form for form in forms), *links, 0.5 * features.cues(texts[0])],
            dtype=np.float32,
        )

    def _embeddings(self, texts: list[str]) -> Vectors:
        """Sentence embeddings of length 1, and zeros for an empty text."""
        return unit_length(encode_texts(texts, self.encoder) * np.array(list(map(bool, texts)))[:, None])

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = super().state()
        return arrays, facts | {"encoder": fingerprint(self.encoder)}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        if facts["encoder"] != fingerprint(self.encoder):
            raise InputError(
                f'This coder was fitted with another version of "{self.encoder}" than the one here. '
                "Install that version, or train the coder again."
            )
        super().restore(arrays, facts)
