"""Each library at its best. A contender returns `fit`, and `fit()` returns `predict`."""

from itertools import pairwise

import numpy as np

from benchmarks.problems import BoundedMedians, Reconstruction


def estimator(library, problem):
    """The same model in Rosenblatt or scikit-learn."""
    if library == "rosenblatt":
        from rosenblatt import Autoencoder, MLPClassifier, MLPRegressor, Perceptron

        perceptron = Perceptron(n_iter=problem.epochs, shuffle=True, random_state=0)
    else:
        from sklearn.linear_model import Perceptron
        from sklearn.neural_network import MLPClassifier

        perceptron = Perceptron(max_iter=problem.epochs, tol=None, random_state=0, n_jobs=-1)
    if problem.hidden is None:
        return perceptron
    settings = {"max_iter": problem.epochs, "alpha": 0, "random_state": 0}
    if problem.settings.get("solver") != "lbfgs":
        settings |= {"batch_size": problem.batch, "n_iter_no_change": problem.epochs}
    if isinstance(problem, Reconstruction):
        return Autoencoder(problem.hidden, **settings)
    if isinstance(problem, BoundedMedians):
        *hidden, output = problem.activations
        return MLPRegressor(
            problem.hidden, hidden, loss="quantile", output_activation=output, **settings
        )
    return MLPClassifier(problem.hidden, **settings | problem.settings)


def _fitter(library, problem, X, y, sample_weight=None):
    model = estimator(library, problem)

    def fit():
        model.fit(X, y, sample_weight=sample_weight)
        assert model.n_iter_ == problem.epochs, f"{library} stopped early"
        return getattr(model, "predict", lambda X: model.inverse_transform(model.transform(X)))

    return fit


def rosenblatt(problem, X, y):
    return _fitter("rosenblatt", problem, X, y)


def rosenblatt_weighted(problem, X, y):
    return _fitter("rosenblatt", problem, X, y, np.linspace(0.5, 1.5, len(y)))


def sklearn(problem, X, y):
    return _fitter("sklearn", problem, X, y)


def torch_network(problem, dtype):
    from torch import nn

    kinds = {"relu": lambda: nn.ReLU(inplace=True), "tanh": nn.Tanh, "logistic": nn.Sigmoid}
    network = nn.Sequential()
    for shape, name in zip(pairwise(problem.widths), problem.activations, strict=True):
        network.append(nn.Linear(*shape, dtype=dtype))
        network.extend([kinds[name]()] if name != "identity" else [])
    return network


def jax_outputs(activations, layers, values):
    from jax import nn

    kinds = {"relu": nn.relu, "tanh": nn.tanh, "logistic": nn.sigmoid, "identity": lambda z: z}
    for (weights, bias), name in zip(layers, activations, strict=True):
        values = kinds[name](values @ weights + bias)
    return values


def torch(problem, X, y):
    """Fused Adam, subnormals flushed, and no DataLoader."""
    import torch
    from torch.nn import functional

    torch.set_flush_denormal(True)
    rows = torch.as_tensor(X)
    labels = torch.as_tensor(y)
    labels = labels.to(rows.dtype)[:, None] if problem.loss == "binary" else labels
    criterion = {
        "binary": functional.binary_cross_entropy_with_logits,
        "softmax": functional.cross_entropy,
        "squared_error": functional.mse_loss,
        "quantile": functional.l1_loss,  # which is the median's
    }[problem.loss]

    def fit():
        torch.manual_seed(0)
        network = torch_network(problem, rows.dtype)
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        for _ in range(problem.epochs):
            for batch in torch.split(torch.randperm(problem.rows), problem.batch):
                criterion(network(rows[batch]), labels[batch]).backward()
                optimiser.step()
                optimiser.zero_grad()
        return lambda X: problem.answers(network(torch.as_tensor(X)).detach())

    return fit


def jax(problem, X, y):
    """The whole fit as one compiled scan, with compilation left out of the time."""
    import jax
    import optax

    jax.config.update("jax_enable_x64", problem.dtype == "float64")
    optimiser, spare = optax.adam(1e-3), -problem.rows % problem.batch
    on_device = jax.device_put((X, y))

    criterion = {
        "binary": lambda z, labels: optax.sigmoid_binary_cross_entropy(z[:, 0], labels),
        "softmax": optax.softmax_cross_entropy_with_integer_labels,
        "squared_error": lambda outputs, targets: optax.l2_loss(outputs, targets).sum(axis=1),
        "quantile": lambda outputs, targets: abs(outputs - targets).sum(axis=1),
    }[problem.loss]

    def objective(layers, batch, rows, labels):
        losses = criterion(jax_outputs(problem.activations, layers, rows[batch]), labels[batch])
        return losses.mean(where=batch >= 0) if spare else losses.mean()

    @jax.jit
    def descend(layers, batches, data):
        def step(state, batch):
            layers, moments = state
            changes, moments = optimiser.update(jax.grad(objective)(layers, batch, *data), moments)
            return (optax.apply_updates(layers, changes), moments), ()

        (layers, _), _ = jax.lax.scan(step, (layers, optimiser.init(layers)), batches)
        return layers

    def fit():
        rng, layers = np.random.default_rng(0), []
        for shape in pairwise(problem.widths):
            bound = np.sqrt(6 / sum(shape))
            layers.append(
                (rng.uniform(-bound, bound, shape).astype(X.dtype), np.zeros(shape[1], X.dtype))
            )
        orders = np.full((problem.epochs, problem.rows + spare), -1)  # −1 fills the last batch
        for order in orders:
            order[: problem.rows] = rng.permutation(problem.rows)
        layers = jax.block_until_ready(
            descend(layers, orders.reshape(-1, problem.batch), on_device)
        )
        return lambda X: problem.answers(jax_outputs(problem.activations, layers, X))

    return fit
