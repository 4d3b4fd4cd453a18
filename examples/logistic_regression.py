"""One sigmoid unit is logistic regression."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from rosenblatt import MLPClassifier

X, y = load_breast_cancer(return_X_y=True)
X = scale(X)

# scikit-learn's default penalty, C=1, is alpha = 1 / C here.
unit = MLPClassifier(hidden_layer_sizes=(), solver="lbfgs", alpha=1, tol=1e-10).fit(X, y)
regression = LogisticRegression(tol=1e-10).fit(X, y)

print("one unit:           ", unit.coefs_[0][:4, 0].round(3))
print("logistic regression:", regression.coef_[0, :4].round(3))
print("the same:", np.allclose(unit.coefs_[0].T, regression.coef_, atol=1e-4))
