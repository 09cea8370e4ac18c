"""HashNet (Cao, Long, Wang and Yu 2017): a weighted pairwise likelihood, and continuation."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn.functional import softplus

from hashkit.labels import label_similarity
from hashkit.methods.deep import DeepHash, Objective

STAGES = 10


def balanced_pairwise_loss(g: Tensor, y: Tensor, alpha: float) -> Tensor:
    """Similar pairs weigh their Jaccard over |S_1|, and the others 1 / |S_0|."""
    psi, S = alpha * g @ g.T, label_similarity(y, y)
    similar = label_similarity(y, y, "jaccard") / S.sum().clamp(min=1)
    weights = similar + (1 - S) / (1 - S).sum().clamp(min=1)
    return (weights * (softplus(psi) - S * psi)).sum()


class Continuation(Objective):
    """tanh(beta h) stands in for sgn(h), and grows steeper with each stage."""

    def __init__(self, Y: Tensor, alpha: float) -> None:
        super().__init__(Y)
        self.alpha = alpha

    def forward(self, h: Tensor, rows: np.ndarray, done: float) -> Tensor:
        beta = (1 + int(done * STAGES)) ** 0.5
        return balanced_pairwise_loss((beta * h).tanh(), self.Y[rows], self.alpha)


@dataclass(eq=False)
class HashNet(DeepHash):
    """`bandwidth` / bits is the paper's alpha, which keeps the sigmoid from saturating."""

    bandwidth: float = 10.0

    def objective(self, Y: Tensor) -> Objective:
        return Continuation(Y, self.bandwidth / self.bits)
