"""Tell the user, and scikit-learn's callbacks, about each epoch."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.callbacks import callback_context


@contextmanager
def progress_bar(
    title: str, total: float | None, verbose: int
) -> Iterator[Callable[[float], object]]:
    """A function that advances a bar, which only a terminal shows. With no total it counts rows."""
    if not (verbose and sys.stderr.isatty()):
        yield lambda _: None
        return
    from tqdm import tqdm  # noqa: PLC0415 (only terminals pay for the import)

    layout = "{l_bar}{bar}| {remaining}" if total else "{desc}: {n:,} rows"
    with tqdm(desc=title, total=total, leave=False, bar_format=layout) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n) if total else amount)


class Progress:
    """A context for one fit. It is false if nobody is listening."""

    def __init__(
        self, estimator: Estimator, epochs: int, X: Any, y: Any, sample_weight: Any
    ) -> None:
        self._estimator, self._epochs = estimator, epochs
        metadata = None if sample_weight is None else {"sample_weight": sample_weight}
        self._details = {"estimator": estimator, "X": X, "y": y, "metadata": metadata}
        self._bar: Any = None
        self._fit: Any = None
        self._epoch: Any = None

    def __bool__(self) -> bool:
        return bool(self._estimator.verbose or self._fit)

    def __enter__(self) -> Self:
        self._fit = callback_context(self._estimator, self._epochs)
        if self._fit is not None:
            self._fit.call_on_fit_task_begin(**self._details)
            self._begin_epoch()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, number: int, figures: str) -> None:
        """Advance a bar in a terminal, and elsewhere print a line."""
        if not self._estimator.verbose:
            return
        if self._bar is None and self._epochs > 1 and sys.stderr.isatty():
            from tqdm import tqdm  # noqa: PLC0415 (only terminals pay for the import)

            self._bar = tqdm(total=self._epochs, unit=" epochs")
        if self._bar is None:
            print(f"Iteration {number}, {figures}")
        else:
            self._bar.set_postfix_str(figures, refresh=False)
            self._bar.update()

    def end_epoch(self, fitted: Callable[[], dict[str, Any]], is_last: bool) -> bool:
        """`fitted` gives the attributes of the model as it is now. Returns True to stop."""
        if self._epoch is None:
            return False
        stops = self._epoch.call_on_fit_task_end(**self._details, reconstruction_attributes=fitted)
        self._epoch = None
        if not (stops or is_last):
            self._begin_epoch()
        return bool(stops)

    def end_fit(self) -> None:
        if self._epoch is not None:  # L-BFGS finds out only afterwards that it has converged
            self._epoch.call_on_fit_task_end(**self._details)
        if self._fit is not None:
            self._fit.call_on_fit_task_end(**self._details, reconstruction_attributes={})

    def _begin_epoch(self) -> None:
        self._epoch = self._fit.subcontext("iteration").call_on_fit_task_begin(**self._details)
