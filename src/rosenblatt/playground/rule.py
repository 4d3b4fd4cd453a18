"""The update rule, with one step's numbers filled in."""

from typing import Any, NamedTuple

import numpy as np

from rosenblatt.engine.network import Floats, layers_of
from rosenblatt.explain.display import number
from rosenblatt.playground.run import Place, Run, Update
from rosenblatt.training.network_steps import NetworkStep
from rosenblatt.training.perceptron_steps import PerceptronStep
from rosenblatt.training.state import State

_MOST_TERMS = 3


class Line(NamedTuple):
    name: str
    formula: str
    numbers: str
    result: str


def _plain(value: float) -> str:
    return number(value).replace("-", "−")


def _term(value: float) -> str:
    return f"({_plain(value)})" if value < 0 else _plain(value)


def _products(left: Any, right: Any) -> str:
    terms = [f"{_term(a)} × {_term(b)}" for a, b in zip(left[:_MOST_TERMS], right, strict=False)]
    return " + ".join(terms) + " + …" * (len(left) > _MOST_TERMS)


def explain_update(run: Run, place: Place) -> dict[str, Any] | None:
    """What the last step did to the weight at `place`, or to all of a perceptron's unit."""
    if (update := run.update) is None:
        return None
    if isinstance(update.step, PerceptronStep):
        rows = [update.first + update.step.row]
        lines = _perceptron(
            update.step, update.before[0][:, place.unit], place.unit, run.settings.rate
        )
    else:
        rows = (update.first + update.step.rows).tolist()
        lines = _network(run, update, update.step, place)
    return {"rows": rows, "lines": [line._asdict() for line in lines]}


def _perceptron(step: PerceptronStep, before: Floats, unit: int, rate: float) -> list[Line]:
    net, answer, target, update = (
        np.atleast_1d(value)[unit]
        for value in (step.net_input, step.answer, step.target, step.update)
    )
    after = np.atleast_2d(step.weights)[unit]
    sum_ = f"{_products(step.inputs, before[1:])} + {_term(before[0])}"
    error = f"{_plain(rate)} × ({_plain(target)} − {_term(answer)})"
    return [
        Line("net", "x₁·w₁ + x₂·w₂ + bias", sum_, _plain(net)),
        Line("answer", "1 if net > 0, else −1", "", _plain(answer)),
        Line("update", "rate·(target − answer)", error, _plain(update)),
        Line("bias", "bias + update", f"{_plain(before[0])} + {_term(update)}", _plain(after[0])),
        *(
            Line(
                f"w{mark}",
                f"w{mark} + update·x{mark}",
                f"{_plain(old)} + {_products([update], [x])}",
                _plain(new),
            )
            for mark, old, x, new in zip("₁₂", before[1:], step.inputs, after[1:], strict=True)
        ),
    ]


def _network(run: Run, update: Update, step: NetworkStep, place: Place) -> list[Line]:
    layer, rows = step.layers[place.layer], update.first + step.rows
    below = step.layers[place.layer - 1].activations if place.layer else run.X[rows]
    inputs = below[:, place.source - 1] if place.source else np.ones(len(rows))
    old = update.before[place.layer][place.source, place.unit]
    new = _at(place, layer.weights, layer.bias)
    gradient = _at(place, layer.weight_gradient, layer.bias_gradient)
    formula = "Σ input·δ" if len(rows) > 1 else "input·δ"
    filled = _products(inputs, layer.deltas[:, place.unit])
    if run.settings.alpha and place.source:
        formula, filled = (
            f"{formula} + alpha·w",
            f"{filled} + {_products([run.settings.alpha], [old])}",
        )
    if len(rows) > 1:
        formula, filled = f"({formula}) / rows", f"({filled}) / {len(rows)}"
    return [
        _delta(run, update, step, place),
        Line("g", formula, filled, _plain(gradient)),
        *_descent(run, update, place, gradient, old, new),
    ]


def _at(place: Place, weights: Floats, bias: Floats) -> float:
    return float(weights[place.source - 1, place.unit] if place.source else bias[place.unit])


def _delta(run: Run, update: Update, step: NetworkStep, place: Place) -> Line:
    """Of the batch's first row."""
    layer, row = step.layers[place.layer], update.first + step.rows[0]
    delta = layer.deltas[0, place.unit]
    which = ", in the first row" * (len(step.rows) > 1)
    if place.layer == len(step.layers) - 1:
        target, classes = run.y[row], run.dataset.classes
        if classes is not None:
            target = float(target == classes[place.unit if len(classes) > 2 else 1])
        filled = f"{_plain(layer.activations[0, place.unit])} − {_term(target)}"
        return Line("δ", f"output − target{which}", filled, _plain(delta))
    weights = update.before[place.layer + 1][1 + place.unit]
    deltas = step.layers[place.layer + 1].deltas[0]
    # The engine multiplies the slope into the delta, and keeps only that.
    slope = _term(delta / total) if (total := weights @ deltas) else "slope"
    filled = f"{slope} × ({_products(weights, deltas)})"
    return Line("δ", f"slope·Σ w·δ of the next layer{which}", filled, _plain(delta))


def _moments(state: State, place: Place) -> list[float]:
    return [_at(place, *layers_of(state.network, each)[place.layer]) for each in state.vectors[1:]]


def _descent(
    run: Run, update: Update, place: Place, gradient: float, old: float, new: float
) -> list[Line]:
    assert update.states is not None
    rate, g, w, model = _plain(run.settings.rate), _term(gradient), _plain(old), run.model
    if run.settings.solver == "sgd":
        return [Line("w", "w − rate·g", f"{w} − {rate} × {g}", _plain(new))]
    (old_first, old_second), (first, second) = (_moments(state, place) for state in update.states)
    if run.settings.solver == "momentum":
        filled = f"{model.momentum} × {_term(old_first)} − {rate} × {g}"
        return [
            Line("v", f"{model.momentum}·v − rate·g", filled, _plain(first)),
            Line("w", "w + v", f"{w} + {_term(first)}", _plain(new)),
        ]
    beta_1, beta_2, count = model.beta_1, model.beta_2, update.states[1].step
    rest_1, rest_2 = number(1 - beta_1), number(1 - beta_2)
    correction = _plain((1 - beta_2**count) ** 0.5 / (1 - beta_1**count))
    mean = f"{beta_1} × {_term(old_first)} + {rest_1} × {g}"
    square = f"{beta_2} × {_term(old_second)} + {rest_2} × {g}²"
    change = (
        f"{rate} × {correction} × {_term(first)} / (√{_plain(second)} + {_plain(model.epsilon)})"
    )
    return [
        Line("m", f"{beta_1}·m + {rest_1}·g", mean, _plain(first)),
        Line("v", f"{beta_2}·v + {rest_2}·g²", square, _plain(second)),
        Line("c", f"√(1 − {beta_2}ᵗ) / (1 − {beta_1}ᵗ), at step t = {count}", "", correction),
        Line("w", "w − rate·c·m / (√v + ε)", f"{w} − {change}", _plain(new)),
    ]
