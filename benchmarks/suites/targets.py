"""Counts, amounts and quantiles beside boosting, and several labels beside the MLP."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_digits, make_multilabel_classification
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.preprocessing import OrdinalEncoder

import sklearn_swarm as swarm

from ..datasets import Dataset, generated, raw_tables, text_columns
from ..measure import Options, Split, geometric_mean, raw_split, seeded
from ..rivals import boosters
from ..rivals.scikit_learn import mlp_classifier
from .tables import ours

OURS = {"h-ACO_R": "HACORMLP", "SCG": "SCGMLP"}
LEVELS = [0.05, 0.5, 0.95]
POWER = 1.5
#: The tables whose targets are counts. Other positive targets are taken for amounts.
COUNTS = {"bike_sharing", "doctor_visits", "pol"}
_DEVIANCES = {
    "poisson": metrics.mean_poisson_deviance,
    "gamma": metrics.mean_gamma_deviance,
}


def run(options: Options) -> Iterator[dict]:
    most = 300 if options.quick else 5000
    for data, loss, exposure in options.some(_regressions(options)):
        split = raw_split(data, 0, most)
        weights = exposure[split.X.index], exposure[split.X_test.index]
        yield from _deviances(data.name, split, loss, *weights)
        if np.ptp(exposure) == 0 or options.quick:
            yield from _quantiles(data.name, split)
    yield from _tweedie(options)
    for data in options.some(_label_sets()):
        split = raw_split(data, 0, most)
        models = {k: getattr(swarm, v + "Classifier")() for k, v in OURS.items()}
        for name, model in (models | {"MLP": mlp_classifier()}).items():
            model = seeded(model, 0).fit(split.X, split.y)
            row = {"loss": "labels", "data": data.name, "model": name}
            yield row | {"accuracy": model.score(split.X_test, split.y_test)}


def _regressions(options: Options) -> Iterator[tuple[Dataset, str, np.ndarray]]:
    """Each data set, the loss that suits it, and its rows' exposures."""
    data, rng = generated(15_000, n_levels=40), np.random.default_rng(1)
    mean, exposure = np.exp(0.3 * data.y.clip(-5, 7)), rng.uniform(0.1, 2, len(data.y))
    rates = rng.poisson(0.3 * mean * exposure) / exposure
    yield data._replace(name="generated claims", y=rates), "poisson", exposure
    amounts = rng.gamma(2, 500 * mean)
    yield data._replace(name="generated amounts", y=amounts), "gamma", exposure**0
    for data in raw_tables(options.tables, 0) if options.tables else ():
        if not data.classifies:
            amount = data.name not in COUNTS and data.y.min() > 0
            yield data, "gamma" if amount else "poisson", np.ones(len(data.y))


def _tweedie(options: Options) -> Iterator[dict]:
    """Each policy's total of claims, which is 0 for most of them."""
    data, rng = generated(60_000, n_levels=40), np.random.default_rng(2)
    risk = np.exp(0.3 * data.y.clip(-5, 7))
    for n_rows, rate in options.some([(8000, 0.3), (8000, 0.05), (30_000, 0.1)]):
        counts = rng.poisson(rate * risk)
        claims = data._replace(y=rng.gamma(2 * counts, 500 * risk**0.5))
        split = raw_split(claims, 0, 300 if options.quick else n_rows, 30_000)
        params = {"objective": "tweedie", "tweedie_variance_power": POWER}
        entrants = {
            "LightGBM": boosters.light_gbm(claims, split, 0, **params),
            "Tuned LightGBM": boosters.light_gbm(claims, split, 0, True, **params),
        }
        for name in "h-ACO_R", "SCG", "Ensemble":
            model = ours(name, claims, 0, options)
            entrants[name] = model.set_params(loss="tweedie", power=POWER), split
        label = f"{len(split.y):,} rows, {np.mean(counts == 0):.0%} zeros"
        for name, (model, (X, y, X_test, y_test)) in entrants.items():
            means = model.fit(X, y).predict(X_test)
            yield {
                "loss": "tweedie",
                "data": label,
                "model": name,
                "deviance": metrics.mean_tweedie_deviance(y_test, means, power=POWER),
                "total": model.predict(X).sum() / y.sum(),
                "test_total": means.sum() / y_test.sum(),
            }


def _label_sets() -> Iterator[Dataset]:
    for n_rows, n_labels in (1000, 5), (4000, 10):
        X, y = make_multilabel_classification(
            n_rows, 40, n_classes=n_labels, random_state=1
        )
        yield Dataset(f"{n_labels} topics", pd.DataFrame(X), y, True)
    X, y = load_digits(return_X_y=True, as_frame=True)
    facts = np.c_[y % 2, y > 4, y.isin([2, 3, 5, 7]), y.isin([0, 6, 8, 9])]
    yield Dataset("4 facts about digits", X, facts, True)


def _ours(**params: Any) -> dict[str, Any]:
    return {
        name: getattr(swarm, stem + "Regressor")(random_state=0, **params)
        for name, stem in OURS.items()
    }


def _boost(split: Split, weights: Any = None, **params: Any) -> np.ndarray:
    """Boosting's predictions, with text as its own kind of category."""
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=250
    )
    text = text_columns(split.X)
    coder = ColumnTransformer([("text", codes, text)], remainder="passthrough")
    model = HistGradientBoostingRegressor(
        categorical_features=list(range(len(text))) or None, random_state=0, **params
    )
    model.fit(coder.fit_transform(split.X), split.y, sample_weight=weights)
    return model.predict(coder.transform(split.X_test))


def _deviances(
    data: str, split: Split, loss: str, weights: np.ndarray, test_weights: np.ndarray
) -> Iterator[dict]:
    made = {
        name: model.fit(split.X, split.y, weights).predict(split.X_test)
        for name, model in _ours(loss=loss).items()
    }
    for name, means in (made | {"boosting": _boost(split, weights, loss=loss)}).items():
        error = _DEVIANCES[loss](split.y_test, means, sample_weight=test_weights)
        yield {"loss": loss, "data": data, "model": name, "error": error}


def _quantiles(data: str, split: Split) -> Iterator[dict]:
    made = {
        name: model.fit(split.X, split.y).predict(split.X_test).T
        for name, model in _ours(loss="quantile", quantile=LEVELS).items()
    }
    made["boosting"] = [_boost(split, loss="quantile", quantile=q) for q in LEVELS]
    y = split.y_test
    for name, columns in made.items():
        losses = [
            metrics.mean_pinball_loss(y, column, alpha=level)
            for column, level in zip(columns, LEVELS, strict=True)
        ]
        row = {"loss": "pinball", "data": data, "model": name, "error": np.mean(losses)}
        yield row | {"covered": np.mean((columns[0] <= y) & (y <= columns[-1]))}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    errors = results.pivot_table("error", ["loss", "data"], "model", sort=False)
    ratios = errors[[*OURS]].div(errors.boosting, axis=0)
    for loss, rows in ratios.copy().groupby("loss"):
        ratios.loc[(loss, "geometric mean"), :] = geometric_mean(rows)
    covered = results.pivot_table("covered", "data", "model", sort=False)
    quantiles = ratios.loc["pinball"].join(100 * covered.add_suffix(", % covered"))
    deviances = ratios.drop(index="pinball", level="loss")
    claims = results[results.loss == "tweedie"].set_index(["data", "model"])
    rival = claims.deviance.groupby("data").transform("first")
    tweedie = {
        "Deviance / LightGBM's": claims.deviance / rival,
        "Total, training rows": claims.total.map("{:.3f}".format),
        "Total, test rows": claims.test_total.map("{:.3f}".format),
    }
    return {
        "targets-tweedie": pd.DataFrame(tweedie),
        "targets-deviance": deviances.sort_index(level=0, sort_remaining=False),
        "targets-quantiles": quantiles,
        "targets-labels": results.pivot_table("accuracy", "data", "model", sort=False),
    }
