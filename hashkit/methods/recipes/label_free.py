"""`best-label-free`: hash where a random walk goes, and not where an item lies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.neighbors import kneighbors_graph

from hashkit.checks import NotApplicableError
from hashkit.methods.base import Method
from hashkit.methods.itq import ITQ
from hashkit.methods.linear import pin_signs, unit_rows
from hashkit.methods.recipes.ridge import fit_ridge, kernel, sample_rows


def diffusion_embedding(X: np.ndarray, neighbours: int, steps: int, dimensions: int) -> np.ndarray:
    """Two rows are alike when random walks from their items end in like places."""
    links = kneighbors_graph(unit_rows(X - X.mean(axis=0)), neighbours + 1, include_self=True)
    links = sparse.csr_array(links + links.T)
    scale = links.sum(axis=1)[:, None] ** -0.5
    start = np.random.default_rng(0).random(len(X))
    values, vectors = eigsh(links * scale * scale.T, dimensions, which="LA", v0=start)
    # A mode with eigenvalue v fades as v^steps. Centring removes the one that never does.
    modes = pin_signs(vectors) * scale * values.clip(0) ** steps
    return unit_rows(modes - modes.mean(axis=0))


@dataclass(eq=False)
class BestLabelFree(Method):
    """ITQ on a diffusion embedding of the neighbour graph, and a regression on those codes."""

    neighbours: int = 10
    steps: int = 24
    sharpness: float = 2.0
    ridge: float = 0.1

    default_backbone = "dinov2-small"

    def learn(self, X: np.ndarray, Y: Any) -> None:
        X, dimensions = X[sample_rows(len(X), self.seed)], max(64, self.bits)
        if len(X) <= (least := max(dimensions, self.neighbours)):
            raise NotApplicableError(
                f"a neighbour graph for this code needs more than {least} rows"
            )
        embedding = diffusion_embedding(X, self.neighbours, self.steps, dimensions)
        itq = ITQ(self.bits, self.seed).fit(embedding)
        codes, self.history_ = itq.encode(embedding).signs(), itq.history_
        ridge = fit_ridge(X, codes, self.sharpness, self.ridge)
        self.mean_, self.anchors_, self.weights_ = ridge[:3]

    def project(self, X: np.ndarray) -> np.ndarray:
        return kernel(X, self.mean_, self.anchors_, self.sharpness) @ self.weights_
