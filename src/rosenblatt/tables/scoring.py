"""Scores, each beside that of always guessing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.engine.network import Floats
from rosenblatt.tables.histogram import Histogram
from rosenblatt.training.metrics import Metrics

Score = dict[str, Any]
Figures = dict[str, float | None]

MOST_ANSWERS = 2**20  # rows × classes that are held at once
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


class Tally:
    """The sums that scores come from. Rows may be added a block at a time, in bounded memory."""

    def __init__(self, labels: Sequence[str], threshold: Threshold | None = None) -> None:
        self._labels, self._threshold = labels, threshold
        self.rows, self._log_loss, self._metrics = 0, 0.0, Metrics(has_classes=bool(labels))
        self._classes = np.zeros((3, len(labels)), np.int64)  # each one's rows, picks and hits
        # With more than two classes, AUC is the mean over them, each against the rest.
        contrasts = [1] if len(labels) == 2 else range(len(labels))
        room = max(_FEWEST_BINS, _BINS // max(1, len(contrasts)))
        self._odds = {label: Histogram(room) for label in contrasts}
        self._targets, self._generator = Histogram(_BINS), np.random.default_rng(0)

    def add(self, truth: NDArray[Any], predicted: Floats) -> "Tally":
        earlier, self.rows = self.rows, self.rows + len(truth)
        if not self._labels:
            self._metrics.add(truth[:, None], predicted[:, None], np.ones(len(truth)))
            self._targets.add(truth, np.ones(len(truth)), truth)
            return self
        chosen, given = decide(predicted, self._threshold), predicted[np.arange(len(truth)), truth]
        self._metrics.add(truth[:, None], chosen[:, None].astype(float), np.ones(len(truth)))
        self._log_loss -= np.log(np.maximum(given, _LEAST_PROBABILITY), dtype=float).sum()
        parts = truth, chosen, truth[chosen == truth]
        self._classes += [np.bincount(part, minlength=len(self._labels)) for part in parts]
        # With many classes and rows, a sample of the rest is enough to rank each class against.
        step = len(self._labels) // _RIVALS + 1 if earlier * len(self._labels) > _ALL_RANKED else 1
        is_rival = self._generator.random(len(truth)) * step < 1
        for label, histogram in self._odds.items():
            is_own = truth == label
            rows = slice(None) if step == 1 else np.flatnonzero(is_own | is_rival)
            probability, is_own = predicted[rows, label].astype(float), is_own[rows]
            histogram.add(probability / np.maximum(1 - probability, 1e-300), is_own, step * ~is_own)
        return self

    def error(self) -> float:
        """The log loss, or the RMSE."""
        return float(self._log_loss / self.rows) + 0.0 if self._labels else self._metrics.rmse

    def metrics(self) -> Figures:
        sums = self._metrics
        if not self._labels:
            r2 = sums.r2 if sums.variances[0] else None
            return {"rmse": sums.rmse, "mae": sums.mae, "r2": r2}
        areas = [
            own @ (others.cumsum() - others / 2) / (own.sum() * others.sum())
            for own, others in (histogram.sums() for histogram in self._odds.values())
            if own.any() and others.any()
        ]
        auc = float(np.mean(areas)) if areas else None
        return {"accuracy": sums.accuracy, "log_loss": self.error(), "auc": auc}

    def score(self, method: str, baseline: Figures | None = None) -> Score:
        """The score. With no `baseline`, the guess is from these rows' own targets."""
        result: Score = {"method": method, "rows": self.rows, **self.metrics()}
        result["baseline"] = baseline or self._own_baseline()
        if "auc" in result:  # guesses differ a little between folds, which ranks nothing
            result["baseline"]["auc"] = None if result["auc"] is None else 0.5
            result["classes"] = {}
            counts = self._classes.T.tolist()
            for label, (rows, picks, hits) in zip(self._labels, counts, strict=True):
                precision = hits / picks if picks else None
                recall = hits / rows if rows else None
                result["classes"][label] = {"precision": precision, "recall": recall, "rows": rows}
        return result

    def _own_baseline(self) -> Figures:
        if self._labels:
            shares = self._classes[0][self._classes[0] > 0] / self.rows
            entropy = float(-shares @ np.log(shares)) + 0.0
            return {"accuracy": float(shares.max()), "log_loss": entropy}
        (counts, sums), variance = self._targets.sums(), float(self._metrics.variances[0])
        absolute = float(counts @ abs(sums / counts - sums.sum() / self.rows) / self.rows)
        return {"rmse": variance**0.5, "mae": absolute, "r2": 0.0 if variance else None}


def score(folds: Sequence[Answers], labels: Sequence[str], method: str) -> Score:
    """The score over all the folds' rows together, with the standard deviation between folds."""
    truth, predicted, guessed = (np.concatenate(parts) for parts in zip(*folds, strict=True))
    baseline = Tally(labels).add(truth, guessed).metrics()
    result = Tally(labels).add(truth, predicted).score(method, baseline)
    if len(folds) > 1:
        each = [Tally(labels).add(fold.truth, fold.predicted).metrics() for fold in folds]
        known = {name: [fold[name] for fold in each if fold[name] is not None] for name in each[0]}
        result["spread"] = {
            name: float(np.std(np.array(values), ddof=1)) if len(values) > 1 else None
            for name, values in known.items()
        }
    return result
