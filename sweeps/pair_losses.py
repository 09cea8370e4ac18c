"""One pairwise likelihood, with and without weights, for tiny-imagenet-100-pairs.toml."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import softplus

import hashkit as hk


@dataclass(eq=False)
class Pairs(hk.DeepHash):
    """DPSH's likelihood within a batch. If `balanced`, similar pairs weigh as much as the rest."""

    balanced: bool = False

    def loss(self, h: Tensor, y: Tensor) -> Tensor:
        psi, S = h @ h.T / 2, hk.label_similarity(y, y)
        losses = softplus(psi) - S * psi
        return losses[S > 0].mean() + losses[S == 0].mean() if self.balanced else losses.mean()
