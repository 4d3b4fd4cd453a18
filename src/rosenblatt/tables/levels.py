"""Decide when two spellings are one level of a category, or one label."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rosenblatt.tables import parsing
from rosenblatt.tables.cells import MISSING, Cells

Key = str | float | Decimal

UNKNOWN = -1
# pandas reads "None" as missing too, and then saves it as an empty cell.
_MISSING = {text.casefold() for text in (*MISSING, "None")}
# Words in capitals, which are not codes.
_ANSWERS = "YES|NO|TRUE|FALSE|PASS|FAIL|POS|NEG|ON|OFF|LOW|HIGH|GOOD|BAD|MALE"
_WHOLE_NUMBER = re.compile(r"[0-9]+(\.0*)?")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_MIDNIGHT = re.compile(r"(?<=-\d\d)[ t]00:00(:00(\.0*)?)?$")


def keys_of(texts: Sequence[str]) -> list[Key]:
    """A key for each text, which its other spellings share."""

    def key(text: str, number: float) -> Key:
        if _WHOLE_NUMBER.fullmatch(text):
            return Decimal(text)  # a long code has more digits than a float keeps
        if not math.isnan(number):
            return number
        folded = unicodedata.normalize("NFKC", text).casefold()
        if not folded.isalnum():
            folded = _MIDNIGHT.sub("", _DECIMAL_COMMA.sub(".", " ".join(folded.split())))
        return "" if folded in _MISSING else parsing.BOOLEANS.get(folded, folded)

    return list(map(key, texts, parsing.numbers_in(parsing.as_texts(texts)).tolist()))


def find_levels(texts: Sequence[str] | pa.Array, levels: Sequence[str]) -> NDArray[np.int32]:
    """Each text's place among the levels: that of its own spelling, or of the one level like it."""
    texts = parsing.as_texts(texts)
    places = np.array(pc.index_in(texts, parsing.as_texts(levels)).fill_null(UNKNOWN))
    if len(unknown := np.flatnonzero(places == UNKNOWN)):
        by_key: dict[Key, int] = {}
        keys = keys_of([*levels, *texts.take(unknown).to_pylist()])
        for place, key in enumerate(keys[: len(levels)]):
            by_key[key] = UNKNOWN if key in by_key else place
        places[unknown] = [by_key.get(key, UNKNOWN) for key in keys[len(levels) :]]
    return places


def usual_spellings(levels: Sequence[str]) -> dict[str, None]:
    """The levels, and the ways in which pandas, spreadsheets and databases write them."""
    spellings = [*levels, *MISSING, "None", "true", "false"]
    for level, key in zip(levels, keys_of(levels), strict=True):
        spellings += level.lower(), level.upper(), level.title(), level.capitalize()
        if isinstance(key, Decimal | float) and math.isfinite(key):
            plain = f"{Decimal(str(key)):f}"
            plain = plain.rstrip("0").removesuffix(".") if "." in plain else plain
            zeros = ("0", "00") if "." in plain else (".0", ".00")
            spellings += [plain.zfill(width) for width in range(1, 11)] + [plain + z for z in zeros]
    return dict.fromkeys([*spellings, *map(str.lower, spellings)])


def positions_in(levels: Sequence[str], cells: Cells) -> NDArray[np.int32]:
    """Each cell's place among the levels, in which "" stands for a missing value."""
    texts, positions = cells.keeping(levels).distinct
    if (positions == len(texts)).any():
        texts = pa.concat_arrays([texts, parsing.as_texts([""])])
    return find_levels(texts, levels)[positions]


def with_codes(cells: Cells) -> Cells:
    """The cells, in which NA is a value if it stands among codes like it, such as EU and APAC."""
    texts = cells.distinct[0]
    if not cells.counts[-1] or not cells.is_text:
        return cells
    is_code = parsing.matches(texts, "^[A-Z]{2,5}$") & ~parsing.matches(texts, f"^({_ANSWERS})$")
    return cells.keeping(["NA"]) if 2 * is_code.sum() > len(texts) else cells
