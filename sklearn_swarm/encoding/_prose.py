"""Phrases and prose: how to recognise them, and their scores from hashed words.

The scores are a ridge regression. A model keeps the hashes of the terms that recur,
with their weights, and no text.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.feature_extraction.text import HashingVectorizer

from .._utils._typing import Array, Matrix
from ._categories import N_FOLDS, standardised

_WORDS = re.compile(r"(?<![^\W_])[^\W\d_]{2,}(?![^\W_])").findall

#: Text of more words than this is read by words and pairs of them. Shorter text is
#: read by runs of letters, which survive typing errors and abbreviations.
_LONG = 12
#: The commonest terms are kept, which bounds the size of a saved model.
_MAX_TERMS = 16_000
#: Scores, in the targets' deviations, times this stand out among many indicators.
_SCALE = 4
#: Penalties are tried in this order, until the scores out of fold get no better.
_ALPHAS = 12, 4, 1.3, 0.4


@dataclass
class Phrases:
    """A column's distinct `values`, and each row's `index` in them, -1 for a gap."""

    values: list[str]
    index: Array
    #: The values' hashed terms, which the encoder works out once.
    terms: dict[bool, Matrix] = field(default_factory=dict)

    @classmethod
    def of(cls, names: list[str | None], index: Array) -> "Phrases":
        """From names that may repeat or be None. Their order leaves no trace."""
        values = sorted({name for name in names if name is not None})
        places: dict[str | None, int] = {name: n for n, name in enumerate(values)}
        return cls(values, np.array([places.get(name, -1) for name in names])[index])


def is_prose(counts: Counter[str]) -> bool:
    """Whether the words of levels with these counts say more than the levels do.

    They do if new values keep coming, or if a few words make up many values.
    """
    step = len(counts) // 500 + 1
    sample = [level[:300].lower() for level in sorted(counts)[::step]]
    words = [_WORDS(level) for level in sample]
    if 2 * sum(len(word) for each in words for word in each) <= sum(map(len, sample)):
        return False
    uses = Counter(word for each in words for word in set(each))
    # A word that nearly all values share, as in "customer 17", tells none apart.
    useful = [n for n in uses.values() if n < 0.9 * len(sample)]
    n_lone = sum(count == 1 for count in counts.values())
    if n_lone >= max(20, counts.total() / 50):
        return 2 * sum(useful) >= len(sample)
    return len(counts) > 32 and sum(useful) >= max(1.5 * len(sample), 4 * len(useful))


def learn_words(
    phrases: Phrases, rows: Array, folds: Array, signals: Array, weights: Array
) -> dict[str, Any]:
    """Each term's weight for each signal, without each fold and then on average."""
    distinct, places = np.unique(phrases.index[rows], return_inverse=True)
    lengths = [phrases.values[n].count(" ") + 1 for n in distinct if n >= 0]
    by_word = sum(lengths) > _LONG * len(lengths)
    uses = np.bincount(_terms(phrases, by_word)[distinct].indices)
    terms = np.flatnonzero(uses > 1)
    terms = np.sort(terms[np.argsort(-uses[terms], kind="stable")[:_MAX_TERMS]])
    idf = (1 + np.log(len(distinct) / uses[terms])).astype(np.float32)
    words = {"by_word": by_word, "terms": terms.astype(np.int32), "idf": idf}
    # The rows that share a value are one row of the regression.
    merge = csr_array((weights / weights.mean(), (places, np.arange(len(rows)))))
    inside = np.repeat(folds[:, None] == np.arange(N_FOLDS), len(signals), axis=1)
    targets = np.tile(standardised(signals, weights).T, N_FOLDS)
    X, best, factor = _tf_idf(words, phrases, distinct), 0.0, 0.0
    coefs = np.zeros((len(terms), targets.shape[1]), np.float32)
    totals = np.array([merge @ ~inside, merge @ (targets * ~inside)], np.float32)
    for alpha in _ALPHAS:
        trial = _ridge(X, totals[0], totals[1], alpha, coefs)
        scores = (X @ trial)[places] * inside
        # The factor undoes the penalty's shrinking, and is 0 for useless text.
        covariance = max(weights @ np.vecdot(scores, targets), 0)
        stretch = covariance / (weights @ np.vecdot(scores, scores) or 1)
        if stretch * covariance <= best:
            break
        coefs, best, factor = trial, stretch * covariance, min(stretch, 10)
    by_fold = coefs.reshape(len(terms), N_FOLDS, len(signals)).swapaxes(0, 1)
    scaled = _SCALE * factor * by_fold
    return words | {"coefs": np.array([*scaled, scaled.mean(axis=0)], np.float16)}


def more_words(
    words: dict[str, Any] | None,
    phrases: Phrases,
    rows: Array,
    folds: Array,
    signals: Array,
    weights: Array,
) -> dict[str, Any]:
    """`words` after one more batch, whose regression starts from their scores."""
    if words is None:
        return learn_words(phrases, rows, folds, signals, weights)
    index, known = phrases.index[rows], words["terms"]
    uses = np.bincount(_terms(phrases, words["by_word"])[np.unique(index)].indices)
    new = np.setdiff1d(np.flatnonzero(uses > 1), known)[: _MAX_TERMS - len(known)]
    idf = np.r_[words["idf"], 1 + np.log(len(phrases.values) / uses[new])]
    words = words | {"terms": np.r_[known, new].astype("i4"), "idf": idf.astype("f4")}
    coefs = np.pad(np.hstack(words["coefs"][:-1]).astype("f4"), [(0, len(new)), (0, 0)])
    X, targets = _tf_idf(words, phrases, index), standardised(signals, weights).T
    used = np.unique(X.indices)
    outside = np.repeat(folds[:, None] != np.arange(N_FOLDS), len(signals), axis=1)
    shares = (outside * (weights / weights.mean())[:, None]).astype("f4")
    sums = shares * (_SCALE * np.tile(targets, N_FOLDS) - X @ coefs).astype("f4")
    coefs[used] += _ridge(X[:, used], shares, sums, _ALPHAS[3], 0 * coefs[used])
    each = np.hsplit(coefs, N_FOLDS)
    return words | {"coefs": np.array([*each, np.mean(each, axis=0)], np.float16)}


def word_scores(
    words: dict[str, Any], phrases: Phrases, rows: Array | slice, folds: Array | int
) -> Array:
    """A row of scores per signal, each from a regression that never saw its fold."""
    index = phrases.index[rows]
    folds = np.broadcast_to(folds, index.shape)
    scores = np.empty((len(index), words["coefs"].shape[2]))
    for fold in np.unique(folds):
        distinct, places = np.unique(index[folds == fold], return_inverse=True)
        coef = words["coefs"][fold].astype(np.float32)
        scores[folds == fold] = (_tf_idf(words, phrases, distinct) @ coef)[places]
    return scores.T


def _terms(phrases: Phrases, by_word: bool) -> csr_array:
    """Which hashed terms each value has. The last row, which is empty, is a gap's."""
    if by_word not in phrases.terms:
        vectoriser = HashingVectorizer(
            analyzer="word" if by_word else "char_wb",
            ngram_range=(1, 2) if by_word else (3, 4),
            token_pattern=r"\w+",
            n_features=2**18,
            binary=True,
            norm=None,
            alternate_sign=False,
            dtype=np.float32,
        )
        texts = (text.encode(errors="replace") for text in [*phrases.values, ""])
        phrases.terms[by_word] = csr_array(vectoriser.transform(texts))
    return phrases.terms[by_word]


def _tf_idf(words: dict[str, Any], phrases: Phrases, index: Array) -> csr_array:
    """The kept terms of some values, as rows of length 1."""
    rows = _terms(phrases, words["by_word"])[index][:, words["terms"]]
    lengths = np.sqrt(rows @ words["idf"] ** 2)
    rows.data = words["idf"][rows.indices] / lengths.repeat(np.diff(rows.indptr))
    return rows


def _ridge(
    X: csr_array, weights: Array, sums: Array, alpha: float, start: Array
) -> Array:
    """A regression for each column of `weights` and of the targets' weighted `sums`.

    They are solved as one system, so that each step reads `X` only twice.
    """
    right = X.T @ sums

    def product(flat: Array) -> Array:
        coefs = flat.reshape(right.shape)
        return X.T @ (weights * (X @ coefs)) + alpha * coefs

    system = LinearOperator((right.size, right.size), product, dtype=np.float32)
    solution, _ = cg(system, right.ravel(), start.ravel(), rtol=0.02, maxiter=40)
    return solution.reshape(right.shape)
