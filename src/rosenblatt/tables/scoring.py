"""Scores, each beside that of always guessing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from rosenblatt.engine.network import Floats

Score = dict[str, Any]


class Answers(NamedTuple):
    """On some rows: class numbers and probabilities, or numbers and predictions."""

    truth: NDArray[Any]
    predicted: Floats
    guessed: Floats  # from the training targets alone


def guess(truth: NDArray[Any], classes: int, rows: int) -> Floats:
    """The classes' shares, or with no classes the mean, for each of so many rows."""
    if not classes:
        return np.full(rows, truth.mean())
    return np.broadcast_to(np.bincount(truth, minlength=classes) / len(truth), (rows, classes))


def decide(probabilities: Floats, threshold: float | None) -> NDArray[np.intp]:
    if threshold is None:
        return probabilities.argmax(axis=1)  # type: ignore[no-any-return]
    if probabilities.shape[1] != 2:
        raise ValueError(
            f"--threshold needs a model with two classes, but this has {probabilities.shape[1]}."
        )
    return (probabilities[:, 1] >= threshold).astype(np.intp)


def _metrics(
    truth: NDArray[Any], predicted: Floats, threshold: float | None = None
) -> dict[str, float | None]:
    if predicted.ndim == 1:
        errors, variance = predicted - truth, truth.var()
        squared = float(np.mean(errors**2))
        return {
            "rmse": squared**0.5,
            "mae": float(abs(errors).mean()),
            "r2": float(1 - squared / variance) if variance else None,
        }
    present = np.unique(truth)
    # With more than two classes: the mean over them, each against the rest.
    contrasts = present[1:] if predicted.shape[1] == 2 else present if len(present) > 1 else ()
    areas = [roc_auc_score(truth == label, predicted[:, label]) for label in contrasts]
    return {
        "accuracy": float(np.mean(decide(predicted, threshold) == truth)),
        "log_loss": float(
            -np.log(np.maximum(predicted[np.arange(len(truth)), truth], 1e-15)).mean()
        )
        + 0.0,
        "auc": float(np.mean(areas)) if areas else None,
    }


def score(
    folds: Sequence[Answers], labels: Sequence[str], method: str, threshold: float | None = None
) -> Score:
    """Over all the folds' rows together, with the standard deviation between folds."""
    truth, predicted, guessed = (np.concatenate(parts) for parts in zip(*folds, strict=True))
    result: Score = {"method": method, "rows": len(truth), **_metrics(truth, predicted, threshold)}
    result["baseline"] = _metrics(truth, guessed)
    if result.get("auc") is not None:  # guesses differ a little between folds, which ranks nothing
        result["baseline"]["auc"] = 0.5
    if len(folds) > 1:
        each = [_metrics(fold.truth, fold.predicted, threshold) for fold in folds]
        known = {name: [fold[name] for fold in each if fold[name] is not None] for name in each[0]}
        result["spread"] = {
            name: float(np.std(np.array(values), ddof=1)) if len(values) > 1 else None
            for name, values in known.items()
        }
    if labels:
        chosen = decide(predicted, threshold)
        rows, picks, hits = (
            np.bincount(part, minlength=len(labels)).tolist()
            for part in (truth, chosen, truth[chosen == truth])
        )
        result["classes"] = {
            label: {
                "precision": hit / picked if picked else None,
                "recall": hit / count if count else None,
                "rows": count,
            }
            for label, count, picked, hit in zip(labels, rows, picks, hits, strict=True)
        }
    return result
