"""Each subcommand's arguments. Nothing here imports a large library, so that --help is quick."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

Adder = Callable[[argparse.ArgumentParser], None]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rosenblatt: {message} (see {self.prog} --help)\n")


class _Once(argparse.Action):
    """An option whose second use would silently overrule its first."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        options: argparse.Namespace,
        value: Any,
        name: Any = None,
    ) -> None:
        if getattr(options, self.dest) is not None:
            parser.error(f"{name} can be given only once")
        setattr(options, self.dest, value)


def _pair(text: str) -> tuple[str, str]:
    name, mark, value = text.rpartition("=")
    if not mark:
        raise argparse.ArgumentTypeError(f"{text!r} should have the form NAME=VALUE")
    return name, value


def _sizes(text: str) -> tuple[int, ...]:
    sizes = text.replace(",", " ").split()
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise argparse.ArgumentTypeError(f"{text!r} should be numbers of units, such as 128,64")
    return tuple(map(int, sizes))


def _effort(text: str) -> str | float:
    return text if text.isalpha() else float(text)


def _class_weight(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    try:
        return {label: float(weight) for label, weight in map(_pair, text.split(","))}
    except (ValueError, argparse.ArgumentTypeError):
        raise argparse.ArgumentTypeError(
            f"{text!r} should be 'balanced', or such as yes=5,no=1"
        ) from None


def _probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def _delimiter(text: str) -> str:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)


def _json(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="write the result as JSON")


def _model(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help="a model file")


def _table(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "file",
        metavar="FILE",
        help="CSV, TSV, Parquet, xlsx, JSON or another table, or a folder of them",
    )
    command.add_argument(
        "--memory",
        metavar="SIZE",
        help="such as 2GB; a table that needs more is streamed (default: half of what there is)",
    )
    add = command.add_argument_group("reading the file (found out, unless given)").add_argument
    add("--encoding", help="such as utf-8, cp949 or cp1252")
    add("--delimiter", type=_delimiter, help="one character, 'tab' or 'space'")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="without one, the columns are 0, 1, …",
    )
    add("--header-rows", type=int, metavar="N", help="how many rows hold the names")
    add("--footer-rows", type=int, metavar="N", help="how many last rows are not data")
    add("--sheet", help="of a workbook")
    add(
        "--missing",
        action="append",
        default=[],
        metavar="VALUE",
        help="another spelling of a missing value (repeatable)",
    )
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")


def _threshold(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--threshold",
        type=_probability,
        metavar="P",
        help="of two classes, choose the event when its probability is at least P",
    )
    command.add_argument(
        "--positive",
        metavar="LABEL",
        help="the event (default: yes, true or 1, or else the rarer class)",
    )


def _train(command: argparse.ArgumentParser) -> None:
    _table(command)
    add = command.add_argument
    add("--target", action=_Once, required=True, metavar="COLUMN", help="the column to predict")
    add("--output", metavar="MODEL", help="where to save the model")
    add("--report", metavar="FILE.html", help="write a page of curves, errors and key columns")
    add("--checkpoint", metavar="PATH", help="save progress here, and resume from it")
    add("--scheduler", metavar="ADDRESS", help="train on a Dask cluster, such as tcp://host:8786")
    _json(command)
    add = command.add_argument_group("columns").add_argument
    add("--drop", action="append", default=[], metavar="COLUMN", help="leave it out (repeatable)")
    add(
        "--kind", action="append", default=[], type=_pair, metavar="COLUMN=KIND",
        help="number, category, boolean, date, text or ignore (repeatable)",
    )  # fmt: skip
    add(
        "--not-missing", action="append", default=[], metavar="LABEL",
        help="a class that looks like a missing value, such as NA (repeatable)",
    )  # fmt: skip
    add = command.add_argument_group("the model").add_argument
    add("--task", choices=["classification", "regression"])
    add(
        "--model",
        choices=["mlp", "logistic", "linear", "perceptron"],
        default="mlp",
        help="(default: mlp)",
    )
    add("--hidden", type=_sizes, metavar="SIZES", help="units in each hidden layer, such as 128,64")
    add(
        "--effort",
        type=_effort,
        default=1.0,
        help="low, normal, high, or a multiple of the usual time",
    )
    add(
        "--class-weight",
        type=_class_weight,
        metavar="WEIGHTS",
        help="'balanced', or such as yes=5,no=1",
    )
    add("--seed", type=int, default=0, help="(default: 0)")
    add = (
        command.add_argument_group(
            "the rows to score on (by default random ones, and any others that suit)"
        )
        .add_mutually_exclusive_group()
        .add_argument
    )
    add(
        "--split",
        action=_Once,
        metavar="HOW:COLUMN",
        help="time:COLUMN for the latest, group:COLUMN for whole groups, or random",
    )
    add("--test", action=_Once, metavar="FILE", help="those of another file")


def _predict(command: argparse.ArgumentParser) -> None:
    _model(command)
    _table(command)
    add = command.add_argument
    add("--output", metavar="FILE", help="write here, and not to standard output")
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="copy it to the output (repeatable)",
    )
    _threshold(command)
    _json(command)


def _evaluate(command: argparse.ArgumentParser) -> None:
    _model(command)
    _table(command)
    command.add_argument(
        "--target", action=_Once, metavar="COLUMN", help="(default: the one it was trained on)"
    )
    _threshold(command)
    _json(command)


def _inspect(command: argparse.ArgumentParser) -> None:
    _model(command)
    _json(command)


def _export(command: argparse.ArgumentParser) -> None:
    _model(command)
    command.add_argument("--output", required=True, metavar="FILE.onnx")
    _json(command)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} should be a number from 0 to 65535")
    return int(text)


def _playground(command: argparse.ArgumentParser) -> None:
    command.add_argument("--port", type=_port, help="(default: 1958, or if that is taken, any)")
    command.add_argument("--no-browser", action="store_true", help="only print the address")


def reading_options(options: argparse.Namespace) -> dict[str, Any]:
    """The options that say how to read a file."""
    names = ("encoding", "delimiter", "decimal", "header", "sheet", "missing")
    return {name: getattr(options, name) for name in (*names, "header_rows", "footer_rows")}


COMMANDS: dict[str, tuple[str, Adder]] = {
    "train": ("learn to predict a column of a table, and score the result", _train),
    "predict": ("write a prediction for each row of a table, as CSV", _predict),
    "evaluate": ("score a model on a table that has the answers", _evaluate),
    "inspect": ("describe a model", _inspect),
    "export": ("write a model as ONNX", _export),
    "playground": ("watch a perceptron or a network learn, in your browser", _playground),
    "sample": ("write a made-up table of customers to try these on", lambda _: None),
    "demo": ("go from AND to XOR, to handwritten digits, to a raw table", lambda _: None),
}
