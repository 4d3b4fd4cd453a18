import itertools

import numpy as np
import pytest
from support import GATE_INPUTS, XOR, problem

from rosenblatt import Perceptron, read_table, separability


def proven(X, y):
    """Whether they are separable, once the certificate has been checked by arithmetic."""
    X, y = np.asarray(X, float), np.asarray(y)
    result = separability(X, y)
    if result.separable:
        rows = np.column_stack([np.ones(len(X)), X])
        is_yes = y == result.classes[1] if len(result.classes) == 2 else y > 0
        distances = np.where(is_yes, 1, -1) * (rows @ result.weights)
        assert distances.min() > 0
        assert np.linalg.norm(result.weights) == pytest.approx(1)
        assert result.margin == pytest.approx(distances.min())
        assert result.mistake_bound == pytest.approx(
            (rows**2).sum(axis=1).max() / distances.min() ** 2
        )
    else:
        for label, rows, shares in zip(result.classes, result.rows, result.shares, strict=True):
            assert (y[rows] == label).all()
            assert shares.min() > 0
            assert shares.sum() == pytest.approx(1)
            assert (abs(shares @ X[rows] - result.point) <= 1e-9 * abs(X).max(axis=0)).all()
    return result.separable


def corners(inputs):
    return np.array(list(itertools.product([0, 1], repeat=inputs)))


@pytest.mark.parametrize(("inputs", "count"), [(1, 4), (2, 14), (3, 104)])
def test_boolean_functions(inputs, count):
    assert sum(proven(corners(inputs), y) for y in corners(2**inputs)) == count


def test_boolean_functions_of_four_inputs():
    """Swapping or negating inputs moves the cube rigidly, so one function speaks for its family."""
    X, functions = corners(4), corners(16)
    families = np.arange(len(functions))
    for order, flips in itertools.product(itertools.permutations(range(4)), X):
        moved = (X[:, order] ^ flips) @ [8, 4, 2, 1]
        families = np.minimum(families, functions @ (2**15 >> moved))
    members, sizes = np.unique(families, return_counts=True)
    assert len(members) == 402
    assert sizes @ [proven(X, functions[member]) for member in members] == 1882


def test_sonar(data_folder):
    table = read_table(data_folder / "sonar.csv")
    assert table.shape == (208, 61)
    assert proven(table.iloc[:, :60], table.iloc[:, 60])


@pytest.mark.parametrize("seed", range(5))
def test_a_perceptron_keeps_to_the_bound(seed):
    X = problem(60, 3, seed=seed)[0]
    y = X @ [1, -2, 0.5] > 0.3
    assert proven(X, y)
    errors = Perceptron(n_iter=5000).fit(X, y).errors_
    assert errors[-1] == 0
    assert sum(errors) <= separability(X, y).mistake_bound


@pytest.mark.parametrize("scale", [[1, 1], [1e-9, 1e9], [1e6, 1e6]], ids=str)
def test_units_do_not_matter(scale):
    assert proven((GATE_INPUTS + 1000) * scale, ["no", "no", "no", "yes"])
    assert not proven((GATE_INPUTS + 1000) * scale, XOR)


def test_near_things():
    assert proven([[0], [1], [1 + 1e-7], [2]], [0, 0, 1, 1])
    assert not proven([[0], [1], [1], [2]], [0, 0, 1, 1])
    assert not proven([[3, 3], [3, 3]], [0, 1])
    assert not proven(problem(500)[0], np.arange(500) % 2)


def test_bad_input():
    with pytest.raises(ValueError, match="two classes, but y has 3"):
        separability(*problem())
    with pytest.raises(ValueError, match="NaN, first at row 1"):
        separability([[0], [np.nan]], [0, 1])
    with pytest.raises(ValueError, match="X has 4 rows"):
        separability(GATE_INPUTS, [0, 1])
