"""Read the settings in an address, which may have been mistyped, or copied out of a sentence."""

from collections.abc import Mapping
from typing import Any

from rosenblatt.playground.presets import find_preset
from rosenblatt.playground.settings import PageSettings

_PUNCTUATION = " .,;:!?)]>'\"`’”…。"


def read_address(texts: Mapping[str, Any]) -> tuple[PageSettings, list[str]]:
    """The valid settings, on top of any `preset`, and what is wrong with each of the others."""
    kept, faults = dict[str, str](), []
    for name in sorted(texts, key=lambda name: name != "preset"):
        text = str(texts[name])
        if name not in ("across", "up", "target"):  # a column's name may end in anything
            text = text.rstrip(_PUNCTUATION)
        try:
            if name == "preset":
                kept = find_preset(text).settings.texts()
            else:
                PageSettings.read({name: text})
                kept[name] = text
        except ValueError as error:
            faults.append(str(error))
    return PageSettings.read(kept), faults
