import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import expit, huber, softmax
from scipy.stats import norm
from sklearn import metrics

from sklearn_swarm import network as net
from sklearn_swarm.network import _heads as heads

FUNCTIONS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "logistic": expit,
    "squareplus": lambda x: (x + np.hypot(x, 2)) / 2,
    "softsign": lambda x: x / (1 + abs(x)),
}
rng = np.random.default_rng(0)
X, WEIGHTS = rng.normal(size=(30, 4)), rng.uniform(0.2, 2, 30)
LABELS, TARGETS = np.arange(30) % 3, np.float32(rng.normal(size=(30, 3))).astype(float)
BY_ROW = {"sample_weight": WEIGHTS}
#: The loss, its targets, its number of outputs, and its value from the output sums.
LOSSES = [
    (
        heads.SquaredError(),
        TARGETS,
        3,
        lambda s: metrics.mean_squared_error(TARGETS, s, **BY_ROW) / 2,
    ),
    (
        heads.AbsoluteError(),
        TARGETS,
        3,
        lambda s: metrics.mean_absolute_error(TARGETS, s, **BY_ROW),
    ),
    (
        heads.QuantileLoss(0.8),
        TARGETS,
        3,
        lambda s: metrics.mean_pinball_loss(TARGETS, s, alpha=0.8, **BY_ROW),
    ),
    (
        heads.HuberLoss(0.5),
        TARGETS,
        3,
        lambda s: np.average(huber(0.5, s - TARGETS).mean(axis=1), weights=WEIGHTS),
    ),
    (
        heads.QuantileLoss([0.8, 0.1]),
        TARGETS[:, :1],
        2,
        lambda s: (
            np.mean(
                [
                    metrics.mean_pinball_loss(
                        TARGETS[:, 0], column, alpha=level, **BY_ROW
                    )
                    for column, level in zip(s.T, [0.8, 0.1], strict=True)
                ]
            )
            # On normal noise, the least absolute error over the least pinball loss.
            * 2
            * norm.pdf(0)
            / norm.pdf(norm.ppf([0.8, 0.1])).mean()
        ),
    ),
    (
        heads.PoissonLoss(),
        LABELS[:, None] * 1.0,
        1,
        lambda s: metrics.mean_poisson_deviance(LABELS, np.exp(s), **BY_ROW) / 2,
    ),
    (
        heads.GammaLoss(),
        LABELS[:, None] + 1.0,
        1,
        lambda s: metrics.mean_gamma_deviance(LABELS + 1, np.exp(s), **BY_ROW) / 2,
    ),
    (
        heads.TweedieLoss(1.3),
        LABELS[:, None] * 1.0,
        1,
        lambda s: (
            metrics.mean_tweedie_deviance(LABELS, np.exp(s), power=1.3, **BY_ROW) / 2
        ),
    ),
    (
        heads.MultiLabelLogLoss(),
        TARGETS > 0,
        3,
        lambda s: sum(
            metrics.log_loss(TARGETS[:, n] > 0, expit(s[:, n]), **BY_ROW)
            for n in range(3)
        ),
    ),
    (
        heads.SoftmaxLogLoss(),
        LABELS,
        3,
        lambda s: metrics.log_loss(LABELS, softmax(s, axis=1), **BY_ROW),
    ),
    (
        heads.BinaryLogLoss(),
        LABELS % 2,
        1,
        lambda s: metrics.log_loss(LABELS % 2, expit(s), **BY_ROW),
    ),
    (
        heads.LogisticSquaredError(3),
        LABELS,
        3,
        lambda s: metrics.mean_squared_error(np.eye(3)[LABELS], expit(s), **BY_ROW) / 2,
    ),
]


def objective_of(network, loss, y, dense=True, penalised=False, root=False):
    def rows(part):
        if dense:
            return net.DenseRows(X[part], np.float64)
        return net.SparseRows(sparse.csr_array(X[part] + 1), np.ones(4))

    chunks = [
        net.Chunk(rows(part), loss.encode(y[part]), WEIGHTS[part])
        for part in (slice(0, 17), slice(17, 30))
    ]
    ridge = network.coefficient_mask().astype(float)
    objective = net.Objective(
        loss, chunks, net.Penalty(network, ridge, 1, X[:4], None, root)
    )
    return objective.penalised(3, 1.5) if penalised else objective


@pytest.mark.parametrize("activation", net.ACTIVATIONS)
@pytest.mark.parametrize(("loss", "y", "n_outputs", "expected"), LOSSES)
@pytest.mark.parametrize("hidden", [(), (5,), (5, 2)])
@pytest.mark.parametrize("dense", [True, False])
def test_losses_and_gradients_are_right(
    activation, loss, y, n_outputs, expected, hidden, dense
):
    network = net.Network([4, *hidden, n_outputs], activation)
    stack = np.random.default_rng(1).normal(0, 0.6, (3, network.n_weights))
    values = objective_of(network, loss, y, dense).losses(stack)
    for weights, value in zip(stack, values, strict=True):
        sums = X
        for depth, block in enumerate(network.blocks(weights)):
            sums = (FUNCTIONS[activation](sums) if depth else sums) @ block[
                :-1
            ] + block[-1]
        assert value == pytest.approx(expected(sums))
    plain = objective_of(network, loss, y, dense)
    together = plain.gradients(stack, plain.chunks)
    assert_allclose(together[0], values)
    assert_allclose(together[1][2], plain.loss_and_gradient(stack[2])[1], atol=1e-12)

    for root in False, True:
        objective = objective_of(network, loss, y, dense, True, root)
        value, gradient = objective.loss_and_gradient(stack[0])
        assert value == pytest.approx(objective.loss_of(stack[0]))
        assert_allclose(
            gradient, approx_fprime(stack[0], objective.loss_of), 1e-5, 1e-5
        )


def test_the_ridge_spares_the_intercepts():
    network = net.Network([2, 1], "relu")
    penalty = net.Penalty(network, 3 * network.coefficient_mask())
    assert penalty.values(np.array([[1, 2, 100.0]])) == 3 * (1 + 4) / 2


@pytest.mark.parametrize("activation", net.ACTIVATIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_activations_hold_on_many_and_extreme_sums(activation, dtype):
    sums = np.r_[np.linspace(-9, 9, 20_000), -1000, 1000].astype(dtype)
    expected, precision = FUNCTIONS[activation](sums), 4 * np.finfo(dtype).eps
    outputs = net.ACTIVATIONS[activation].apply(sums)
    assert_allclose(outputs, expected, precision, 4 * precision)
