"""Run by .ci/run outside the checkout, where the package has no extra installed."""

from importlib.resources import files

from sklearn.datasets import load_iris, make_friedman1

import sklearn_swarm as swarm

assert "site-packages" in swarm.__file__
assert (files(swarm) / "py.typed").is_file()
iris, friedman = load_iris(return_X_y=True), make_friedman1(200, random_state=0)
for cls, data in [
    (swarm.ACORMLPClassifier, iris),
    (swarm.HACORMLPClassifier, iris),
    (swarm.PSOSelectiveEnsembleRegressor, friedman),
]:
    model = cls(random_state=0).fit(*data)
    assert model.score(*data) > 0.9
for extra, use in [
    ("plot", lambda: swarm.EnsembleSelectionDisplay.from_estimator(model)),
    ("progress", lambda: swarm.HACORMLPClassifier(verbose=1).fit(*iris)),
    ("onnx", lambda: __import__("sklearn_swarm.onnx")),
]:
    try:
        use()
    except ImportError as error:
        assert f"sklearn-swarm[{extra}]" in str(error)
    else:
        raise AssertionError(f"The extra {extra} was not asked for.")
print("The three main estimators run with no extra.")
