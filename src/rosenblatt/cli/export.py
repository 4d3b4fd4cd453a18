"""`rosenblatt export`: write a model as ONNX."""

import json
from argparse import Namespace

from rosenblatt.cli.output import say, show
from rosenblatt.export.onnx import to_onnx
from rosenblatt.files.writing import check_destinations, replacing
from rosenblatt.storage.models import load


def run(options: Namespace) -> None:
    check_destinations([options.output], [options.model])
    exported = to_onnx(load(options.model))
    with replacing(options.output) as file:
        file.write(exported.SerializeToString())
    inputs = [each.name for each in exported.graph.input]
    outputs = [each.name for each in exported.graph.output]
    say(f"Wrote {options.output}, which takes {', '.join(inputs)} and gives {', '.join(outputs)}.")
    classes = json.loads(exported.metadata_props[0].value) if exported.metadata_props else []
    if classes:
        say(f"The classes are in this order: {', '.join(classes)}.")
    if options.json:
        facts = {"file": options.output, "inputs": inputs, "outputs": outputs, "classes": classes}
        show(facts, "", as_json=True)
