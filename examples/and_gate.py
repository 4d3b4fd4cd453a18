"""The textbook perceptron learns AND, printing its weights (bias first) after each epoch."""

from rosenblatt import Perceptron

X = [[0, 0], [0, 1], [1, 0], [1, 1]]
y = [-1, -1, -1, 1]

model = Perceptron(thresholds=0.0, eta=0.1, n_iter=10, verbose=True).fit(X, y)

print("errors:", model.errors_)
print("net input of (1, 1):", round(model.net_input([1, 1]), 10))
print("answers:", model.predict(X))
