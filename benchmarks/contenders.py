"""Each library at its best. A contender returns `fit`, and `fit()` returns `predict`."""

from itertools import pairwise

import numpy as np


def estimator(library, problem):
    """The same model in Rosenblatt or scikit-learn."""
    if library == "rosenblatt":
        from rosenblatt import MLPClassifier, Perceptron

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
    return MLPClassifier(problem.hidden, **settings | problem.settings)


def _fitter(library, problem, X, y, sample_weight=None):
    model = estimator(library, problem)

    def fit():
        model.fit(X, y, sample_weight=sample_weight)
        assert model.n_iter_ == problem.epochs, f"{library} stopped early"
        return model.predict

    return fit


def rosenblatt(problem, X, y):
    return _fitter("rosenblatt", problem, X, y)


def rosenblatt_weighted(problem, X, y):
    return _fitter("rosenblatt", problem, X, y, np.linspace(0.5, 1.5, len(y)))


def sklearn(problem, X, y):
    return _fitter("sklearn", problem, X, y)


def _choose(logits):
    logits = np.asarray(logits)
    return (logits[:, 0] > 0) * 1 if logits.shape[1] == 1 else logits.argmax(axis=1)


def torch(problem, X, y):
    """Fused Adam, subnormals flushed, and no DataLoader."""
    import torch
    from torch.nn import functional

    torch.set_flush_denormal(True)
    rows = torch.as_tensor(X)
    if problem.classes == 2:
        labels, criterion = (
            torch.as_tensor(y).to(rows.dtype)[:, None],
            functional.binary_cross_entropy_with_logits,
        )
    else:
        labels, criterion = torch.as_tensor(y), functional.cross_entropy

    def fit():
        torch.manual_seed(0)
        network = torch.nn.Sequential()
        for inputs, units in pairwise(problem.widths):
            network.extend(
                [torch.nn.Linear(inputs, units, dtype=rows.dtype), torch.nn.ReLU(inplace=True)]
            )
        network.pop(-1)
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        for _ in range(problem.epochs):
            for batch in torch.split(torch.randperm(problem.rows), problem.batch):
                criterion(network(rows[batch]), labels[batch]).backward()
                optimiser.step()
                optimiser.zero_grad()
        return lambda X: _choose(network(torch.as_tensor(X)).detach())

    return fit


def jax(problem, X, y):
    """The whole fit as one compiled scan, with compilation left out of the time."""
    import jax
    import optax

    jax.config.update("jax_enable_x64", problem.dtype == "float64")
    optimiser, spare = optax.adam(1e-3), -problem.rows % problem.batch
    on_device = jax.device_put((X, y))

    def logits(layers, values):
        for index, (weights, bias) in enumerate(layers):
            values = (jax.nn.relu(values) if index else values) @ weights + bias
        return values

    def objective(layers, batch, rows, labels):
        z = logits(layers, rows[batch])
        if problem.classes == 2:
            losses = optax.sigmoid_binary_cross_entropy(z[:, 0], labels[batch])
        else:
            losses = optax.softmax_cross_entropy_with_integer_labels(z, labels[batch])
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
        return lambda X: _choose(logits(layers, X))

    return fit
