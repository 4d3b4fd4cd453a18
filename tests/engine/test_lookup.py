"""Looking a table's rows up, against the same network on their expanded features."""

import numpy as np
import pandas as pd
import pytest

from rosenblatt import TableEncoder
from rosenblatt.engine.losses import Loss
from rosenblatt.engine.network import Network
from rosenblatt.tables.plain_encoder import expanded
from rosenblatt.training.datasets import InMemory, Rows, Selection
from rosenblatt.training.loop import train
from rosenblatt.training.network import NetworkLearner
from rosenblatt.training.prediction import predict_blocks
from rosenblatt.training.scaling import Scaling
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State

DTYPE = np.dtype(np.float32)


def draw(seed):
    """An encoder, the compact features of rows that it partly has not seen, and a network."""
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([90, 400, 1500]))
    columns = {
        "skewed": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(0, 2, rows)),
        "two": rng.integers(2, size=rows),
        "smooth": rng.standard_normal(rows),
        "when": pd.to_datetime(rng.integers(10**8, size=rows), unit="s"),
        "level": rng.choice([f"k{each}" for each in range(70)], rows),
        "words": [" ".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(rows)],
    }
    table = pd.DataFrame(columns)[rng.permutation(list(columns))[: rng.integers(1, 7)]]
    encoder = TableEncoder().fit(table[: rows * 3 // 4])
    X = encoder.compact(encoder.values_of(table))
    widths = (X.shape[1], int(rng.choice([1, 5, 16, 100, 128, 200])), 7, 1)
    state = State.blank(
        Network(widths, ("tanh",) * 2, Loss("squared_error"), (True,) * 3, False, DTYPE), seed
    )
    state.randomise()
    sizes = [each.width for each in encoder.columns_in_feature_order()]
    gains = np.repeat(rng.uniform(0.2, 1.5, len(sizes)), sizes)
    state.input_scaling, state.mean_weight = Scaling.of(0 * gains, gains, DTYPE, False), 1.0
    return encoder, X, state


def trained(state, X, targets, lasso=None, **settings):
    dataset = InMemory(Rows(X, targets.astype(DTYPE)[:, None]))
    learner = NetworkLearner(
        state.copy(), Settings(**settings), dataset, Selection(dataset.rows), None, False
    )
    learner.rule = learner.rule._replace(group_lasso=lasso)
    train([learner], dataset)
    return learner.state


@pytest.mark.parametrize("seed", range(12))
def test_outputs_and_steps_are_those_of_the_features(seed):
    _, X, state = draw(seed)
    outputs = (
        np.vstack([each for _, each in predict_blocks(state, rows, "identity", 1)])
        for rows in (X, expanded(X))
    )
    np.testing.assert_allclose(*outputs, atol=2e-5)

    # With no momentum and no penalty, a level that is absent does not move either way.
    targets = np.random.default_rng(seed).standard_normal(X.shape[0])
    plain = {"solver": "sgd", "momentum": 0, "alpha": 0, "learning_rate_init": 0.02, "max_iter": 2}
    after = [
        trained(state, rows, targets, batch_size=[7, 300][seed % 2], **plain)
        for rows in (X, expanded(X))
    ]
    assert abs(after[0].layers[0][0] - state.layers[0][0]).max() > 1e-4
    np.testing.assert_allclose(after[0].parameters, after[1].parameters, atol=2e-5)


def test_a_level_that_does_not_occur_is_not_touched():
    table = pd.DataFrame({"level": list("abc") * 50})
    encoder = TableEncoder().fit(table)
    X = encoder.compact(encoder.values_of(table[table["level"] != "b"]))
    state = State.blank(
        Network((3, 8, 1), ("relu",), Loss("squared_error"), (True,) * 2, False, DTYPE), 0
    )
    state.randomise()
    after = trained(state, X, np.arange(100) % 2, max_iter=3, weight_decay=0.5)
    assert (after.layers[0][0] != state.layers[0][0]).all(axis=1).tolist() == [True, False, True]


def test_the_lasso_silences_a_feature_of_noise_and_keeps_one_that_matters():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(4000, 2))).add_prefix("x")
    encoder = TableEncoder().fit(table)
    X = encoder.compact(encoder.values_of(table))
    state = State.blank(
        Network((2, 16, 1), ("tanh",), Loss("squared_error"), (True,) * 2, False, DTYPE), 0
    )
    state.randomise()
    targets = table["x0"].to_numpy() + 0.3 * np.random.default_rng(1).standard_normal(4000)

    def sizes(lasso):
        after = trained(
            state, X, targets, lasso, max_iter=20, batch_size=100, learning_rate_init=0.01
        )
        return np.linalg.norm(after.layers[0][0], axis=1)

    (_, free), (useful, noise) = sizes(None), sizes(np.full(2, 0.3 / 0.01))
    assert noise < free / 10
    assert useful > 10 * noise
