"""A perceptron that answers 0 or 1 learns OR and AND, but not XOR."""

from rosenblatt import Perceptron

X = [[0, 0], [0, 1], [1, 0], [1, 1]]  # no column of ones: the bias is built in
gates = {"OR": [0, 1, 1, 1], "AND": [0, 0, 0, 1], "XOR": [0, 1, 1, 0]}

for name, y in gates.items():
    model = Perceptron(eta=0.1, activation="step", initial_weights=[0.5, 0.5, 0.5]).fit(X, y)
    print(name, "errors:", model.errors_, "weights:", model.w_.round(10))

by_hand = Perceptron.from_weights([-0.1, 0.5, 0.5], activation="step")
print("OR, with no training:", by_hand.predict(X))
