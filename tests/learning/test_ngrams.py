import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from groupwork.learning.ngrams import hashed_ngrams, inverse_frequency, tfidf


def test_hashed_tfidf_has_the_values_of_a_vocabulary_and_ignores_unseen_words():
    train, test = ["the lab was fun fun", "the exam was long", "Don\u2019t go"], ["The LAB was fun, zebra"]
    peer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(train)
    found = tfidf(hashed_ngrams(test), inverse_frequency(hashed_ngrams(train))).data
    np.testing.assert_allclose(np.sort(found[found > 0]), np.sort(peer.transform(test).data), atol=1e-6)
    assert (hashed_ngrams(["Don\u2019t go"]) != hashed_ngrams(["don't go"])).nnz == 0


def test_no_texts_and_broken_text():
    assert tfidf(hashed_ngrams([]), np.ones(2**16, np.float32)).shape == (0, 2**16)
    assert hashed_ngrams(["a\ud800"], characters=True).nnz == 6
