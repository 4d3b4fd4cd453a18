"""The autoencoder as a plain model: the settings of a mirrored network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rosenblatt.estimators.mlp_settings import ACTIVATION, for_each
from rosenblatt.estimators.plain_networks import PlainNumericMLP
from rosenblatt.records.conformity import Record, require
from rosenblatt.training.checks import COUNT, NONE, Allowed, each, setting

_SIZES = COUNT | Allowed(
    "a sequence of those that is not empty",
    lambda sizes: each(COUNT).test(sizes) and len(sizes) > 0,
)


@dataclass(repr=False, eq=False)
class PlainAutoencoder(PlainNumericMLP):
    hidden_layer_sizes: int | Sequence[int] = setting((100, 2), _SIZES)
    activation: str | Sequence[str] | None = setting(None, NONE | ACTIVATION)  # type: ignore[assignment]
    # Not a setting here, since a block that reached across the code could not be cut in two.
    residual: ClassVar[bool] = False  # type: ignore[misc]

    def hidden_widths(self) -> tuple[int, ...]:
        return _mirrored(super().hidden_widths())

    def layer_activations(self) -> tuple[str, ...]:
        depth = len(super().hidden_widths())
        names = (
            ["relu"] * (depth - 1) + ["identity"] if self.activation is None else self.activation
        )
        return _mirrored(tuple(map(str, for_each(names, "activation", depth, "encoding layers"))))

    def _restore_fit(self, record: Record) -> None:
        super()._restore_fit(record)
        network = self._fitted.state.network
        is_mirrored = network.widths == network.widths[::-1] and len(network.widths) % 2
        require(is_mirrored and not network.residual, "layers")


def _mirrored(encoding: tuple[Any, ...]) -> tuple[Any, ...]:
    return encoding + encoding[-2::-1]
