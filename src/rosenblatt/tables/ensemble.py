"""What the table estimators share: an encoder, and networks whose answers are averaged."""

import contextlib
import copy
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import Tags

from rosenblatt.engine.data import Matrix
from rosenblatt.engine.network import Floats
from rosenblatt.estimators.base import RANDOM_STATE, Estimator
from rosenblatt.estimators.inputs import check_some_weight, check_targets, check_weights
from rosenblatt.estimators.mlp import MLP
from rosenblatt.tables.cells import Frame
from rosenblatt.tables.encoder import DATE_FORMAT, KINDS_BY_NAME, TableEncoder
from rosenblatt.tables.recipe import EFFORTS, can_hold_out, recipe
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
from rosenblatt.training.threads import in_threads, thread_count

# A member with more multiply-adds than this trains on the caller's thread, where Ctrl-C reaches it.
_SHORT_FIT = 4e10
_PREDICTION_ROWS = 2**17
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
    verbose : bool, default=False
        Show a progress bar in a terminal.
    n_jobs : int, default=None
        The most threads. The result is the same."""

ATTRIBUTES = """encoder_ : TableEncoder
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

    def _learn_targets(self, y: NDArray[Any], weights: Floats | None) -> int:
        """Fix how targets are encoded, and return the number of outputs."""
        raise NotImplementedError

    def _encode(
        self, y: NDArray[Any], weights: Floats | None
    ) -> tuple[NDArray[Any], Floats | None]:
        raise NotImplementedError

    def _linear_model(self, X: Matrix, y: NDArray[Any], weights: Floats | None, seed: int) -> MLP:
        network = self._NETWORK_TYPE(
            (), solver="lbfgs", alpha=1.0, max_iter=500, scale=False, random_state=seed
        )
        return network.set_params(n_jobs=self.n_jobs)._fit_quietly(X, y, weights)  # type: ignore[no-any-return]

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
            outputs = self._learn_targets(y, weights)
            encoder = TableEncoder(
                kinds=self.kinds, date_format=self.date_format, n_jobs=self.n_jobs
            )
            features, seed = encoder.fit_transform(frame), self._seed()
            if self.model == "mlp":
                networks = self._ensemble(features, y, weights, outputs, seed)
            else:
                networks = [self._linear_model(features, *self._encode(y, weights), seed)]
            for network in networks:
                network.set_params(**_CONTINUING)
            self._state = encoder, networks
        return self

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
            targets, weights = self._encode(*self._check(y, sample_weight, features.shape[0]))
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
        return y, weights

    def _ensemble(
        self, X: Matrix, y: NDArray[Any], weights: Floats | None, outputs: int, seed: int
    ) -> list[MLP]:
        y, _ = self._encode(y, weights)
        sizes = self.hidden_layer_sizes
        hidden = None if sizes is None else tuple(np.atleast_1d(sizes).astype(int).tolist())
        effort = EFFORTS[self.effort] if isinstance(self.effort, str) else float(self.effort)
        is_classes = is_classifier(self)
        plan = recipe(X, outputs, is_classes, can_hold_out(y, weights, is_classes), hidden, effort)
        work = plan.epoch_work * plan.epochs
        threads = thread_count(self.n_jobs, work * plan.members) if work < _SHORT_FIT else 1
        seeds = np.random.default_rng(seed).integers(2**63, size=plan.members).tolist()

        def trained(member: int) -> MLP:
            settings = plan.settings(member, seeds[member])
            network = self._NETWORK_TYPE(**settings, n_jobs=1 if threads > 1 else self.n_jobs)
            network._fit_quietly(X, y, weights)
            if bar:
                bar.update()
            return network

        with self._progress_bar(plan.members) as bar:
            scouts = in_threads(trained, range(min(plan.scouts, plan.members)), threads)
            plan = plan.after_scouting([scout.best_epoch_ for scout in scouts])
            return scouts + in_threads(trained, range(len(scouts), plan.members), threads)

    def _progress_bar(self, members: int) -> Any:
        if not (self.verbose and sys.stderr.isatty()):
            return contextlib.nullcontext()
        from tqdm import tqdm  # noqa: PLC0415 (only terminals pay for the import)

        return tqdm(total=members, unit=" networks", leave=False)

    def _mean_of(self, method: str, X: Any) -> Floats:
        encoder, frame = self.encoder_, Frame(X, self.n_jobs)
        networks = [
            network.set_params(n_jobs=self.n_jobs) if network.n_jobs != self.n_jobs else network
            for network in self.networks_
        ]
        answers = [
            sum(getattr(network, method)(block).astype(float) for network in networks)
            / len(networks)
            for block in encoder.transform_in_blocks(frame, _PREDICTION_ROWS)
        ]
        return np.concatenate(answers)


# A fitted network's settings, for partial_fit: its schedule is over, and its start is not needed.
_CONTINUING = {
    "solver": "adam", "learning_rate": "constant", "learning_rate_init": 0.0003,
    "warmup_fraction": 0.0, "early_stopping": False, "validation_fraction": 0.1,
    "initial_weights": None, "alpha": 0.0, "n_jobs": None,
}  # fmt: skip
