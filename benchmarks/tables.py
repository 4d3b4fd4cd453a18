"""Raw tables: error, ranges and processor time beside CatBoost and LightGBM, on their defaults."""

import statistics
import time

import numpy as np

from benchmarks import real_data
from benchmarks.processes import apart
from benchmarks.report import markdown
from benchmarks.turns import OURS

MOST_ROWS, SMALL_TABLE = 12_000, 2000
SMALLEST_CLASS_ERROR = 0.1  # so that one nearly perfect table cannot decide a mean of ratios
COVERAGE = 0.9


def as_given(library, X):
    """The frame in the form that the library needs."""
    categories = list(X.select_dtypes(exclude="number"))
    if library == "CatBoost":
        return X.assign(**{name: X[name].fillna("").astype(str) for name in categories})
    if library == "LightGBM":
        return X.astype(dict.fromkeys(categories, "category")).set_axis(range(X.shape[1]), axis=1)
    return X


def fitted(library, X, y, is_classes, **settings):
    """The library's default model, on a frame `as_given`."""
    if library == OURS:
        from rosenblatt import TableClassifier, TableRegressor

        return (TableClassifier if is_classes else TableRegressor)(random_state=0, **settings).fit(
            X, y
        )
    if library == "LightGBM":
        from lightgbm import LGBMClassifier, LGBMRegressor

        kind = LGBMClassifier if is_classes else LGBMRegressor
        return kind(random_state=0, verbose=-1, **settings).fit(X, y)
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if is_classes else CatBoostRegressor
    model = kind(random_seed=0, verbose=False, allow_writing_files=False, **settings)
    return model.fit(X, y, cat_features=list(X.select_dtypes(exclude="number")))


def _on_one_thread(library):
    return {"thread_count" if library == "CatBoost" else "n_jobs": 1}


def _quarters(library, entry):
    """((X, y) to train on, (X, y) held out): once, or three times for a small table."""
    X, y = real_data.table(entry, MOST_ROWS)
    X = as_given(library, X)
    for quarter in range(3 if len(y) < SMALL_TABLE else 1):
        held_out = np.arange(len(y)) % 4 == quarter
        yield (X[~held_out], y[~held_out]), (X[held_out], y[held_out])


def _error_and_time(library, entry):
    """(the RMSE of the target or of the classes' probabilities, processor seconds to fit)"""
    is_classes, results = entry["task"] == "classification", []
    for training, (X, y) in _quarters(library, entry):
        start = time.process_time()
        model = fitted(library, *training, is_classes, **_on_one_thread(library))
        seconds = time.process_time() - start
        if is_classes:
            errors = model.predict_proba(X) - (y[:, None] == np.asarray(model.classes_))
        else:
            errors = model.predict(X) - y
        results.append((np.sqrt((errors**2).sum() / len(errors)), seconds))
    error, seconds = np.mean(results, axis=0)
    return max(error, SMALLEST_CLASS_ERROR * is_classes), seconds


def accuracy(_):
    entries, peers = real_data.scored_tables(), ("CatBoost", "LightGBM")
    results = {  # the first table comes twice, to warm up
        name: np.array(
            apart([(_error_and_time, name, entry) for entry in entries[:1] + entries])[1:]
        )
        for name in (OURS, *peers)
    }
    ratios = {peer: results[OURS][:, 0] / results[peer][:, 0] for peer in peers}
    lines = [
        {
            "Table": entry["file"],
            "Credit": entry["credit"],
            "Our error": f"{results[OURS][index, 0]:.4g}",
        }
        | {f"Over {peer}'s": f"{ratios[peer][index]:.2f}" for peer in peers}
        for index, entry in enumerate(entries)
    ]
    seconds = {name: each[:, 1].sum() for name, each in results.items()}
    summaries = (
        f"Our error is **{statistics.geometric_mean(ratios[peer]):.3f}** of {peer}'s, and "
        f"{ratios[peer].max():.2f} at worst, in {seconds[OURS] / seconds[peer]:.2g} times its "
        f"{seconds[peer]:.3g} s."
        for peer in peers
    )
    return f"{markdown(lines)}\n\n{' '.join(summaries)}"


def _coverage_and_score(library, entry):
    """The share of targets that are in range, and the mean interval score, of which less is better."""
    training, (X, y) = next(_quarters(library, entry))
    if library == OURS:
        low, high = fitted(library, *training, False).predict_interval(X, COVERAGE).T
    else:
        loss = f"MultiQuantile:alpha={(1 - COVERAGE) / 2:g},{(1 + COVERAGE) / 2:g}"
        low, high = fitted(library, *training, False, loss_function=loss).predict(X).T
    misses = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    return np.mean(misses == 0), np.mean(high - low + 2 / (1 - COVERAGE) * misses)


def intervals(_):
    entries = [
        entry
        for entry in real_data.scored_tables()
        if entry["task"] == "regression"
        and len(real_data.table(entry, MOST_ROWS)[1]) >= SMALL_TABLE
    ]
    ours, theirs = (
        apart([(_coverage_and_score, name, entry) for entry in entries])
        for name in (OURS, "CatBoost")
    )
    return markdown([
        {
            "Table": entry["file"],
            "Our coverage": f"{own[0]:.1%}",
            "CatBoost's": f"{other[0]:.1%}",
            "Our interval score over CatBoost's": f"{own[1] / other[1]:.2f}",
        }
        for entry, own, other in zip(entries, ours, theirs, strict=True)
    ])  # fmt: skip
