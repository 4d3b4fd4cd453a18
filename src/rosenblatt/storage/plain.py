"""Model files as plain models, which predict but cannot train."""

from rosenblatt.estimators.plain import Recorded
from rosenblatt.estimators.plain_autoencoder import PlainAutoencoder
from rosenblatt.estimators.plain_networks import PlainMLPClassifier, PlainMLPRegressor
from rosenblatt.estimators.plain_perceptron import PlainLinearPerceptron, PlainPerceptron
from rosenblatt.storage.models import restore
from rosenblatt.tables.plain import PlainTableClassifier, PlainTableRegressor
from rosenblatt.tables.plain_encoder import PlainTableEncoder

_KINDS: tuple[type[Recorded], ...] = (
    PlainPerceptron, PlainLinearPerceptron, PlainMLPClassifier, PlainMLPRegressor, PlainAutoencoder,
    PlainTableEncoder, PlainTableClassifier, PlainTableRegressor,
)  # fmt: skip


def load_plain(path: str) -> Recorded:
    """`load`, with all its checks, but without importing scikit-learn."""
    return restore(path, {kind.public_name(): kind for kind in _KINDS}.__getitem__)
