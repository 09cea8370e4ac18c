"""Deep residual network and iterative quantisation hashing (Liao, Li and Zhang 2022).

The paper fine-tunes the last residual block and names no loss. We infer classification, which makes
the method supervised. See lesson 02.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from hashkit.checks import NotApplicableError
from hashkit.methods.deep import DeepHash
from hashkit.methods.itq import ITQ
from hashkit.methods.networks import dense_head


def classification_loss(logits: Tensor, y: Tensor, smoothing: float = 0.0) -> Tensor:
    """Cross-entropy. An item's labels share its probability, but for `smoothing` spread on all."""
    shares = y / y.sum(dim=1, keepdim=True).clamp(min=1)
    return functional.cross_entropy(logits, shares, label_smoothing=smoothing)


class DenseBlock(nn.Module):
    """x + F(x) on pooled features: stands in for the last block when no tail is given."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.residual = dense_head(width, [hidden], width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.residual(x)


@dataclass(eq=False)
class DRITQH(DeepHash):
    """Fine-tune the last block as a classifier, then run ITQ on its pooled output.

    `history_` is the classification loss, and `itq_history_` the quantisation loss.

    Args:
        smoothing: Label smoothing. 0.1 helped on CIFAR-10, and 0.3 did not with many classes.
    """

    epochs: int = 4  # of Adam; the paper runs 150 of SGD
    rate: float = 1e-3
    tail_rate: float = 1e-3
    iterations: int = 50
    smoothing: float = 0.0

    default_tune = "last_block"

    def check_settings(self) -> None:
        super().check_settings()
        if self.smoothing >= 1:
            raise ValueError("smoothing must be below 1, or no trace of the labels is left")

    def loss(self, h: Tensor, y: Tensor) -> Tensor:
        return classification_loss(h, y, self.smoothing)

    def head(self, width: int) -> nn.Module:
        if self.bits > width:  # said before the fine-tuning, not after it
            raise NotApplicableError(
                f"PCA has at most {width} directions, so {width} bits is the limit"
            )
        block = DenseBlock(width, self.hidden) if self.tail_ is None else nn.Identity()
        return nn.Sequential(block, nn.Linear(width, self.classes_))

    def learn(self, X: Any, Y: Any, tail: Any = None, checkpoint: Any = None) -> None:
        self.classes_ = Y.shape[1]
        super().learn(X, Y, tail, checkpoint)
        itq = ITQ(self.bits, self.seed, self.iterations).fit(self.features(X))
        self.mean_, self.projection_, self.itq_history_ = itq.mean_, itq.projection_, itq.history_

    def features(self, X: Any) -> np.ndarray:
        """The fine-tuned features. `ITQ` on them gives any other code length with no training."""
        return self._apply(self._features, X)

    def project(self, X: np.ndarray) -> np.ndarray:
        # sgn((z - mean) W Q). The paper's algorithm prints P = YQ, which never looks at z.
        return (self._features(X) - self.mean_) @ self.projection_

    def _features(self, X: np.ndarray) -> np.ndarray:
        return self.run(nn.Sequential(self.trunk, self.network_.get_submodule("1.0")), X)
