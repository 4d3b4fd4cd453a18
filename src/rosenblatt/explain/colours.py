"""Okabe and Ito's colours, which people with any common colour blindness can tell apart."""

CLASSES = ("#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd1f", "#777777")
ORANGE, BLUE = CLASSES[:2]
