"""`rosenblatt sample`: a made-up table of a phone company's customers."""

import math
import random
from argparse import Namespace

_PLANS = {"monthly": 1.2, "yearly": -0.6, "two-year": -1.6}


def run(_: Namespace) -> None:
    print(customers(), end="")


def customers(count: int = 1000) -> str:
    chance, lines = random.Random(0), ["customer,plan,months,bill,support_calls,autopay,churned"]
    for number in range(count):
        plan, months = (
            list(_PLANS)[int(3 * chance.random() ** 1.4)],
            1 + int(72 * chance.random() ** 1.5),
        )
        bill, calls = 20 + 90 * chance.random(), int(-1.6 * math.log(1 - chance.random()))
        has_autopay = chance.random() < 0.45
        # High bills drive away new customers, but hardly old ones.
        risk = (
            _PLANS[plan]
            + (bill - 55) / 9 * math.exp(-months / 25)
            + 0.7 * calls
            - has_autopay
            - 1.9
        )
        churned = "yes" if chance.random() < 1 / (1 + math.exp(-1.5 * risk)) else "no"
        shown_bill = "" if chance.random() < 0.03 else f"{bill:.2f}"
        lines.append(
            f"C{1001 + number},{plan},{months},{shown_bill},{calls},{has_autopay},{churned}"
        )
    return "\n".join(lines) + "\n"
