"""`rosenblatt evaluate`: score a model on a table that has the answers."""

from argparse import Namespace

from rosenblatt.cli.output import say, show
from rosenblatt.storage.models import load
from rosenblatt.workflow.evaluation import evaluate
from rosenblatt.workflow.text import score_text


def run(options: Namespace) -> None:
    given = {
        name: value for name, value in vars(options).items() if name not in ("command", "json")
    }
    model = load(given.pop("model"))
    score = evaluate(model, given.pop("file"), **given, log=say)
    summary = {
        "file": options.file,
        "target": options.target or model.source_.target,
        "score": score,
    }
    show(summary, score_text(score), options.json)
