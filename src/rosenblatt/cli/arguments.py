"""Each subcommand's arguments. Nothing here imports a large library, so that --help is quick."""

from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from rosenblatt import __version__

_CLASS_WEIGHTS = "'balanced', or such as yes=5,no=1"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rosenblatt: {message} (see {self.prog} --help)\n")


class _Once(Action):
    """An option whose second use would silently overrule its first."""

    def __call__(self, parser: Any, options: Namespace, value: Any, name: Any = None) -> None:
        if getattr(options, self.dest) is not None:
            parser.error(f"{name} can be given only once")
        setattr(options, self.dest, value)


def _pair(text: str) -> tuple[str, str]:
    name, mark, value = text.rpartition("=")
    if not mark:
        raise ArgumentTypeError(f"{text!r} should have the form NAME=VALUE")
    return name, value


def _sizes(text: str) -> tuple[int, ...]:
    sizes = text.replace(",", " ").split()
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise ArgumentTypeError(f"{text!r} should be numbers of units, such as 128,64")
    return tuple(map(int, sizes))


def _effort(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text  # the estimator checks the name


def _class_weight(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    try:
        return {label: float(weight) for label, weight in map(_pair, text.split(","))}
    except (ValueError, ArgumentTypeError):
        raise ArgumentTypeError(f"{text!r} should be {_CLASS_WEIGHTS}") from None


def _cost(text: str) -> dict[str, float]:
    with suppress(ValueError, ArgumentTypeError):
        pairs = [(name.strip(), float(cost)) for name, cost in map(_pair, text.split(","))]
        if sorted(name for name, _ in pairs) == ["alarm", "miss"]:
            return dict(pairs)
    raise ArgumentTypeError(f"{text!r} should be such as miss=50,alarm=1")


def _number(kind: type, test: Callable[[Any], bool], expected: str) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        with suppress(ValueError):
            if test(value := kind(text)):
                return value
        raise ArgumentTypeError(f"{text!r} should be {expected}")

    return parse


_count = _number(int, lambda count: count > 0, "a whole number of at least 1")
_port = _number(int, lambda port: 0 <= port < 2**16, "a number from 0 to 65535")
_share = _number(float, lambda share: 0 < share < 1, "above 0 and below 1, such as 0.9")
_probability = _number(float, lambda value: 0 <= value <= 1, "between 0 and 1")


def _delimiter(text: str) -> str:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)


def _repeatable(group: Any, name: str, metavar: str, meaning: str, **more: Any) -> None:
    meaning += " (repeatable)"
    group.add_argument(name, action="append", default=[], metavar=metavar, help=meaning, **more)


def _json(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="write the result as JSON")


def _model(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help="a model file")


def _table(command: ArgumentParser) -> None:
    formats = "CSV, TSV, Parquet, xlsx, JSON or another table, or a folder of them"
    command.add_argument("file", metavar="FILE", help=formats)
    budget = "such as 2GB; a table that needs more is streamed (default: half of what there is)"
    command.add_argument("--memory", metavar="SIZE", help=budget)
    reading = command.add_argument_group("reading the file (found out, unless given)")
    add = reading.add_argument
    add("--encoding", help="such as utf-8, cp949 or cp1252")
    add("--delimiter", type=_delimiter, help="one character, 'tab' or 'space'")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    add("--header", action=BooleanOptionalAction, help="without one, the columns are 0, 1, …")
    add("--header-rows", type=int, metavar="N", help="how many rows hold the names")
    add("--footer-rows", type=int, metavar="N", help="how many last rows are not data")
    add("--sheet", help="of a workbook")
    _repeatable(reading, "--missing", "VALUE", "another spelling of a missing value")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")


def _threshold(command: ArgumentParser) -> None:
    rule = "of two classes, choose the event when its probability is at least P"
    command.add_argument("--threshold", type=_probability, metavar="P", help=rule)
    _positive(command)


def _positive(command: Any) -> None:
    event = "the event (default: yes, true or 1, or else the rarer class)"
    command.add_argument("--positive", metavar="LABEL", help=event)


def _train(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--target", action=_Once, required=True, metavar="COLUMN", help="the column to predict")
    add("--output", metavar="MODEL", help="where to save the model")
    add("--report", metavar="FILE.html", help="write a page of curves, errors and key columns")
    add("--held-out", metavar="FILE.csv", help="write the predictions that the score is made from")
    add("--checkpoint", metavar="PATH", help="save progress here, and resume from it")
    add("--scheduler", metavar="ADDRESS", help="train on a Dask cluster, such as tcp://host:8786")
    _json(command)
    columns = command.add_argument_group("columns")
    _repeatable(columns, "--drop", "COLUMN", "leave it out")
    kinds = "number, category, boolean, date, text or ignore"
    _repeatable(columns, "--kind", "COLUMN=KIND", kinds, type=_pair)
    label = "a class that looks like a missing value, such as NA"
    _repeatable(columns, "--not-missing", "LABEL", label)
    columns.add_argument("--weight", action=_Once, metavar="COLUMN", help="weigh the rows by it")
    add = command.add_argument_group("the model").add_argument
    add("--task", choices=["classification", "regression"])
    models = ["mlp", "logistic", "linear", "perceptron"]
    add("--model", choices=models, default="mlp", help="(default: mlp)")
    add("--hidden", type=_sizes, metavar="SIZES", help="units in each hidden layer, such as 128,64")
    efforts = "low, normal, high, or a multiple of the usual time"
    add("--effort", type=_effort, default=1.0, help=efforts)
    add("--class-weight", type=_class_weight, metavar="WEIGHTS", help=_CLASS_WEIGHTS)
    losses = ["squared_error", "absolute_error", "poisson", "quantile"]
    add("--loss", choices=losses, help="for a mean (the default), a median, a count or a quantile")
    add("--quantile", type=_share, metavar="Q", help="predict this quantile, such as 0.9")
    add("--seed", type=int, default=0, help="(default: 0)")
    events = command.add_argument_group("two classes")
    cheapest = "choose and store the threshold at which misses and false alarms cost the least"
    events.add_argument("--cost", type=_cost, metavar="miss=50,alarm=1", help=cheapest)
    _positive(events)
    title = "the rows to score on (by default random ones, and any others that suit)"
    add = command.add_argument_group(title).add_mutually_exclusive_group().add_argument
    splits = "time:COLUMN for the latest, group:COLUMN for whole groups, or random"
    add("--split", action=_Once, metavar="HOW:COLUMN", help=splits)
    add("--test", action=_Once, metavar="FILE", help="those of another file")


def _predict(command: ArgumentParser) -> None:
    command.add_argument("--output", metavar="FILE", help="write here, and not to standard output")
    _repeatable(command, "--keep", "COLUMN", "copy it to the output")
    add = command.add_argument
    ranges = "add lower and upper, between which this share of targets lie, such as 0.9"
    add("--interval", type=_share, metavar="SHARE", help=ranges)
    add("--reasons", type=_count, metavar="N", help="add each row's N largest reasons")
    ranked = "only the N rows with the likeliest event or the highest prediction, ranked"
    add("--top", type=_count, metavar="N", help=ranked)


def _evaluate(command: ArgumentParser) -> None:
    default = "(default: the one it was trained on)"
    command.add_argument("--target", action=_Once, metavar="COLUMN", help=default)


def _export(command: ArgumentParser) -> None:
    command.add_argument("--output", required=True, metavar="FILE.onnx")


def _playground(command: ArgumentParser) -> None:
    command.add_argument("--preset", metavar="NAME", help="the one to open, such as xor")
    command.add_argument("--port", type=_port, help="(default: 1958, or if that is taken, any)")
    command.add_argument("--no-browser", action="store_true", help="only print the address")


def parser() -> ArgumentParser:
    about = "Perceptrons and multilayer perceptrons, fast on a CPU."
    root = _Parser("rosenblatt", description=about)
    root.add_argument("--version", action="version", version=f"rosenblatt {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, *parts: Callable[[ArgumentParser], None]) -> None:
        sentence = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=sentence)
        for add_arguments in parts:
            add_arguments(command)

    add("train", "learn to predict a column of a table, and score the result", _table, _train)
    summary = "write a prediction for each row of a table, as CSV"
    add("predict", summary, _model, _table, _predict, _threshold, _json)
    summary = "score a model on a table that has the answers"
    add("evaluate", summary, _model, _table, _evaluate, _threshold, _json)
    add("inspect", "describe a model", _model, _json)
    add("export", "write a model as ONNX", _model, _export, _json)
    add("playground", "watch a perceptron or a network learn, in your browser", _playground)
    add("sample", "write a made-up table of customers to try these on")
    add("demo", "go from AND to XOR, to handwritten digits, to a raw table")
    return root


def keywords(options: Namespace, *used: str) -> dict[str, Any]:
    """The options to pass on by name: all but those that the command has `used` itself."""
    left_out = ("command", "json", *used)
    return {name: value for name, value in vars(options).items() if name not in left_out}
