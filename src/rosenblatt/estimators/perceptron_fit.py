"""The set-up of the textbook perceptron's fit: its rule, and advice if it does not converge."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.perceptron import PerceptronRule
from rosenblatt.estimators.base import seed_of
from rosenblatt.estimators.plain_perceptron import ANSWERS
from rosenblatt.estimators.plain_units import checked_weights
from rosenblatt.estimators.progress import Progress
from rosenblatt.estimators.schema import Classification, Task
from rosenblatt.estimators.units_fit import UnitsFit
from rosenblatt.training.datasets import Dataset, Rows, Selection
from rosenblatt.training.perceptron import HISTORY_NUMBERS, PerceptronState
from rosenblatt.training.perceptron_learner import PerceptronLearner

if TYPE_CHECKING:
    from rosenblatt.estimators.perceptron import Perceptron

_ROWS_FOR_ADVICE = 1000


class PerceptronFit(UnitsFit):
    model: "Perceptron"

    def start(
        self, dataset: Dataset, validation: Rows | None = None, held_out: Indices | None = None
    ) -> PerceptronLearner:
        model, earlier = self.model, self._earlier
        state = self._prepared_state(dataset.sample(1).X, model.keep)
        state.seed = seed_of(model, state.seed)
        rule = self._rule(self._class_weights(dataset), state)
        selection = Selection(dataset.rows, held_out)
        room = HISTORY_NUMBERS // state.weights.size - (len(earlier.history) if earlier else 0)
        epochs = 1 if self.is_partial else int(model.n_iter)
        return PerceptronLearner(state, rule, dataset, selection, epochs, room, model.n_jobs)

    def commit_first_weights(self) -> None:
        """Make the model fitted, without training."""
        self.model.__dict__.update(
            self._attributes_of(self._first_state(self.model.keep), [], [], is_final=True)
        )

    def _new_task(self, y: NDArray[Any], classes: Any) -> Task:
        task = self._task_of(y, classes)
        found = task.classes
        answers = ANSWERS[self.model.activation]
        if len(found) > 1:
            return task
        if found.dtype.kind in "biuf" and found[0] in answers:
            can_hold = found.dtype.kind in "if" or min(answers) == 0  # an unsigned type has no −1
            return Classification.of(np.array(answers, found.dtype if can_hold else int))
        raise ValueError(
            f"y has only one class, {found.tolist()[0]!r}. That is accepted only if it is one of the "
            f"unit's two answers, which for activation={self.model.activation!r} are "
            f"{answers[0]} and {answers[1]}."
        )

    def _fill_first(self, weights: Floats) -> None:
        if (given := self.model.initial_weights) is not None:
            weights[...] = checked_weights(given, weights, "initial_weights")

    def _rule(self, by_class: Floats | None, state: PerceptronState) -> PerceptronRule:
        model = self.model
        no, yes = ANSWERS[model.activation]
        step = float(model.eta) * (yes - no)
        if step * model.alpha >= 1:
            raise ValueError(
                f"alpha={model.alpha:g} with eta={model.eta:g} would wipe out the weights at every row. "
                f"Keep alpha below {1 / step:g}."
            )
        return PerceptronRule(
            step=step,
            shrink=1 - step * float(model.alpha),
            threshold=float(model.thresholds),
            margin=float(model.margin or 0),
            has_margin=model.margin is not None,
            class_weights=self._by_unit(by_class),
            seed=state.seed,
            shuffle=bool(model.shuffle),
        )

    def _report(self, learner: PerceptronLearner, progress: Progress) -> None:
        if self.model.verbose:
            weights = learner.state.weights.round(10) + 0.0
            shown = np.array2string(weights[0] if len(weights) == 1 else weights, separator=", ")
            print(f"Epoch {learner.state.epoch}: weights {shown}, errors {learner.errors[-1]}")

    def _advice(self, learner: PerceptronLearner, dataset: Dataset) -> str:
        if not learner.errors[-1]:
            return ""
        kind, order = "updates" if self.model.margin else "errors", ""
        if not self.model.shuffle and _is_sorted(dataset.sample(_ROWS_FOR_ADVICE).targets[:, 0]):
            order = (
                "The rows are sorted by class, so the weights lean to the classes that come last: "
                "use shuffle=True. If that is not enough, there is another cause. "
            )
        return (
            f"The perceptron has not converged: it still made {learner.errors[-1]} {kind} in epoch "
            f"{learner.epochs}, its last. {order}Either it needs more epochs (raise n_iter), or the "
            "classes are not linearly separable, like XOR, and it never will. In that case use "
            "MLPClassifier, or keep='best' or keep='average' for a good straight boundary."
        )


def _is_sorted(numbers: Floats) -> bool:
    """Whether the class changes from row to row far less often than it would at random."""
    numbers = numbers[:: len(numbers) // (10 * _ROWS_FOR_ADVICE) + 1]
    counts = np.unique(numbers, return_counts=True)[1]
    at_random = counts @ (1 - counts / len(numbers))
    return bool(3 * (np.count_nonzero(numbers[1:] != numbers[:-1]) + 1) < at_random)
