"""Coders of utterances: one penalised softmax model, over features that differ from method to method."""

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
_AT_ONCE = 5000


@dataclass(eq=False, kw_only=True)
class Coder(Estimator):
    """Gives each utterance one label: a code, or one of the `combinations` of codes.

    A combination's score is the sum of its codes' scores, so that it learns from every use of them.
    `balance`, from 0 to 1, is how far rare labels are favoured. With `most_groups` it learns from
    no more than that many groups, drawn at random.
    """

    analysis: ClassVar[str] = "talk"
    ngram_weight: ClassVar[float] = 1.0

    layer: str = "code"
    rubric: Rubric | None = None
    combinations: Mapping[str, Sequence[str]] = field(default_factory=dict)
    balance: float = 0.0
    most_groups: int | None = None

    @abstractmethod
    def _dense(self, said: list[Utterance]) -> Vectors:
        """(utterances, features)."""

    def _counts(self, said: list[Utterance]) -> list[Any]:
        """Blocks of hashed n-gram counts."""
        texts = [one.text for one in said]
        return [hashed_ngrams(features.framed(texts)), hashed_ngrams(texts, characters=True)]

    def codes_of(self, label: str) -> Sequence[str]:
        return self.combinations.get(label, [label])

    @property
    def codes(self) -> list[str]:
        labels = self.labels_.tolist()
        return list(dict.fromkeys(code for label in labels if label != RARE for code in self.codes_of(label)))

    @property
    def may_give_none(self) -> bool:
        return not all(self.combinations.values())

    @property
    def membership(self) -> Vectors:
        """(labels, codes): which codes each label stands for."""
        codes, labels = self.codes, self.labels_.tolist()
        return np.array([[code in self.codes_of(label) for code in codes] for label in labels], np.float32)

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        used = self.labels_[y] != RARE
        if self.most_groups:
            used &= np.isin(
                groups, np.random.default_rng(self.seed).permutation(np.unique(groups))[: self.most_groups]
            )
        said, y = features.as_utterances(X[used]), y[used]
        if not said:
            raise InputError("Too few utterances share a code to learn from. Code more of them.")
        dense, counts = self._dense(said), self._counts(said)
        # What was said only once says nothing general, and may be a name.
        self.columns_ = [np.flatnonzero(np.bincount(block.indices) > 1).astype(np.int32) for block in counts]
        self.idf_ = [
            inverse_frequency(block)[kept] for block, kept in zip(counts, self.columns_, strict=True)
        ]
        self.mean_ = dense.mean(axis=0)
        sizes = np.bincount(y, minlength=len(self.labels_))
        seen = np.flatnonzero(sizes)
        self.weights_, bias = _softmax_fit(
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

    def _scores(self, said: list[Utterance]) -> Floats:
        width = len(self.mean_)
        by_code = (self._dense(said) - self.mean_) @ self.weights_[:width]
        by_code += self._sparse(self._counts(said), len(said)) @ self.weights_[width:]
        scores: Floats = (by_code @ self.membership.T + self.bias_).astype(float)
        return scores

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        from scipy.special import softmax

        said = features.as_utterances(X)
        parts = [self._scores(said[at : at + _AT_ONCE]) for at in range(0, len(said), _AT_ONCE)]
        probabilities = softmax(np.vstack([np.empty((0, len(self.bias_))), *parts]), axis=1)
        return probabilities.argmax(axis=1), probabilities

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays: Arrays = {"mean": self.mean_, "weights": self.weights_, "bias": self.bias_}
        for i, (kept, idf) in enumerate(zip(self.columns_, self.idf_, strict=True)):
            arrays |= {f"columns.{i}": kept, f"idf.{i}": idf}
        return arrays, {"blocks": len(self.columns_)}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.mean_, self.weights_, self.bias_ = arrays["mean"], arrays["weights"], arrays["bias"]
        self.columns_ = [arrays[f"columns.{i}"] for i in range(facts["blocks"])]
        self.idf_ = [arrays[f"idf.{i}"] for i in range(facts["blocks"])]


def _softmax_fit(dense: Vectors, sparse: Any, y: Ints, membership: Vectors) -> tuple[Vectors, Vectors]:
    """(features, codes) weights and each label's bias. scikit-learn cannot share weights between labels."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    (labels, codes), width, rows = membership.shape, dense.shape[1], np.arange(len(y))
    # Under one fixed penalty, a few hundred utterances would all get the commonest code.
    penalty = np.full(labels + (width + sparse.shape[1]) * codes, min(1.0, (len(y) / 10_000) ** 0.5))
    penalty[:labels] = 0.01

    def loss(flat: Floats) -> tuple[float, Floats]:
        bias, weights = flat[:labels].astype(np.float32), flat[labels:].astype(np.float32).reshape(-1, codes)
        logs = log_softmax((dense @ weights[:width] + sparse @ weights[width:]) @ membership.T + bias, axis=1)
        error = np.exp(logs)
        error[rows, y] -= 1
        by_code = error @ membership
        slope = np.concatenate([error.sum(axis=0), (dense.T @ by_code).ravel(), (sparse.T @ by_code).ravel()])
        return (penalty * flat) @ flat / 2 - logs[rows, y].sum(dtype=float), slope + penalty * flat

    start = np.zeros(len(penalty))
    start[:labels] = np.log(np.bincount(y) / len(y))
    options = {"maxiter": 200, "ftol": 1e-4, "maxcor": 5}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x.astype(np.float32)
    return best[labels:].reshape(-1, codes), best[:labels]


@dataclass(eq=False, kw_only=True)
class LengthCoder(Coder):
    """The control: it knows only how many words were said."""

    method: ClassVar[str] = "length"

    def _dense(self, said: list[Utterance]) -> Vectors:
        return features.lengths([one.text for one in said])

    def _counts(self, said: list[Utterance]) -> list[Any]:
        return []


@dataclass(eq=False, kw_only=True)
class TfidfCoder(Coder):
    """Word and letter n-grams of the utterance alone. It runs on the core install, in any language."""

    method: ClassVar[str] = "tfidf"

    def _dense(self, said: list[Utterance]) -> Vectors:
        return np.zeros((len(said), 0), np.float32)


@dataclass(eq=False, kw_only=True)
class ContextCoder(Coder):
    """The default: n-grams, cues and the encoder, with the utterances before and after."""

    method: ClassVar[str] = "context"

    encoder: str = MINILM

    def _dense(self, said: list[Utterance]) -> Vectors:
        texts = [[getattr(one, part) for one in said] for part in ("text", "before", "after")]
        own, before, after = np.split(self._meaning([text for part in texts for text in part]), 3)
        forms = [form(part) for part in texts for form in (features.lengths, features.question_marks)]
        links: list[Any] = [
            [(one.same_before, one.same_after, not one.before) for one in said],
            np.column_stack([(own * before).sum(axis=1), (own * after).sum(axis=1)]),
        ]
        meanings = [1.5 * own, 0.7 * before, 0.4 * after]
        return np.hstack(
            [*meanings, *(0.5 * form for form in forms), *links, 0.5 * features.cues(texts[0])],
            dtype=np.float32,
        )

    def _meaning(self, texts: list[str]) -> Vectors:
        """Unit vectors, and zero for an empty text."""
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
