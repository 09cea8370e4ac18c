"""An image network and a text network, trained in turn."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from hashkit.codes import Codes
from hashkit.methods.base import CrossModalMethod, checked_features
from hashkit.methods.training import Trained


class PairObjective(nn.Module):
    """A loss on both networks' outputs. `Y` holds the training labels, and `B` the pairs' codes."""

    Y: Tensor
    B: Tensor

    def __init__(self, Y: Tensor, bits: int) -> None:
        super().__init__()
        self.register_buffer("Y", Y, persistent=False)
        self.register_buffer("B", Y.new_ones(len(Y), bits))

    def forward(self, f: Tensor, g: Tensor, rows: np.ndarray) -> Tensor:
        """Image outputs f and text outputs g. Only the one whose turn it is has a gradient."""
        raise NotImplementedError


@dataclass(eq=False)
class DeepPair(Trained, CrossModalMethod):
    """`network_` has an `image` and a `text` part. Subclasses implement `build` and `objective`."""

    def objective(self, Y: Tensor) -> PairObjective:
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        T: Any,
        labels: Any = None,
        *,
        tail: nn.Module | None = None,
        checkpoint: str | Path | None = None,
    ) -> Self:
        """Learn from image inputs X, text features T (n, v), which may be sparse, and labels."""
        inputs = {
            "image_features": checked_features("image features", X, any_shape=True),
            "text_features": checked_features("text features", T),
        }
        return self._fit(self.learn, labels, inputs, tail=tail, checkpoint=checkpoint)

    def learn(self, X: Any, T: Any, Y: Any, tail: Any = None, checkpoint: Any = None) -> None:
        self.start_network(tail)
        image, text = self.network_.children()
        image.get_submodule("trunk").calibrate(X, self.tensor)  # type: ignore[operator]
        objective = self.objective(self.tensor(Y))

        def losses(rows: np.ndarray, done: float) -> Iterator[Tensor]:
            words = self.tensor(T[rows])
            f = image(self.tensor(X[rows]))
            # The text network's turn, and then the image network's, against the new text outputs.
            yield objective(f.detach(), text(words), rows)
            yield objective(f, text(words).detach(), rows)
            self.after_batch()

        self.train(losses, objective, [X, T, Y], checkpoint)
        self.packed_codes_ = Codes.from_outputs(objective.B.cpu().numpy()).packed

    def after_batch(self) -> None:
        """A chance to watch the networks as they train."""

    def project(self, rows: np.ndarray, side: int) -> np.ndarray:
        return self.run(list(self.network_.children())[side], rows)
