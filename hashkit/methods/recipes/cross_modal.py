"""`best-cross-modal`: let the labels be the space that both modalities share."""

from dataclasses import dataclass

import numpy as np

from hashkit.codes import Codes
from hashkit.methods.base import CrossModalMethod
from hashkit.methods.linear import unit_rows
from hashkit.methods.recipes.beliefs import beliefs, ranking_planes
from hashkit.methods.recipes.ridge import fit_ridge, kernel, sample_rows


@dataclass(eq=False)
class BestCrossModal(CrossModalMethod):
    """`BestSupervised` with a predictor for each modality, and the same planes for both."""

    image_sharpness: float = 2.0
    text_sharpness: float = 1.0
    ridge: float = 0.1
    steps: int = 400

    supervised = True
    may_be_zero = ("steps",)
    default_backbone = "dinov2-small"

    def learn(self, X: np.ndarray, T: np.ndarray, Y: np.ndarray) -> None:
        labels, rows = unit_rows(Y), sample_rows(len(X), self.seed)
        image = fit_ridge(X[rows], labels[rows], self.image_sharpness, self.ridge)
        text = fit_ridge(T[rows], labels[rows], self.text_sharpness, self.ridge)
        self.image_centre_, self.image_anchors_, self.image_weights_ = image[:3]
        self.text_centre_, self.text_anchors_, self.text_weights_ = text[:3]
        self.mean_, self.projection_, self.history_ = ranking_planes(
            [image, text], labels[rows], self.bits, self.steps, self.seed
        )
        self.packed_codes_ = Codes.from_outputs((labels - self.mean_) @ self.projection_).packed

    def project(self, rows: np.ndarray, side: int) -> np.ndarray:
        if side == 0:
            near = kernel(rows, self.image_centre_, self.image_anchors_, self.image_sharpness)
        else:
            near = kernel(rows, self.text_centre_, self.text_anchors_, self.text_sharpness)
        scores = near @ (self.image_weights_, self.text_weights_)[side]
        return (beliefs(scores) - self.mean_) @ self.projection_
