"""The layers that deep methods share."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


class Trunk(nn.Module):
    """An optional pretrained tail, then one shift and one scale that standardise its output."""

    mean: Tensor
    scale: Tensor

    def __init__(
        self, tail: nn.Module | None, shape: list[int], mixed_precision: bool | None
    ) -> None:
        super().__init__()
        self.tail = (nn.Identity() if tail is None else tail).eval()
        self.mixed_precision = mixed_precision
        with torch.no_grad():
            out = self.tail(torch.zeros(1, *shape))
        if out.ndim != 2:
            raise ValueError(
                f"rows of shape {tuple(shape)} need a tail that pools them: pass tail="
            )
        self.width = out.shape[1]
        self.register_buffer("mean", torch.zeros(self.width))
        self.register_buffer("scale", torch.ones(()))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.tail.eval()  # pretrained batch norms keep their statistics
        return self

    def calibrate(self, X: Any, to_tensor: Any, rows: int = 512) -> None:
        """Take the shift and the scale from evenly spaced training rows."""
        sample = np.unique(np.linspace(0, X.shape[0] - 1, rows).astype(int))
        with torch.no_grad():
            parts = [self.tail(to_tensor(X[sample[i : i + 32]])) for i in range(0, len(sample), 32)]
            features = torch.cat(parts)
            self.mean.copy_(features.mean(dim=0))
            self.scale.fill_((features - self.mean).square().mean().sqrt().item() or 1.0)

    def features(self, x: Tensor) -> Tensor:
        """The tail's output, before it is standardised."""
        if self.training and getattr(self.tail, "takes_pixels", False):
            x = augment(x)
        mixed = self.mixed_precision
        if mixed is None:
            mixed = x.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        if x.ndim == 4:
            x = x.contiguous(memory_format=torch.channels_last)
        # Codes are always made in float32, so that they do not depend on the device.
        with torch.autocast(x.device.type, torch.bfloat16, enabled=mixed and self.training):
            return self.tail(x).float()

    def forward(self, x: Tensor) -> Tensor:
        return (self.features(x) - self.mean) / self.scale


def dense_head(inputs: int, hidden: list[int], outputs: int, dropout: float = 0.0) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Dropout(dropout)]
    for width in hidden:
        layers += [nn.Linear(inputs, width), nn.ReLU()]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, outputs))


def augment(pixels: Tensor) -> Tensor:
    """A random crop of at least 70% a side, mirrored half the time."""
    side, mirror, across, down = torch.rand(4, len(pixels))
    side = 0.7 + 0.3 * side
    affine = torch.zeros(len(pixels), 2, 3)
    affine[:, 0, 0], affine[:, 1, 1] = torch.where(mirror < 0.5, -side, side), side
    affine[:, 0, 2], affine[:, 1, 2] = (2 * across - 1) * (1 - side), (2 * down - 1) * (1 - side)
    grid = functional.affine_grid(affine.to(pixels.device), list(pixels.shape), align_corners=True)
    return functional.grid_sample(pixels, grid, align_corners=True)
