"""`rosenblatt evaluate`: score a model on a table that has the answers."""

from argparse import Namespace

from rosenblatt.cli.arguments import keywords
from rosenblatt.cli.output import say, show
from rosenblatt.storage.models import load_plain
from rosenblatt.workflow.evaluation import evaluate
from rosenblatt.workflow.text import score_text


def run(options: Namespace) -> None:
    model = load_plain(options.model)
    score = evaluate(model, options.file, **keywords(options, "model", "file"), log=say)
    target = options.target or model.source_.target  # type: ignore[attr-defined]
    summary = {"file": options.file, "target": target, "score": score}
    show(summary, score_text(score), options.json)
