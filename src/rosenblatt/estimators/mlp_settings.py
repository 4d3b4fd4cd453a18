"""The settings that the networks take, besides those of training."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.estimators.plain import RANDOM_STATE
from rosenblatt.training.checks import (
    COUNT,
    FLAG,
    FRACTION,
    NONE,
    VERBOSITY,
    Allowed,
    each,
    one_of,
    setting,
)
from rosenblatt.training.settings import Settings

_PAIR = Allowed(
    "a pair (coefs, intercepts)", lambda value: isinstance(value, tuple | list) and len(value) == 2
)
ACTIVATION = one_of(ACTIVATIONS) | each(one_of(ACTIVATIONS))
_EARLY_STOPPING = Allowed("early_stopping=True", lambda settings: settings.early_stopping)
_EQUAL_LAYERS = Allowed(
    "neighbouring hidden layers of equal width",
    lambda settings: 0 in np.diff(settings.hidden_widths()),
)


@dataclass(repr=False, eq=False)
class MLPSettings(Settings):
    hidden_layer_sizes: int | Sequence[int] = setting((100,), COUNT | each(COUNT))
    activation: str | Sequence[str] = setting("relu", ACTIVATION)
    _: KW_ONLY
    random_state: int | np.random.RandomState | None = setting(None, RANDOM_STATE)
    verbose: bool | int = setting(False, VERBOSITY)
    warm_start: bool = setting(False, FLAG)
    validation_fraction: float = setting(0.1, FRACTION, _EARLY_STOPPING)
    fit_intercept: bool | Sequence[bool] = setting(True, FLAG | each(FLAG))
    initial_weights: tuple[Sequence[Any], Sequence[Any]] | None = setting(None, NONE | _PAIR)
    residual: bool = setting(False, FLAG, _EQUAL_LAYERS)
    scale: bool | str = setting("auto", FLAG | one_of(["auto"]))

    def hidden_widths(self) -> tuple[int, ...]:
        sizes: Any = self.hidden_layer_sizes
        return tuple(map(int, sizes)) if hasattr(sizes, "__iter__") else (int(sizes),)

    def layer_activations(self) -> tuple[str, ...]:
        count = len(self.hidden_widths())
        return tuple(map(str, for_each(self.activation, "activation", count, "hidden layers")))

    def layer_biases(self) -> tuple[bool, ...]:
        count = len(self.hidden_widths()) + 1
        flags = for_each(self.fit_intercept, "fit_intercept", count, "layers of weights")
        return tuple(map(bool, flags))


def for_each(value: Any, name: str, count: int, layers: str) -> Sequence[Any]:
    """A setting that is one value for all of so many layers, or a value for each."""
    if isinstance(value, str | bool | np.bool_):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{name} has {len(value)} values, but there are {count} {layers}.")
    return list(value)


ACTIVATION_NAMES = ", ".join(f'"{name}"' for name in ACTIVATIONS)

LAYERS = f"""hidden_layer_sizes : int or sequence of int, default=(100,)
        The units in each hidden layer. With `()`, the model is linear.
    activation : str or sequence of str, default="relu"
        For all the hidden layers, or for each: one of
        {ACTIVATION_NAMES}. "logistic" is the sigmoid.
    residual : bool, default=False
        Join hidden layers of equal width by h + f(rms_norm(h)·W + b) / depth, where depth is the
        number of hidden layers."""

TRAINING = """solver : {"adam", "sgd", "lbfgs"}, default="adam"
        L-BFGS uses all the rows for each step, and suits small data.
    alpha : float, default=0.0001
        The L2 penalty: ½·alpha·‖W‖² is added to each batch's summed loss.
    batch_size : int or "auto", default="auto"
        Rows in a step: 200 for "auto", and never more than there are.
    learning_rate : {"constant", "invscaling", "adaptive", "cosine"}, default="constant"
        The schedule. "invscaling" divides the rate by (rows seen + 1) ** `power_t` each epoch;
        "adaptive" by 5 on each plateau; "cosine" lowers it to zero over `max_iter` epochs.
    learning_rate_init : float, default=0.001
        The rate that the schedule starts from.
    power_t : float, default=0.5
        The exponent of "invscaling".
    warmup_fraction : float, default=0.0
        The share of `max_iter` over which the rate first rises from zero.
    max_iter : int, default=200
        The most epochs, or L-BFGS iterations.
    max_fun : int, default=15000
        The most evaluations of the loss by L-BFGS.
    tol : float, default=1e-4
        The least improvement of the loss that counts. L-BFGS stops when no gradient exceeds it.
    n_iter_no_change : int, default=10
        A plateau is more than this many epochs in which the loss does not improve by `tol`.
        It ends the fit; `numpy.inf` runs every epoch.
    early_stopping : bool, default=False
        Watch the validation loss instead of the training loss, and keep the best epoch.
    validation_fraction : float, default=0.1
        The share of rows held out for early stopping, if `fit` is given no `X_val`.
    momentum : float, default=0.9
        For SGD. With 0, that is plain gradient descent.
    nesterovs_momentum : bool, default=True
        For SGD: look ahead along the momentum.
    beta_1 : float, default=0.9
        Adam's decay rate for the first moment, the mean of the gradients.
    beta_2 : float, default=0.999
        Adam's decay rate for the second moment, the mean of their squares.
    epsilon : float, default=1e-8
        Added to the root of the second moment, before Adam divides by it.
    dropout : float, default=0.0
        The share of hidden units that are dropped for each training row.
    weight_decay : float, default=0.0
        Each step also removes rate·weight_decay of every weight, as in AdamW.
    max_grad_norm : float, default=None
        Clip the gradient to this norm.
    scale : "auto" or bool, default="auto"
        Standardise inputs and regression targets inside the model; "auto" does so only if they are
        far from unit scale. Later calls revise the scaling if their rows call for another.
    fit_intercept : bool or sequence of bool, default=True
        Whether all the layers, or each, have biases.
    initial_weights : (coefs, intercepts), default=None
        Where to start, shaped like `coefs_` and `intercepts_`. If they hold only the first layers,
        the others start at random.
    shuffle : bool, default=True
        Visit the rows in a new order each epoch.
    random_state : int, RandomState or None, default=None
        Seeds the weights, the order of rows, dropout and the validation split.
    warm_start : bool, default=False
        Make `fit` continue from the last, with the optimiser's state.
    verbose : bool, default=False
        Show a progress bar in a terminal, and elsewhere print each epoch's loss.
    n_jobs : int, default=None
        The most threads. None uses all the available cores. The result is the same."""

PARAMETERS = f"{LAYERS}\n    {TRAINING}"

ATTRIBUTES = """coefs_, intercepts_ : list of ndarray
        Each layer's weights (inputs × units) and biases, in the units of your data. Edits to them
        take effect.
    loss_curve_ : list of float
        The objective in each epoch or iteration.
    loss_, best_loss_ : float
        Its last and lowest values. The lowest is None under early stopping.
    validation_loss_curve_, validation_scores_ : list of float or None
        The loss, and the accuracy or R², on the validation rows after each epoch.
    best_epoch_ : int or None
        The epoch whose weights early stopping kept, counted from 1 along `loss_curve_`.
    best_validation_score_ : float or None
        Their validation score.
    n_iter_, t_ : int
        The epochs in the last call, and the rows seen in all calls.
    n_layers_, n_outputs_, n_features_in_ : int
        The layers (counting the inputs as one), the output units, and the columns of X.
    feature_names_in_ : ndarray
        The names of those columns, if X had any.
    out_activation_ : str
        The output layer's activation. It follows from the settings, and cannot be assigned.
    scaled_ : tuple of str
        What the model standardises inside: "X", "y", both or neither."""
