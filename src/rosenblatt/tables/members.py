"""Train a table model's members on a dataset of its features, wherever that is kept."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from rosenblatt.engine.network import Floats
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.fitting import Fit, Resumer
from rosenblatt.estimators.inputs import Columns
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.estimators.schema import Classification, Regression, Schema
from rosenblatt.tables.fitted import FEATURE_TYPE
from rosenblatt.tables.recipe import Recipe
from rosenblatt.training.datasets import Dataset, InMemory, Rows
from rosenblatt.training.loop import Learner, train
from rosenblatt.training.threads import thread_count

AnyFit = TypeVar("AnyFit", bound=Fit[Any])

_CALIBRATION_SHARE = 0.2


@dataclass(frozen=True)
class Members:
    """Each method yields fitted networks. Those of one group train side by side."""

    recipe: Recipe
    dataset: Dataset
    seed: int
    n_jobs: int | None
    resume: Resumer | None
    show: Callable[[float], object]  # is told how many more members' worth of work is done

    def networks(self) -> Iterator[MLP]:
        recipe = self.recipe
        seeds = np.random.default_rng(self.seed).integers(2**63, size=recipe.members).tolist()

        def trained(members: range) -> list[MLP]:
            settings = [recipe.settings(each, seeds[each]) for each in members]
            return self._trained(settings, self.dataset)

        yield from (scouts := trained(range(min(recipe.scouts, recipe.members))))
        recipe = recipe.after_scouting([scout.best_epoch_ for scout in scouts])
        yield from trained(range(len(scouts), recipe.members))

    def linear_model(self) -> Iterator[MLP]:
        dataset, settings = self.dataset, self.recipe.linear_settings(self.seed)
        if settings["solver"] == "lbfgs" and not isinstance(dataset, InMemory):
            dataset = InMemory(dataset.take(np.arange(dataset.rows)))
        yield from self._trained([settings], dataset)

    def perceptron(self) -> Iterator[MLP]:
        """A network with no hidden layer, which chooses as an averaged perceptron does."""
        dataset, settings = self.dataset, self.recipe.perceptron_settings(self.seed)
        # On its own rows a perceptron is too sure, so a twin is tried on rows that it has not seen.
        held_out = None
        if self.recipe.can_hold_out:
            held_out = dataset.hold_out(_CALIBRATION_SHARE, self.seed, True)
        model, twin = (Perceptron(**settings) for _ in range(2))
        fits = [self._with_schema(each.new_fit()) for each in (model, twin)]
        learners = [fits[0].start(dataset), fits[1].start(dataset, held_out=held_out)]
        self._train(fits, learners, dataset)
        rows = dataset.sample() if held_out is None else dataset.take(held_out)
        rows = rows if rows.subset is None else rows.of(rows.subset)
        factor = np.float32(_confidence(twin.net_input(rows.X), rows))
        weights = [model.coef_.T * factor], [model.intercept_ * factor]
        yield MLPClassifier.from_weights(*weights, random_state=self.seed)

    def _trained(self, settings: Sequence[dict[str, Any]], dataset: Dataset) -> list[MLP]:
        kind = MLPClassifier if self.recipe.classes else MLPRegressor
        networks: list[MLP] = [kind(**each) for each in settings]
        fits = [self._with_schema(network.new_fit()) for network in networks]
        self._train(fits, [fit.start(dataset) for fit in fits], dataset)
        return networks

    def _with_schema(self, fit: AnyFit) -> AnyFit:
        classes = self.recipe.classes
        task = Classification.of(np.arange(classes, dtype=np.int16)) if classes else Regression()
        fit.schema = Schema(Columns(self.recipe.widths[0]), FEATURE_TYPE, task)
        return fit

    def _train(
        self, fits: Sequence[Fit[Any]], learners: Sequence[Learner], dataset: Dataset
    ) -> None:
        if not learners:
            return
        threads, shown = thread_count(self.n_jobs, self.recipe.work * len(learners)), 0.0
        for learner in learners:
            learner.n_jobs = max(1, threads // len(learners))
        save = self.resume(learners) if self.resume else None

        def after_turn() -> None:
            nonlocal shown
            if save:
                save()
            done = math.fsum(learner.share_done for learner in learners)
            self.show(done - shown)
            shown = done

        train(learners, dataset, min(threads, len(learners)), after_turn)
        for fit, learner in zip(fits, learners, strict=True):
            fit.commit(learner)


def _confidence(net_inputs: Floats, rows: Rows) -> float:
    """The factor that makes a perceptron's net inputs for these rows into logits."""
    nets = net_inputs.astype(float)
    nets = np.column_stack([np.zeros(len(nets)), nets]) if nets.ndim == 1 else nets
    unit = float(nets.std()) or 1.0
    weights = np.ones(len(nets)) if rows.weights is None else rows.weights
    # As in Platt's scaling, the targets stop short of certainty.
    doubt, classes = 1 / (len(nets) + 2), nets.shape[1]
    targets = (1 - doubt) * (rows.targets == np.arange(classes)) + doubt / classes

    def loss(log_factor: float) -> float:
        logs = log_softmax(nets * np.exp(log_factor) / unit, axis=1)
        return float(-weights @ (targets * logs).sum(axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-6, 6), method="bounded").x) / unit)
