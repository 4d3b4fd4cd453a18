"""One sentence on how a run is going."""

from rosenblatt.playground.run import Run
from rosenblatt.training.validation import ValidationResult

_WORRYING = 5  # times the first loss
_REMEDY = "Lower the rate, and press Reset to go back to the first weights."


def status_of(run: Run, validations: list[ValidationResult]) -> dict[str, str] | None:
    if not validations:
        tone, text = "plain", "Click or tap the picture to place points."
    elif run.has_diverged:
        tone, text = "bad", f"Training diverged: the loss grew without bound. {_REMEDY}"
    elif run.has_converged():
        tone, text = "good", f"Finished: epoch {run.epoch} made no mistakes."
    elif run.has_learned():
        tone, text = "good", "Learned: every row is right, so the weights will not change again."
    elif run.repeats_itself:
        tone, text = "plain", "A cycle: each epoch ends with the weights that it began with."
    elif validations[0].loss > _WORRYING * max(run.first_loss, 0.5):
        tone, text = "bad", f"Training is diverging: the loss is far above its start. {_REMEDY}"
    else:
        return None
    return {"tone": tone, "text": text}
