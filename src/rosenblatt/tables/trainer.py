"""Train networks on a table's features side by side, wherever the rows are kept."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rosenblatt.engine.network import Floats, Indices
from rosenblatt.estimators.classifier import MLPClassifier
from rosenblatt.estimators.fitting import Fit, Resumer
from rosenblatt.estimators.inputs import Columns
from rosenblatt.estimators.mlp import MLP
from rosenblatt.estimators.regressor import MLPRegressor
from rosenblatt.estimators.schema import Classification, Regression, Schema
from rosenblatt.tables.fitted import FEATURE_TYPE
from rosenblatt.tables.recipe import Recipe
from rosenblatt.training.datasets import Dataset
from rosenblatt.training.loop import Learner, train
from rosenblatt.training.scaling import Scaling
from rosenblatt.training.threads import thread_count

AnyFit = TypeVar("AnyFit", bound=Fit[Any])


class Job(NamedTuple):
    """A network to train. The last two have a number for each feature."""

    settings: dict[str, Any]
    held_out: Indices | None = None
    gains: Floats | None = None
    lasso: Floats | None = None


@dataclass(frozen=True)
class Trainer:
    recipe: Recipe
    n_jobs: int | None
    resume: Resumer | None = None
    show: Callable[[float], object] | None = None  # hears how many more networks' worth is done

    def networks(self, jobs: Sequence[Job], dataset: Dataset) -> list[MLP]:
        kind = MLPClassifier if self.recipe.task.class_count else MLPRegressor
        networks = [kind(**job.settings) for job in jobs]
        fits = [self.with_schema(network.new_fit()) for network in networks]
        learners = [
            fit.start(dataset, None, job.held_out) for fit, job in zip(fits, jobs, strict=True)
        ]
        for learner, (_, _, gains, lasso) in zip(learners, jobs, strict=True):
            if gains is not None:
                learner.state.input_scaling = Scaling.of(0 * gains, gains, FEATURE_TYPE, False)
            if lasso is not None and lasso.any():
                peak = learner.settings.learning_rate_init
                learner.rule = learner.rule._replace(group_lasso=lasso / peak)
        self.run(fits, learners, dataset)
        return list(networks)

    def with_schema(self, fit: AnyFit) -> AnyFit:
        classes = self.recipe.task.class_count
        task = Classification.of(np.arange(classes, dtype=np.int16)) if classes else Regression()
        fit.schema = Schema(Columns(self.recipe.widths[0]), FEATURE_TYPE, task)
        return fit

    def run(self, fits: Sequence[Fit[Any]], learners: Sequence[Learner], dataset: Dataset) -> None:
        threads, shown = thread_count(self.n_jobs, self.recipe.work * len(learners)), 0.0
        for learner in learners:
            learner.n_jobs = max(1, threads // len(learners))
        save = self.resume(learners) if self.resume else None

        def after_turn() -> None:
            nonlocal shown
            if save:
                save()
            done = math.fsum(learner.share_done for learner in learners)
            if self.show:
                self.show(done - shown)
            shown = done

        train(learners, dataset, min(threads, len(learners)), after_turn)
        for fit, learner in zip(fits, learners, strict=True):
            fit.commit(learner)
