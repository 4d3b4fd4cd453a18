"""The textbook perceptron, and its classic variants."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.callback import with_callbacks
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.engine.data import Examples, Matrix, as_examples
from rosenblatt.engine.network import DType, Floats
from rosenblatt.engine.perceptron import Rule
from rosenblatt.estimators.base import RANDOM_STATE, warn
from rosenblatt.estimators.inputs import (
    check_finite,
    check_rows,
    check_some_weight,
    check_targets,
    check_weights,
)
from rosenblatt.estimators.labels import CLASS_WEIGHT, class_numbers, find_classes
from rosenblatt.estimators.perceptron_model import ANSWERS, PerceptronModel
from rosenblatt.estimators.progress import Progress
from rosenblatt.training.checks import (
    ANYTHING,
    COUNT,
    FINITE,
    FLAG,
    JOBS,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    VERBOSITY,
    one_of,
    setting,
)
from rosenblatt.training.memory import require_memory
from rosenblatt.training.perceptron import (
    HISTORY_NUMBERS,
    Epoch,
    PerceptronHistory,
    PerceptronState,
    train_perceptron,
)


@dataclass(repr=False, eq=False)
class Perceptron(ClassifierMixin, PerceptronModel):  # type: ignore[misc]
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
        The most threads, which share out the units. None uses the cores that the process may.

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

    thresholds: float = setting(0.0, FINITE)
    eta: float = setting(0.01, POSITIVE)
    n_iter: int = setting(10, COUNT)
    _: KW_ONLY
    activation: str = setting("sign", one_of(ANSWERS))
    initial_weights: Any = setting(None, ANYTHING)
    keep: str = setting("last", one_of(["last", "average", "best"]))
    margin: float | None = setting(None, NONE | NON_NEGATIVE)
    alpha: float = setting(0.0, NON_NEGATIVE)
    class_weight: Mapping[Any, float] | str | None = setting(None, CLASS_WEIGHT)
    shuffle: bool = setting(False, FLAG)
    random_state: int | np.random.RandomState | None = setting(None, RANDOM_STATE)
    verbose: bool | int = setting(False, VERBOSITY)
    n_jobs: int | None = setting(None, JOBS)

    @classmethod
    def from_weights(cls, weights: Any, *, classes: Any = None, **settings: Any) -> Self:
        """A perceptron that predicts with these weights, shaped like `w_`, without a fit.

        `classes` are by default a lone unit's two answers, or else 0, 1, …
        """
        model = cls(**settings, initial_weights=np.array(weights))
        model._check_settings()
        rows = np.atleast_2d(model.initial_weights)
        if rows.ndim != 2 or rows.shape[1] < 2 or len(rows) in (0, 2):
            raise ValueError(
                "weights must be a bias and then a weight for each input, or a row of those for "
                f"each of three or more classes. Got shape {model.initial_weights.shape}."
            )
        model._name_outputs(
            classes, np.array(ANSWERS[model.activation]) if len(rows) == 1 else np.arange(len(rows))
        )
        model.n_features_in_ = rows.shape[1] - 1
        state = model._first_state(np.dtype(np.float32 if rows.dtype == np.float32 else np.float64))
        model._commit(state, PerceptronHistory(room=0))
        return model

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for `n_iter` epochs. A row's weight scales its updates."""
        data = self._fit((X, y, sample_weight), is_partial=False)
        self._warn_if_unconverged(data.targets[:, 0])
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows. The first call must name all the `classes`."""
        self._check_partial_classes(classes, self.__sklearn_is_fitted__())
        self._fit((X, y, sample_weight), is_partial=True, classes=classes)
        return self

    def _fit(self, given: tuple[Any, ...], is_partial: bool, classes: Any = None) -> Examples:
        self._check_settings()
        earlier = self._current_state() if is_partial and self.__sklearn_is_fitted__() else None
        with self._all_or_nothing(is_fresh=earlier is None):
            epochs = 1 if is_partial else int(self.n_iter)
            state, rows, data, rule = self._prepare(given, earlier, classes)
            self._train(state, rows, data, rule, epochs, given)
        return data

    def _prepare(
        self, given: tuple[Any, ...], earlier: PerceptronState | None, classes: Any = None
    ) -> tuple[PerceptronState, Matrix, Examples, Rule]:
        """A state to train, the checked rows, and those and the rule as the engine takes them."""
        X, y, sample_weight = given
        rows = check_rows(
            self, X, reset=earlier is None, dtype=earlier.weights.dtype if earlier else None
        )
        dtype = earlier.weights.dtype if earlier else rows.dtype
        check_finite(rows, "X", dtype)
        labels = check_targets(self, y, rows.shape[0])
        self._check_label_shape(labels)
        if earlier is None:
            self._adopt_classes(
                self._two_or_more(find_classes(labels if classes is None else np.ravel(classes)))
            )
        numbers = class_numbers(labels, self.classes_, dtype)
        weights = check_weights(sample_weight, len(labels))
        check_some_weight(weights)
        state = (earlier or self._first_state(dtype)).prepared(self.keep, sparse.issparse(rows))
        state.seed = self._seed(state.seed)
        rule = self._rule(self._class_weights(numbers, weights), state)
        visited = None if weights is None or weights.all() else np.flatnonzero(weights)
        return state, rows, as_examples(rows, dtype, numbers, weights, visited), rule

    @with_callbacks  # type: ignore[untyped-decorator]
    def _train(
        self,
        state: PerceptronState,
        rows: Matrix,
        data: Examples,
        rule: Rule,
        epochs: int,
        given: tuple[Any, ...],
        elsewhere: Epoch | None = None,
    ) -> None:
        kept = len(self._history) if self.__sklearn_is_fitted__() else 0
        history = PerceptronHistory(room=HISTORY_NUMBERS // state.weights.size - kept)

        def observe(_: PerceptronHistory) -> bool:
            if self.verbose:
                shown = np.array2string(self._shaped(state.weights).round(10) + 0.0, separator=", ")
                print(f"Epoch {state.epoch}: weights {shown}, errors {history.errors[-1]}")
            return progress.end_epoch(
                lambda: self._attributes(state.prepared(self.keep, False), history, in_place=False),
                is_last=len(history.errors) == epochs,
            )

        with Progress(self, epochs, *given) as progress:
            try:
                observer = observe if progress else None
                train_perceptron(
                    state, rows, data, rule, epochs, history, self.n_jobs, observer, elsewhere
                )
            except KeyboardInterrupt:
                if np.isfinite(state.weights).all():
                    self._commit(state, history)
                raise
            self._commit(state, history)
            progress.end_fit()

    @staticmethod
    def _check_label_shape(labels: NDArray[Any]) -> None:
        if labels.ndim > 1:
            raise ValueError(f"y should be a 1d array of labels, but has shape {labels.shape}.")

    def _two_or_more(self, classes: NDArray[Any]) -> NDArray[Any]:
        if len(classes) > 1:
            return classes
        answers = ANSWERS[self.activation]
        if classes.dtype.kind in "biuf" and classes[0] in answers:
            # An unsigned or Boolean type cannot hold −1.
            return np.array(
                answers, classes.dtype if classes.dtype.kind in "if" or min(answers) == 0 else int
            )
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}. That is accepted only if it is one of the "
            f"unit's two answers, which for activation={self.activation!r} are {answers[0]} and {answers[1]}."
        )

    def _first_state(self, dtype: DType) -> PerceptronState:
        shape = (len(self.classes_) if len(self.classes_) > 2 else 1, 1 + self.n_features_in_)
        bytes_per_weight = 4 * dtype.itemsize + 16 * (self.keep == "average")
        require_memory(
            shape[0] * shape[1] * bytes_per_weight,
            f"A perceptron with {shape[0]:,} units of {shape[1]:,} weights",
            "Use fewer columns or classes.",
        )
        weights = np.zeros(shape, dtype)
        if self.initial_weights is not None:
            weights[...] = self._checked_weights(self.initial_weights, weights, "initial_weights")
        return PerceptronState(weights, self._seed() if self.shuffle else 0)

    def _rule(self, by_class: Floats | None, state: PerceptronState) -> Rule:
        class_weights = np.ones((len(state.weights), 2))
        if by_class is not None and len(state.weights) == 1:
            class_weights[0] = by_class
        elif by_class is not None:
            class_weights[:, 1] = by_class
        no, yes = ANSWERS[self.activation]
        step = float(self.eta) * (yes - no)
        if step * self.alpha >= 1:
            raise ValueError(
                f"alpha={self.alpha:g} with eta={self.eta:g} would wipe out the weights at every row. "
                f"Keep alpha below {1 / step:g}."
            )
        return Rule(
            step=step,
            shrink=1 - step * float(self.alpha),
            threshold=float(self.thresholds),
            margin=float(self.margin or 0),
            has_margin=self.margin is not None,
            class_weights=class_weights,
            seed=state.seed,
            shuffle=bool(self.shuffle),
        )

    def _warn_if_unconverged(self, numbers: Floats | None = None) -> None:
        if message := self._advice(numbers):
            warn(message, ConvergenceWarning)

    def _advice(self, numbers: Floats | None = None) -> str:
        """Empty if the fit converged, or was asked to stop. `numbers` are the rows' classes."""
        if not self.errors_[-1] or self.n_iter_ < self.n_iter:
            return ""
        kind = "updates" if self.margin else "errors"
        order = ""
        if not self.shuffle and numbers is not None and _is_sorted(numbers):
            order = (
                "The rows are sorted by class, so the weights lean to the classes that come last: "
                "use shuffle=True. If that is not enough, there is another cause. "
            )
        return (
            f"The perceptron has not converged: it still made {self.errors_[-1]} {kind} in epoch "
            f"{self.n_iter}, its last. {order}Either it needs more epochs (raise n_iter), or the "
            "classes are not linearly separable, like XOR, and it never will. In that case use "
            "MLPClassifier, or keep='best' or keep='average' for a good straight boundary."
        )


def _is_sorted(numbers: Floats) -> bool:
    """Whether the class changes from row to row far less often than it would by chance."""
    counts = np.unique(numbers, return_counts=True)[1]
    by_chance = counts @ (1 - counts / len(numbers))
    return bool(3 * (np.count_nonzero(numbers[1:] != numbers[:-1]) + 1) < by_chance)
