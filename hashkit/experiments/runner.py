"""The one runner: data, features, a method, codes, scores, a record."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np

from hashkit.checks import NotApplicableError, one_of, suggestion
from hashkit.codes import check_bits
from hashkit.data.collection import Collection
from hashkit.data.loading import load
from hashkit.data.splits import Split
from hashkit.experiments.record import Record
from hashkit.experiments.stages import fit_and_score, score_shared_tuning
from hashkit.features.encoder import ImageEncoder
from hashkit.features.text import TextEncoder
from hashkit.methods.dritqh import DRITQH
from hashkit.methods.registry import default_backbone, method_class
from hashkit.pipeline import Pipeline
from hashkit.retrieval.scores import Convention


def run(
    method: str | type,
    dataset: str | Path | Collection = "clipart",
    *,
    bits: int = 32,
    seed: int = 0,
    backbone: str | ImageEncoder | None = None,
    size: int = 160,
    precision: str = "float32",
    text: str = "bow",
    tune: str | None = None,
    protocol: str | None = None,
    on: str = "query",
    database: str = "encoded",
    top_k: int | None = None,
    ties: str = "expected",
    divisor: str = "retrieved",
    empty: str = "skip",
    device: str | None = None,
    checkpoint: str | Path | None = None,
    shared: dict | None = None,
    **settings: Any,
) -> Record:
    """Fit a method on a data set's training rows, and score it.

    Args:
        method: A name such as "dsdh", a class, or "module:Class".
        dataset: A name or a path, as for `hk.load`, or a collection.
        seed: Seeds both the split and the method.
        backbone: With `size` and `precision`, as for `ImageEncoder`; or an encoder. By default
            ResNet-50, and DINOv2-S for the recipes.
        text: The model of a `TextEncoder`.
        tune: "head", "last_block" or "all", as for `Pipeline`.
        on: "query", or "validation" to tune settings without ever reading the queries.
        database: "encoded" like any new item, or the codes "learned" for the training pairs.
        top_k: With `ties`, `divisor` and `empty`, as for `evaluate`. By default the protocol's.
        checkpoint: A file from which a deep method's training resumes.
        shared: Give one dict to runs of DRITQH that differ only in `bits`, and they fine-tune once.
        settings: The method's own, such as `epochs=10`.
    """
    one_of("on", on, ["query", "validation"])
    one_of("database", database, ["encoded", "learned"])
    model = make_model(method, bits, seed, device, settings)
    data = dataset if isinstance(dataset, Collection) else load(dataset)
    data.require("labels", "images", *(["texts"] if hasattr(model, "encode_texts") else []))
    split = data.split(seed, protocol)
    split = split.for_tuning() if on == "validation" else split
    convention = Convention(split.top_k if top_k is None else top_k, ties, divisor, empty)
    if database == "learned":
        _check_learned(model, split)
    backbone = backbone or default_backbone(type(model))
    if data.images is not None and isinstance(backbone, str):
        backbone = ImageEncoder(backbone, size, precision=precision, device=device)
    pipeline = Pipeline(
        model,
        backbone if data.images is not None and isinstance(backbone, ImageEncoder) else None,
        TextEncoder(text) if data.texts is not None and hasattr(model, "encode_texts") else None,
        tune,
    )
    options = {"checkpoint": checkpoint} if checkpoint else {}
    if shared is not None and type(model) is DRITQH:
        scores, seconds = score_shared_tuning(pipeline, data, split, convention, shared, **options)
    else:
        scores, seconds = fit_and_score(pipeline, data, split, convention, database, **options)
    name = (
        method.__name__ if isinstance(method, type) else method if ":" in method else method.lower()
    )
    return Record.of_run(
        data,
        split,
        pipeline,
        scores,
        seconds,
        method=name,
        bits=bits,
        seed=seed,
        on=on,
        database=database,
    )


def make_model(
    method: str | type, bits: int, seed: int, device: str | None, settings: dict[str, Any]
) -> Any:
    """The method with its settings checked, before any time is spent on data."""
    cls = method_class(method)
    known = inspect.signature(cls).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in known.values()):
        for name in settings.keys() - known.keys():
            choices = [*known, *inspect.signature(run).parameters]
            raise ValueError(
                f"{cls.__name__} has no setting {name!r}.{suggestion(name, choices)} "
                f"Its settings are {', '.join(known)}"
            )
    model = cls(
        bits=check_bits(bits),
        seed=seed,
        **settings,
        **({"device": device} if "device" in known else {}),
    )
    getattr(model, "check_settings", lambda: None)()
    return model


def _check_learned(model: Any, split: Split) -> None:
    if not hasattr(model, "learned_codes"):
        raise NotApplicableError("database='learned' is for cross-modal methods")
    if not np.array_equal(split.train, split.database):
        raise NotApplicableError(
            f"database='learned' needs the database to be the training set, unlike {split}"
        )
