"""Say how a network's fit fell short, and what to try."""

from rosenblatt.engine.data import Examples
from rosenblatt.training.diagnosis import Diagnosis, diagnose
from rosenblatt.training.history import Ending, History
from rosenblatt.training.settings import Settings
from rosenblatt.training.state import State

_NO_SKILL = 0.05
_SANE_FIRST_LOSS = 3
_TRUTH_TABLE_ROWS = 32  # so few rows are meant to be learned exactly
_FLAT_EPOCHS, _FLAT_GAIN = 10, 0.01


def advice(state: State, data: Examples, settings: Settings, history: History) -> str:
    """A warning's text, which is empty if the fit went well."""
    sentences = []
    # A cosine schedule is meant to run to its end.
    ran_out = history.ending is Ending.LIMIT and settings.learning_rate != "cosine"
    if ran_out and len(history.losses) < settings.max_iter:
        sentences.append(
            f"Maximum evaluations (max_fun={settings.max_fun}) reached before convergence."
        )
    elif ran_out:
        sentences.append(
            f"Maximum iterations ({settings.max_iter}) reached and the optimization hasn't converged yet."
        )
    if data.size <= _TRUTH_TABLE_ROWS or not _has_clearly_learned(history.losses):
        sentences += _shortcomings(diagnose(state, data), state, data, settings, history)
    return " ".join(sentences)


def _has_clearly_learned(losses: list[float]) -> bool:
    """A fall from a huge first loss shows nothing: the units may have blown up and died."""
    return bool(losses) and 2 * losses[-1] < losses[0] < _SANE_FIRST_LOSS


def _shortcomings(
    found: Diagnosis, state: State, data: Examples, settings: Settings, history: History
) -> list[str]:
    sentences = []
    is_flat = history.ending is not Ending.LIMIT or _is_flat(history.losses)
    is_unfinished = found.wrong and data.size <= _TRUTH_TABLE_ROWS and not settings.early_stopping
    if is_flat and (found.skill < _NO_SKILL or is_unfinished):
        sentences.append(_plateau(found, data.size))
        if not found.vanished_layers:
            sentences.append(_remedies(state, settings))
    if found.vanished_layers:
        sentences.append(
            f"The gradients vanished in layers {', '.join(map(str, found.vanished_layers))} of "
            f"{len(state.network.biases)}, so those barely learn. "
            f"Try {'' if state.network.residual else 'residual=True, '}fewer layers, or another activation."
        )
    return sentences


def _is_flat(losses: list[float]) -> bool:
    return len(losses) > _FLAT_EPOCHS and losses[-1] > (1 - _FLAT_GAIN) * losses[-1 - _FLAT_EPOCHS]


def _plateau(found: Diagnosis, rows: int) -> str:
    if not found.wrong:
        return "Training stopped on a plateau, hardly better than always giving one answer."
    which = "training" if found.rows == rows else "sampled training"
    return f"Training stopped on a plateau with {found.wrong} of {found.rows} {which} rows still wrong."


def _remedies(state: State, settings: Settings) -> str:
    remedies = ["more hidden units" if len(state.network.widths) > 2 else "a hidden layer"]
    if settings.solver != "lbfgs":
        change = "a larger" if settings.learning_rate_init < 0.1 else "another"
        remedies[:0] = [f"{change} learning_rate_init with a larger max_iter", "solver='lbfgs'"]
    return (
        f"Try {', '.join(remedies)}, or another random_state. "
        "If none helps, the inputs may not explain the target."
    )
