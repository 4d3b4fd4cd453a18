"""Two hidden layers of 100 on MNIST, beside scikit-learn.

    python examples/mnist.py FOLDER

FOLDER holds mnist.npz (LeCun, Cortes and Burges), as Keras distributes it.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import sklearn.neural_network
from sklearn.exceptions import ConvergenceWarning

import rosenblatt

if len(sys.argv) != 2:
    sys.exit(__doc__)
warnings.simplefilter("ignore", ConvergenceWarning)
mnist = np.load(Path(sys.argv[1]) / "mnist.npz")
X, X_test = (
    mnist[name].reshape(-1, 784).astype(np.float32) / 255 for name in ("x_train", "x_test")
)
y, y_test = mnist["y_train"], mnist["y_test"]

for library, seeds in ((rosenblatt, range(5)), (sklearn.neural_network, [0])):
    errors, times = [], []
    for seed in seeds:
        start = time.perf_counter()
        model = library.MLPClassifier((100, 100), max_iter=20, random_state=seed).fit(X, y)
        times.append(time.perf_counter() - start)
        errors.append(1 - model.score(X_test, y_test))
    name = library.__name__.split(".")[0]
    print(
        f"{name}: {np.median(errors):.2%} test error in {np.median(times):.1f} s (median of {len(seeds)})"
    )
