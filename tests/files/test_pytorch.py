import copy
import io

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from support import problem, require_torch
from tabular import answers

from rosenblatt import (
    Autoencoder,
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TableRegressor,
    to_torch,
)
from rosenblatt.engine.activations import ACTIVATIONS

X, Y = problem()
RAW = X * 100 + 1e3


@pytest.fixture(scope="module")
def torch():
    return require_torch()


@pytest.fixture(scope="module")
def model():
    settings = {"residual": True, "dropout": 0.1, "max_iter": 5, "random_state": 0}
    return MLPClassifier((9, 9), **settings).fit(RAW.astype(np.float32), Y)


@pytest.fixture
def rows(torch):
    return torch.tensor(RAW, dtype=torch.float32)


def assert_answers_alike(torch, model, X):
    found, expected = to_torch(model)(torch.tensor(X)).detach().numpy(), answers(model, X)
    tolerance = 1e-5 if X.dtype == np.float32 else 1e-11
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_with_scaling_and_residual_blocks(torch, activation, dtype):
    model = MLPClassifier((9, 9, 9, 4), activation, residual=True, max_iter=30, random_state=0)
    assert_answers_alike(torch, model.fit(RAW.astype(dtype), Y), RAW.astype(dtype))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (MLPClassifier(max_iter=9, dropout=0.5), Y > 0),
        (MLPClassifier(max_iter=9), X[:, :2] > 0),
        (MLPClassifier((), loss="squared_error", max_iter=9), Y),
        (MLPClassifier(loss="squared_error", max_iter=9), Y > 0),
        (MLPRegressor(max_iter=9), X[:, 0]),
        (MLPRegressor(max_iter=9), X[:, :2]),
        (MLPRegressor(max_iter=9), X[:, :2] * 1000 + 1e5),
        (MLPRegressor(loss="poisson", max_iter=9), Y * 100),
        (MLPRegressor((5, 4), ("gelu", "tanh"), output_activation="relu", max_iter=9), Y * 100),
        (MLPRegressor(output_activation="logistic", max_iter=9), Y / 2),
        (Autoencoder((6, 2), "tanh", max_iter=9), None),
        (Autoencoder(1, max_iter=9), None),
        (Perceptron(0.1), np.where(Y > 0, "yes", "no")),
        (Perceptron(keep="average"), Y),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_every_kind_of_output(torch, model, y):
    assert_answers_alike(torch, model.fit(X, y), X)


def test_edited_weights_and_layers_without_biases(torch):
    model = MLPRegressor((2,), fit_intercept=[False, True], max_iter=3).fit(X, X[:, 0])
    model.coefs_[0][0, 0] = 7
    assert_answers_alike(torch, model, X)
    assert list(to_torch(model).state_dict()) == ["linear1.weight", "head.weight", "head.bias"]


def test_it_owns_its_weights_and_trains_on_logits(torch, model, rows):
    before, seed = model.predict_proba(RAW), torch.get_rng_state()
    module = to_torch(model)
    assert torch.equal(seed, torch.get_rng_state())
    torch.testing.assert_close(module[:-1](rows).softmax(1), module(rows))

    def loss():
        return torch.nn.functional.cross_entropy(module[:-1](rows), torch.tensor(Y))

    start, optimiser = loss().item(), torch.optim.Adam(module.parameters(), 0.02)
    module.train()
    assert not torch.equal(module(rows), module(rows))
    for _ in range(60):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
    module.eval()
    assert loss().item() < start / 2
    assert all(each.grad.any() for each in module.parameters())
    module.scale.shift.zero_()
    np.testing.assert_array_equal(model.predict_proba(RAW), before)


def test_it_is_saved_copied_converted_and_exported(torch, model, rows):
    module = to_torch(model)
    torch.save(module, whole := io.BytesIO())
    torch.save(module.state_dict(), weights := io.BytesIO())
    restored = to_torch(copy.deepcopy(model).fit(X.astype(np.float32) * 50, Y[::-1]))
    restored.load_state_dict(torch.load(io.BytesIO(weights.getvalue())))
    exported = torch.export.export(module, (rows[:5],), dynamic_shapes=[{0: torch.export.Dim("n")}])
    loaded = torch.load(io.BytesIO(whole.getvalue()), weights_only=False)
    for twin in (loaded, restored, copy.deepcopy(module), exported.module()):
        assert torch.equal(twin(rows), module(rows))
    expected = module(rows).double()
    torch.testing.assert_close(module.double()(rows.double()), expected, atol=1e-5, rtol=0)


@pytest.mark.usefixtures("torch")
def test_what_cannot_be_converted(model):
    for other in (TableRegressor(model="linear").fit(X, X[:, 0]), make_pipeline(model)):
        with pytest.raises(TypeError, match=f"not a {type(other).__name__}.* to_onnx"):
            to_torch(other)
    with pytest.raises(NotFittedError):
        to_torch(MLPRegressor())
