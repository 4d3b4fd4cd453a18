"""Malformed sparse matrices are refused, and oddly stored arrays give the usual bits."""

import numpy as np
import pytest
from scipy import sparse
from stressing import ROUNDS, SEED, pick, result_or_clear_error
from support import assert_same_bits, problem

from rosenblatt import MLPClassifier, MLPRegressor, Perceptron, load, save, separability

X, y = problem(rows=24)
FORMATS = ["csr", "csc", "bsr", "coo", "dia", "lil", "dok"]
every_estimator = pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor, Perceptron])


def small(kind):
    return kind(random_state=0, **({} if kind is Perceptron else {"max_iter": 2}))


def stored_as(form):
    matrix = sparse.csr_array(X)
    return matrix.tobsr((2, 3)) if form == "bsr" else matrix.asformat(form)


def edited(form, part, place, value):
    matrix = stored_as(form)
    if place is None:
        setattr(matrix, part, value(getattr(matrix, part)) if callable(value) else value)
    else:
        getattr(matrix, part)[place] = value
    return matrix


MALFORMED = [
    *((form, "indices", 3, 10**6) for form in ("csr", "csc", "bsr")),
    *((form, "indptr", -1, -1) for form in ("csr", "csc", "bsr")),
    ("csr", "indptr", slice(1, 3), [2 * 10**9, -2 * 10**9]),  # the differences overflow
    ("csr", "indices", None, lambda old: old.astype(np.int64) + 2**32),
    ("csr", "indices", None, lambda old: old + 0.5),
    ("csr", "data", None, lambda old: old[:5]),
    ("csr", "_shape", None, (2400, 6)),
    ("bsr", "_shape", None, (25, 6)),
    ("coo", "col", 3, -1),
    ("coo", "data", None, lambda old: old[:5]),
    ("dia", "data", None, lambda old: old[:2]),
    ("dia", "offsets", 0, 1),
    ("lil", "rows", 0, [0, 1, 2, 3, 4, 10**6]),
    ("lil", "data", 0, [1.0] * 10**5),
    ("lil", "_shape", None, (2, 6)),
    ("dok", "_shape", None, (24, 2)),
]


@pytest.mark.parametrize("fault", MALFORMED, ids=lambda fault: f"{fault[0]}-{fault[1]}")
def test_a_malformed_matrix_is_refused_wherever_it_is_given(fault):
    network, perceptron = small(MLPRegressor).fit(X, X), small(Perceptron).fit(X, y)
    for use in (
        network.predict,
        perceptron.predict,
        lambda matrix: network.partial_fit(matrix, X),
        lambda matrix: network.fit(X, matrix),
        lambda matrix: network.fit(X, X, X_val=matrix, y_val=X),
        lambda matrix: network.fit(X, X, X_val=X, y_val=matrix),
        lambda matrix: perceptron.fit(matrix, y),
        lambda matrix: separability(matrix, y > 0),
    ):
        with pytest.raises(ValueError, match="malformed sparse matrix"):
            use(edited(*fault))


def test_a_malformed_single_row():
    row = sparse.csr_array(X[0])
    row.indptr[-1] = 10**6
    with pytest.raises(ValueError, match="malformed sparse matrix"):
        small(Perceptron).fit(X, y).predict(row)


def test_a_diagonal_far_outside_the_matrix_counts_for_nothing():
    model, matrix = small(MLPRegressor).fit(X, y), sparse.dia_array((X[:2], [0, 1]), shape=X.shape)
    matrix.offsets = np.array([0, 2**32])
    expected = model.predict(sparse.dia_array((X[:1], [0]), shape=X.shape))
    np.testing.assert_array_equal(model.predict(matrix), expected)


def spoil(matrix, rng):
    wild = pick(rng, [-1, 0, 1, 5, 6, 23, 24, 10**6, 2**31 - 1, -(2**31)])
    parts = [
        name for name in ("data", "indices", "indptr", "offsets", "rows") if name in vars(matrix)
    ]
    part = pick(rng, [*parts, "_shape"])
    if part == "_shape":
        matrix._shape = tuple(max(1, size + pick(rng, [-2, 0, 0, 1, 6])) for size in matrix.shape)
    elif matrix.format == "lil":
        pick(rng, getattr(matrix, part))[-1:] = [wild] * rng.integers(3)
    elif (old := getattr(matrix, part)).size and rng.random() < 0.5:
        old.flat[pick(rng, [0, -1, rng.integers(old.size)])] = np.array(wild).astype(old.dtype)
    else:
        kind = pick(rng, [np.int8, np.uint32, np.int64, np.uint64, ">i4", np.float32])
        setattr(matrix, part, pick(rng, [old[1:], old[::-1], old[None], old.astype(kind)]))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.filterwarnings("ignore:.*encountered in cast")
def test_matrices_spoiled_at_random(form):
    models = [small(kind).fit(X, y) for kind in (MLPClassifier, Perceptron)]
    rng, refusals = np.random.default_rng(SEED), []
    for _ in range(ROUNDS):
        matrix, model = stored_as(form), pick(rng, models)
        for _ in range(pick(rng, [1, 2])):
            spoil(matrix, rng)
        with result_or_clear_error(refusals):
            assert len(model.predict(matrix)) == matrix.shape[0]
            model.partial_fit(matrix, y)
    assert 0 < len(refusals) < ROUNDS


@every_estimator
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_bits(kind, form):
    assert_same_bits(small(kind).fit(stored_as(form), y), small(kind).fit(stored_as("csr"), y))


@every_estimator
def test_unsorted_wide_indices_that_claim_to_be_sorted(kind):
    matrix = stored_as("csr")
    assert matrix.has_canonical_format
    matrix.indices = matrix.indices[::-1].astype(np.int64)
    matrix.indptr, before = matrix.indptr.astype(np.int64), matrix.indices.copy()
    assert_same_bits(small(kind).fit(matrix, y), small(kind).fit(sparse.csr_array(X[:, ::-1]), y))
    np.testing.assert_array_equal(matrix.indices, before)


class Boastful(np.ndarray):
    @property
    def shape(self):
        return (10**6, *super().shape[1:])


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


STORAGES = {
    "negative strides": lambda array: np.flip(np.flip(array).copy()),
    "gaps": lambda array: array.repeat(2, axis=-1)[..., ::2],
    "Fortran order": np.asfortranarray,
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": unaligned,
    "masked, with nothing hidden": np.ma.array,
    "a subclass that misstates its shape": lambda array: array.view(Boastful),
}


@every_estimator
@pytest.mark.parametrize("storage", STORAGES)
def test_odd_arrays_give_the_same_bits(kind, storage, tmp_path):
    given = X, y, np.linspace(1, 2, len(y))
    usual, odd = small(kind).fit(*given), small(kind).fit(*map(STORAGES[storage], given))
    assert_same_bits(odd, usual)
    save(odd, tmp_path / "model")
    predicted = load(tmp_path / "model").predict(STORAGES[storage](X))
    np.testing.assert_array_equal(predicted, usual.predict(X))


@every_estimator
@pytest.mark.parametrize("weights", [np.ma.masked_equal(y, 0), y * 1j, [10**400] * 24])
def test_weights_that_would_lose_their_meaning(kind, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        small(kind).fit(X, y, weights)
