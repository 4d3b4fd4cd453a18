"""The settings that training reads. Each may change between one call and the next."""

import math
from dataclasses import dataclass

from rosenblatt.training.checks import (
    CLOSED_FRACTION,
    COUNT,
    FLAG,
    FRACTION,
    JOBS,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    Allowed,
    number,
    one_of,
    setting,
)

SGD = Allowed("solver='sgd'", lambda settings: settings.solver == "sgd")
ADAM = Allowed("solver='adam'", lambda settings: settings.solver == "adam")
LBFGS = Allowed("solver='lbfgs'", lambda settings: settings.solver == "lbfgs")
STOCHASTIC = SGD | ADAM
INVSCALING = Allowed(
    "learning_rate='invscaling'",
    lambda settings: settings.learning_rate == "invscaling" and STOCHASTIC.test(settings),
)
SCHEDULES = one_of(["constant", "invscaling", "adaptive", "cosine"])
PATIENCE = COUNT | number("infinity", lambda value: value == math.inf)


@dataclass(repr=False, eq=False, kw_only=True)
class Settings:
    solver: str = setting("adam", one_of(["adam", "sgd", "lbfgs"]))
    alpha: float = setting(0.0001, NON_NEGATIVE)
    batch_size: int | str = setting("auto", COUNT | one_of(["auto"]), STOCHASTIC)
    learning_rate: str = setting("constant", SCHEDULES, STOCHASTIC)
    learning_rate_init: float = setting(0.001, POSITIVE, STOCHASTIC)
    power_t: float = setting(0.5, NON_NEGATIVE, INVSCALING)
    max_iter: int = setting(200, COUNT)
    shuffle: bool = setting(True, FLAG, STOCHASTIC)
    tol: float = setting(1e-4, NON_NEGATIVE)
    momentum: float = setting(0.9, CLOSED_FRACTION, SGD)
    nesterovs_momentum: bool = setting(True, FLAG, SGD)
    early_stopping: bool = setting(False, FLAG, STOCHASTIC)
    beta_1: float = setting(0.9, FRACTION, ADAM)
    beta_2: float = setting(0.999, FRACTION, ADAM)
    epsilon: float = setting(1e-8, POSITIVE, ADAM)
    n_iter_no_change: float = setting(10, PATIENCE, STOCHASTIC)
    max_fun: int = setting(15000, COUNT, LBFGS)
    dropout: float = setting(0.0, FRACTION, STOCHASTIC)
    weight_decay: float = setting(0.0, NON_NEGATIVE, STOCHASTIC)
    max_grad_norm: float | None = setting(None, NONE | POSITIVE, STOCHASTIC)
    warmup_fraction: float = setting(0.0, FRACTION, STOCHASTIC)
    n_jobs: int | None = setting(None, JOBS)
