"""A 2-3-1 network learns XOR: first in plain NumPy, then in Rosenblatt, with the same result."""

import numpy as np

from rosenblatt import MLPClassifier

X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
y = np.array([0, 1, 1, 0])

rng = np.random.default_rng(0)
W1, b1 = rng.uniform(-1, 1, (2, 3)), rng.uniform(-1, 1, 3)
W2, b2 = rng.uniform(-1, 1, (3, 1)), rng.uniform(-1, 1, 1)

model = MLPClassifier(
    hidden_layer_sizes=(3,),
    activation="logistic",
    loss="squared_error",
    solver="sgd",
    momentum=0,
    alpha=0,
    learning_rate_init=4,  # our loss is the mean of the four rows; the loop below takes their sum
    max_iter=1000,
    n_iter_no_change=1000,
    initial_weights=([W1, W2], [b1, b2]),
).fit(X, y)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


for _ in range(1000):
    hidden = sigmoid(X @ W1 + b1)
    output = sigmoid(hidden @ W2 + b2)
    output_delta = (output - y[:, None]) * output * (1 - output)
    hidden_delta = output_delta @ W2.T * hidden * (1 - hidden)
    W2 = W2 - hidden.T @ output_delta
    b2 = b2 - output_delta.sum(axis=0)
    W1 = W1 - X.T @ hidden_delta
    b1 = b1 - hidden_delta.sum(axis=0)  # without the sum, each row would get a bias of its own

print("answers:", model.predict(X))
print("the same weights:", np.allclose(model.coefs_[0], W1, rtol=0, atol=1e-9))
