"""`rosenblatt inspect`: describe a model file."""

from argparse import Namespace

from rosenblatt.cli.output import show
from rosenblatt.storage.models import distrusting, load_plain
from rosenblatt.workflow.description import describe


def run(options: Namespace) -> None:
    model = load_plain(options.model)
    # A stored score is only ever shown, so this is where its layout is found out.
    with distrusting(options.model, "model"):
        show(*describe(model), options.json)
