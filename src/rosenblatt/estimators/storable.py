"""Estimators as records of plain values, which model files and pickles both hold."""

from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.old_pickles import upgrade_pickle
from rosenblatt.records.conformity import FORMAT_VERSION, Record, check_version, checked
from rosenblatt.training.checks import check_settings


class Storable(BaseEstimator):  # type: ignore[misc]
    """An estimator whose fit can be described in plain values, and restored from them."""

    _REPORTS: ClassVar[dict[str, Any]] = {}  # fitted attributes that only inform, and their types
    _RECORDED: ClassVar[tuple[str, ...]]  # the attributes that `_describe_fit` stands for

    def _describe_fit(self) -> Record:
        raise NotImplementedError

    def _restore_fit(self, record: Record) -> None:
        raise NotImplementedError

    def to_record(self) -> Record:
        """The fitted estimator as plain values and arrays, in the model file's layout."""
        check_is_fitted(self)
        reports = {name: getattr(self, name) for name in self._REPORTS}
        record = {"class": type(self).__name__, "settings": self.get_params(deep=False)}
        return record | {"attributes": reports} | self._describe_fit()

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The inverse of `to_record`. It trusts nothing in the record."""
        model = cls(**record["settings"])
        check_settings(model)
        for name, annotation in cls._REPORTS.items():
            setattr(model, name, checked(record["attributes"][name], annotation, name))
        model._restore_fit(record)
        return model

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
