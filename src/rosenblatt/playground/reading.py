"""The options for reading a file, between the page's form and the commands' words."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from rosenblatt.tables.source import Reading

_TEXTS, _COUNTS = ("sheet", "encoding", "delimiter", "decimal"), ("header-rows", "footer-rows")
_OPTION = re.compile(rf"--({'|'.join([*_TEXTS, *_COUNTS, 'missing'])})")
_PAGE_WORDS = {
    r"give --missing=(\S+)\.$": r"give \1 as a missing value, under Reading options.",
    r"give it to --missing": "give it under Reading options",
    r"use --drop": "choose another column",
    r"Give date_format .*": "Choose another column.",
    r"--task overrules": "“Target is” overrules",
    r"read the file with read_table or --decimal": "give the decimal mark under Reading options",
    r"(: header=False)? \(--no-header\)": " (0 rows of names)",
    r" \(--header-rows 1\)": " (1 row of names)",
    r" \(--[a-z-]+\)": "",
    r"--header-rows ": "",
}


class QuestionError(ValueError):
    """A file that might open if the user said how to read it."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.options = options_in(message)


def options_in(message: str) -> list[str]:
    return _OPTION.findall(message.replace("--no-header", "--header-rows"))


def in_page_words(message: str) -> str:
    """A message of the commands, naming the page's controls in place of their options."""
    for pattern, words in _PAGE_WORDS.items():
        message = re.sub(pattern, words, message)
    return message


def reading_of(form: Mapping[str, Any]) -> Reading:
    """What the form asks for. A field that is left empty is found out."""
    given: dict[str, Any] = {name: str(form[name]) for name in _TEXTS if form.get(name)}
    given |= {name.replace("-", "_"): int(str(form[name])) for name in _COUNTS if form.get(name)}
    if given.get("header_rows") == 0:
        given |= {"header": False, "header_rows": None}
    codes = str(form.get("missing", "")).replace("−", "-").split(";")
    return Reading.request(**given, missing=filter(None, map(str.strip, codes)))


def command_options(asked: Reading) -> list[str]:
    """The options, quoted for a shell, with which a command reads a file in that way."""
    values = [(name, getattr(asked, name.replace("-", "_"))) for name in (*_TEXTS, *_COUNTS)]
    values += [("missing", code) for code in asked.missing]
    options = [f"--{name}={shlex.quote(str(value))}" for name, value in values if value is not None]
    return [*options, "--no-header"] if asked.header is False else options
