"""The networks' counts, amounts, quantiles and several labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.stats import norm
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_gamma_deviance, mean_poisson_deviance
from sklearn.multioutput import MultiOutputClassifier

from sklearn_swarm import HACORMLPClassifier, SCGMLPRegressor
from tests.helpers import CLASSIFIERS, NETWORKS, quick

REGRESSORS = [cls for cls in NETWORKS if cls not in CLASSIFIERS]


def policies(n_rows=3000):
    """A raw table, with text and gaps, and each row's true mean."""
    rng = np.random.default_rng(0)
    age, kind = rng.uniform(20, 80, n_rows), rng.choice(["van", "car", "bike"], n_rows)
    mean = np.exp((50 - age) / 30 + (kind == "bike"))
    return pd.DataFrame({"age": age, "kind": np.where(kind == "van", None, kind)}), mean


@pytest.mark.parametrize("cls", REGRESSORS)
def test_poisson_rates_are_weighted_by_exposure(cls):
    (X, mean), rng = policies(), np.random.default_rng(1)
    long = rng.random(len(X)) < 0.5
    exposure = np.where(long, 3.0, 1.0)
    y = rng.poisson(mean * np.where(long, 1, 5) * exposure) / exposure
    model = cls(loss="poisson", random_state=0).fit(X, y, exposure)
    rates = pickle.loads(pickle.dumps(model)).predict(X)
    assert np.median(abs(rates / (2 * mean) - 1)) < 0.1  # unweighted, it is 3 * mean
    assert model.predict(X.assign(age=1e6)).min() > 0


@pytest.mark.parametrize("cls", REGRESSORS)
def test_gamma_means_are_right_in_proportion_on_any_scale(cls):
    X, mean = policies()
    y = np.random.default_rng(1).gamma(2, 1e7 * mean / 2)
    made = cls(loss="gamma", random_state=0).fit(X, y).predict(X)
    assert np.median(abs(made / (1e7 * mean) - 1)) < 0.08


@pytest.mark.parametrize(
    ("loss", "deviance"),
    [("poisson", mean_poisson_deviance), ("gamma", mean_gamma_deviance)],
)
def test_the_training_loss_is_half_of_scikit_learns_deviance(loss, deviance):
    X, mean = policies(200)
    y = np.random.default_rng(1).gamma(2, mean)
    model = quick(SCGMLPRegressor, loss=loss, alpha=0.0, scale_target=False).fit(X, y)
    assert model.loss_ == pytest.approx(deviance(y, model.predict(X)) / 2, rel=1e-3)
    assert model.out_activation_ == "exp"


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(("loss", "bad"), [("poisson", -1.0), ("gamma", 0.0)])
def test_a_target_outside_the_domain_is_refused_unless_it_has_no_weight(
    method, loss, bad
):
    X, y = policies(50)
    y[7] = bad
    fit = getattr(quick(SCGMLPRegressor, loss=loss), method)
    with pytest.raises(ValueError, match=loss):
        fit(X, y)
    assert np.isfinite(fit(X, y, 1.0 * (y > 0)).predict(X)).all()


@pytest.mark.parametrize("cls", REGRESSORS)
def test_quantiles_come_in_the_order_given_and_never_cross(cls):
    (X, mean), levels = policies(), [0.9, 0.1, 0.5]
    y = np.random.default_rng(1).normal(3 * mean, mean)
    model = cls(loss="quantile", quantile=levels, random_state=0).fit(X, y)
    truth = mean[:, None] * (3 + norm.ppf(levels))
    assert (np.median(abs(model.predict(X) / truth - 1), axis=0) < 0.12).all()
    model.intercepts_[-1][1] += 5  # so that the raw outputs do cross
    high, low, middle = model.predict(X).T
    assert ((low <= middle) & (middle <= high)).all()


@pytest.mark.parametrize("cls", [cls for cls in NETWORKS if cls in CLASSIFIERS])
def test_several_labels_get_a_probability_each(cls):
    X, _ = policies(600)
    y = np.c_[X.age > 40, X.kind == "bike", X.age > 60, X.age < 0].astype(int)
    model = cls(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.93
    assert_array_equal(model.predict(X), model.predict_proba(X) > 0.5)
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    assert (model.classes_.tolist(), model.n_outputs_) == ([0, 1, 2, 3], 4)


def test_sparse_labels_are_learnt_as_well_as_by_a_linear_model_each():
    X, y = make_multilabel_classification(2000, random_state=0)
    ours = HACORMLPClassifier(random_state=0).fit(X[:1000], csr_array(y[:1000]))
    lines = MultiOutputClassifier(LogisticRegression(max_iter=1000))
    lines.fit(X[:1000], y[:1000])
    assert ours.score(X[1000:], y[1000:]) > lines.score(X[1000:], y[1000:])


def test_columns_of_classes_are_not_taken_for_labels():
    X, _ = policies(30)
    with pytest.raises(ValueError, match="MultiOutputClassifier"):
        HACORMLPClassifier().fit(X, np.arange(60).reshape(30, 2) % 3)
