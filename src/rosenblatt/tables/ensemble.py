"""What the table estimators share: an encoder, and networks whose answers are averaged."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import Estimator, seed_of, warn_of_settings
from rosenblatt.estimators.callbacks import with_callbacks
from rosenblatt.estimators.fitting import Given, Resumer
from rosenblatt.estimators.inputs import check_some_weight, check_targets, check_weights
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.progress import Progress, progress_bar
from rosenblatt.estimators.schema import Classification, Task
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.encoder import TableEncoder
from rosenblatt.tables.fitted import FEATURE_TYPE, Findings, FittedTable
from rosenblatt.tables.members import Members
from rosenblatt.tables.plain import EFFORTS, PlainTableModel
from rosenblatt.tables.recipe import SCOUTS, Recipe
from rosenblatt.tables.regression import having_met
from rosenblatt.tables.trainer import Trainer
from rosenblatt.training.datasets import Dataset, InMemory, Rows

PARAMETERS = """effort : float or {"low", "normal", "high"}, default=1.0
        Roughly how much longer to train than usual. The names stand for 0.25, 1 and 4.
    hidden_layer_sizes : sequence of int, default=None
        Of each network. None chooses.
    kinds : dict, default=None
        Overrules the kind of the columns it names: "number", "category", "boolean", "date",
        "text" or "ignore".
    date_format : str, default=None
        For dates that are text, in `strptime`'s codes. It is needed only if they are ambiguous.
    random_state : int, RandomState or None, default=None
        Seeds the networks, and the rows that each holds out.
    verbose : bool, default=False
        Show a progress bar in a terminal.
    n_jobs : int, default=None
        The most threads. The result is the same."""

ATTRIBUTES = """encoder_ : TableEncoder
        What was learned about the columns.
    kinds_, ignored_ : dict
        The kind of each column that is used, and the reason for each that is not.
    networks_ : list
        The fitted networks, which take the encoder's features.
    feature_importances_ : ndarray
        Each input column's share of the rise in held-out loss when the columns are shuffled in turn.
    n_features_in_, feature_names_in_
        As in scikit-learn."""


class TableModel(Estimator, PlainTableModel):
    _RECORDED = ("_fitted", "source_")

    @property
    def encoder_(self) -> TableEncoder:
        return cast(TableEncoder, self.get_fitted().encoder)

    @property
    def networks_(self) -> Sequence[MLP]:
        return cast(Sequence[MLP], self.get_fitted().members)

    @property
    def kinds_(self) -> dict[str, str]:
        return self.encoder_.kinds_

    @property
    def ignored_(self) -> dict[str, str]:
        return self.encoder_.ignored_

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a pandas or Polars frame, or an array. A failed fit changes nothing."""
        warn_of_settings(self)
        frame, encoder = Frame(X, self.n_jobs), self.new_encoder()
        labels, weights = self._check(y, sample_weight, frame.rows)
        task = having_met(self.task_for(labels, weights), labels)
        targets = task.encode(labels, FEATURE_TYPE)
        features = encoder.compact(encoder.learn(frame, targets[:, 0]))
        dataset = InMemory(Rows(features, targets, weights))
        self.train_on(dataset, encoder, task, (X, y, sample_weight))
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train gently for one more epoch, on these rows. The encoding stays as it is.

        Before any fit, this is `fit`.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        warn_of_settings(self)
        fitted = self.get_fitted()
        features = self.encoder_.transform(X)
        labels, weights = self._check(y, sample_weight, features.shape[0])
        task = having_met(fitted.schema.task, labels)
        rows = Rows(features, task.encode(labels, FEATURE_TYPE), weights)
        if isinstance(task, Classification):
            task = task.counting(rows.totals(task.class_count))
            rows = rows.weighted(task.class_weights(self.class_weight))

        def continued(member: MLP) -> MLP:
            twin = copy.copy(member).set_params(n_jobs=self.n_jobs)
            twin.new_fit(is_partial=True).run(InMemory(rows))
            return twin  # type: ignore[no-any-return]

        members = map(continued, self.networks_)
        given, count = (X, y, sample_weight), len(fitted.members)
        _adopt(self, self.encoder_, task, members, lambda: fitted.findings, count, given)
        return self

    # A route that keeps the rows elsewhere fits by the next three methods.

    def new_encoder(self) -> TableEncoder:
        return TableEncoder(kinds=self.kinds, date_format=self.date_format, n_jobs=self.n_jobs)

    def task_for(self, y: NDArray[Any], weights: Floats | None, classes: Any = None) -> Task:
        """The task that these targets set. They may be a sample, if all the `classes` are given."""
        raise NotImplementedError

    def train_on(
        self,
        dataset: Dataset,
        encoder: TableEncoder,
        task: Task,
        given: Given = (None, None, None),
        resume: Resumer | None = None,
    ) -> None:
        """Become fitted, on a dataset of that encoder's features and that task's targets."""
        class_weights = None
        if isinstance(task, Classification):
            task = task.counting(totals := dataset.totals(task.class_count))
            if (class_weights := task.class_weights(self.class_weight)) is not None:
                check_some_weight(totals * class_weights)
        is_mlp = self.model == "mlp"
        effort = EFFORTS[self.effort] if isinstance(self.effort, str) else self.effort
        size = (self.hidden_layer_sizes, float(effort)) if is_mlp else ()
        recipe = Recipe.of(dataset, encoder, task, getattr(self, "quantile", 0.5), *size)
        scouts = SCOUTS if recipe.can_hold_out else 0
        count = recipe.members + scouts if is_mlp else 1
        with progress_bar("Training", count, self.verbose) as show:
            members = Members(
                Trainer(recipe, self.n_jobs, resume, show), encoder, dataset, seed_of(self)
            )
            trained = {"mlp": members.networks, "perceptron": members.perceptron}
            networks = trained.get(self.model, members.linear_model)()
            finished = (_finished(network, class_weights) for network in networks)
            _adopt(self, encoder, task, finished, lambda: members.findings, count, given)
        self.__dict__.pop("source_", None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = TableEncoder().__sklearn_tags__().input_tags
        return tags

    def _check(self, y: Any, sample_weight: Any, rows: int) -> tuple[NDArray[Any], Floats | None]:
        labels = check_column(type(self).__name__, y, rows)
        weights = check_weights(sample_weight, rows)
        check_some_weight(weights)
        if weights is not None:  # only their ratios matter, and so the penalty does not change
            weights = weights / weights.max()
            weights /= weights[weights > 0].mean()
        return labels, weights


def check_column(owner: str, y: Any, rows: int) -> NDArray[Any]:
    """y as an array with one target for each row."""
    if (targets := check_targets(owner, y, rows)).ndim > 1:
        raise ValueError(
            f"y should be a 1d array with one value for each row, but has shape {targets.shape}."
        )
    return targets


@with_callbacks
def _adopt(
    model: TableModel,
    encoder: TableEncoder,
    task: Task,
    networks: Iterable[MLP],
    findings: Callable[[], Findings],
    count: int,
    given: Given,
) -> None:
    """Give the model these members as they are trained. Callbacks hear of each, and may stop it."""
    members: list[MLP] = []

    def attributes() -> dict[str, Any]:
        return {"_fitted": FittedTable.of(encoder, task, list(members), findings())}

    with Progress(model, count, *given) as progress:
        for network in networks:
            members.append(network)
            if progress.end_epoch(attributes, is_last=len(members) == count):
                break
        model.__dict__.update(attributes())
        progress.end_fit()


def _finished(network: MLP, class_weights: Floats | None) -> MLP:
    # A network that can fit its rows exactly ignores their weights. At the optimum, a class's
    # weight multiplies its odds, so that is done directly.
    if class_weights is not None:
        shifts = np.log(np.maximum(class_weights, 1e-30))
        network.intercepts_[-1] += shifts if len(shifts) > 2 else shifts[1] - shifts[0]
    return network.set_params(**_CONTINUING)  # type: ignore[no-any-return]


# A fitted network's settings, for partial_fit: its schedule is over, and its start is not needed.
_CONTINUING = {
    "solver": "adam", "learning_rate": "constant", "learning_rate_init": 0.0003,
    "warmup_fraction": 0.0, "early_stopping": False, "validation_fraction": 0.1,
    "initial_weights": None, "alpha": 0.0, "n_jobs": None,
}  # fmt: skip
