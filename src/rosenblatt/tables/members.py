"""Train a table model's members: first scouts, which hold rows out, and then the rest as those advise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.tables.expanding import Expanding, expanded_rows
from rosenblatt.tables.findings import Scouting, advantage, permutation_importances, straight_trends
from rosenblatt.tables.fitted import Findings
from rosenblatt.tables.plain_encoder import PlainTableEncoder
from rosenblatt.tables.prediction import looks_up
from rosenblatt.tables.priors import are_irrelevant, are_rare, feature_gains, lasso_strengths
from rosenblatt.tables.ranges import learn_ranges, rescaled
from rosenblatt.tables.recipe import K, Recipe
from rosenblatt.tables.trainer import Job, Trainer
from rosenblatt.training.datasets import Dataset, InMemory, Rows

_CALIBRATION_SHARE = 0.2


@dataclass
class Members:
    """Each public method yields fitted networks, and leaves what the scouts found in `findings`."""

    trainer: Trainer
    encoder: PlainTableEncoder
    dataset: Dataset  # of compact features
    seed: int
    findings: Findings = field(default_factory=Findings)

    def networks(self) -> Iterator[MLP]:
        recipe, generator = self.trainer.recipe, np.random.default_rng(self.seed)
        gains, lasso, checked, kept = feature_gains(self.encoder), 0.0, None, []

        def job(style: int, lasso: float, held_out: Indices | None, stops_early: bool) -> Job:
            settings = recipe.settings(style, int(generator.integers(2**63)))
            settings["initial_weights"][0][0][are_rare(self.encoder)] = 0
            strengths = lasso * lasso_strengths(self.encoder, recipe.batch_size / recipe.rows)
            return Job(settings | {"early_stopping": stops_early}, held_out, gains, strengths if lasso else None)

        if folds := self._folds(self.dataset, 2):
            jobs = [job(style, each, fold, True) for each in (0, K("L1", 1.3)) for style, fold in enumerate(folds)]
            scouts = self.trainer.networks(jobs, self.dataset)
            teams = scouts[:2], scouts[2:]
            lead = advantage(self._scoutings(self.dataset, folds, teams))
            lasso = float(np.interp(lead, [-3, -0.5, 2], [0, 0.4, 1.3]))
            good = [team for team, own in zip(teams, (-lead, lead), strict=True) if own > -2]
            rises = self._learn(self.dataset, folds, good)
            if recipe.rows < K("TINY", 500): rises = (rises[0] * 0 + 1, rises[1] * 0)
            kept, silent = [scout for team in good for scout in team], are_irrelevant(*rises)
            gains = feature_gains(self.encoder, rises, recipe.is_small)
            earlier, recipe = recipe, recipe.after_scouting([scout.best_epoch_ for scout in kept])
            if silent.any():
                recipe = recipe._replace(epochs=max(recipe.epochs, int(earlier.epochs * K("SE", 0.5))))
            if silent.any() or (recipe.epochs >= 1.5 * earlier.epochs and not recipe.is_small):
                kept = []
            checked = folds[0][::2] if self.findings.ranges else None
        yield from kept
        jobs = [job(style, lasso, checked if style < 2 else None, False) for style in range(recipe.members)]
        members = self.trainer.networks(jobs, self.dataset)
        if checked is not None and self.findings.ranges:
            (before,) = self._scoutings(self.dataset, [checked], [team[:1] for team in good])
            after = before._replace(states=[each.get_fitted().state for each in (*kept[::2], *members[:2])])
            self.findings = self.findings._replace(ranges=rescaled(self.findings.ranges, before, after))
        yield from members

    def linear_model(self) -> Iterator[MLP]:
        recipe, dataset = self.trainer.recipe, self._scout_linearly()
        settings = recipe.lbfgs_settings if recipe.suits_lbfgs else recipe.linear_settings
        yield from self.trainer.networks([Job(settings(self.seed))], dataset)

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

    def _folds(self, dataset: Dataset, count: int) -> list[Indices]:
        """So many sets of rows to hold out, if there are rows to spare."""
        recipe = self.trainer.recipe
        seeds = np.random.default_rng([self.seed, 1]).integers(2**63, size=count * recipe.can_hold_out)
        share, has_classes = recipe.held_out_share(dataset.rows), bool(recipe.task.class_count)
        return [dataset.hold_out(share, seed, has_classes) for seed in seeds.tolist()]

    def _scout_linearly(self) -> Dataset:
        """The dataset for a model with no hidden layer. A sample of it is enough for the scouts."""
        recipe, dataset = self.trainer.recipe, Expanding(self.dataset, self.trainer.recipe.bytes_per_row)
        sample = InMemory(self.dataset.take(dataset.sampled_positions()).copied())
        own = Recipe.of(sample, self.encoder, recipe.task, (), 1, recipe.quantile)
        if own.can_hold_out and (folds := self._folds(sample, 2)):
            jobs = [Job(own.linear_settings(self.seed) | {"early_stopping": True}, fold) for fold in folds]
            features = InMemory(expanded_rows(sample.sample()))
            self._learn(sample, folds, [Trainer(own, self.trainer.n_jobs).networks(jobs, features)])
        return dataset.whole() if recipe.suits_lbfgs else dataset

    def _scoutings(
        self, dataset: Dataset, folds: Sequence[Indices], teams: Sequence[Sequence[MLP]]
    ) -> list[Scouting]:
        """Each team has a scout for each fold."""
        return [
            Scouting([scout.get_fitted().state for scout in scouts], dataset.take(fold).copied())
            for fold, *scouts in zip(folds, *teams, strict=True)
        ]

    def _learn(
        self, dataset: Dataset, folds: Sequence[Indices], teams: Sequence[Sequence[MLP]]
    ) -> tuple[Floats, Floats]:
        """Fill in the findings. It gives each column's importance, and the error of that."""
        recipe, scoutings = self.trainer.recipe, self._scoutings(dataset, folds, teams)
        rises = permutation_importances(scoutings, self.encoder, self.seed)
        self.findings = Findings(_shares(self.encoder, *rises))

        def train_on_errors(rows: Rows, halves: Sequence[Indices]) -> list[MLP]:
            jobs = [
                Job(recipe.error_settings(rows.size, scout, self.seed), half)
                for scout, half in zip(teams[0], halves, strict=False)
            ]
            features = InMemory(rows if looks_up(recipe.widths) else expanded_rows(rows))
            return replace(self.trainer, resume=None, show=None).networks(jobs, features)

        if not recipe.task.class_count:
            ranges = learn_ranges(scoutings, train_on_errors, self.seed)
            trends = straight_trends(scoutings[0], self.encoder)
            self.findings = self.findings._replace(ranges=ranges, trends=trends)
        return rises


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
