"""The derivatives of a network's predictions by its inputs, a block of rows at a time."""

import numpy as np

from rosenblatt.engine.data import Form, Matrix, as_examples
from rosenblatt.engine.input_gradients import Derivatives, differentiate_inputs
from rosenblatt.engine.network import Floats, Indices
from rosenblatt.engine.partitioning import work_per_row
from rosenblatt.engine.passes import Net
from rosenblatt.engine.placement import Purpose
from rosenblatt.engine.plan import Plan, prediction_plan
from rosenblatt.engine.team import Team
from rosenblatt.training.memory import require_memory
from rosenblatt.training.prediction import block_size, predict_blocks
from rosenblatt.training.state import State
from rosenblatt.training.threads import ThreadPool, thread_count


def input_gradients(
    state: State, X: Matrix, chosen: Indices | None, sum_to_one: bool, n_jobs: int | None
) -> Floats:
    """Rows × outputs × inputs, in the user's units, for all the outputs or each row's `chosen` one.

    With `sum_to_one`, the predictions are the outputs divided by their sum.
    """
    network, (rows, inputs) = state.network, X.shape
    outputs, dtype = network.widths[-1], network.dtype
    count = outputs if chosen is None else 1
    size = rows * count * inputs * dtype.itemsize
    require_memory(size, "These gradients", "Give fewer rows at a time, or choose an output.")
    gradients, work = np.empty((rows, count * inputs), dtype), (1 + count) * work_per_row(network)
    threads = thread_count(n_jobs, rows * work)
    # An optimiser asks about one row at a time, and setting up would cost more than the row does.
    key, step = (Purpose.INPUT_GRADIENTS, rows, threads), block_size(inputs + count * outputs, work)
    plan, net = state.idle.pop(key, None) or _set_up(state, rows, threads)
    with ThreadPool(threads) as pool:
        for start in range(0, rows, step):
            block = slice(start, start + step)
            part = X[block] if isinstance(X, np.ndarray) else X[block].toarray()
            positions = np.arange(outputs) if chosen is None else chosen[block, None]
            mixtures = np.zeros((len(part), count, outputs), dtype)
            mixtures[...] = positions[..., None] == np.arange(outputs)
            if sum_to_one:
                mixtures = _through_normalising(state, part, mixtures, n_jobs)
            mixtures /= state.target_scaling.factor
            activation = "identity" if sum_to_one else state.output
            wanted = Derivatives(activation, mixtures.reshape(len(part), -1), gradients[block])
            team, data = Team.of(plan.partition.tasks, 1), as_examples(part, dtype)
            pool.run(differentiate_inputs, team, net, data, wanted, plan.partition)
    if rows == 1:
        state.idle[key] = plan, net
    return gradients.reshape(rows, count, inputs)


def _set_up(state: State, rows: int, threads: int) -> tuple[Plan, Net]:
    plan = prediction_plan(state.network, min(rows, 1024), Form(), threads, Purpose.INPUT_GRADIENTS)
    state.transpose_weights(plan, net := state.at_work(plan))
    return plan, net


def _through_normalising(state: State, X: Floats, one_hot: Floats, n_jobs: int | None) -> Floats:
    """The derivatives of those probabilities by the outputs' net inputs."""
    from scipy.special import expit, log_expit, softmax  # noqa: PLC0415 (slow to import)

    blocks = predict_blocks(state, X, "identity", n_jobs)
    z = np.concatenate([net_inputs for _, net_inputs in blocks])[:, None]
    # Sigmoids that are divided by their sum are a softmax of their logarithms.
    logs, slopes = (z, 1) if state.output == "softmax" else (log_expit(z), expit(-z))
    probabilities = softmax(logs, axis=2)
    own = (one_hot * probabilities).sum(axis=2, keepdims=True)
    # As a sum of the others, 1 − p keeps its digits where p is near 1.
    rest = ((1 - one_hot) * probabilities).sum(axis=2, keepdims=True)
    derivatives: Floats = own * np.where(one_hot, rest, -probabilities) * slopes
    return derivatives
