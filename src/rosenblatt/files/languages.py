"""How likely some words are in each language that a legacy encoding may hold."""

# ruff: noqa: RUF001

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

# Chances for one character.
_FOREIGN_LETTER, _UNIT, _SYMBOL, _NONSENSE = 2e-4, 0.05, 1e-3, 1e-7
_UNITS = "°£€µ"
_SYMBOLS = _UNITS + "§©®±²³¥«»‘’“”„–—…№ºª¿¡×·\xa0"
_WITHIN_WORDS = "°µ’–—·\xa0"
_FINAL_LETTERS = "ςךםןףץةى"
_ASCII_VOWELS = "aeiouy"


class Language(NamedTuple):
    encodings: dict[str, float]  # with how often a table is in this language and each of them
    own: Callable[[str], float]  # the chance of a character among those that are not ASCII
    ascii_share: float  # of the letters of a word that is not all ASCII
    vowels: str = ""


def _ranked(letters: str) -> Callable[[str], float]:
    """For letters that are listed commonest first. Frequency falls with the rank's logarithm."""
    weights = [math.log((len(letters) + 2) / rank) for rank in range(1, len(letters) + 1)]
    chances = {each: weight / sum(weights) for each, weight in zip(letters, weights, strict=True)}
    return lambda letter: chances.get(letter, 0)


def _blocks(standard: str, *blocks: tuple[int, int, float]) -> Callable[[str], float]:
    """National standards keep common characters together: (first code, last, each one's chance)."""

    def chance(character: str) -> float:
        code = int.from_bytes(character.encode(standard, "ignore"))
        return next((each for first, last, each in blocks if first <= code <= last), _NONSENSE)

    return chance


def _latin(letters: str, encodings: dict[str, float]) -> Language:
    plain = {each: unicodedata.normalize("NFD", each)[0] for each in letters}
    vowels = "".join(each for each in letters if plain[each] in f"{_ASCII_VOWELS}æøœıơư")
    return Language(encodings, _ranked(letters), 0.8, _ASCII_VOWELS + vowels)


def _alphabet(letters: str, vowels: str, encodings: dict[str, float]) -> Language:
    return Language(encodings, _ranked(letters), 0.01, vowels)


_WESTERN = {"cp1252": 1, "cp850": 0.02, "mac-roman": 0.02}
_CENTRAL = {"cp1250": 0.1, "iso8859-2": 0.03}
_CYRILLIC = {"cp1251": 0.5, "koi8-r": 0.03, "cp866": 0.03, "iso8859-5": 0.01}
_LANGUAGES = {
    "German": _latin("üäöß", _WESTERN),
    "French": _latin("éèàêçôîâûùëïœ", _WESTERN),
    "Spanish and Catalan": _latin("óíáéñúàèçòüï", _WESTERN),
    "Portuguese": _latin("ãçáéíóêõúâôà", _WESTERN),
    "Italian": _latin("àèùòéì", _WESTERN),
    "Swedish, Finnish and Estonian": _latin("äöåõüéš", _WESTERN),
    "Danish and Norwegian": _latin("øåæé", _WESTERN),
    "Names from all over": _latin("éáíóöüäãçñèúôâêëåøàïîûõòìùšžýæßðþ", {"cp1252": 0.3}),
    "Icelandic": _latin("ðáíóþæöúéý", {"cp1252": 0.02}),
    "Polish": _latin("łęąóżśćńź", _CENTRAL),
    "Czech and Slovak": _latin("íáéěýřčžšůúňľťôďóä", _CENTRAL),
    "Hungarian": _latin("éáóöőíüúű", _CENTRAL),
    "Croatian and Slovene": _latin("čšžćđ", _CENTRAL),
    "Romanian": _latin("ăţîşâ", _CENTRAL),
    "Turkish": _latin("ıüşçğöâîéáíóã", {"cp1254": 0.1}),
    "Lithuanian": _latin("ėšųįžąūčę", {"cp1257": 0.03}),
    "Latvian": _latin("āēīšūņļžķģč", {"cp1257": 0.03}),
    "Vietnamese": _latin("\u0323\u0301\u0300\u0309êôưâđơàá\u0303ăóíúùéè", {"cp1258": 0.01}),
    "Russian and Bulgarian": _alphabet(
        "оеаинтрсвлкмпдуяызьбгйчюхжшцщфъэё", "аеиоуыэюяёь", _CYRILLIC
    ),
    "Ukrainian": _alphabet(
        "оанивітерскудлмпязьбгчйхцжюшєїщфґ", "аеиіоуюяєїь", {"cp1251": 0.1, "koi8-u": 0.01}
    ),
    "Serbian": _alphabet("аиоенрстјвудкмплзгбчшцћхжњљђфџ", "аеиоу", {"cp1251": 0.03}),
    "Greek": _alphabet(
        "ατοενιρσπκμηςυλίόάέδγήωχθύφώβξζψϊΐϋ", "αεηιουωάέήίόύώ", {"cp1253": 0.1, "iso8859-7": 0.03}
    ),
    "Hebrew": _alphabet("יוהתלרמאבשנםעדקחפסכןטגצזךףץ", "", {"cp1255": 0.1}),
    "Arabic and Persian": _alphabet("اليمونرتبةدعسفهكقحأجشطصخىإزضذثغئءظکپگچآؤژ", "", {"cp1256": 0.1}),
    "Thai": _alphabet(
        "านรอก่เม้งัยลีวดทิสตะปบคแหพขไใจืชุ็ูำโ์ผึถซษณธญศภฟฐฉๆฝฎฏฤฮ๊๋ฆฒฑฬฯ", "", {"cp874": 0.1}
    ),
    "Chinese": Language(
        {"gb18030": 1},
        _blocks("gb2312", (0xB0A1, 0xD7F9, 2.5e-4), (0xA1A1, 0xA3FE, 1e-4), (0xD8A1, 0xF7FE, 1e-5)),
        0.05,
    ),
    "Traditional Chinese": Language(
        {"big5hkscs": 0.3, "gb18030": 0.01},
        _blocks("big5", (0xA440, 0xC67E, 1.8e-4), (0xA140, 0xA2FE, 1e-4), (0xC940, 0xF9D5, 2e-6)),
        0.05,
    ),
    "Japanese": Language(
        {"cp932": 1, "euc_jis_2004": 0.1},
        _blocks(
            "euc_jp", (0xA4A1, 0xA5F6, 3e-3), (0xA1A1, 0xA1BC, 1e-3), (0xB0A1, 0xCFD3, 1.7e-4),
            (0x8EA1, 0x8EDF, 1e-4), (0xA1BD, 0xA3FE, 5e-5), (0xD0A1, 0xF4A6, 3e-6),
        ),
        0.05,
    ),
    "Korean": Language(
        {"cp949": 1}, _blocks("euc_kr", (0xB0A1, 0xC8FE, 4.2e-4), (0xA1A1, 0xA7EF, 2e-5)), 0.05
    ),
}  # fmt: skip


def log_likelihoods(words: bytes) -> Iterator[tuple[str, float]]:
    """(encoding, how well it explains these words), for each language that it may hold."""
    pairs: dict[str, Counter[tuple[str, str]]] = {}
    for language in _LANGUAGES.values():
        for encoding, usage in language.encodings.items():
            if encoding not in pairs:
                pairs[encoding] = Counter(pairwise(f" {words.decode(encoding, 'replace')}"))
            fit = sum(
                count * math.log(_chance(language, character) * _after(language, before, character))
                for (before, character), count in pairs[encoding].items()
            )
            yield encoding, math.log(usage) + fit


def _chance(language: Language, character: str) -> float:
    if character.isascii():
        return language.ascii_share / 16 if character.isalpha() else 0.1
    if character in _SYMBOLS:
        return _UNIT * language.ascii_share if character in _UNITS else _SYMBOL
    own = language.own("ı" if character == "İ" else character.lower())
    return own * (1 - language.ascii_share) or (
        _FOREIGN_LETTER if character.isalpha() else _NONSENSE
    )


def _after(language: Language, before: str, character: str) -> float:
    """How much likelier the character is for the one before it."""
    if not character.isalpha():
        return 30 if before + character in ("m²", "m³") else 1
    if before in _FINAL_LETTERS or (before in _SYMBOLS and before not in _WITHIN_WORDS):
        return 0.002
    if not before.isalpha():
        return 0.5 if character.isupper() else 1
    if before.islower() and character.isupper():
        return 0.01
    odds = 0.7 if character.isupper() else 1
    if language.vowels:  # which tend to alternate with consonants
        are_alike = (before.lower() in language.vowels) == (character.lower() in language.vowels)
        odds *= 0.6 if are_alike else 1.4
    return odds
