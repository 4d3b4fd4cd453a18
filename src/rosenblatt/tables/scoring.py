"""Scores, each beside that of always guessing."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats
from rosenblatt.tables.costs import Cost
from rosenblatt.tables.histogram import Histogram
from rosenblatt.tables.ranking import LIFT_SHARE, Ranking
from rosenblatt.training.metrics import Metrics

Score = dict[str, Any]
Figures = dict[str, float | None]

MOST_ANSWERS = 2**20  # rows × classes that are held at once
ENOUGH_EVENTS = 200  # rows of the rarer of two classes, for a steady score
COVERAGE = 0.9  # of the ranges that are scored
_LEAST_PROBABILITY = 1e-15
_ALL_RANKED, _RIVALS = 2**24, 10
_BINS, _FEWEST_BINS = 2**18, 1024


class Answers(NamedTuple):
    """Some rows' class numbers and probabilities, or numbers and predictions."""

    truth: NDArray[Any]
    predicted: Floats
    guessed: Floats  # from the training targets alone


def most_scored(classes: int) -> int:
    """How many held-out rows are kept for a score."""
    return min(100_000, MOST_ANSWERS // max(1, classes))


class Threshold(NamedTuple):
    event: int  # which of two classes
    probability: float  # from which it is chosen


def decide(probabilities: Floats, threshold: Threshold | None) -> NDArray[np.intp]:
    """The likeliest class, or of two, the event if its probability reaches the threshold."""
    if threshold is None:
        return probabilities.argmax(axis=1)  # type: ignore[no-any-return]
    event, least = threshold
    return np.where(probabilities[:, event] >= least, event, 1 - event)


class Aim(NamedTuple):
    """What the answers are for, which settles the figures in their score."""

    event: int = 1
    probability: float | None = None  # from which the event is chosen
    cost: Cost | None = None
    loss: str = "squared_error"
    quantile: float | None = None  # that is predicted, if the mean is not

    @classmethod
    def of(cls, model: object) -> "Aim":
        """The aim that a model's loss implies."""
        loss = getattr(model, "loss", "squared_error")
        quantiles = {"absolute_error": 0.5, "quantile": getattr(model, "quantile", 0.5)}
        return cls(loss=loss, quantile=quantiles.get(loss))

    @property
    def threshold(self) -> Threshold | None:
        return None if self.probability is None else Threshold(self.event, self.probability)

    def guess(self, targets: Floats, weights: Floats | None) -> float:
        """The one number that suits all these targets best."""
        if self.quantile is None:
            return float(np.average(targets, weights=weights))
        return float(np.quantile(targets, self.quantile, weights=weights, method="inverted_cdf"))


class Tally:
    """The sums that scores come from. Rows may be added a block at a time, in bounded memory."""

    def __init__(self, labels: Sequence[str], aim: Aim | None = None) -> None:
        self._labels, self._aim = labels, aim or Aim()
        self.rows, self._metrics = 0, Metrics(has_classes=bool(labels))
        self._sums: dict[str, float] = {}  # of the figures that are means over the rows
        self._counts = np.zeros(len(labels), np.int64)
        self._classes = np.zeros((3, len(labels)))  # the weight of each one's rows, picks and hits
        # With more than two classes, AUC is the mean over them, each against the rest.
        contrasts = [self._aim.event] if len(labels) == 2 else range(len(labels))
        room = max(_FEWEST_BINS, _BINS // max(1, len(contrasts)))
        self._rankings = {label: Ranking(room, len(labels) == 2) for label in contrasts}
        self._targets, self._generator = Histogram(_BINS), np.random.default_rng(0)
        self._unit = 0.0  # of the weights, whose squares must not overflow

    @property
    def has_weight(self) -> bool:
        return self._metrics.weight > 0

    def add(
        self,
        truth: NDArray[Any],
        predicted: Floats,
        weights: Floats | None = None,
        ranges: Floats | None = None,
    ) -> "Tally":
        self.rows += len(truth)
        weights = np.ones(len(truth)) if weights is None else weights
        if not (counts := weights > 0).any():
            return self
        self._unit = self._unit or weights.max()
        rows = slice(None) if counts.all() else counts
        truth, predicted, weights = truth[rows], predicted[rows], weights[rows] / self._unit
        add = self._add_classes if self._labels else self._add_numbers
        terms = add(truth, predicted, weights)
        if ranges is not None:
            terms["coverage"] = (ranges[rows, 0] <= truth) & (truth <= ranges[rows, 1])
        for name, each in terms.items():
            self._sums[name] = self._sums.get(name, 0.0) + float((weights * each).sum())
        return self

    def _add_numbers(self, truth: Floats, predicted: Floats, weights: Floats) -> dict[str, Any]:
        self._metrics.add(truth[:, None], predicted[:, None], weights)
        self._targets.add(truth, weights, weights * truth)
        errors, (*_, loss, quantile) = truth - predicted, self._aim
        if loss == "quantile" and quantile:
            return {"pinball_loss": errors * (quantile - (errors < 0))}
        if loss == "poisson":  # which a negative target does not have
            ratios = np.where(truth > 0, truth, 1) / np.maximum(predicted, 1e-30, dtype=float)
            deviances = 2 * (truth * np.log(ratios) - errors)
            return {"poisson_deviance": np.where(truth < 0, np.nan, deviances)}
        return {}

    def _add_classes(
        self, truth: NDArray[Any], predicted: Floats, weights: Floats
    ) -> dict[str, Any]:
        count, aim = len(self._labels), self._aim
        chosen, given = decide(predicted, aim.threshold), predicted[np.arange(len(truth)), truth]
        self._metrics.add(truth[:, None], chosen[:, None].astype(float), weights)
        parts = (truth, weights), (chosen, weights), (truth, weights * (chosen == truth))
        self._classes += [np.bincount(places, own, count) for places, own in parts]
        # With many classes and rows, a sample of the rest is enough to rank each class against.
        step = count // _RIVALS + 1 if self._counts.sum() * count > _ALL_RANKED else 1
        self._counts += np.bincount(truth, minlength=count)
        is_rival = self._generator.random(len(truth)) * step < 1
        for label, ranking in self._rankings.items():
            is_own = truth == label
            rows = slice(None) if step == 1 else np.flatnonzero(is_own | is_rival)
            shares = weights[rows] * np.where(is_own[rows], 1, step)
            ranking.add(predicted[rows, label].astype(float), is_own[rows], shares)
        terms = {"log_loss": -np.log(np.maximum(given, _LEAST_PROBABILITY), dtype=float)}
        if aim.cost:
            terms["cost"] = (chosen != truth) * np.where(truth == aim.event, *aim.cost)
        return terms

    def metrics(self) -> Figures:
        sums = self._metrics
        means = {
            name: None if np.isnan(total) else total / sums.weight
            for name, total in self._sums.items()
        }
        if not self._labels:
            r2 = sums.r2 if sums.variances[0] else None
            return {"rmse": sums.rmse, "mae": sums.mae, "r2": r2, **means}
        ranked = [ranking.figures() for ranking in self._rankings.values()]
        if len(self._labels) != 2:
            areas = [area for each in ranked if (area := each["auc"]) is not None]
            ranked = [{"auc": float(np.mean(areas)) if areas else None}]
        return {"accuracy": sums.accuracy, **means, **ranked[0]}

    def of_class(self, place: int) -> Figures:
        rows, picks, hits = self._classes[:, place].tolist()
        return {
            "precision": hits / picks if picks else None,
            "recall": hits / rows if rows else None,
        }

    def score(
        self, method: str, guess: "Tally | None" = None, folds: Sequence["Tally"] = ()
    ) -> Score:
        """The score. With no tally of a `guess`, that is from these rows' own targets.

        Its spread is between any `folds`, or else by the bootstrap if there are few events.
        """
        if not self.has_weight:
            raise ValueError("Every row to score on has a weight of 0.")
        result: Score = {"method": method, "rows": self.rows, **self.metrics()}
        result["baseline"] = guess.metrics() if guess else self._own_baseline()
        if self._labels:
            result["baseline"] |= self._unranked(result["auc"] is not None)
            result["classes"] = {
                label: self.of_class(place) | {"rows": int(self._counts[place])}
                for place, label in enumerate(self._labels)
            }
        if len(self._labels) == 2:
            result |= {"event": self._labels[self._aim.event], "lift_share": LIFT_SHARE}
            result["threshold"] = self._aim.probability
        has_few = len(self._labels) == 2 and 0 < self._counts.min() < ENOUGH_EVENTS
        if has_few and not folds:
            folds = list(self._resamples())
            result["method"] += " (± is the standard error, as events are few)"
        if folds:
            result["spread"] = _spread(each.metrics() for each in folds if each.has_weight)
        if has_few:
            _avoid_certainty(
                result["spread"], ("auc", "average_precision"), int(self._counts.min())
            )
            for place, own in enumerate(result["classes"].values()):
                own["spread"] = _spread(each.of_class(place) for each in folds)
                _avoid_certainty(own["spread"], ("precision", "recall"), own["rows"])
        return result

    def _resamples(self) -> Iterable["Tally"]:
        event = self._aim.event
        for probabilities, is_event, weights in self._rankings[event].resamples():
            both = np.where(
                np.arange(2) == event, probabilities[:, None], 1 - probabilities[:, None]
            )
            yield Tally(self._labels, self._aim).add(
                np.where(is_event, event, 1 - event), both, weights
            )

    def _unranked(self, has_both: bool) -> Figures:
        """The baseline's ranking figures. Guesses differ a little between folds, but rank nothing."""
        figures, aim = {"auc": 0.5}, self._aim
        if len(self._labels) == 2:
            share = float(self._classes[0, aim.event] / self._classes[0].sum())
            figures |= {"average_precision": share, "lift": 1.0}
        known: Figures = {name: value if has_both else None for name, value in figures.items()}
        if aim.cost:  # of the cheaper answer for all
            known["cost"] = min(aim.cost.miss * share, aim.cost.alarm * (1 - share))
        return known

    def _own_baseline(self) -> Figures:
        if self._labels:
            shares = self._classes[0][self._classes[0] > 0] / self._classes[0].sum()
            entropy = float(-shares @ np.log(shares)) + 0.0
            return {"accuracy": float(shares.max()), "log_loss": entropy}
        (weights, sums), variance = self._targets.sums(), float(self._metrics.variances[0])
        guessed = np.full(len(sums), self._aim.guess(targets := sums / weights, weights))
        figures = Tally((), self._aim).add(targets, guessed, weights).metrics()
        exact = {"rmse": variance**0.5, "r2": 0.0 if variance else None}
        return figures | exact if self._aim.quantile is None else figures


def _avoid_certainty(spread: Figures, names: Sequence[str], rows: int) -> None:
    """Replace a spread of 0 by Laplace's rule, since a perfect record on few rows is not certain."""
    spread.update({name: 1 / (rows + 2) for name in names if spread[name] == 0})


def _spread(replicates: Iterable[Figures]) -> Figures:
    """The standard deviation of each figure."""
    each = list(replicates)
    known = {name: [own[name] for own in each if own.get(name) is not None] for name in each[0]}
    return {
        name: float(np.std(np.array(values), ddof=1)) if len(values) > 1 else None
        for name, values in known.items()
    }
