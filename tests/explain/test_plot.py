import io

import numpy as np
import oracle
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from PIL import Image
from support import GATE_INPUTS, XOR, problem, run_python

from rosenblatt import DivergenceError, MLPClassifier, MLPRegressor, Perceptron, plot

X, Y = problem(columns=2)


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), dpi=30)


@pytest.fixture(scope="module")
def network():
    model = MLPClassifier((5, 2), "tanh", max_iter=30, learning_rate_init=0.05, random_state=0)
    return model.fit(X, Y, X_val=X[:20], y_val=Y[:20])


def painted_classes(ax, points):
    regions = [each for each in ax.collections if isinstance(each, ContourSet) and each.filled]
    return np.argmax([region.get_paths()[0].contains_points(points) for region in regions], axis=0)


def test_errors(ax):
    assert plot.errors(Perceptron(eta=0.1).fit(GATE_INPUTS, [0, 0, 0, 1]), ax=ax) is ax
    assert ax.lines[0].get_xydata()[:6].tolist() == [[1, 1], [2, 3], [3, 3], [4, 2], [5, 1], [6, 0]]


def test_losses(ax, network):
    assert plot.losses(network, ax=ax) is ax
    curves = [list(line.get_ydata()) for line in ax.lines]
    assert curves == [network.loss_curve_, network.validation_loss_curve_]


def test_the_losses_of_a_fit_that_diverged(ax):
    with pytest.raises(DivergenceError) as caught:
        MLPRegressor((), solver="sgd", learning_rate_init=5).fit([[1], [-1]], [1, -1])
    plot.losses(caught.value, ax=ax)
    assert list(ax.lines[0].get_ydata()) == caught.value.loss_curve_ != []
    assert ax.get_yscale() == "log"


def test_a_loss_near_the_largest_float_is_drawn_without_overflow(ax):
    model = MLPRegressor((), solver="sgd", learning_rate_init=1, scale=False, random_state=0)
    with pytest.raises(DivergenceError) as caught:
        model.fit([[1000], [-1000]], [1, -1])
    shown = list(plot.losses(caught.value, ax=ax).lines[0].get_ydata())
    assert shown == caught.value.loss_curve_[: len(shown)]
    assert 1e80 < shown[-1] < ax.get_ylim()[1] < 1e120


def test_labelled_losses_have_a_colour_for_each_network(ax, network):
    plot.losses(network, label="first", ax=ax)
    plot.losses(MLPClassifier(max_iter=2).fit(X, Y), label="second", ax=ax)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["first", "first, validation", "second"]
    training, validation, other = (line.get_color() for line in ax.lines)
    assert training == validation != other
    assert ax.get_ylim()[0] <= 0 < max(line.get_ydata()[0] for line in ax.lines) < ax.get_ylim()[1]


def test_the_boundary_is_where_the_net_input_meets_the_threshold(ax):
    model = Perceptron.from_weights([-1, 2, 1], thresholds=0.5)
    assert plot.boundary(model, GATE_INPUTS, [-1, -1, 1, 1], ax=ax) is ax
    line = next(each for each in ax.collections if isinstance(each, ContourSet) and not each.filled)
    np.testing.assert_allclose(line.get_paths()[0].vertices @ [2, 1], 1.5, atol=1e-9)


def test_each_class_is_painted_where_it_is_predicted(ax, network):
    plot.boundary(network, X, Y, ax=ax)
    assert (painted_classes(ax, X) == network.predict(X)).mean() > 0.98


def test_regression_and_names_that_look_like_formulas(ax):
    frame = pd.DataFrame(X, columns=[r"$\nothing$", "_b"])
    model = MLPRegressor((3,), max_iter=2).fit(frame, X[:, 0])
    assert plot.boundary(model, frame, X[:, 0], ax=ax).get_xlabel() == r"$\nothing$"


def test_a_regressor_of_one_input_is_a_curve_through_its_rows(ax):
    model = MLPRegressor.from_weights([[[2.0]]], [[1.0]])
    plot.boundary(model, [[0], [1], [2]], pd.Series([1, 4, 5], name="price"), ax=ax)
    across, up = ax.lines[0].get_data()
    np.testing.assert_allclose(up, 2 * across + 1)
    assert ax.collections[0].get_offsets().tolist() == [[0, 1], [1, 4], [2, 5]]
    assert ax.get_ylabel() == "price"


def test_a_perceptron_of_one_input_shows_its_net_input_and_threshold(ax):
    plot.boundary(Perceptron.from_weights([-1, 2], thresholds=0.5), [[0], [2]], [-1, 1], ax=ax)
    line = next(each for each in ax.collections if isinstance(each, ContourSet) and not each.filled)
    np.testing.assert_allclose(line.get_paths()[0].vertices[:, 0], 0.75)
    across, up = ax.lines[0].get_data()
    np.testing.assert_allclose(up, 2 * across - 1.5)
    assert ax.get_ylabel() == "net input − threshold"


@pytest.mark.parametrize(("cuts", "heights"), [([0], [0, 1]), ([-0.5, 0.5], [1, 1, 1])])
def test_a_classifier_of_one_input_shows_its_probabilities(ax, cuts, heights):
    column, labels = X[:, :1], np.digitize(X[:, 0], cuts)
    model = MLPClassifier((), solver="lbfgs", alpha=1).fit(column, labels)
    plot.boundary(model, column, labels, ax=ax)
    wanted = model.predict_proba(ax.lines[0].get_xdata()[:, None]).T
    curves = [line.get_ydata() for line in ax.lines]
    np.testing.assert_allclose(curves, wanted[1:] if len(cuts) == 1 else wanted)
    for dots, height in zip(ax.collections, heights, strict=False):
        assert set(dots.get_offsets()[:, 1]) == {height}
    assert (painted_classes(ax, np.c_[column, [0.5] * len(X)]) == model.predict(column)).all()


@pytest.mark.parametrize(
    "model", [Perceptron(n_iter=3), MLPClassifier(max_iter=3), MLPRegressor(max_iter=3)], ids=repr
)
def test_an_animation_of_one_input_keeps_only_its_latest_curve(ax, model, tmp_path):
    animation = plot.animate(model, pd.DataFrame({"dose": X[:, 0]}), 1 * (X[:, 0] > 0), ax=ax)
    animation.save(tmp_path / "dose.gif", writer="pillow", dpi=30)
    assert (len(ax.lines), ax.get_xlabel(), ax.get_title()) == (1, "dose", "epoch 3")


def test_the_animation_ends_on_the_fit(ax, tmp_path):
    model = MLPClassifier((3,), max_iter=25, random_state=0)
    animation = plot.animate(model, GATE_INPUTS, XOR, max_frames=4, ax=ax)
    animation.save(tmp_path / "xor.gif", writer="pillow", dpi=30)
    with Image.open(tmp_path / "xor.gif") as image:
        assert 2 < image.n_frames <= 4
    assert animation.axes is ax
    assert ax.get_title() == "epoch 25"
    assert not hasattr(model, "coefs_")


def test_the_network_shows_its_weights(ax):
    plot.network(Perceptron.from_weights([-0.4, 0.3, 0.2]), ax=ax)
    assert {"-0.4", "0.3", "0.2", "x1", "x2"} <= {text.get_text() for text in ax.texts}


def test_a_wide_network_says_what_is_left_out(ax):
    assert plot.network(MLPClassifier(max_iter=1).fit(X, Y), ax=ax) is ax
    assert "16 of 100" in ax.get_xticklabels()[1].get_text()


def test_the_hidden_view(ax, network):
    assert plot.hidden(network, X, Y, ax=ax) is ax
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    wanted = oracle.forward(layers, X, "tanh")[1][1][Y == 0]
    np.testing.assert_allclose(np.array(ax.collections[0].get_offsets()), wanted)
    assert plot.hidden(network, X, Y, layer=1, ax=ax).get_xlabel() == "component 1"


def test_gradients(ax, network):
    assert plot.gradients(network, X, Y, ax=ax) is ax
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    wanted = oracle.objective(layers, X, np.eye(3)[Y], "tanh", "log_loss")[1]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), [np.sqrt((W**2).mean()) for W, _ in wanted])


def test_bad_input(network):
    with pytest.raises(ValueError, match="two columns"):
        plot.boundary(network, *problem())
    with pytest.raises(ValueError, match="takes 2 input"):
        plot.boundary(network, X[:, :1], Y)
    with pytest.raises(ValueError, match="reshape"):
        plot.boundary(network, X[:, 0], Y)
    with pytest.raises(ValueError, match="no layer 3"):
        plot.hidden(network, X, Y, layer=3)
    with pytest.raises(ValueError, match="not fitted"):
        plot.losses(MLPClassifier())
    with pytest.raises(TypeError, match="plot.losses"):
        plot.errors(network)


def test_a_missing_matplotlib_is_named():
    program = (
        "import sys, rosenblatt; sys.modules['matplotlib'] = None\n"
        "try: rosenblatt.plot\nexcept ImportError as error: print(error)"
    )
    assert "pip install matplotlib" in run_python("-c", program)
