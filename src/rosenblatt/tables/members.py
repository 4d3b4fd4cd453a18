"""Train a table model's members on a dataset of its features, wherever that is kept."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.fitting import Fit, Resumer
from rosenblatt.estimators.inputs import Columns
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.estimators.schema import Classification, Regression, Schema
from rosenblatt.tables.expanding import Expanding, expanded_rows
from rosenblatt.tables.findings import Scouting, permutation_importances, straight_trends
from rosenblatt.tables.fitted import FEATURE_TYPE, Findings
from rosenblatt.tables.gains import feature_gains, lasso
from rosenblatt.tables.plain_encoder import PlainTableEncoder
from rosenblatt.tables.prediction import looks_up
from rosenblatt.tables.ranges import learn_ranges
from rosenblatt.tables.recipe import K, Recipe
from rosenblatt.training.datasets import Dataset, InMemory, Rows
from rosenblatt.training.loop import Learner, train
from rosenblatt.training.scaling import Scaling
from rosenblatt.training.threads import thread_count

AnyFit = TypeVar("AnyFit", bound=Fit[Any])

_CALIBRATION_SHARE = 0.2


@dataclass
class Members:
    """Each public method yields fitted networks. Those of one group train side by side."""

    recipe: Recipe
    encoder: PlainTableEncoder
    dataset: Dataset  # of compact features
    seed: int
    n_jobs: int | None
    resume: Resumer | None
    show: Callable[[float], object]  # is told how many more networks' worth of work is done
    findings: Findings = field(default_factory=Findings)

    def networks(self) -> Iterator[MLP]:
        recipe, dataset, rises = self.recipe, self.dataset, None
        seeds = iter(
            np.random.default_rng(self.seed)
            .integers(2**63, size=recipe.scouts + recipe.members)
            .tolist()
        )
        scouts = []
        if recipe.can_hold_out:
            settings = [recipe.settings(each, next(seeds)) for each in range(recipe.scouts)]
            scouts, rises = self._scout(settings, dataset, feature_gains(self.encoder))
            recipe = recipe.after_scouting([scout.best_epoch_ for scout in scouts])
        settings = [recipe.settings(each, next(seeds)) for each in range(recipe.members)]
        gains = feature_gains(self.encoder, rises)
        if K("KEEP", 1):
            yield from scouts
        if K("STOP", 0):
            settings = [
                each | {"early_stopping": True, "validation_fraction": 0.1} for each in settings
            ]
        yield from self._trained(settings, dataset, gains, resume=self.resume)

    def linear_model(self) -> Iterator[MLP]:
        recipe, dataset = self.recipe, self._scouted_linearly()
        if recipe.suits_lbfgs:
            yield from self._trained(
                [recipe.lbfgs_settings(self.seed)], dataset.whole(), resume=self.resume
            )
        else:
            yield from self._trained(
                [recipe.linear_settings(self.seed)], dataset, resume=self.resume
            )

    def perceptron(self) -> Iterator[MLP]:
        """A network with no hidden layer, which chooses as an averaged perceptron does."""
        dataset: Dataset = self._scouted_linearly()
        dataset = dataset.whole() if self.recipe.suits_lbfgs else dataset
        settings = self.recipe.perceptron_settings(self.seed)
        # On its own rows a perceptron is too sure, so a twin is tried on rows that it has not seen.
        held_out = None
        if self.recipe.can_hold_out:
            held_out = dataset.hold_out(_CALIBRATION_SHARE, self.seed, True)
        model, twin = (Perceptron(**settings) for _ in range(2))
        fits = [self._with_schema(each.new_fit()) for each in (model, twin)]
        learners = [fits[0].start(dataset), fits[1].start(dataset, held_out=held_out)]
        self._train(fits, learners, dataset, self.resume)
        rows = dataset.sample() if held_out is None else dataset.take(held_out)
        rows = rows.copied()
        factor = np.float32(_confidence(twin.net_input(rows.X), rows))
        weights = [model.coef_.T * factor], [model.intercept_ * factor]
        yield MLPClassifier.from_weights(*weights, random_state=self.seed)

    def _scouted_linearly(self) -> Expanding:
        """The dataset for a model with no hidden layer. A sample is enough for its scouts."""
        dataset = Expanding(self.dataset, self.recipe.bytes_per_row)
        if self.recipe.can_hold_out:
            count = min(dataset.rows, dataset.most_to_fetch)
            positions = np.sort(
                np.random.default_rng(self.seed).choice(dataset.rows, count, replace=False)
            )
            sample = InMemory(self.dataset.take(positions).copied())
            recipe = Recipe.of(sample, self.encoder, self.recipe.task, (), 1, self.recipe.quantile)
            scouts = replace(
                self,
                recipe=recipe._replace(members=1),
                dataset=sample,
                resume=None,
                show=lambda _: None,
            )
            settings = [recipe.linear_settings(self.seed)] * (recipe.scouts // 2)
            scouts._scout(settings, InMemory(expanded_rows(sample.sample())), None, together=1)
            self.findings = scouts.findings
        return dataset

    def _scout(
        self,
        settings: Sequence[dict[str, Any]],
        dataset: Dataset,
        gains: Floats | None,
        together: int = 2,
    ) -> tuple[list[MLP], tuple[Floats, Floats]]:
        """Train networks, so many `together` on the same rows, and learn what the other rows show."""
        share, has_classes = self.recipe.held_out_share, bool(self.recipe.task.class_count)
        folds = [
            dataset.hold_out(share, (self.seed + each) % 2**63, has_classes)
            for each in range(len(settings) // together)
        ]
        stopping = [each | {"early_stopping": True} for each in settings]
        held_out = [fold for fold in folds for _ in range(together)]
        scouts = self._trained(stopping, dataset, gains, held_out, self.resume)
        states = [scout.get_fitted().state for scout in scouts]
        scoutings = [
            Scouting(states[index * together :][:together], self.dataset.take(fold).copied())
            for index, fold in enumerate(folds)
        ]
        rises = permutation_importances(scoutings, self.encoder, self.seed)
        self.findings = Findings(_shares(self.encoder, *rises))
        if not has_classes:

            def train_on_errors(rows: Rows, halves: Sequence[Indices]) -> list[MLP]:
                own = [
                    self.recipe.error_settings(rows.size, scout, self.seed)
                    for scout in (scouts[0], scouts[-1])
                ]
                rows = rows if looks_up(self.recipe.widths) else expanded_rows(rows)
                return replace(self, show=lambda _: None)._trained(
                    own, InMemory(rows), None, halves
                )

            ranges = learn_ranges(scoutings, self.recipe.members, train_on_errors, self.seed)
            trends = straight_trends(scoutings[0], self.encoder)
            self.findings = self.findings._replace(ranges=ranges, trends=trends)
        return scouts, rises

    def _trained(
        self,
        settings: Sequence[dict[str, Any]],
        dataset: Dataset,
        gains: Floats | None = None,
        held_out: Sequence[Indices] | None = None,
        resume: Resumer | None = None,
    ) -> list[MLP]:
        kind = MLPClassifier if self.recipe.task.class_count else MLPRegressor
        networks: list[MLP] = [kind(**each) for each in settings]
        fits = [self._with_schema(network.new_fit()) for network in networks]
        learners = [
            fit.start(dataset, held_out=rows) for fit, rows in zip_longest(fits, held_out or ())
        ]
        for learner in learners if gains is not None else ():
            learner.state.input_scaling = Scaling.of(0 * gains, gains, FEATURE_TYPE, False)
            learner.rule = learner.rule._replace(group_lasso=lasso(self.encoder, learner.batch_size / dataset.rows))
            if K("ZERO", 1):
                rare = np.arange(len(gains)) >= self.encoder.expansion_.width
                learner.state.layers[0][0][rare & (feature_gains(self.encoder) < K("ZT", 0.9))] = 0
        self._train(fits, learners, dataset, resume)
        return networks

    def _with_schema(self, fit: AnyFit) -> AnyFit:
        classes = self.recipe.task.class_count
        task = Classification.of(np.arange(classes, dtype=np.int16)) if classes else Regression()
        fit.schema = Schema(Columns(self.recipe.widths[0]), FEATURE_TYPE, task)
        return fit

    def _train(
        self,
        fits: Sequence[Fit[Any]],
        learners: Sequence[Learner],
        dataset: Dataset,
        resume: Resumer | None,
    ) -> None:
        if not learners:
            return
        threads, shown = thread_count(self.n_jobs, self.recipe.work * len(learners)), 0.0
        for learner in learners:
            learner.n_jobs = max(1, threads // len(learners))
        save = resume(learners) if resume else None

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


def _shares(encoder: PlainTableEncoder, rises: Floats, errors: Floats) -> Floats:
    """For each input column, its share of the rises in loss, and that share's standard error."""
    rises, places = np.maximum(rises, 0), {name: place for place, name in enumerate(encoder.names_)}
    shares = np.zeros((len(places), 2))
    used = [places[column.name] for column in encoder.columns_in_feature_order()]
    shares[used] = np.column_stack([rises, errors]) / (rises.sum() or 1)
    return shares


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
