"""Translate scikit-learn's settings for a perceptron into our rule, and the result back."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.perceptron import PerceptronRule
from rosenblatt.estimators.base import seed_of
from rosenblatt.estimators.inputs import check_numbers
from rosenblatt.estimators.progress import Progress
from rosenblatt.estimators.schema import Task
from rosenblatt.estimators.units_fit import UnitsFit
from rosenblatt.training.datasets import Dataset, Rows, Selection
from rosenblatt.training.perceptron_learner import PerceptronLearner
from rosenblatt.training.perceptron_stopping import (
    Penalty,
    Stopping,
    StoppingLearner,
    new_objective,
)

if TYPE_CHECKING:
    from rosenblatt.linear_model import Perceptron

_SPARSE_BIAS_RATE = 0.01


class LinearFit(UnitsFit):
    model: "Perceptron"

    def __init__(
        self, model: "Perceptron", is_partial: bool, coef: Any = None, intercept: Any = None
    ) -> None:
        super().__init__(model, is_partial)
        if is_partial and model.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all the rows, so partial_fit cannot use it. "
                "Give a dict of the classes' weights."
            )
        if is_partial and self.is_fresh and model.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit.")
        if model.warm_start and not is_partial and model.__sklearn_is_fitted__():
            coef = model.coef_ if coef is None else coef
            intercept = model.intercept_ if intercept is None else intercept
        self._coef, self._intercept = coef.toarray() if sparse.issparse(coef) else coef, intercept

    def start(self, dataset: Dataset, validation: Rows | None = None) -> PerceptronLearner:
        model, rows = self.model, dataset.sample()
        state = self._prepared_state(rows.X, "last")
        state.seed = seed_of(model, state.seed)
        held_out = self._held_out(rows) if model.early_stopping else None
        tolerance = None if model.tol is None or self.is_partial else float(model.tol)
        validation = None if held_out is None else rows.of(held_out)
        step, penalty, dtype = float(model.eta0), self._penalty(), state.weights.dtype
        bias_rate = _SPARSE_BIAS_RATE if sparse.issparse(rows.X) else 1.0
        bias_rate = bias_rate if model.fit_intercept else 0.0
        is_watched = tolerance is not None and not validation
        rule = PerceptronRule(
            step=step,
            shrink=float(dtype.type(1 - step * penalty.l2)) if step * penalty.l2 < 1 else 1.0,
            threshold=0.0,
            margin=0.0,
            has_margin=True,
            class_weights=self._by_unit(self._weights_by_class(rows)).astype(dtype).astype(float),
            seed=state.seed,
            shuffle=bool(model.shuffle),
            objective=new_objective(state.weights, step, penalty, bias_rate, is_watched),
        )
        stopping = Stopping(tolerance, int(model.n_iter_no_change), validation)
        selection = Selection(dataset.rows, held_out)
        epochs = 1 if self.is_partial else int(model.max_iter)
        return StoppingLearner(stopping, state, rule, dataset, selection, epochs, 0, model.n_jobs)

    def _new_task(self, y: NDArray[Any], classes: Any) -> Task:
        task = self._task_of(y, classes)
        if len(task.classes) < 2:
            raise ValueError(f"y has only one class, {task.classes.tolist()[0]!r}. It needs two.")
        return task

    def _fill_first(self, weights: Floats) -> None:
        for name, given, place in [
            ("coef_init", self._coef, weights[:, 1:]),
            ("intercept_init", self._intercept, weights[:, 0]),
        ]:
            if given is not None:
                is_lone = len(weights) == 1  # then any shape of the right size will do
                values, shape = (
                    (np.ravel(given), (place.size,)) if is_lone else (given, place.shape)
                )
                place[...] = check_numbers(values, shape, name, weights.dtype)

    def _penalty(self) -> Penalty:
        model = self.model
        if model.penalty is None:
            return Penalty()
        share = {"l1": 1.0, "l2": 0.0, "elasticnet": float(model.l1_ratio)}[model.penalty]
        return Penalty(share * float(model.alpha), (1 - share) * float(model.alpha))

    def _weights_by_class(self, rows: Rows) -> Floats | None:
        task, setting = self.schema.classification, self.model.class_weight
        if setting != "balanced":
            return task.class_weights(setting)
        counts = rows._replace(weights=None).totals(task.class_count)
        return rows.size / (len(counts) * counts)

    def _held_out(self, rows: Rows) -> Indices:
        """The very rows that scikit-learn holds out."""
        from sklearn.model_selection import StratifiedShuffleSplit  # noqa: PLC0415 (it is slow)

        fraction, seed = self.model.validation_fraction, self.model.random_state
        splitter = StratifiedShuffleSplit(1, test_size=fraction, random_state=seed)
        held_out: Indices = np.sort(next(splitter.split(rows.targets, rows.targets[:, 0]))[1])
        if rows.weights is not None and not rows.weights[held_out].any():
            raise ValueError("Every validation row has a weight of zero. Try another random_state.")
        return held_out

    def _attributes(self, learner: PerceptronLearner, is_final: bool) -> dict[str, Any]:
        visits = float(learner.epochs_done * learner.selection.dataset_rows)
        added = {"t_": (1.0 if self.is_fresh else self.model.t_) + visits, "sparsified_": False}
        return super()._attributes(learner, is_final) | added

    def _report(self, learner: PerceptronLearner, progress: Progress) -> None:
        progress.show(learner.epochs_done, f"updates = {learner.errors[-1]}")

    def _advice(self, learner: PerceptronLearner, dataset: Dataset) -> str:
        if self.model.tol is None or learner.epochs_done < learner.epochs:
            return ""
        return f"The fit reached max_iter={learner.epochs} before it converged. Raise max_iter."
