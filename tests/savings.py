"""One table, in the many ways that people save it."""

import gzip
import unicodedata

from tabular import shop

FRAME = shop(60)[0].assign(
    city=["서울, 강남", "부산", '큰 "도시"'] * 20, code=["007", "12", "300"] * 20
)
FRAME = FRAME.rename(columns={"price": "가격"})


def csv(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


def padded():
    return "\n".join(
        " , ".join(f'"{cell}"' if "," in cell else cell for cell in row)
        for row in [FRAME.columns, *FRAME.astype(str).fillna("").to_numpy()]
    )


SAVINGS = {
    "semicolons and decimal commas": csv(sep=";", decimal=",").encode(),
    "quoted decimal commas": csv(decimal=",").encode(),
    "tabs": csv(sep="\t").encode(),
    "bars": csv(sep="|").encode(),
    "byte-order mark": csv().encode("utf-8-sig"),
    "CRLF": csv(lineterminator="\r\n").encode(),
    "CR": csv(lineterminator="\r").encode(),
    "cp949": csv().encode("cp949"),
    "UTF-16": csv(sep="\t").encode("utf-16"),
    "a title": ("Orders, 2024\n\n" + csv()).encode(),
    "a padded title": ("Orders" + "," * 8 + "\n" + "," * 8 + "\n" + csv()).encode(),
    "blank rows": (csv().replace("\n", "\n\n", 5) + "," * 8 + "\n  \n").encode(),
    "padded cells": padded().encode(),
    "empty columns": csv().replace("\n", ",,\n").encode(),
    "? for missing values": csv(na_rep="?").encode(),
    "NA for missing values": csv(na_rep="NA").encode(),
    "all quoted": csv(quoting=1).encode(),
    "day first": csv(date_format="%d.%m.%Y").encode(),
    "month first": csv(date_format="%m/%d/%y").encode(),
    "thousands": csv(float_format="{:,.2f}".format).encode(),
    "decomposed Hangul": unicodedata.normalize("NFD", csv()).encode(),
    "a row of totals": (csv() + f"Total,{FRAME['가격'].sum():.2f}" + "," * 7).encode(),
    "gzip": gzip.compress(csv().encode()),
}
