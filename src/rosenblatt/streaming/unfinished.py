"""A fit that is under way, as a checkpoint's record and back."""

import numpy as np

from rosenblatt.engine.network import pack, unpack
from rosenblatt.files.conformity import checked, require
from rosenblatt.files.states import (
    Record,
    checked_tensor,
    describe_state,
    restore_perceptron_state,
    restore_state,
)
from rosenblatt.training.history import Ending, History
from rosenblatt.training.perceptron import PerceptronState
from rosenblatt.training.state import State
from rosenblatt.training.validation import Verdict

# Records are copies, since the checkpoint may write them later.


def describe_network(state: State, history: History) -> Record:
    best = history.best_parameters
    return {
        "state": describe_state(state.copy()),
        "losses": list(history.losses),
        "verdicts": list(history.verdicts),
        "best_epoch": history.best_epoch,
        "best_verdict": history.best_verdict,
        "best_parameters": None if best is None else pack(state.network, best),
        "ending": history.ending.name,
    }


def resume_network(record: Record, state: State, history: History) -> None:
    """Bring a fit that has just begun to where the record's was."""
    stored, network = restore_state(record["state"]), state.network
    require(stored.network == network, "layers")
    vars(state).update(vars(stored))
    history.losses = list(checked(record["losses"], list[float], "losses"))
    history.verdicts = [Verdict(*map(float, each)) for each in record["verdicts"]]
    history.best_epoch = checked(record["best_epoch"], int | None, "best epoch")
    history.best_verdict = record["best_verdict"] and Verdict(*map(float, record["best_verdict"]))
    history.ending = Ending[record["ending"]]
    if (best := record["best_parameters"]) is not None:
        checked_tensor(best, pack(network, state.parameters).shape, network.dtype, "best weights")
        history.best_parameters = np.zeros_like(state.parameters)
        unpack(network, best, history.best_parameters)


def describe_perceptron(state: PerceptronState, errors: list[int]) -> Record:
    return {"state": vars(state.prepared(state.keep, is_sparse=False)), "errors": list(errors)}


def resumed_perceptron(record: Record, fresh: PerceptronState) -> tuple[PerceptronState, list[int]]:
    """A state that is prepared as the fresh one is, and the errors."""
    state, like = restore_perceptron_state(record["state"]), fresh.weights
    require((state.weights.shape, state.weights.dtype) == (like.shape, like.dtype), "weights")
    errors = list(checked(record["errors"], list[int], "errors"))
    return state.prepared(fresh.keep, is_sparse=not like.flags.c_contiguous), errors
