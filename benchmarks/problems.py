"""The shapes that are timed, and their data."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from benchmarks import real_data


@dataclass(frozen=True)
class Problem:
    """`hidden` is None for a perceptron. `words` makes the rows sparse, with so many entries."""

    rows: int
    columns: int
    classes: int
    hidden: tuple[int, ...] | None = None
    batch: int = 200
    epochs: int = 10
    dtype: str = "float32"
    words: int = 0
    settings: dict = field(default_factory=dict)

    @property
    def widths(self):
        return (self.columns, *(self.hidden or ()), self.classes if self.classes > 2 else 1)

    @property
    def shape(self):
        return "-".join(map(str, self.widths))

    @property
    def name(self):
        if self.hidden is None:
            return f"{self.rows:,} × {self.columns:,}, {self.classes} classes"
        return f"{self.shape}, batch {self.batch}"

    @property
    def activations(self):
        """Each layer's, the last included, for the libraries that have no estimator."""
        return ("relu",) * len(self.hidden) + ("identity",)

    @property
    def loss(self):
        return "softmax" if self.classes > 2 else "binary"

    def answers(self, outputs):
        outputs = np.asarray(outputs)
        return (outputs[:, 0] > 0) * 1 if self.classes == 2 else outputs.argmax(axis=1)

    def score(self, answers, y):
        return float(np.mean(answers == y))

    @property
    def flops(self):
        """Forward, gradient and (past the first layer) backward products."""
        sizes = [inputs * units for inputs, units in pairwise(self.widths)]
        return 2 * (2 * sum(sizes) + sum(sizes[1:])) * self.rows * self.epochs

    def having(self, **settings):
        return replace(self, settings=settings)

    def data(self):
        """Rows, and the labels that a random network (for a perceptron, a linear one) gives them."""
        rng = np.random.default_rng(0)
        if self.words:
            # Word frequencies fall as 1/rank, and the frequent ones are scattered as by hashing.
            ranks = (self.columns ** rng.random(self.rows * self.words)).astype(int) - 1
            places = (
                np.repeat(np.arange(self.rows), self.words),
                rng.permutation(self.columns)[ranks],
            )
            places = [place.astype(np.int32) for place in places]
            values = np.full(len(ranks), self.words**-0.5)
            X = sparse.csr_matrix((values, places), (self.rows, self.columns))
            features = X @ rng.standard_normal((self.columns, 16))
            features -= features.mean(axis=0)
        else:
            X = rng.standard_normal((self.rows, self.columns))
            features = X @ rng.standard_normal((self.columns, 16)) / np.sqrt(self.columns)
        if self.hidden is not None:
            features = np.tanh(features)
        y = np.argmax(features @ rng.standard_normal((16, self.classes)), axis=1)
        if self.classes > 10:
            y[: self.classes] = np.arange(self.classes)
        return X.astype(self.dtype), y

    def test_data(self):
        """There is none, so accuracy is that on the training rows."""


class Mnist(Problem):
    def data(self):
        return real_data.mnist("train")

    def test_data(self):
        return real_data.mnist("test")


class Numbers(Problem):
    """A regression with as many outputs as `classes`, which is scored by the variance explained."""

    def answers(self, outputs):
        return np.asarray(outputs)

    def score(self, answers, y):
        return float(1 - ((answers - y) ** 2).mean() / y.var(axis=0).mean())


class BoundedMedians(Numbers):
    """Two hidden layers with different activations, sigmoid outputs and the quantile loss."""

    activations, loss = ("relu", "tanh", "logistic"), "quantile"

    @property
    def name(self):
        return f"ReLU, tanh, sigmoid; quantile loss; {self.shape}"

    def data(self):
        X = super().data()[0]
        return X, 1 / (1 + np.exp(-X[:, : self.classes] - abs(X[:, -self.classes :])))


class Reconstruction(Numbers):
    """An autoencoder with a linear code, on rows that lie near a curved surface."""

    loss = "squared_error"

    @property
    def name(self):
        return f"Autoencoder, {self.shape}"

    @property
    def widths(self):
        return (self.columns, *self.hidden, *self.hidden[-2::-1], self.columns)

    @property
    def activations(self):
        return (("relu",) * (len(self.hidden) - 1) + ("identity",)) * 2

    def data(self):
        rng, code = np.random.default_rng(0), self.hidden[-1]
        X = np.tanh(
            rng.standard_normal((self.rows, code))
            @ rng.standard_normal((code, self.columns))
            / code**0.5
        )
        X = (X / X.std(axis=0)).astype(self.dtype)
        return X, X


SMALL = Problem(2048, 20, 2, (32,), 32, 20)
MEDIUM = [Problem(20_000, 20, 2, (100,)), Problem(20_000, 50, 5, (128, 64))]
LARGE = [Problem(20_480, 50, 5, (256,) * 3, 256, 3), Problem(10_240, 784, 10, (256,), 128, 3)]
STANDARD = [SMALL, *MEDIUM, *LARGE]
MNIST = Mnist(60_000, 784, 10, (300, 100), epochs=3)
_ROWS_BY_COLUMNS = {5: 200_000, 20: 200_000, 50: 100_000, 100: 100_000, 300: 40_000, 800: 20_000}
DENSE_PERCEPTRONS = [
    *(Problem(rows, columns, 2) for columns, rows in _ROWS_BY_COLUMNS.items()),
    *(Problem(20_000, columns, 10) for columns in _ROWS_BY_COLUMNS),
]
SPARSE_PERCEPTRONS = [
    Problem(100_000, 2**20, 2, words=60, dtype="float64"),
    Problem(20_000, 100_000, 20, words=100, dtype="float64"),
]
LINEAR_MODELS = [
    Problem(150, 4, 3, dtype="float64"),
    Problem(100_000, 50, 2, dtype="float64"),
    Problem(20_000, 300, 10),
    Problem(500, 2000, 2, words=20, dtype="float64"),
    *SPARSE_PERCEPTRONS,
]


def drawn_networks(seed, count=12):
    """Odd widths, ragged last batches, 2 to 1,000 classes and 1 to 8 hidden layers."""
    rng = np.random.default_rng(seed)

    def between(low, high):
        return round(float(np.exp(rng.uniform(np.log(low), np.log(high)))))

    for number in range(count):
        classes = {0: 2, 1: 1000}.get(number) or between(2, 200)
        depth = {2: 1, 3: 8}.get(number) or between(1, 8)
        hidden, columns, batch = (
            tuple(between(9, 400) for _ in range(depth)),
            between(3, 900),
            between(8, 700),
        )
        per_row = Problem(1, columns, classes, hidden, epochs=1).flops + 3e6 / batch
        rows = int(np.clip(1.5e9 / per_row, 3000, 30_000))
        yield Problem(rows, columns, classes, hidden, batch, 3)
