"""A perceptron that takes the place of `sklearn.linear_model.Perceptron`."""

from dataclasses import dataclass
from typing import Any, Self

from scipy import sparse

from rosenblatt.estimators.linear_fit import LinearFit
from rosenblatt.estimators.plain_linear import PlainLinearPerceptron
from rosenblatt.estimators.threshold_units import ThresholdUnits

__all__ = ["Perceptron"]


@dataclass(repr=False, eq=False)
class Perceptron(ThresholdUnits, PlainLinearPerceptron):
    """A perceptron with scikit-learn's parameters. Unshuffled, it reaches the same weights.

    Each class has a unit, trained against the rest; two classes share one. A row whose target (±1)
    times its net input is not above zero adds eta0·target·x to the unit's weights.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet"}, default=None
        What draws the weights, but not the bias, towards zero at every row.
    alpha : float, default=0.0001
        The penalty's strength.
    l1_ratio : float, default=0.15
        The share of "elasticnet" that is L1.
    fit_intercept : bool, default=True
        Whether the bias learns. On sparse rows it does so at a hundredth of the rate.
    max_iter : int, default=1000
        The most epochs in a `fit`.
    tol : float or None, default=0.001
        The least gain that counts as progress: in a unit's mean loss and penalty, or under early
        stopping, in its accuracy. With None, every epoch runs.
    shuffle : bool, default=True
        Visit the rows in a new order each epoch. The orders are not scikit-learn's.
    verbose : int, default=0
        Show each epoch's number of updates.
    eta0 : float, default=1.0
        The size of an update.
    n_jobs : int, default=None
        The most threads, which share out the units. None uses all the available cores.
    random_state : int, RandomState or None, default=0
        Seeds the orders and the choice of validation rows.
    early_stopping : bool, default=False
        Judge progress on rows that are held out.
    validation_fraction : float, default=0.1
        The share of each class that is held out.
    n_iter_no_change : int, default=5
        A unit stops after so many epochs in a row without progress.
    class_weight : dict or "balanced", default=None
        Scales the updates for each class's rows; with more than two classes, in its own unit only.
    warm_start : bool, default=False
        Start `fit` from the weights that the model has.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        A row of weights, and a bias, for each unit. Edits take effect.
    n_iter_ : int
        The epochs of the unit that went on longest.
    t_ : float
        The number of rows times the epochs so far, plus 1.
    errors_ : list of int
        The number of updates in each epoch, over all units.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Train until every unit has stopped, from zero or from the given weights."""
        fit = LinearFit(self, False, coef_init, intercept_init)
        fit.advise(*fit.on_arrays((X, y, sample_weight)))
        return self

    def new_fit(self, is_partial: bool = False) -> LinearFit:
        return LinearFit(self, is_partial)

    @property
    def coef_(self) -> Any:
        dense = super().coef_
        return sparse.csr_matrix(dense) if self.sparsified_ else dense

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        self._set_coef(coef.toarray() if sparse.issparse(coef) else coef)
        self.sparsified_ = sparse.issparse(coef)

    def sparsify(self) -> Self:
        """Give `coef_` as a sparse copy, until the next fit. The model's own weights stay dense."""
        self._require_fit()
        self.sparsified_ = True
        return self

    def densify(self) -> Self:
        """Give `coef_` as an array again."""
        self._require_fit()
        self.sparsified_ = False
        return self
