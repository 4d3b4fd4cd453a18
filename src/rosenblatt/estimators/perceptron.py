"""The textbook perceptron, and its classic variants."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import Kind
from rosenblatt.estimators.inputs import Columns
from rosenblatt.estimators.perceptron_fit import PerceptronFit
from rosenblatt.estimators.plain_linear import PlainLinearPerceptron
from rosenblatt.estimators.plain_perceptron import ANSWERS, PlainPerceptron
from rosenblatt.estimators.schema import Classification, Schema
from rosenblatt.estimators.threshold_units import ThresholdUnits

_SCIKIT_LEARN_ONLY = {each.name for each in fields(PlainLinearPerceptron)} - {
    each.name for each in fields(PlainPerceptron)
}


def _refuse_scikit_learn_names(settings: Mapping[str, Any], error: type[Exception]) -> None:
    if names := _SCIKIT_LEARN_ONLY.intersection(settings):
        raise error(
            f"rosenblatt.Perceptron is the textbook's, and has no {' or '.join(sorted(names))}. For "
            "scikit-learn's parameters, use: from rosenblatt.linear_model import Perceptron"
        )


def _pointing_to_linear_model(kind: Kind) -> Kind:
    initialise = vars(kind)["__init__"]

    @functools.wraps(initialise)
    def checked(self: object, *arguments: Any, **settings: Any) -> None:
        _refuse_scikit_learn_names(settings, TypeError)
        initialise(self, *arguments, **settings)

    kind.__init__ = checked  # type: ignore[misc]
    return kind


@_pointing_to_linear_model
@dataclass(repr=False, eq=False)
class Perceptron(ThresholdUnits, PlainPerceptron):
    """Rosenblatt's perceptron: one threshold unit, or one for each class against the rest.

    A row's net input is x·w + bias. The unit answers +1 if that is above `thresholds`, and −1 if
    not. Each row then adds eta·(target − answer)·x to the weights, and eta·(target − answer) to
    the bias.

    Parameters
    ----------
    thresholds : float, default=0.0
        A unit says yes when its net input is above this.
    eta : float, default=0.01
        The learning rate.
    n_iter : int, default=10
        The number of epochs.
    activation : {"sign", "step"}, default="sign"
        "step" answers 1 or 0, which halves each update. `predict` gives your labels either way.
    initial_weights : array-like, default=None
        Where to start, shaped like `w_`. None is all zeros.
    keep : {"last", "average", "best"}, default="last"
        The final weights, their mean over every visit to a row, or (the pocket) those that got
        the fewest training rows wrong at the end of an epoch.
    margin : float, default=None
        Update whenever target × (net input − `thresholds`) ≤ margin, for a target of ±1.
        None updates on wrong answers only.
    alpha : float, default=0.0
        An L2 penalty. Each row shrinks the weights by alpha times the size of an update.
    class_weight : dict or "balanced", default=None
        Scales the updates for each class's rows; with more than two classes, in its own unit only.
    shuffle : bool, default=False
        Visit the rows in a new order each epoch.
    random_state : int, RandomState or None, default=None
        Seeds those orders.
    verbose : bool, default=False
        Print the weights after each epoch.
    n_jobs : int, default=None
        The most threads, which share out the units. None uses all the available cores.

    Attributes
    ----------
    w_ : ndarray
        The weights, bias first; with more than two classes, a row for each. Edits take effect.
    coef_, intercept_ : ndarray
        Views of `w_`, shaped as in scikit-learn's linear models.
    errors_ : list of int
        The number of updates in each epoch, over all units.
    weights_history_ : ndarray
        The rule's weights after each epoch, for as many of the first as fit in 1,000,000 numbers.
    classes_, n_features_in_, feature_names_in_, n_iter_
        As in scikit-learn.
    """

    @classmethod
    def from_weights(cls, weights: Any, *, classes: Any = None, **settings: Any) -> Self:
        """A perceptron that predicts with these weights, shaped like `w_`, without a fit.

        `classes` are by default a lone unit's two answers, or else 0, 1, …
        """
        model = cls(**settings, initial_weights=np.array(weights))
        fit, rows = model.new_fit(), np.atleast_2d(model.initial_weights)
        if rows.ndim != 2 or rows.shape[1] < 2 or len(rows) in (0, 2):
            raise ValueError(
                "weights must be a bias and then a weight for each input, or a row of those for "
                f"each of three or more classes. Got shape {model.initial_weights.shape}."
            )
        usual = np.array(ANSWERS[model.activation]) if len(rows) == 1 else np.arange(len(rows))
        dtype = np.dtype("f4" if rows.dtype == np.float32 else "f8")
        fit.schema = Schema(Columns(rows.shape[1] - 1), dtype, Classification.of(usual))
        fit.commit_first_weights()
        if classes is not None:
            model.classes_ = classes
        return model

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for `n_iter` epochs. A row's weight scales its updates."""
        fit = self.new_fit()
        fit.advise(*fit.on_arrays((X, y, sample_weight)))
        return self

    def new_fit(self, is_partial: bool = False) -> PerceptronFit:
        return PerceptronFit(self, is_partial)

    @property
    def weights_history_(self) -> Floats:
        return self._unchecked().stacked_history()

    def set_params(self, **settings: Any) -> Self:
        """Change settings, as in scikit-learn."""
        _refuse_scikit_learn_names(settings, ValueError)
        return super().set_params(**settings)  # type: ignore[no-any-return]
