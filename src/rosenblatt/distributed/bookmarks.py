"""Keep a model's progress in a checkpoint, so that a fit can resume after any round."""

from dataclasses import asdict
from typing import NamedTuple, Protocol

import numpy as np

from rosenblatt.distributed.mixing import Place
from rosenblatt.engine.network import pack, unpack
from rosenblatt.files.states import (
    Record,
    describe_state,
    restore_perceptron_state,
    restore_state,
)
from rosenblatt.training.history import Ending, History
from rosenblatt.training.perceptron import PerceptronState
from rosenblatt.training.state import State
from rosenblatt.training.validation import Verdict


class Checkpoint(Protocol):
    def get(self, key: str) -> Record | None: ...

    def put(self, key: str, record: Record) -> None: ...

    def save_if_due(self) -> object: ...


class Bookmark(NamedTuple):
    """One model's entry. Records are copies, since the checkpoint may write them later."""

    checkpoint: Checkpoint
    key: str

    def keep_network(self, state: State, history: History, place: Place) -> None:
        best, verdict = history.best_parameters, history.best_verdict
        self._keep({
            "state": describe_state(state.copy()),
            "place": asdict(place),
            "losses": np.array(history.losses),
            "verdicts": np.array(history.verdicts).reshape(-1, 2),
            "best_epoch": history.best_epoch,
            "best_verdict": verdict and list(verdict),
            "best_parameters": None if best is None else pack(state.network, best),
            "ending": history.ending.name,
        })  # fmt: skip

    def network(self, fresh: State) -> tuple[State, History, Place]:
        if (record := self.checkpoint.get(self.key)) is None:
            return fresh, History(), Place()
        state, best = restore_state(record["state"]), None
        self._require(state.network == fresh.network)
        if record["best_parameters"] is not None:
            best = np.zeros_like(state.parameters)
            unpack(state.network, record["best_parameters"], best)
        history = History(
            record["losses"].tolist(),
            [Verdict(*pair) for pair in record["verdicts"].tolist()],
            record["best_epoch"],
            record["best_verdict"] and Verdict(*record["best_verdict"]),
            best,
            Ending[record["ending"]],
        )
        return state, history, Place(**record["place"])

    def keep_perceptron(self, state: PerceptronState, errors: list[int]) -> None:
        self._keep({"state": vars(state.prepared(state.keep, False)), "errors": list(errors)})

    def perceptron(self, fresh: PerceptronState) -> tuple[PerceptronState, list[int]]:
        if (record := self.checkpoint.get(self.key)) is None:
            return fresh, []
        state = restore_perceptron_state(record["state"])
        self._require(state.weights.shape == fresh.weights.shape)
        return state, list(record["errors"])

    def _keep(self, record: Record) -> None:
        self.checkpoint.put(self.key, record)
        self.checkpoint.save_if_due()

    @staticmethod
    def _require(is_same_shape: bool) -> None:
        # The kernels check no bounds.
        if not is_same_shape:
            raise ValueError(
                "The checkpoint holds a model of another shape. Delete it to begin again."
            )
