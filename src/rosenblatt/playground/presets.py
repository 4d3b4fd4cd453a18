"""The story, from one unit to a deep network."""

from dataclasses import replace
from typing import NamedTuple

from rosenblatt.playground.settings import PageSettings


class Preset(NamedTuple):
    title: str
    story: str
    settings: PageSettings


_GATE = PageSettings(data="and", noise=0, model="perceptron", rate=0.1, speed=1)
_UNIT = PageSettings(data="blobs", rows=100, model="logistic", solver="sgd", rate=0.1, speed=10)
_CROWDED = PageSettings(data="moons", rows=40, noise=0.7, activation="relu", seed=3)
# With noise ReLU never runs out of errors, so its gradient does not fade once it has learned.
_DEEP = PageSettings(
    data="circles",
    noise=0.5,
    hidden=(6,) * 8,
    activation="logistic",
    solver="sgd",
    rate=0.03,
    speed=30,
)

PRESETS = {
    "and": Preset(
        "AND",
        "One unit draws one straight line, and each mistake moves it. "
        "Press Row to follow the rule, or Play to let it finish.",
        _GATE,
    ),
    "adaline": Preset(
        "Adaline",
        "One linear unit aims for −1 and 1, and the delta rule takes it down half the squared error. "
        "Press Play, then raise the rate to 1 and see it diverge.",
        replace(_UNIT, model="adaline", noise=0.5, batch=2000),
    ),
    "logistic": Preset(
        "Logistic unit",
        "These blobs overlap, so no line gets every point right. "
        "One sigmoid unit answers with a probability, which is palest where it is least sure.",
        replace(_UNIT, noise=1, batch=2000, rate=0.3),
    ),
    "xor": Preset(
        "XOR defeats one unit",
        "No straight line has both blue corners on one side and both orange ones on the other. "
        "The perceptron goes round in a cycle, and never finishes.",
        replace(_GATE, data="xor"),
    ),
    "hidden": Preset(
        "A hidden layer solves it",
        "Each hidden unit draws a line of its own, and the output combines them. "
        "Backpropagation tells each unit its share of the error.",
        PageSettings(data="xor", noise=0, hidden=(3,), solver="sgd", rate=0.5, batch=4),
    ),
    "softmax": Preset(
        "Softmax",
        "Three classes have an output each, and softmax makes their probabilities add up to 1. "
        "Each output’s delta is still its probability minus its target.",
        replace(_UNIT, classes=3, noise=0.5),
    ),
    "overfit": Preset(
        "Overfitting",
        "With 40 noisy points and over 300 weights, the network learns the noise. "
        "The training loss falls to nothing, while the test loss climbs.",
        _CROWDED,
    ),
    "penalty": Preset(
        "A penalty cures it",
        "The same points and network, but large weights now cost something. "
        "The boundary stays smooth, and the test loss stays down.",
        replace(_CROWDED, alpha=0.1),
    ),
    "vanishing": Preset(
        "Vanishing gradients",
        "On its way back, the gradient is multiplied by each logistic unit’s slope, which is at most ¼. "
        "The bars show how little reaches the early layers.",
        _DEEP,
    ),
    "relu": Preset(
        "ReLU cures them",
        "The same eight layers with ReLU, whose slope is 1 wherever a unit is on. "
        "Now the gradient reaches the first layer.",
        replace(_DEEP, activation="relu"),
    ),
    "spiral": Preset(
        "The spiral",
        "Two layers of 16 units bend straight lines into a spiral. "
        "Press Play, then see how few units can do it.",
        PageSettings(),
    ),
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise ValueError(f"There is no preset {name[:40]!r}. The presets are {', '.join(PRESETS)}.")
    return PRESETS[name]
