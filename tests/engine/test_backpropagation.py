"""Whole networks of random shapes, against the oracle and finite differences."""

import ctypes
import mmap
import sys
from dataclasses import dataclass

import numpy as np
import oracle
import pytest
from scipy import sparse

from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.engine.data import as_examples, form_of
from rosenblatt.engine.losses import LOSSES, Loss
from rosenblatt.engine.network import Network, aligned_zeros, layers_of, pack, unpack
from rosenblatt.engine.plan import training_plan
from rosenblatt.engine.vector import target
from rosenblatt.training.datasets import InMemory, Rows, Selection
from rosenblatt.training.input_gradients import input_gradients
from rosenblatt.training.loop import train
from rosenblatt.training.network import NetworkLearner
from rosenblatt.training.prediction import predict_blocks
from rosenblatt.training.scaling import Scaling, measure_columns
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State
from rosenblatt.training.stepper import full_batch

GUARD = 12345.0
OUTPUTS_TRIED = (None, "relu", "tanh", "exp")
both_dtypes = pytest.mark.parametrize(
    "dtype", [np.dtype(np.float32), np.dtype(np.float64)], ids=str
)


@pytest.fixture(autouse=True)
def guarded_memory(monkeypatch):
    """Fence in every array that the kernels write."""
    fences = []

    def fenced_zeros(size, dtype):
        memory = aligned_zeros(size + 512, dtype)
        memory[:256] = memory[256 + size :] = GUARD
        fences.extend([memory[:256], memory[256 + size :]])
        return memory[256 : 256 + size]

    for module in ("state", "stepper"):
        monkeypatch.setattr(f"rosenblatt.training.{module}.aligned_zeros", fenced_zeros)
    yield
    assert fences
    assert all((fence == GUARD).all() for fence in fences)


def at_the_edge(array):
    """A copy that ends where readable memory does, so that reading past it crashes."""
    size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    last_page = ctypes.c_void_p(pages.ctypes.data + size), ctypes.c_size_t(mmap.PAGESIZE)
    if sys.platform == "win32":
        no_access, before = 1, ctypes.byref(ctypes.c_uint32())
        assert ctypes.windll.kernel32.VirtualProtect(*last_page, no_access, before)
    else:
        assert ctypes.CDLL(None).mprotect(*last_page, 0) == 0
    copy = pages[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@dataclass
class Case:
    state: State
    stored: object  # X as the engine gets it
    data: object
    X: np.ndarray  # scaled, dense and float64
    T: np.ndarray
    weights: np.ndarray | None

    @property
    def rows(self):
        return Rows(self.stored, self.data.targets, self.weights)

    def layers(self):
        return [(W.astype(float), b.astype(float)) for W, b in self.state.layers]

    def objective(self, layers, alpha, rows=slice(None)):
        network = self.state.network
        weights = None if self.weights is None else self.weights[rows]
        value, gradients = oracle.objective(
            layers,
            self.X[rows],
            self.T[rows],
            network.activations,
            network.loss.name,
            alpha,
            weights,
            network.residual,
            output=network.loss.activation,
        )
        return value, [(W, b * has) for (W, b), has in zip(gradients, network.biases, strict=True)]


def draw_case(seed, dtype, smooth=False):
    rng = np.random.default_rng(seed)
    edges = [target.lanes(dtype), 2 * target.lanes(dtype), target.TILE_ROWS, 48, 128]
    sizes = [1, 1, 2, 3, 7, 13, 211, *(edge + step for edge in edges for step in (-1, 0, 1))]
    widths = [int(size) for size in rng.choice(sizes, rng.integers(2, 6))]
    is_residual = rng.random() < 0.3 and min(widths[1:]) > 2
    if is_residual:
        widths[1:2] *= 3
    if rng.random() < 0.3:
        widths[-1] = 1
    kinked = {"relu", "leaky_relu", "absolute_error", "quantile"} if smooth else set()
    activation, loss = (
        str(rng.choice(sorted({*names} - kinked))) for names in (ACTIVATIONS, LOSSES)
    )
    if loss == "log_loss":
        widths[-1] = max(2, widths[-1])
    biases = tuple(bool(flag) for flag in rng.random(len(widths) - 1) < 0.8)
    # Each mixture is compiled, so there are few.
    mixture = ("tanh", "silu" if smooth else "relu") if seed % 5 == 0 else (activation,)
    activations = tuple(mixture[layer % len(mixture)] for layer in range(len(widths) - 2))
    output = OUTPUTS_TRIED[seed % 4] if loss in ("squared_error", "huber") else None
    output = None if output in kinked else output
    network = Network(
        tuple(widths), activations, Loss.of(loss, None, output), biases, is_residual, dtype
    )
    state = State.blank(network, seed)
    state.randomise()
    state.parameters[...] *= 0.5 if state.is_log else 1

    rows, outputs = int(rng.choice([*sizes, 700])), widths[-1]
    X = (rng.standard_normal((rows, widths[0])) * (rng.random((rows, widths[0])) < 0.6)).astype(
        dtype
    )
    stored = at_the_edge(X)
    if rng.random() < 0.35:
        stored = sparse.csr_array(X)
        stored.data, stored.indices = at_the_edge(stored.data), at_the_edge(stored.indices)
    if rng.random() < 0.5 and rows > 1:  # a lone row would be centred to nothing but rounding
        state.input_scaling = Scaling.standardising(measure_columns(X, None, None), dtype, True)
    if loss == "log_loss" or (loss == "sigmoid_squared_error" and outputs > 1):
        targets = rng.integers(outputs, size=(rows, 1)).astype(dtype)
        T = 1.0 * (targets == np.arange(outputs))
    else:
        T = targets = rng.integers(
            2 if LOSSES[loss].output == "logistic" else 4, size=(rows, outputs)
        ).astype(dtype)
    weights = at_the_edge(rng.uniform(0, 2, rows).astype(dtype)) if rng.random() < 0.5 else None
    scaled = (X.astype(float) - state.input_scaling.shift) * state.input_scaling.factor
    return Case(
        state,
        stored,
        as_examples(stored, dtype, at_the_edge(targets), weights),
        scaled,
        T.astype(float),
        weights,
    )


def trained(state, rows, settings):
    state.mean_weight, dataset = 1.0, InMemory(rows)
    learner = NetworkLearner(state, settings, dataset, Selection(dataset.rows), None, False)
    train([learner], dataset)
    return learner.history


def flat(layers):
    return np.concatenate([part.ravel() for layer in layers for part in layer])


def assert_close(actual, expected, dtype):
    tolerance = 300 * np.finfo(dtype).eps
    np.testing.assert_allclose(actual, expected, 0, tolerance * max(1, np.abs(expected).max()))


def assert_padding_is_zero(network, vector):
    assert np.count_nonzero(vector) == np.count_nonzero(pack(network, vector))


@both_dtypes
def test_gradients_match_the_oracle(dtype, eager_threads):
    cuts = set()
    for seed in range(250):
        case = draw_case(seed, dtype)
        network = case.state.network
        with full_batch(case.state, case.data, 0.3, 1, 1 + seed % 3) as stepper:
            loss, gradient = stepper.measure()
        expected_loss, expected = case.objective(case.layers(), 0.3)
        assert_close(loss, expected_loss, dtype)
        assert_close(flat(layers_of(network, gradient)), flat(expected), dtype)
        assert_padding_is_zero(network, gradient)
        partition = training_plan(network, case.data.size, form_of(case.data), 2, True).partition
        cuts.add((partition.is_pooled, partition.tasks > 1, partition.bands > 0))
    assert len(cuts) == 4, "the cases must include whole, chunked, pooled and banded batches"


def test_gradients_match_finite_differences():
    for seed in range(80):
        case = draw_case(seed, np.dtype(np.float64), smooth=True)
        state, network = case.state, case.state.network
        start = pack(network, state.parameters)
        is_learned = flat(
            (np.ones_like(W), np.full_like(b, has))
            for (W, b), has in zip(state.layers, network.biases, strict=True)
        )
        direction = np.random.default_rng(seed).standard_normal(len(start)) * is_learned
        with full_batch(state, case.data, 0.3, 1, 1) as stepper:
            slope = pack(network, stepper.measure()[1]) @ direction
            losses = []
            for step in (1e-6, -1e-6):
                unpack(network, start + step * direction, state.parameters)
                losses.append(stepper.measure()[0])
        assert slope != 0
        assert (losses[0] - losses[1]) / 2e-6 == pytest.approx(slope, rel=1e-5, abs=1e-7)


@both_dtypes
def test_outputs_and_hidden_values_match_the_oracle(dtype, eager_threads):
    for seed in range(100):
        case = draw_case(seed, dtype)
        network = case.state.network
        hidden = np.full((len(case.X), sum(network.widths[1:-1])), np.nan, dtype)
        blocks = predict_blocks(case.state, case.stored, "identity", 1 + seed % 3, hidden)
        z, values, _ = oracle.forward(case.layers(), case.X, network.activations, network.residual)
        assert_close(np.concatenate([outputs for _, outputs in blocks]), z, dtype)
        if values:
            assert_close(hidden, np.hstack(values), dtype)


def test_input_gradients_match_finite_differences_of_the_oracle(eager_threads):
    for seed in range(60):
        case = draw_case(seed, np.dtype(np.float64), smooth=seed % 2)
        state, network = case.state, case.state.network
        if state.output == "softmax":
            continue
        direction = np.random.default_rng(seed).standard_normal(case.X.shape)
        ahead, behind = (
            oracle.OUTPUTS[state.output](
                oracle.forward(case.layers(), X, network.activations, network.residual)[0]
            )[0]
            for X in (case.X + step * direction for step in (1e-8, -1e-8))
        )
        gradients = input_gradients(state, case.stored[:50], None, False, 1 + seed % 3)
        along = np.einsum("roi,ri->ro", gradients, direction[:50] / state.input_scaling.factor)
        # A row of zeros may sit on a kink.
        rows = case.X[:50].any(axis=1)
        np.testing.assert_allclose(along[rows], (ahead - behind)[:50][rows] / 2e-8, 1e-4, 1e-5)


@both_dtypes
def test_steps_with_clipping_and_decay_match_the_oracle(dtype, eager_threads):
    for seed in range(60):
        case = draw_case(seed, dtype, smooth=True)
        rows, limit = len(case.X), [None, 0.5][seed % 2]
        size = max(1, rows * 2 // 5)
        # Small enough not to diverge, which exp in the Poisson loss readily does.
        full_rate = 0.01 / max(1, np.linalg.norm(flat(case.objective(case.layers(), 0.1)[1])))
        settings = Settings(
            solver="sgd", momentum=0, learning_rate_init=full_rate, alpha=0.1, weight_decay=0.5,
            shuffle=False, batch_size=size, max_iter=2, max_grad_norm=limit, n_jobs=1 + seed % 3,
        )  # fmt: skip
        layers, total = case.layers(), 0
        history = trained(case.state, case.rows, settings)
        for start in [*range(0, rows, size)] * 2:
            loss, gradients = case.objective(layers, 0.1, slice(start, start + size))
            total += loss * min(size, rows - start) / rows
            rate = full_rate * min(1, (limit or np.inf) / np.linalg.norm(flat(gradients)))
            layers = [
                (W * (1 - full_rate * 0.5) - rate * dW, b - rate * db)
                for (W, b), (dW, db) in zip(layers, gradients, strict=True)
            ]
        assert_close(flat(case.state.layers), flat(layers), dtype)
        assert_close(sum(history.losses), total, dtype)
        assert_padding_is_zero(case.state.network, case.state.parameters)


@both_dtypes
def test_any_number_of_threads_gives_the_same_bits(dtype, eager_threads):
    for seed in range(60):
        results = set()
        for threads in (1, 2, 5):
            case = draw_case(seed, dtype)
            settings = Settings(
                max_iter=3,
                dropout=0.2,
                batch_size=300,
                n_jobs=threads,
                max_grad_norm=[None, 1.0][seed % 2],
            )
            history = trained(case.state, case.rows, settings)
            results.add((case.state.vectors.tobytes(), *history.losses))
        assert len(results) == 1


def test_dropout_has_the_gradient_of_the_masked_network():
    """With identity units and one row, the units that were dropped show in the biases' steps."""
    network = Network(
        (5, 19, 11, 2),
        ("identity",) * 2,
        Loss.of("squared_error"),
        (True,) * 3,
        False,
        np.dtype(float),
    )
    state, rng = State.blank(network, 0), np.random.default_rng(0)
    state.randomise()
    X, T = rng.standard_normal((1, 5)), rng.standard_normal((1, 2))
    before = [(W.copy(), b.copy()) for W, b in state.layers]
    settings = Settings(
        solver="sgd", momentum=0, learning_rate_init=0.1, alpha=0, max_iter=1, dropout=0.4
    )
    trained(state, Rows(X, T), settings)
    masks = [(old != new) / 0.6 for (_, old), (_, new) in zip(before, state.layers, strict=True)]
    assert all(0 < np.count_nonzero(mask) < len(mask) for mask in masks[:2])
    _, gradients = oracle.objective(before, X, T, "identity", "squared_error", masks=masks)
    np.testing.assert_allclose(flat(state.layers), flat(before) - 0.1 * flat(gradients), atol=1e-14)
