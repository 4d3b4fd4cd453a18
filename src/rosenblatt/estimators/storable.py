"""Where a plain model becomes a scikit-learn estimator, and how that is pickled."""

from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.old_pickles import upgrade_pickle
from rosenblatt.estimators.plain import Recorded
from rosenblatt.records.conformity import FORMAT_VERSION, check_version


class Storable(BaseEstimator, Recorded):  # type: ignore[misc]
    """A scikit-learn estimator whose pickle holds its fit as a record."""

    _RECORDED: ClassVar[tuple[str, ...]]  # the attributes that `_describe_fit` stands for

    def _require_fit(self) -> None:
        if self._RECORDED[0] not in vars(self):
            check_is_fitted(self)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in self._RECORDED}
        record = self._describe_fit() if self._RECORDED[0] in vars(self) else None
        return state | {"_format_version": FORMAT_VERSION, "_record": record}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state) if "_format_version" in state else upgrade_pickle(state)
        check_version(state.pop("_format_version"), "This pickle")
        record = state.pop("_record")
        defaults = {name: getattr(self, name) for name in self._get_param_names()}
        self.__dict__.update(defaults | state)
        if record is not None:
            self._restore_fit(record)
