"""Reach the classic published test errors on MNIST and sonar.

    python examples/published_figures.py FOLDER

FOLDER holds mnist.npz (LeCun, Cortes and Burges), as Keras distributes it, and sonar.csv (Gorman
and Sejnowski, from the UCI repository).
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score

from rosenblatt import MLPClassifier

if len(sys.argv) != 2:
    sys.exit(__doc__)
warnings.simplefilter("ignore", ConvergenceWarning)
folder = Path(sys.argv[1])


def report(name, published, error, start):
    print(
        f"{name:24} published {published:6.2%}   ours {error:6.2%}   {time.perf_counter() - start:5.1f} s"
    )


mnist = np.load(folder / "mnist.npz")
X, X_test = (
    mnist[name].reshape(-1, 784).astype(np.float32) / 255 for name in ("x_train", "x_test")
)
for hidden, epochs, published in [
    ((), 5, 0.12),  # LeCun et al., 1998
    ((300,), 5, 0.047),
    ((300, 100), 5, 0.0305),
    ((100, 100), 25, 0.0224),  # scikit-learn's MNIST benchmark
    ((800,), 30, 0.016),  # Simard et al., 2003
]:
    start = time.perf_counter()
    model = MLPClassifier(
        hidden, max_iter=epochs, learning_rate="cosine", learning_rate_init=0.003, random_state=0
    )
    if hidden:
        model.set_params(dropout=0.5 if hidden == (800,) else 0.1, weight_decay=0.05)
    model.fit(X, mnist["y_train"])
    report(f"MNIST, hidden {hidden}", published, 1 - model.score(X_test, mnist["y_test"]), start)

# Gorman and Sejnowski, 1988: 13 folds of 16 rows. One draw of folds is noisy, so this takes ten.
start = time.perf_counter()
sonar = np.loadtxt(folder / "sonar.csv", str, delimiter=",")
model = MLPClassifier((12,), scale=True, learning_rate_init=0.01, alpha=0.1, random_state=0)
scores = [
    cross_val_score(
        model,
        sonar[:, :-1].astype(float),
        sonar[:, -1],
        cv=KFold(13, shuffle=True, random_state=seed),
    )
    for seed in range(10)
]
report("sonar, hidden (12,)", 1 - 0.847, 1 - np.mean(scores), start)
