import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sklearn_swarm import TableEncoder

RNG = np.random.default_rng(0)
FILLERS = ["".join(RNG.choice([*"abcdefghilmnoprstu"], 6)) for _ in range(300)]
VERDICTS = ["dreadful", "passable", "splendid"]


def reviews(n_words, n_rows=900):
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=n_rows)
    words = np.c_[rng.choice(FILLERS, (n_rows, n_words)), np.array(VERDICTS)[y]]
    return pd.DataFrame({"review": [*map(" ".join, rng.permuted(words, axis=1))]}), y


@pytest.mark.parametrize("n_words", [2, 20])
def test_words_count_in_values_that_fit_did_not_see(n_words):
    X, y = reviews(n_words)
    model = make_pipeline(TableEncoder(), LogisticRegression()).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.97
    saved = pickle.dumps(model)
    assert not any(word.encode() in saved for word in VERDICTS + FILLERS)


def test_a_training_rows_scores_do_not_know_its_target():
    X, y = reviews(20)
    noise = np.random.default_rng(2).normal(size=len(y))
    encoder = TableEncoder().set_output(transform="pandas")
    scores = encoder.fit_transform(X, y + noise)["review word score"]
    assert np.corrcoef(scores, y)[0, 1] > 0.6
    assert np.corrcoef(scores, noise)[0, 1] < 0.12
    assert np.corrcoef(encoder.transform(X)["review word score"], noise)[0, 1] > 0.2


def test_odd_cells_are_scored_alike_in_any_batch():
    X, y = reviews(2)
    encoder = TableEncoder().fit(X, y)
    cells = [None, "", "?", "SPLENDID \ud800", "splendid " * 20_000, *X["review"][:80]]
    batch = pd.DataFrame({"review": pd.Series(cells, dtype=object)})
    encoded = encoder.transform(batch)
    assert np.isfinite(encoded).all()
    assert_allclose(
        [encoder.transform(batch[n : n + 1])[0] for n in range(6)], encoded[:6]
    )


def test_each_distinct_value_is_vectorised_once(monkeypatch):
    texts, transform = [], HashingVectorizer.transform

    def spy(self, documents):
        documents = [*documents]
        texts.extend(documents)
        return transform(self, documents)

    monkeypatch.setattr(HashingVectorizer, "transform", spy)
    X, y = reviews(2, 300)
    TableEncoder().fit_transform(pd.concat([X, X[:100]]), np.r_[y, y[:100]])
    assert len(texts) == X["review"].nunique() + 1  # and an empty one for gaps
