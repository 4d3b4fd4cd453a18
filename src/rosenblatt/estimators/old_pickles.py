"""Pickles of release 0.1, which held the estimators' own objects in place of a record.

They name these classes, which must therefore stay where they are: the estimators; `State`,
`PerceptronState`, `Scaling`, `Network` and `Balance`; the kinds of column; `Source` and `Reading`.
"""

import dataclasses
from typing import Any

import numpy as np

from rosenblatt.training.perceptron import PerceptronState, public_shape
from rosenblatt.training.records import describe_state
from rosenblatt.training.state import State

_DERIVED = ("n_features_in_", "n_outputs_", "n_layers_", "out_activation_")
_OF_A_TABLES_TARGET = ("target_mean_", "target_spread_", "is_non_negative_")


def upgrade_pickle(old: dict[str, Any]) -> dict[str, Any]:
    """The state that the same estimator has today, with a record of format 1."""
    state = {name: value for name, value in old.items() if name not in _DERIVED}
    fitted, names = state.pop("_state", None), state.pop("feature_names_in_", None)
    record = {"names": names, "multilabel": state.pop("_is_multilabel", False)}
    if "classes_" in state:
        record |= {"classes": np.asarray(state.pop("classes_")), "balance": state.pop("_balance")}
    if isinstance(fitted, State):
        record["state"] = describe_state(fitted)
    elif isinstance(fitted, PerceptronState):
        weights = np.array(state.pop("_weights"))  # which may have been edited
        fitted = fitted if np.array_equal(weights, fitted.kept()) else fitted.overwritten(weights)
        shape = public_shape(weights)
        history = np.array(state.pop("_history"), weights.dtype).reshape(-1, *shape)
        record |= {"state": vars(fitted), "history": history}
    elif fitted is not None:
        (encoder, networks), source = fitted, state.pop("source_", None)
        record |= {
            "attributes": {name: state.pop(name, None) for name in _OF_A_TABLES_TARGET},
            "encoder": encoder.to_record(),
            "networks": [network.to_record() for network in networks],
            "source": source and dataclasses.asdict(source),
        }
    elif "columns_" in state:
        record = {
            "names": state.pop("names_"),
            "has_names": names is not None,
            "columns": [{"kind": each.kind} | vars(each) for each in state.pop("columns_")],
            "ignored": state.pop("ignored_"),
        }
        for column in record["columns"]:
            if column["kind"] != "text":  # elsewhere it was only cached
                column.pop("width", None)
    is_fitted = fitted is not None or "columns" in record
    return state | {"_format_version": 1, "_record": record if is_fitted else None}
