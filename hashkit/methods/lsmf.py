"""Label-semantic matrix factorisation (Liang and Feng 2022). See lesson 04.

    J = sum_t [ lam |X_t - V_t U_t^T|^2 + beta |B - V_t R_t|^2 + mu |V_t - X_t W_t|^2
                + gamma (|U_t|^2 + |V_t|^2 + |W_t|^2) ] + alpha |S - V_1 V_2^T|^2

Rows are items: X_t is (n, d_t), V_t and B are (n, K), U_t and W_t are (d_t, K), R_t is a rotation.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hashkit.checks import one_of, whole_number
from hashkit.codes import Codes, sgn
from hashkit.methods.base import CrossModalMethod, chunks
from hashkit.methods.grouping import GroupedSimilarity
from hashkit.methods.kernels import choose_anchors, rbf_features
from hashkit.methods.linear import (
    column_mean,
    procrustes,
    random_rotation,
    ridge_inverse,
    unit_rows,
)

FORMS: dict[str, dict[str, Any]] = {
    "printed": {"anchors": 0, "scale_similarity": False},
    "tuned": {"anchors": 2000, "scale_similarity": True},
}
KERNEL_VALUES = 160_000_000  # a large set gets fewer anchors by default: 0.64 GB a modality
ALPHA_TIMES_ITEMS = 100  # S has n^2 entries, and would swamp the other terms, which have n rows


class Weights(NamedTuple):
    lam: float
    alpha: float
    beta: float
    mu: float
    gamma: float


class Factors:
    """One modality's X and factors, with X^T V and X W kept so that X is read less often."""

    def __init__(self, X: np.ndarray, bits: int, w: Weights, rng: np.random.Generator) -> None:
        self.X, self.inverse = X, ridge_inverse(X, w.gamma / w.mu)
        self.squared_norm = sum(np.square(rows).sum(dtype=np.float64) for _, rows in chunks(X))
        self.R = random_rotation(bits, rng)
        self.set_V(rng.standard_normal((len(X), bits)))
        self.U = update_U(self, w)
        self.set_W(update_W(self))

    def times(self, M: np.ndarray) -> np.ndarray:
        return (self.X @ M.astype(self.X.dtype)).astype(np.float64)

    def set_V(self, V: np.ndarray) -> None:
        self.V, self.XtV = V, (V.astype(self.X.dtype).T @ self.X).T.astype(np.float64)

    def set_W(self, W: np.ndarray) -> None:
        self.W, self.XW = W, self.times(W)


def update_U(t: Factors, w: Weights) -> np.ndarray:
    # U = X^T V (V^T V + (gamma / lam) I)^-1
    return t.XtV @ ridge_inverse(t.V, w.gamma / w.lam)


def update_V(t: Factors, other: Factors, S: Any, B: np.ndarray, w: Weights) -> np.ndarray:
    # V = (lam X U + alpha S V' + mu X W + beta B R^T)
    #     (lam U^T U + alpha V'^T V' + (beta + mu + gamma) I)^-1,    V' from the other modality
    pull = w.lam * t.times(t.U) + w.alpha * (S @ other.V) + w.mu * t.XW + w.beta * B @ t.R.T
    stiffness = w.lam * t.U.T @ t.U + w.alpha * other.V.T @ other.V
    return pull @ np.linalg.inv(stiffness + (w.beta + w.mu + w.gamma) * np.eye(B.shape[1]))


def update_W(t: Factors) -> np.ndarray:
    # W = (X^T X + (gamma / mu) I)^-1 X^T V
    return t.inverse @ t.XtV


def update_B(image: Factors, text: Factors) -> np.ndarray:
    # B = sgn(V_1 R_1 + V_2 R_2)
    return sgn(image.V @ image.R + text.V @ text.R)


def objective(image: Factors, text: Factors, S: Any, B: np.ndarray, w: Weights) -> float:
    """J, with each square expanded so that no difference of large matrices is formed."""
    dot = np.vdot
    product = dot(image.V.T @ image.V, text.V.T @ text.V)
    J = w.alpha * (S.squared_norm - 2 * dot(image.V, S @ text.V) + product)
    for t in (image, text):
        squared_V = dot(t.V, t.V)
        J += w.lam * (t.squared_norm - 2 * dot(t.U, t.XtV) + dot(t.U.T @ t.U, t.V.T @ t.V))
        J += w.beta * (B.size - 2 * dot(t.V.T @ B, t.R) + squared_V)
        J += w.mu * (squared_V - 2 * dot(t.V, t.XW) + dot(t.XW, t.XW))
        J += w.gamma * (dot(t.U, t.U) + squared_V + dot(t.W, t.W))
    return float(J)


def sweep(image: Factors, text: Factors, S: Any, B: np.ndarray, w: Weights) -> np.ndarray:
    """Update every factor once, in place, and return the new B."""
    for t, other in ((image, text), (text, image)):
        t.U = update_U(t, w)
        t.set_V(update_V(t, other, S, B, w))
        t.set_W(update_W(t))
    B = update_B(image, text)
    for t in (image, text):
        t.R = procrustes(t.V, B)
    return B


@dataclass(eq=False)
class LSMF(CrossModalMethod):
    """Factorise each modality, and tie the factors together by the labels' Jaccard similarity.

    Args:
        form: "printed" is the paper's. "tuned" adds kernel features and uses K (S - mean S).
        anchors: RBF anchors, or 0 for none. None, here and in the next, is as `form` says.
        scale_similarity: Whether S is centred and scaled to the range of inner products of codes.
        alpha: The weight of S. None is 1, or 100 / n where S is scaled.
        image_width: The kernel's bandwidth, as a share of the mean squared distance.
        text_width: Likewise.
        tolerance: Fitting stops once a sweep lowers J by less than this share.
    """

    form: str = "tuned"
    anchors: int | None = None
    scale_similarity: bool | None = None
    lam: float = 1.0
    alpha: float | None = None
    beta: float = 1.0
    mu: float = 5.0
    gamma: float = 1.0
    image_width: float = 0.2
    text_width: float = 0.5
    iterations: int = 50
    tolerance: float = 1e-4

    supervised = True

    def setting(self, name: str) -> Any:
        return FORMS[self.form][name] if getattr(self, name) is None else getattr(self, name)

    def check_settings(self) -> None:
        super().check_settings()
        one_of("form", self.form, FORMS)
        whole_number("anchors", self.setting("anchors"), 0)
        if not min(self.lam, self.mu, self.gamma) > 0:
            raise ValueError("lam, mu and gamma must be above 0")

    def similarity(self, Y: np.ndarray) -> Any:
        return GroupedSimilarity(Y, self.bits if self.setting("scale_similarity") else None)

    def weights(self, items: int) -> Weights:
        usual = ALPHA_TIMES_ITEMS / items if self.setting("scale_similarity") else 1.0
        alpha = usual if self.alpha is None else self.alpha
        return Weights(self.lam, alpha, self.beta, self.mu, self.gamma)

    def learn(self, X: np.ndarray, T: np.ndarray, Y: np.ndarray) -> None:
        rng, w = np.random.default_rng(self.seed), self.weights(len(X))
        if count := self.setting("anchors"):
            if self.anchors is None:
                count = max(200, min(count, KERNEL_VALUES // len(X)))
            self.image_anchors_, self.image_bandwidth_ = choose_anchors(
                X, count, self.image_width, rng
            )
            self.text_anchors_, self.text_bandwidth_ = choose_anchors(
                T, count, self.text_width, rng
            )
        X, T = self._lift(X, 0), self._lift(T, 1)
        self.image_mean_, self.text_mean_ = column_mean(X), column_mean(T)
        X -= self.image_mean_
        T -= self.text_mean_
        image, text = Factors(X, self.bits, w, rng), Factors(T, self.bits, w, rng)
        S, B = self.similarity(Y), update_B(image, text)
        J = self.history_
        for _ in range(self.iterations):
            B = sweep(image, text, S, B, w)
            J.append(objective(image, text, S, B, w))
            if len(J) > 1 and J[-2] - J[-1] < self.tolerance * J[-2]:
                break
        self.image_projection_, self.text_projection_ = image.W @ image.R, text.W @ text.R
        self.packed_codes_ = Codes.from_outputs(B).packed

    def project(self, rows: np.ndarray, side: int) -> np.ndarray:
        if side == 0:
            return (self._lift(rows, 0) - self.image_mean_) @ self.image_projection_
        return (self._lift(rows, 1) - self.text_mean_) @ self.text_projection_

    def _lift(self, rows: np.ndarray, side: int) -> np.ndarray:
        if not self.setting("anchors"):
            return unit_rows(rows)
        if side == 0:
            return rbf_features(rows, self.image_anchors_, self.image_bandwidth_)
        return rbf_features(rows, self.text_anchors_, self.text_bandwidth_)
