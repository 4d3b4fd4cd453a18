"""`rosenblatt sample`: a made-up table of a phone company's customers."""

import math
import random
from argparse import Namespace

_PLANS = {"monthly": 1.2, "yearly": -0.6, "two-year": -1.6}


def run(_: Namespace) -> None:
    print(customers(), end="")


def customers() -> str:
    uniform = random.Random(0).random
    lines = ["customer,plan,months,bill,support_calls,autopay,churned"]
    for number in range(1001, 2001):
        plan = list(_PLANS)[int(3 * uniform() ** 1.4)]
        months = 1 + int(72 * uniform() ** 1.5)
        bill, calls = 20 + 90 * uniform(), int(-1.6 * math.log(1 - uniform()))
        has_autopay = uniform() < 0.45
        # High bills drive away new customers, but hardly old ones.
        bill_risk = (bill - 55) / 9 * math.exp(-months / 25)
        risk = _PLANS[plan] + bill_risk + 0.7 * calls - has_autopay - 1.9
        churned = "yes" if uniform() < 1 / (1 + math.exp(-1.5 * risk)) else "no"
        shown_bill = "" if uniform() < 0.03 else f"{bill:.2f}"
        lines.append(f"C{number},{plan},{months},{shown_bill},{calls},{has_autopay},{churned}")
    return "\n".join(lines) + "\n"
