"""The update rule, with one step's numbers filled in."""

from typing import Any

import numpy as np

from rosenblatt.engine.network import Floats, layers_of
from rosenblatt.explain.display import number
from rosenblatt.playground.models import output_classes
from rosenblatt.playground.run import Place, Run, Update
from rosenblatt.training.network_steps import NetworkStep
from rosenblatt.training.perceptron_steps import PerceptronStep
from rosenblatt.training.state import State

Line = dict[str, str]

_MOST_TERMS = 3
_ROUNDING = 1e-12  # of the largest number in a sum


def _line(name: str, formula: str, numbers: str, result: float) -> Line:
    return {"name": name, "formula": formula, "numbers": numbers, "result": _plain(result)}


def _plain(value: float) -> str:
    return number(value).replace("-", "−")


def _term(value: float) -> str:
    return f"({_plain(value)})" if value < 0 else _plain(value)


def _products(left: Any, right: Any) -> str:
    terms = [f"{_term(a)} × {_term(b)}" for a, b in zip(left[:_MOST_TERMS], right, strict=False)]
    return " + ".join([*terms, "…"] if len(left) > _MOST_TERMS else terms)


def explain_update(run: Run, place: Place) -> dict[str, Any] | None:
    """What the last step did to the weight at `place`, or to all of a perceptron's unit."""
    if (update := run.update) is None:
        return None
    if isinstance(step := update.step, PerceptronStep):
        before = update.before[0][:, place.unit]
        lines = _perceptron(step, before, place.unit, run.settings.rate)
        note = _rounding_note(step, before, place.unit, run.settings.rate)
    else:
        lines, note = _network(run, update, step, place), _dropout_note(run)
    return {"rows": update.rows, "lines": lines, "note": note}


def _rounding_note(step: PerceptronStep, before: Floats, unit: int, rate: float) -> str:
    """Explains any number that would be 0 by hand."""
    net, after = np.atleast_1d(step.net_input)[unit], np.atleast_2d(step.weights)[unit]
    noise = _ROUNDING * max(rate, abs(before).max())
    if not (specks := [value for value in (net, *before, *after) if 0 < abs(value) < noise]):
        return ""
    answer = ", and the answer is −1" if 0 < net < noise else ""
    return (
        f"By hand, {_plain(specks[0])} is 0{answer}. A computer rounds fractions such as 0.1 in "
        "binary, and this speck is left over. Rates of 0.5 and 1 are exact."
    )


def _dropout_note(run: Run) -> str:
    if run.settings.model != "mlp" or not (dropout := run.settings.dropout):
        return ""
    return (
        "Dropout multiplies each hidden unit’s output and δ by keep, which is 0 if the unit is "
        f"dropped from the row, and otherwise 1 / (1 − {dropout}) = {_plain(1 / (1 - dropout))}."
    )


def _perceptron(step: PerceptronStep, before: Floats, unit: int, rate: float) -> list[Line]:
    by_unit = (step.net_input, step.answer, step.target, step.update)
    net, answer, target, update = (np.atleast_1d(values)[unit] for values in by_unit)
    after = np.atleast_2d(step.weights)[unit]
    sum_ = f"{_products(step.inputs, before[1:])} + {_term(before[0])}"
    error = f"{_plain(rate)} × ({_plain(target)} − {_term(answer)})"
    lines = [
        _line("net", "x₁·w₁ + x₂·w₂ + bias", sum_, net),
        _line("answer", "1 if net > 0, else −1", "", answer),
        _line("update", "rate·(target − answer)", error, update),
        _line("bias", "bias + update", f"{_plain(before[0])} + {_term(update)}", after[0]),
    ]
    for mark, old, x, new in zip("₁₂", before[1:], step.inputs, after[1:], strict=True):
        filled = f"{_plain(old)} + {_term(update)} × {_term(x)}"
        lines.append(_line(f"w{mark}", f"w{mark} + update·x{mark}", filled, new))
    return lines


def _network(run: Run, update: Update, step: NetworkStep, place: Place) -> list[Line]:
    layer, rows = step.layers[place.layer], update.rows
    below = step.layers[place.layer - 1].activations if place.layer else run.X[rows]
    inputs = below[:, place.source - 1] if place.source else np.ones(len(rows))
    old = update.before[place.layer][place.source, place.unit]
    gradient = _at(place, layer.weight_gradient, layer.bias_gradient)
    formula = "Σ input·δ" if len(rows) > 1 else "input·δ"
    filled = _products(inputs, layer.deltas[:, place.unit])
    if run.settings.alpha and place.source:
        formula += " + alpha·w"
        filled += f" + {_term(run.settings.alpha)} × {_term(old)}"
    if len(rows) > 1:
        formula, filled = f"({formula}) / rows", f"({filled}) / {len(rows)}"
    lines = [_delta(run, update, step, place, below[0]), _line("g", formula, filled, gradient)]
    assert update.state is not None
    return lines + _descent(run, update.state, place, gradient)


def _at(place: Place, weights: Floats, bias: Floats) -> float:
    return float(weights[place.source - 1, place.unit] if place.source else bias[place.unit])


def _delta(run: Run, update: Update, step: NetworkStep, place: Place, inputs: Floats) -> Line:
    """The unit's delta in the batch's first row, which gave it those `inputs`."""
    layer = step.layers[place.layer]
    delta = layer.deltas[0, place.unit]
    which = ", in the first row" if len(step.rows) > 1 else ""
    if place.layer == len(step.layers) - 1:
        target, classes = run.y[update.rows[0]], run.model_classes
        targets = np.atleast_1d(target) if classes is None else output_classes(classes) == target
        target = float(targets[place.unit])
        filled = f"{_plain(layer.activations[0, place.unit])} − {_term(target)}"
        return _line("δ", f"output − target{which}", filled, delta)
    weights = update.before[place.layer + 1][1 + place.unit]
    deltas = step.layers[place.layer + 1].deltas[0]
    # The engine multiplies the slope and the dropout into the delta, and keeps only that.
    keep, total = 1 / (1 - run.settings.dropout), weights @ deltas
    factors = {"keep": _plain(keep), "slope": _term(delta / total / keep) if total else "slope"}
    if not run.settings.dropout:
        del factors["keep"]
    elif not (delta or layer.activations[0, place.unit]):
        net = np.append(1, inputs) @ update.before[place.layer][:, place.unit]
        is_off = run.settings.activation == "relu" and net <= 0  # which hides whether it was kept
        factors = {"keep": "keep", "slope": "0"} if is_off else {"keep": "0", "slope": "slope"}
    filled = " × ".join([*factors.values(), f"({_products(weights, deltas)})"])
    return _line("δ", f"{'·'.join(factors)}·Σ w·δ of the next layer{which}", filled, delta)


def _weight_and_moments(state: State, place: Place) -> list[float]:
    return [_at(place, *layers_of(state.network, each)[place.layer]) for each in state.vectors]


def _descent(run: Run, before: State, place: Place, gradient: float) -> list[Line]:
    old, old_first, old_second = _weight_and_moments(before, place)
    new, first, second = _weight_and_moments(run.state, place)
    rate, g, w, model = _plain(run.settings.rate), _term(gradient), _plain(old), run.model
    if run.settings.solver == "sgd":
        return [_line("w", "w − rate·g", f"{w} − {rate} × {g}", new)]
    if run.settings.solver == "momentum":
        filled = f"{model.momentum} × {_term(old_first)} − {rate} × {g}"
        return [
            _line("v", f"{model.momentum}·v − rate·g", filled, first),
            _line("w", "w + v", f"{w} + {_term(first)}", new),
        ]
    beta_1, beta_2, count = model.beta_1, model.beta_2, run.state.step
    rest_1, rest_2 = number(1 - beta_1), number(1 - beta_2)
    correction = (1 - beta_2**count) ** 0.5 / (1 - beta_1**count)
    mean = f"{beta_1} × {_term(old_first)} + {rest_1} × {g}"
    square = f"{beta_2} × {_term(old_second)} + {rest_2} × {g}²"
    root = f"(√{_plain(second)} + {_plain(model.epsilon)})"
    change = f"{rate} × {_plain(correction)} × {_term(first)} / {root}"
    return [
        _line("m", f"{beta_1}·m + {rest_1}·g", mean, first),
        _line("v", f"{beta_2}·v + {rest_2}·g²", square, second),
        _line("c", f"√(1 − {beta_2}ᵗ) / (1 − {beta_1}ᵗ), at step t = {count}", "", correction),
        _line("w", "w − rate·c·m / (√v + ε)", f"{w} − {change}", new),
    ]
