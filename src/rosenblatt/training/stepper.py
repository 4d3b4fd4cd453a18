"""Drive the compiled steps of gradient descent."""

import time
from collections.abc import Callable

import numpy as np

from rosenblatt.engine.data import Examples, entries_per_row, form_of
from rosenblatt.engine.descent import Steps, Workspace, descend, stages_of
from rosenblatt.engine.network import Floats, aligned_zeros
from rosenblatt.engine.optimisers import MEASURE, UpdateRule
from rosenblatt.engine.partitioning import work_per_row, work_per_update
from rosenblatt.engine.plan import training_plan
from rosenblatt.engine.team import Team
from rosenblatt.training.state import State
from rosenblatt.training.threads import CALL_WORK, ThreadPool, thread_count
from rosenblatt.training.tuner import ThreadTuner

_MOST_LOSS_SLOTS = 2**16


class Stepper(ThreadPool):
    """The working memory and threads that take a state through some data."""

    plan_for = staticmethod(training_plan)

    def __init__(
        self,
        state: State,
        data: Examples,
        rule: UpdateRule,
        batch_size: int,
        shuffle: bool,
        epochs: int,
        n_jobs: int | None,
    ) -> None:
        """`epochs` is how many there may be in all, which decides whether threads pay."""
        network, entries = state.network, entries_per_row(data)
        self.batches = -(-data.size // batch_size)
        step_work = 3 * batch_size * work_per_row(network, entries) + work_per_update(network)
        threads = thread_count(n_jobs, step_work * self.batches * epochs)
        super().__init__(threads)
        self._state, self._data, self._rule = state, data, rule
        self._batch_size, self._shuffle = batch_size, shuffle
        self._steps_per_call = max(1, int(CALL_WORK // step_work))

        keeps_gradient = rule.optimiser == MEASURE or rule.max_grad_norm is not None
        self._plan = plan = self.plan_for(
            network, batch_size, form_of(data), threads, keeps_gradient
        )
        self._slots = plan.partition.slots + len(plan.pieces) * plan.partition.piece_slots
        self._net, self._loss = state.at_work(plan), state.objective
        self._net.memory[plan.one] = 1
        chunks, size = plan.gradient_shape
        gradients = aligned_zeros(chunks * size, network.dtype).reshape(chunks, size)
        marks = np.zeros(network.widths[0] // 64 + 1, np.int64)
        squares = np.zeros((len(plan.pieces), 16))
        self._workspace = Workspace(
            plan.partition,
            plan.bands,
            plan.products,
            plan.pieces,
            gradients,
            state.vectors[1:],
            marks,
            squares,
        )
        is_shared = threads > 1 and plan.partition.tasks > 1
        self._tuner = ThreadTuner(step_work, batch_size) if is_shared else None
        state.transpose_weights(plan, self._net)  # which the steps then keep current

    def sweep(self, most_epochs: int, rates: Callable[[int, int], Floats]) -> list[float]:
        """Go through the data at least once. Gives each pass's objective, summed over the rows.

        `rates(first, stop)` gives the learning rates of those steps.
        """
        fitting = min(self._steps_per_call // self.batches, _MOST_LOSS_SLOTS // self._slots)
        epochs = max(1, min(most_epochs, fitting))
        losses, steps = np.zeros((epochs, self._slots)), epochs * self.batches
        first = 0
        while first < steps:
            count = min(self._steps_per_call, steps - first)
            count = min(count, self._tuner.steps_to_take()) if self._tuner else count
            self._take_steps(first, rates(first, first + count), losses)
            first += count
        return losses.sum(axis=1).tolist()  # type: ignore[no-any-return]

    def measure(self) -> tuple[float, Floats]:
        """The objective and its gradient, for a MEASURE rule whose batch is all the rows."""
        self._state.transpose_weights(self._plan, self._net)
        losses = np.zeros((1, self._slots))
        self._take_steps(0, np.zeros(1), losses)
        return float(losses.sum()) / self._data.size, self._workspace.gradients[0]

    def _take_steps(self, batch: int, rates: Floats, losses: Floats) -> None:
        state, workspace, tuner = self._state, self._workspace, self._tuner
        is_alone = not (tuner and tuner.uses_helpers)
        if is_alone and workspace.partition.is_pooled:
            workspace = workspace._replace(partition=workspace.partition._replace(tasks=1))
        phases = len(stages_of(workspace, self._rule))
        team = Team.of(workspace.partition.tasks, len(rates) * phases)
        order = state.seed, self._shuffle, self._batch_size
        run = Steps(*order, state.epoch, batch, state.step, rates, losses)
        arguments = self._net, self._loss, self._data, workspace, self._rule, run
        start = time.perf_counter()
        try:
            self.run(descend, team, *arguments, is_alone=is_alone)
        finally:
            if self._rule.optimiser != MEASURE:
                state.step += team.phases_done // phases
        if tuner:
            tuner.record(len(rates), time.perf_counter() - start)


def full_batch(
    state: State, data: Examples, alpha: float, passes: int, n_jobs: int | None
) -> Stepper:
    """A stepper that only measures."""
    rule = UpdateRule(MEASURE, alpha / (state.mean_weight or 1.0))
    return Stepper(state, data, rule, data.size, False, passes, n_jobs)
