"""What the table estimators share: an encoder, and networks whose answers are averaged."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import Tags

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import RANDOM_STATE, Estimator
from rosenblatt.estimators.inputs import check_some_weight, check_targets, check_weights
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.progress import progress_bar
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.columns import Date
from rosenblatt.tables.drift import Drift
from rosenblatt.tables.encoder import DATE_FORMAT, KINDS_BY_NAME, TableEncoder, Values
from rosenblatt.tables.recipe import EFFORTS, Recipe, recipe
from rosenblatt.tables.trainers import InMemory, Trainer
from rosenblatt.training.checks import (
    COUNT,
    JOBS,
    NONE,
    POSITIVE,
    VERBOSITY,
    Allowed,
    each,
    one_of,
    setting,
)

_NETWORK = Allowed("model='mlp'", lambda settings: settings.model == "mlp")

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
    n_features_in_, feature_names_in_
        As in scikit-learn."""


@dataclass(repr=False, eq=False, kw_only=True)
class TableModel(Estimator):
    effort: float | str = setting(1.0, POSITIVE | one_of(EFFORTS), _NETWORK)
    hidden_layer_sizes: int | Sequence[int] | None = setting(
        None, NONE | COUNT | each(COUNT), _NETWORK
    )
    kinds: Mapping[Any, str] | None = setting(None, KINDS_BY_NAME)
    date_format: str | None = setting(None, DATE_FORMAT)
    random_state: int | np.random.RandomState | None = setting(None, RANDOM_STATE)
    verbose: bool | int = setting(False, VERBOSITY)
    n_jobs: int | None = setting(None, JOBS)

    _NETWORK_TYPE: ClassVar[type[MLP]]

    def _learn_targets(self, y: NDArray[Any], weights: Floats | None, classes: Any = None) -> None:
        """Fix how targets are encoded."""
        raise NotImplementedError

    def _encode(self, y: NDArray[Any]) -> NDArray[Any]:
        """The targets as the networks take them."""
        raise NotImplementedError

    def _weigh(self, targets: NDArray[Any], weights: Floats | None) -> Floats | None:
        """Each row's whole weight."""
        return weights

    @property
    def _outputs(self) -> int:
        return 1

    @property
    def encoder_(self) -> TableEncoder:
        self._require_fit()
        return self._state[0]  # type: ignore[no-any-return]

    @property
    def networks_(self) -> list[Any]:
        self._require_fit()
        return self._state[1]  # type: ignore[no-any-return]

    @property
    def kinds_(self) -> dict[str, str]:
        return self.encoder_.kinds_

    @property
    def ignored_(self) -> dict[str, str]:
        return self.encoder_.ignored_

    @property
    def n_features_in_(self) -> int:
        return self.encoder_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return self.encoder_.feature_names_in_

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a pandas or Polars frame, or an array. A failed fit changes nothing."""
        self._check_settings()
        with self._all_or_nothing(is_fresh=True):
            frame = Frame(X, self.n_jobs)
            y, weights = self._check(y, sample_weight, frame.rows)
            self._learn_targets(y, weights)
            encoder, targets = self._new_encoder(), self._encode(y)
            features, classes = (
                encoder.fit_transform(frame, targets),
                len(getattr(self, "classes_", ())),
            )
            self._learn(encoder, InMemory(features, targets, weights, classes, self.n_jobs))
        return self

    def _new_encoder(self) -> TableEncoder:
        return TableEncoder(kinds=self.kinds, date_format=self.date_format, n_jobs=self.n_jobs)

    def _learn(self, encoder: TableEncoder, trainer: Trainer) -> None:
        """Become fitted. The trainer has that encoder's features, and targets from `_encode`."""
        networks = self._networks(trainer, encoder.width, self._seed())
        self._state = encoder, [network.set_params(**_CONTINUING) for network in networks]

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train gently for one more epoch, on these rows. The encoding stays as it is.

        Before any fit, this is `fit`.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        self._check_settings()
        encoder, networks = self.encoder_, copy.deepcopy(self.networks_)
        with self._all_or_nothing(is_fresh=False):
            features = encoder.transform(X)
            y, weights = self._check(y, sample_weight, features.shape[0])
            targets = self._encode(y)
            weights = self._weigh(targets, weights)
            for network in networks:
                network.set_params(n_jobs=self.n_jobs).partial_fit(features, targets, weights)
            self._state = encoder, networks
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = TableEncoder().__sklearn_tags__().input_tags
        return tags

    def _check(self, y: Any, sample_weight: Any, rows: int) -> tuple[NDArray[Any], Floats | None]:
        y, weights = check_targets(self, y, rows), check_weights(sample_weight, rows)
        if y.ndim > 1:
            raise ValueError(
                f"y should be a 1d array with one value for each row, but has shape {y.shape}."
            )
        check_some_weight(weights)
        if weights is not None:  # only their ratios matter, and so the penalty does not change
            weights = weights / weights.max()
            weights /= weights[weights > 0].mean()
        return y, weights

    def _recipe(self, trainer: Trainer, features: int, sizes: Any) -> Recipe:
        hidden = None if sizes is None else tuple(np.atleast_1d(sizes).astype(int).tolist())
        effort = EFFORTS[self.effort] if isinstance(self.effort, str) else float(self.effort)
        effort = effort if self.model == "mlp" else 1.0
        return recipe(trainer, features, hidden, self._outputs, is_classifier(self), effort)

    def _networks(self, trainer: Trainer, features: int, seed: int) -> list[MLP]:
        if self.model != "mlp":
            return [self._linear_model(trainer, features, seed)]
        plan = self._recipe(trainer, features, self.hidden_layer_sizes)
        seeds = np.random.default_rng(seed).integers(2**63, size=plan.members).tolist()

        def trained(members: range) -> list[MLP]:
            networks = [self._NETWORK_TYPE(**plan.settings(each, seeds[each])) for each in members]
            return trainer.train(networks, plan.epoch_work * plan.epochs, advance)

        with progress_bar("Training", plan.members, self.verbose) as advance:
            scouts = trained(range(min(plan.scouts, plan.members)))
            plan = plan.after_scouting([scout.best_epoch_ for scout in scouts])
            return scouts + trained(range(len(scouts), plan.members))

    def _linear_model(self, trainer: Trainer, features: int, seed: int) -> MLP:
        settings: dict[str, Any] = (
            {"solver": "lbfgs", "alpha": 1.0, "max_iter": 500}
            if trainer.has_all_at_hand
            else self._recipe(trainer, features, ()).linear_settings(seed, trainer.rows)
        )
        network = self._NETWORK_TYPE((), scale=False, random_state=seed, **settings)
        with progress_bar("Training", 1, self.verbose) as advance:
            return trainer.train([network], 0, advance)[0]

    def answers(self, X: Any, drift: Drift | None = None) -> Floats:
        """The predictions, or the probabilities. Given a `drift` to count in, it does not warn."""
        counted = drift or Drift(self.encoder_.profiles_)
        values = self.encoder_.values_of(Frame(X, self.n_jobs), counted)
        if not drift:
            counted.warn()
        return self.answers_to(values)

    def answers_to(self, values: Values) -> Floats:
        """The same, for rows that the encoder has read already."""
        raise NotImplementedError

    def with_date_format(self, date_format: str) -> Self:
        """A copy that reads its dates in another format."""
        twin, encoder = copy.copy(self), copy.copy(self.encoder_)
        encoder.columns_ = [
            replace(each, form=date_format) if isinstance(each, Date) else each
            for each in encoder.columns_
        ]
        twin._state = encoder, self.networks_
        return twin

    def _mean_of(self, method: str, values: Values) -> Floats:
        networks = [
            network.set_params(n_jobs=self.n_jobs) if network.n_jobs != self.n_jobs else network
            for network in self.networks_
        ]
        answers = [
            sum(getattr(network, method)(block).astype(float) for network in networks)
            / len(networks)
            for block in self.encoder_.features_in_blocks(values)
        ]
        return np.concatenate(answers)


# A fitted network's settings, for partial_fit: its schedule is over, and its start is not needed.
_CONTINUING = {
    "solver": "adam", "learning_rate": "constant", "learning_rate_init": 0.0003,
    "warmup_fraction": 0.0, "early_stopping": False, "validation_fraction": 0.1,
    "initial_weights": None, "alpha": 0.0, "n_jobs": None,
}  # fmt: skip
