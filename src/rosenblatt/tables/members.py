"""Train a table model's members: first scouts, which hold rows out, and then the rest as those advise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.tables.expanding import Expanding, expanded_rows
from rosenblatt.tables.findings import (
    Importances,
    Scouting,
    advantage,
    permutation_importances,
    straight_trends,
)
from rosenblatt.tables.fitted import Findings
from rosenblatt.tables.plain_encoder import PlainTableEncoder
from rosenblatt.tables.prediction import looks_up
from rosenblatt.tables.priors import (
    are_irrelevant,
    are_unfamiliar,
    first_gains,
    informed_gains,
    lasso_strengths,
)
from rosenblatt.tables.ranges import learn_ranges, rescaled
from rosenblatt.tables.recipe import SCOUTS_LASSO, Recipe, lasso_after
from rosenblatt.tables.trainer import Job, Trainer
from rosenblatt.training.datasets import Dataset, InMemory, Rows

Teams: TypeAlias = Sequence[Sequence[MLP]]  # each has a scout for each fold

_CALIBRATION_SHARE = 0.2
_BEATEN = 2  # standard errors, by which a team must lose to be passed over


class _Advice(NamedTuple):
    recipe: Recipe
    gains: Floats
    lasso: float


@dataclass
class Members:
    """A table model's networks. Each public method trains and yields them, and sets `findings`."""

    trainer: Trainer
    encoder: PlainTableEncoder
    dataset: Dataset  # of compact features
    seed: int
    findings: Findings = field(default_factory=Findings)

    def networks(self) -> Iterator[MLP]:
        recipe, generator = self.trainer.recipe, np.random.default_rng(self.seed)
        advice = _Advice(recipe, first_gains(self.encoder), 0.0)
        if not (folds := self._folds(recipe, self.dataset)):
            jobs = [self._job(advice, style, generator) for style in range(recipe.members)]
            yield from self.trainer.networks(jobs, self.dataset)
            return

        jobs = [
            self._job(advice._replace(lasso=lasso), style, generator, fold, stops_early=True)
            for lasso in (0.0, SCOUTS_LASSO)
            for style, fold in enumerate(folds)
        ]
        scouts = self.trainer.networks(jobs, self.dataset)
        advice, teams, are_kept = self._advise(folds, [scouts[:2], scouts[2:]])
        kept = [scout for team in teams for scout in team] if are_kept else []
        yield from kept

        # Two members leave some rows out, to show how their errors compare with the scouts'.
        checked = folds[0][::2] if self.findings.ranges else None
        jobs = [
            self._job(advice, style, generator, checked if style < 2 else None)
            for style in range(recipe.members)
        ]
        members = self.trainer.networks(jobs, self.dataset)
        if checked is not None and (ranges := self.findings.ranges):
            (before,) = _scoutings(self.dataset, [checked], [team[:1] for team in teams])
            (after,) = _scoutings(
                self.dataset, [checked], [[each] for each in (*kept[::2], *members[:2])]
            )
            self.findings = self.findings._replace(ranges=rescaled(ranges, before, after))
        yield from members

    def linear_model(self) -> Iterator[MLP]:
        recipe, dataset = self.trainer.recipe, self._scout_linearly()
        if recipe.suits_lbfgs:
            yield from self.trainer.networks(
                [Job(recipe.lbfgs_settings(self.seed))], dataset.whole()
            )
        else:
            yield from self.trainer.networks([Job(recipe.linear_settings(self.seed))], dataset)

    def perceptron(self) -> Iterator[MLP]:
        """A network with no hidden layer, which chooses as an averaged perceptron does."""
        recipe, dataset = self.trainer.recipe, self._scout_linearly()
        # On its own rows a perceptron is too sure, so a twin is tried on rows that it has not seen.
        held_out = None
        if recipe.can_hold_out:
            held_out = dataset.hold_out(_CALIBRATION_SHARE, self.seed, True)
        model, twin = (Perceptron(**recipe.perceptron_settings(self.seed)) for _ in range(2))
        fits = [self.trainer.with_schema(each.new_fit()) for each in (model, twin)]
        learners = [fits[0].start(dataset), fits[1].start(dataset, held_out=held_out)]
        self.trainer.run(fits, learners, dataset)
        rows = (dataset.sample() if held_out is None else dataset.take(held_out)).copied()
        factor = np.float32(_confidence(twin.net_input(rows.X), rows))
        weights = [model.coef_.T * factor], [model.intercept_ * factor]
        yield MLPClassifier.from_weights(*weights, random_state=self.seed)

    def _job(
        self,
        advice: _Advice,
        style: int,
        generator: np.random.Generator,
        held_out: Indices | None = None,
        stops_early: bool = False,
    ) -> Job:
        recipe, gains, lasso = advice
        settings = recipe.settings(style, int(generator.integers(2**63)))
        settings["initial_weights"][0][0][are_unfamiliar(self.encoder)] = 0
        strengths = lasso * lasso_strengths(self.encoder, recipe.batch_size / recipe.rows)
        # Under the lasso the training loss may rest for a while, which is no reason to stop.
        stopping = {"early_stopping": True} if stops_early else {"n_iter_no_change": math.inf}
        return Job(settings | stopping, held_out, gains, strengths)

    def _advise(self, folds: Sequence[Indices], teams: Teams) -> tuple[_Advice, Teams, bool]:
        """The advice, the teams that did well, and whether those are good enough to be members."""
        recipe, lead = self.trainer.recipe, advantage(_scoutings(self.dataset, folds, teams))
        teams = [team for team, own in zip(teams, (-lead, lead), strict=True) if own > -_BEATEN]
        importances = self._learn(recipe, self.dataset, folds, teams)
        gains, is_denoised = first_gains(self.encoder), False
        if not recipe.is_tiny:
            gains = informed_gains(self.encoder, importances, is_graded=not recipe.is_small)
            is_denoised = bool(are_irrelevant(importances).any())
        later = recipe.after_scouting(
            [each.best_epoch_ for team in teams for each in team], is_denoised
        )
        are_outgrown = later.epochs >= 1.5 * recipe.epochs and not recipe.is_small
        return _Advice(later, gains, lasso_after(lead)), teams, not (is_denoised or are_outgrown)

    def _folds(self, recipe: Recipe, dataset: Dataset) -> list[Indices]:
        """Two sets of rows to hold out, if there are rows to spare."""
        if not recipe.can_hold_out:
            return []
        seeds = np.random.default_rng([self.seed, 1]).integers(2**63, size=2)
        share, has_classes = recipe.held_out_share, bool(recipe.task.class_count)
        return [dataset.hold_out(share, seed, has_classes) for seed in seeds.tolist()]

    def _scout_linearly(self) -> Expanding:
        """The dataset for a model with no hidden layer. A sample of it is enough for the scouts."""
        recipe = self.trainer.recipe
        dataset = Expanding(self.dataset, recipe.bytes_per_row)
        sample = InMemory(self.dataset.take(dataset.sampled_positions()).copied())
        own = Recipe.of(sample, self.encoder, recipe.task, recipe.quantile)
        if folds := self._folds(own, sample):
            settings = own.linear_settings(self.seed) | {"early_stopping": True}
            jobs, features = [Job(settings, fold) for fold in folds], expanded_rows(sample.sample())
            scouts = Trainer(own, self.trainer.n_jobs).networks(jobs, InMemory(features))
            self._learn(own, sample, folds, [scouts])
        return dataset

    def _learn(
        self, recipe: Recipe, dataset: Dataset, folds: Sequence[Indices], teams: Teams
    ) -> Importances:
        """Fill in the findings."""
        scoutings = _scoutings(dataset, folds, teams)
        importances = permutation_importances(scoutings, self.encoder, self.seed)
        self.findings = Findings(importances.by_input_column(self.encoder))

        def train_on_errors(rows: Rows, halves: Sequence[Indices]) -> list[MLP]:
            jobs = [
                Job(recipe.error_settings(rows.size, scout, self.seed), half)
                for scout, half in zip(teams[0], halves, strict=True)
            ]
            features = InMemory(rows if looks_up(recipe.widths) else expanded_rows(rows))
            return Trainer(recipe, self.trainer.n_jobs).networks(jobs, features)

        if not recipe.task.class_count:
            ranges = learn_ranges(scoutings, train_on_errors, self.seed)
            trends = straight_trends(scoutings[0], self.encoder)
            self.findings = self.findings._replace(ranges=ranges, trends=trends)
        return importances


def _scoutings(dataset: Dataset, folds: Sequence[Indices], teams: Teams) -> list[Scouting]:
    return [
        Scouting([scout.get_fitted().state for scout in scouts], dataset.take(fold).copied())
        for fold, *scouts in zip(folds, *teams, strict=True)
    ]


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
