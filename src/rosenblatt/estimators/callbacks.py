"""scikit-learn's callbacks, which are experimental, and which versions before 1.9 lack."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

try:
    import sklearn.callback

    CallbackSupport = sklearn.callback.CallbackSupportMixin
    _with_callbacks = sklearn.callback.with_callbacks
except (ImportError, AttributeError):
    _with_callbacks = None

    class CallbackSupport:  # type: ignore[no-redef]
        def set_callbacks(self, *callbacks: Any) -> Self:
            """Set the callbacks that hear of each epoch."""
            if callbacks:
                raise ImportError(
                    "Callbacks need sklearn.callback, which came in scikit-learn 1.9."
                )
            return self


def with_callbacks(function: Function) -> Function:
    """Tear down the callbacks of the function's first argument, however it ends."""
    return _with_callbacks(function) if _with_callbacks else function


def callback_context(estimator: object, epochs: int) -> Any:
    """The context for a fit, or None if it has no callbacks. Only this file knows private names."""
    start = getattr(estimator, "_init_callback_context", None)
    # A context costs as much as a small partial_fit, so there is none without callbacks.
    return start(max_subtasks=epochs) if start and vars(estimator).get("_skl_callbacks") else None
