"""`rosenblatt export`: write a model as ONNX."""

from argparse import Namespace

from rosenblatt.cli.output import check_destinations, say, show
from rosenblatt.files.models import load
from rosenblatt.files.onnx import to_onnx
from rosenblatt.files.writing import replacing


def run(options: Namespace) -> None:
    check_destinations([options.output], [options.model])
    exported = to_onnx(load(options.model))
    with replacing(options.output) as file:
        file.write(exported.SerializeToString())
    inputs, outputs = (
        [each.name for each in part] for part in (exported.graph.input, exported.graph.output)
    )
    say(f"Wrote {options.output}, which takes {', '.join(inputs)} and gives {', '.join(outputs)}.")
    if options.json:
        show({"file": options.output, "inputs": inputs, "outputs": outputs}, "", as_json=True)
