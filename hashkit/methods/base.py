"""What all methods share: checked input, chunked encoding, and state that saves without pickle.

A method is a dataclass of settings. What it learns goes in attributes that end in `_`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from hashkit.checks import finite, same_rows, whole_number
from hashkit.codes import Codes, check_bits
from hashkit.labels import training_labels
from hashkit.storage import Arrays, nest, save_archive, unnest

CHUNK_VALUES = 2**23


@dataclass(eq=False)
class Model(BaseEstimator):
    """The base of `Method` and `CrossModalMethod`. `history_` holds the objective, step by step."""

    bits: int = 32
    seed: int = 0

    supervised: ClassVar[bool] = False
    takes_maps: ClassVar[bool] = False
    default_tune: ClassVar[str] = "head"
    may_be_zero: ClassVar[tuple[str, ...]] = ()  # whole-number settings for which 0 makes sense

    def check_settings(self) -> None:
        """Refuse bad settings. Those of hashkit's own methods are never negative."""
        check_bits(self.bits)
        is_ours = type(self).__module__.startswith("hashkit.")
        for field in fields(self if is_ours else Model):
            name, value = field.name, getattr(self, field.name)
            if field.type is int:
                whole_number(name, value, low=0 if name in ("seed", *self.may_be_zero) else 1)
            is_float = field.type is float or (field.type == float | None and value is not None)
            if is_float and not (isinstance(value, Real) and 0 <= value < np.inf):  # type: ignore[operator]
                raise ValueError(f"{name} must be a number of at least 0, not {value!r}")

    def save(self, path: str | Path) -> None:
        """Write one file, which `hk.load_model` reads."""
        save_archive(path, "model", *self.state())

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """The settings and the learned attributes, as JSON and arrays."""
        self._check_fitted()
        values, arrays = {}, {}
        for name, value in self._learned().items():
            if isinstance(value, np.ndarray):
                arrays[name] = value
            elif hasattr(value, "state_dict"):
                arrays |= nest(name, {k: v.cpu().numpy() for k, v in value.state_dict().items()})
            else:
                values[name] = value
        settings = self.get_params() | ({"device": None} if hasattr(self, "device") else {})
        return {"method": type(self).__name__, "settings": settings, "values": values}, arrays

    @classmethod
    def from_state(cls, header: dict[str, Any], arrays: Arrays, tail: Any = None) -> Self:
        model = cls(**header["settings"])
        learned = header["values"] | {name: a for name, a in arrays.items() if "/" not in name}
        model.__dict__.update({name: v for name, v in learned.items() if name.endswith("_")})
        for name in {name.partition("/")[0] for name in arrays if "/" in name}:
            model.restore(unnest(name, arrays), tail)
        return model

    def restore(self, weights: Arrays, tail: Any) -> None:
        """Rebuild a network from its saved weights. Methods that have one implement this."""
        raise ValueError(f"the file holds a network, which {type(self).__name__} cannot rebuild")

    def _learned(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _fit(
        self, learn: Callable[..., None], labels: Any, inputs: dict[str, Any], **options: Any
    ) -> Self:
        self.check_settings()
        rows = {name: X.shape[0] for name, X in inputs.items()}
        Y = training_labels(labels) if self.supervised else None
        same_rows(**rows, **({} if Y is None else {"labels": len(Y)}))
        if not min(rows.values()):
            raise ValueError("there are no rows to fit")
        before = dict(vars(self))
        try:
            self.history_: list[float] = []
            self.shapes_ = [list(X.shape[1:]) for X in inputs.values()]
            learn(*inputs.values(), Y, **options)
            if not all(
                np.isfinite(v).all() for v in self._learned().values() if isinstance(v, np.ndarray)
            ):
                raise ValueError(
                    "fitting diverged: check the scale of the features, and the settings"
                )
        except BaseException:  # a failed fit leaves the model as it was, never half made
            self.__dict__ = before
            raise
        return self

    def _apply(self, function: Callable[[Any], np.ndarray], X: Any, side: int = 0) -> np.ndarray:
        """`function` over the rows of X, chunk by chunk."""
        self._check_fitted()
        X = checked_features("features", X, any_shape=True)
        if list(X.shape[1:]) != self.shapes_[side]:
            raise ValueError(
                f"these features have shape {X.shape}, but the model was fitted on rows of shape "
                f"{tuple(self.shapes_[side])}"
            )
        return np.concatenate([function(as_float(chunk)) for _, chunk in chunks(X)])

    def _check_fitted(self) -> None:
        if not self._learned():
            raise ValueError(f"this {type(self).__name__} is not fitted yet: call fit first")


@dataclass(eq=False)
class Method(Model):
    """A method for one modality. To add one, implement `learn` and `project`: see lesson 08."""

    def fit(self, X: Any, labels: Any = None) -> Self:
        """Learn from features (n, d) and, if the method is supervised, their labels."""
        return self._fit(
            self.learn, labels, {"features": as_float(checked_features("features", X))}
        )

    def encode(self, X: Any) -> Codes:
        """The codes of features (n, d)."""
        return Codes.from_outputs(self.transform(X))

    def transform(self, X: Any) -> np.ndarray:
        """The real outputs (n, bits), whose signs are the codes."""
        return self._apply(self.project, X)

    def learn(self, X: np.ndarray, Y: Any) -> None:
        """Set attributes that end in `_`. Y is multi-hot if `supervised` is set, else None."""
        raise NotImplementedError

    def project(self, X: np.ndarray) -> np.ndarray:
        """Checked features to real outputs."""
        raise NotImplementedError


@dataclass(eq=False)
class CrossModalMethod(Model):
    """A method that gives pictures and texts codes in one space."""

    def fit(self, X: Any, T: Any, labels: Any = None) -> Self:
        """Learn from image features (n, d), text features (n, v) and, if supervised, labels."""
        inputs = {"image_features": X, "text_features": T}
        inputs = {name: as_float(checked_features(name, value)) for name, value in inputs.items()}
        return self._fit(self.learn, labels, inputs)

    def encode_images(self, X: Any) -> Codes:
        """The codes of image features, like those given to `fit`."""
        return Codes.from_outputs(self._apply(lambda rows: self.project(rows, 0), X, 0))

    def encode_texts(self, T: Any) -> Codes:
        """The codes of text features (n, v)."""
        return Codes.from_outputs(self._apply(lambda rows: self.project(rows, 1), T, 1))

    @property
    def learned_codes(self) -> Codes | None:
        """The codes B that fitting gave the training pairs, if the method learns any."""
        packed = getattr(self, "packed_codes_", None)
        return None if packed is None else Codes(packed, self.bits)

    def learn(self, X: Any, T: Any, Y: Any) -> None:
        """Set attributes that end in `_`. Y is multi-hot if `supervised` is set, else None."""
        raise NotImplementedError

    def project(self, rows: np.ndarray, side: int) -> np.ndarray:
        """Checked image (side 0) or text (side 1) features to real outputs."""
        raise NotImplementedError


def checked_features(name: str, X: Any, any_shape: bool = False) -> Any:
    """X as an array or a sparse matrix of finite numbers. Nothing is copied or changed."""
    name = name.replace("_", " ")
    X = X.detach().cpu() if hasattr(X, "detach") else X
    X = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
    if (
        X.dtype.kind not in "biuf"
        or not (X.ndim == 2 or (any_shape and X.ndim > 2))
        or 0 in X.shape[1:]
    ):
        raise ValueError(
            f"{name} must be numbers of shape (items, dimensions), not {X.dtype} of shape {X.shape}"
        )
    for start, chunk in chunks(X) if X.dtype.kind == "f" else []:
        finite(name, chunk.toarray() if sparse.issparse(chunk) else chunk, start)
    return X


def as_float(X: Any) -> np.ndarray:
    """Dense rows: float64 stays so, and everything else becomes float32."""
    X = X.astype(np.float64 if X.dtype == np.float64 else np.float32, copy=False)
    return X.toarray() if sparse.issparse(X) else X


def chunks(X: Any) -> Iterator[tuple[int, Any]]:
    """(first row, rows) pieces of bounded size. An empty X gives one empty piece."""
    step = max(1, min(4096, CHUNK_VALUES // int(np.prod(X.shape[1:]))))
    for start in range(0, max(1, X.shape[0]), step):
        yield start, X[start : start + step]
