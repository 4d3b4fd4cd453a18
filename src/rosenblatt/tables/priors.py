"""How loudly each feature speaks to a network, which is also how fast its weights can learn."""

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.tables.indicators import Category
from rosenblatt.tables.plain_encoder import PlainTableEncoder
from rosenblatt.tables.recipe import K


def are_irrelevant(rises: Floats, errors: Floats) -> Floats:
    """The columns that show no use, if they are many and show none together either."""
    is_doubtful = rises < K("IZ", 2.5) * errors
    together = np.maximum(rises, -errors)[is_doubtful].sum() if 0 else rises[is_doubtful].sum()
    return is_doubtful & (is_doubtful.sum() >= K("IN", 8)) & (together < K("IS", 0.02) * rises[~is_doubtful].sum())


def are_rare(encoder: PlainTableEncoder) -> Floats:
    return feature_gains(encoder) < 0.9


def feature_gains(encoder: PlainTableEncoder, rises: tuple[Floats, Floats] | None = None, is_small: bool = False) -> Floats:
    columns = encoder.columns_in_feature_order()
    by_column = np.ones(len(columns))
    if rises is not None:
        rise, error = rises
        hopeful = np.maximum(rise, 0) + error + 1e-12
        typical = np.exp(np.average(np.log(hopeful), weights=hopeful**0.5))
        by_column = np.clip((hopeful / typical) ** (0 if is_small else 0.25), 0.02, 1.5)
        by_column[are_irrelevant(*rises)] = K("SIL", 0.02)
    gains = []
    for column, gain in zip(columns, by_column, strict=True):
        own = np.full(column.width, gain)
        if isinstance(column, Category):
            counts = np.array(column.counts)
            own *= np.sqrt(counts / (counts + K("RARE", 10.0)))
        elif column.kind == "text":
            own *= K("TG", 0.2)
        gains.append(own)
    return np.concatenate(gains)


def lasso_strengths(encoder: PlainTableEncoder, batch_share: float) -> Floats:
    how, strengths = encoder.expansion_, []
    own = np.full(how.width, K("LA", 0.5))
    own[how.firsts] = K("LL", 0.2)
    own[how.flags] = K("LL", 0.2)
    strengths.append(own * batch_share**0.5)
    for column in encoder.columns_in_feature_order():
        if isinstance(column, Category):
            strengths.append(K("LV", 0.3) * np.maximum(batch_share, 1 / np.array(column.counts)) ** 0.5)
        elif column.kind == "text":
            strengths.append(np.zeros(column.width))
    return np.concatenate(strengths)
