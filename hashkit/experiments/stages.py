"""The timed stages of a run: features, fit, encode, score."""

from dataclasses import asdict
from typing import Any

import numpy as np

from hashkit.checks import NotApplicableError
from hashkit.codes import Codes
from hashkit.data.collection import Collection
from hashkit.data.splits import Split
from hashkit.experiments.stopwatch import Stopwatch
from hashkit.methods.itq import ITQ
from hashkit.pipeline import Pipeline
from hashkit.retrieval.scores import Convention, Scores, evaluate
from hashkit.storage import to_json


def fit_and_score(
    pipeline: Pipeline,
    data: Collection,
    split: Split,
    convention: Convention,
    database: str = "encoded",
    **options: Any,
) -> tuple[dict[str, Scores], Stopwatch]:
    """Scores by task ("" for pictures alone, else "i2t" and "t2i"), and seconds by stage."""
    seconds, rules = Stopwatch(), asdict(convention)
    with seconds("features"):
        images = _ImageRows(pipeline, data, split)
    texts = data.text_features if data.texts is None else data.texts
    with seconds("fit"):
        of_training = texts[split.train] if pipeline.is_cross_modal else None
        pipeline.fit(images[split.train], data.labels[split.train], of_training, **options)

    def encode(rows: np.ndarray) -> dict[str, Codes]:
        codes = {"i": pipeline.encode_images(images[rows])}
        if pipeline.is_cross_modal:
            codes["t"] = pipeline.encode_texts(texts[rows], allow_unknown=True)
        return codes

    with seconds("encode"):
        queries = encode(split.query)
        items = encode(split.database) if database == "encoded" else _learned(pipeline.method)
    tasks = {"i2t": "it", "t2i": "ti"} if pipeline.is_cross_modal else {"": "ii"}
    labels = data.labels[split.query], data.labels[split.database]
    with seconds("score"):
        scores = {
            task: evaluate(queries[sides[0]], items[sides[1]], *labels, **rules)
            for task, sides in tasks.items()
        }
    return scores, seconds


def score_shared_tuning(
    pipeline: Pipeline,
    data: Collection,
    split: Split,
    convention: Convention,
    shared: dict,
    **options: Any,
) -> tuple[dict[str, Scores], Stopwatch]:
    """`fit_and_score` for DRITQH, whose fine-tuning is the same at every code length.

    `shared` keeps the last fine-tuned features. The seconds include what they cost to make.
    """
    model, encoder = pipeline.method, pipeline.image_encoder
    settings = [model.get_params() | {"bits": None}, pipeline.tune, encoder and encoder.settings]
    key = to_json([data.fingerprint, split.summary(), *settings])
    if key not in shared:
        shared.clear()
        shared[key] = _fine_tune(pipeline, data, split, **options)
    features, cost = shared[key]
    itq = Pipeline(ITQ(model.bits, model.seed, model.iterations))
    scores, seconds = fit_and_score(itq, features, split, convention)
    return scores, Stopwatch({stage: time + cost.get(stage, 0) for stage, time in seconds.items()})


def _fine_tune(
    pipeline: Pipeline, data: Collection, split: Split, **options: Any
) -> tuple[Collection, Stopwatch]:
    seconds, model = Stopwatch(), pipeline.method
    with seconds("features"):
        images = _ImageRows(pipeline, data, split)
    with seconds("fit"):
        pipeline.fit(images[split.train], data.labels[split.train], **options)
    features = np.zeros((len(data), model.trunk.width), np.float32)
    with seconds("encode"):
        for rows in split.query, np.union1d(split.train, split.database):
            parts = pipeline.method_inputs(images[rows])
            features[rows] = np.concatenate([model.features(X) for X in parts])
    return Collection(data.name, image_features=features, labels=data.labels), seconds


class _ImageRows:
    """What the pipeline takes for any of a split's rows. The backbone runs once for all of them."""

    def __init__(self, pipeline: Pipeline, data: Collection, split: Split) -> None:
        self.used = np.unique(np.concatenate([split.query, split.train, split.database]))
        if pipeline.cut != "head":  # maps are cached as a whole, and then serve every split
            self.used = np.arange(len(data))
        images = data.image_features if data.images is None else data.images
        self.prepared = pipeline.prepare(images[self.used])

    def __getitem__(self, rows: np.ndarray) -> Any:
        return self.prepared[np.searchsorted(self.used, rows)]


def _learned(model: Any) -> dict[str, Codes]:
    if model.learned_codes is None:
        raise NotApplicableError(f"{type(model).__name__} learns no codes for its training pairs")
    return {"i": model.learned_codes, "t": model.learned_codes}
