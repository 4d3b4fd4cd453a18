"""How loudly each feature speaks to a network, which is also how fast its weights can learn."""

import numpy as np

from rosenblatt.engine.network import Floats
from rosenblatt.tables.indicators import Category
from rosenblatt.tables.plain_encoder import PlainTableEncoder
from rosenblatt.tables.recipe import K


def feature_gains(encoder: PlainTableEncoder, rises: tuple[Floats, Floats] | None = None) -> Floats:
    columns = encoder.columns_in_feature_order()
    by_column = np.ones(len(columns))
    if rises is not None and K("GP", 0.25):
        rise, error = rises
        hopeful = np.maximum(rise, 0) + K("GE", 1.0) * error + 1e-12
        typical = np.exp(np.average(np.log(hopeful), weights=hopeful ** K("GW", 0.5)))
        by_column = np.clip((hopeful / typical) ** K("GP", 0.25), K("GMIN", 0.02), K("GMAX", 1.5))
    gains = []
    for column, gain in zip(columns, by_column, strict=True):
        own = np.full(column.width, gain)
        if isinstance(column, Category):
            counts = np.array(column.counts)
            own *= np.sqrt(counts / (counts + K("RARE", 10.0)))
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
