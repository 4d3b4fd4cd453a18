"""Parse the command line, and run a subcommand."""

import argparse
from collections.abc import Sequence
from importlib import import_module

from rosenblatt import __version__


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        "rosenblatt", description="Perceptrons and multilayer perceptrons, fast on a CPU."
    )
    root.add_argument("--version", action="version", version=f"rosenblatt {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("demo", help="go from AND to XOR to handwritten digits")
    return root


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        import_module(f"rosenblatt.cli.{options.command}").run(options)
    except KeyboardInterrupt:
        return 130
    return 0
