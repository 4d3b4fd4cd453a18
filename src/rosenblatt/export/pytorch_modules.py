"""The few modules that PyTorch lacks. `torch.save` of a whole module names them, so they stay here."""

try:
    import torch
    from torch import Tensor, nn
except ImportError:
    raise ImportError(
        "to_torch needs the 'torch' extra. Install it with: pip install torch", name="torch"
    ) from None

from rosenblatt.training.scaling import Scaling

__all__ = ["Exp", "Residual", "Scale", "Unscale", "nn", "torch"]


class Scale(nn.Module):  # type: ignore[misc]
    """(x − shift)·factor. They are buffers, so training leaves them alone."""

    def __init__(self, scaling: Scaling) -> None:
        super().__init__()
        self.register_buffer("shift", torch.tensor(scaling.shift))
        self.register_buffer("factor", torch.tensor(scaling.factor))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.shift) * self.factor

    def extra_repr(self) -> str:
        return f"features={len(self.shift)}"


class Unscale(Scale):
    """The inverse of `Scale`."""

    def forward(self, x: Tensor) -> Tensor:
        return x / self.factor + self.shift


class Residual(nn.Module):  # type: ignore[misc]
    """x + share·branch(x)."""

    def __init__(self, branch: nn.Module, share: float) -> None:
        super().__init__()
        self.branch, self.share = branch, share

    def forward(self, x: Tensor) -> Tensor:
        return x + self.share * self.branch(x)

    def extra_repr(self) -> str:
        return f"share={self.share:.3g}"


class Exp(nn.Module):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return x.exp()
