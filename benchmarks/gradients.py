"""`input_gradients`, beside automatic differentiation of the same network."""

import numpy as np

from benchmarks import contenders, report, trials
from benchmarks.problems import Problem
from benchmarks.races import beside_peers
from benchmarks.turns import race

CASES = [
    (Problem(100_000, 20, 2, (100, 50)), 1),
    (Problem(100_000, 20, 2, (100, 50)), 100_000),
    (Problem(2000, 784, 10, (256,)), 2000),
]


def _torch(problem, model):
    import torch

    network = contenders.torch_network(problem, torch.float32).requires_grad_(False)
    for layer, weights, bias in zip(network[::2], model.coefs_, model.intercepts_, strict=True):
        layer.weight[...], layer.bias[...] = torch.as_tensor(weights.T), torch.as_tensor(bias)

    def gradients(X):
        rows = torch.as_tensor(X).requires_grad_()
        z = network(rows)
        totals = (z.softmax(1) if problem.classes > 2 else z.sigmoid()).sum(0)
        each = [torch.autograd.grad(total, rows, retain_graph=True)[0] for total in totals]
        return torch.stack(each, 1).numpy()

    return gradients


def _jax(problem, model):
    import jax

    layers = jax.device_put(list(zip(model.coefs_, model.intercepts_, strict=True)))
    squash = jax.nn.softmax if problem.classes > 2 else jax.nn.sigmoid

    def probabilities(row):
        return squash(contenders.jax_outputs(problem.activations, layers, row))

    compiled = jax.jit(jax.vmap(jax.jacrev(probabilities)))
    return lambda X: np.asarray(compiled(X))


def _trial(library, problem, rows):
    from rosenblatt import MLPClassifier

    X, y = problem.data()
    model = MLPClassifier(problem.hidden, max_iter=1, random_state=0).partial_fit(X, y, None, y)
    make = {"torch": _torch, "jax": _jax}.get(library, lambda *_: model.input_gradients)
    gradients = make(problem, model)
    np.testing.assert_allclose(
        gradients(X[:9]).ravel(), model.input_gradients(X[:9]).ravel(), 0, 1e-5
    )
    return trials.on_batches(gradients, X, rows)


def input_gradients(options):
    heats = {
        f"{problem.shape}, {'one row' if rows == 1 else f'{rows:,} rows'}": beside_peers(
            _trial, problem, rows, peers=("torch", "jax")
        )
        for problem, rows in CASES
    }
    return report.speed_table(race(heats, options.rounds or 5))
