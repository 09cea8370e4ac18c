"""What a sweep asks of a process, here or on a cluster: extract features, or do one run."""

import inspect
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from hashkit.checks import NotApplicableError
from hashkit.data.collection import Collection
from hashkit.data.loading import load
from hashkit.experiments.plan import Job
from hashkit.experiments.record import Record
from hashkit.experiments.runner import run
from hashkit.features.encoder import ImageEncoder
from hashkit.methods.registry import default_backbone, method_class

ONE_AT_A_TIME = threading.Lock()  # torch has one random stream for all of a process's threads
DEFAULTS = {
    name: parameter.default for name, parameter in inspect.signature(run).parameters.items()
}


@lru_cache(maxsize=1)
def collection(source: str | Path, sweep_id: str) -> Collection:
    """Loaded once a sweep: a worker outlives a sweep, and the files may change in between."""
    return load(source)


@lru_cache(maxsize=1)
def _shared(sweep_id: str) -> dict:
    return {}


def encoder_settings(job: Job) -> tuple[Any, ...]:
    options = (
        DEFAULTS
        | {"backbone": default_backbone(method_class(job.method, job.folder))}
        | job.options
    )
    return tuple(options[name] for name in ("backbone", "size", "precision", "device"))


@lru_cache(maxsize=1)
def _encoder(backbone: str, size: int, precision: str, device: str | None) -> ImageEncoder:
    return ImageEncoder(backbone, size, precision=precision, device=device)


def extract_shard(job: Job, sweep_id: str, rows: slice) -> None:
    """Put some of the job's pictures' features in the cache."""
    with ONE_AT_A_TIME:
        _encoder(*encoder_settings(job)).transform(collection(job.source, sweep_id).images[rows])


def do_job(job: Job, sweep_id: str) -> Record:
    """The run's record. A failure is a record too, so that it costs no other run."""
    with ONE_AT_A_TIME:
        try:
            return _tune_and_run(job, collection(job.source, sweep_id), _shared(sweep_id))
        except NotApplicableError as error:
            return failure(job, "not applicable", str(error))
        except Exception as error:
            return failure(job, "failed", f"{type(error).__name__}: {error}")


def failure(job: Job, status: str, reason: str) -> Record:
    settings = {"method": job.label, "dataset": job.dataset, "bits": job.bits, "seed": job.seed}
    return Record.of_failure(job.options | settings, status, reason)


def _tune_and_run(job: Job, data: Collection, shared: dict) -> Record:
    options: dict[str, Any] = job.options | {"bits": job.bits, "seed": job.seed}
    if data.images is not None:
        options["backbone"] = _encoder(*encoder_settings(job))
    method = method_class(job.method, job.folder)
    # Each seed tunes on its own split: another seed's training rows include this one's queries.
    trials = [_trial(method, data, options | point) for point in job.grid]
    best = job.grid[np.argmax([trial.get("map", -1) for trial in trials])] if trials else {}
    record = run(method, data, shared=shared, **options | best)
    record["settings"] |= {"method": job.label, "dataset": job.dataset}
    if trials:
        record["tuning"] = [
            {"settings": p, **trial} for p, trial in zip(job.grid, trials, strict=True)
        ]
    return record


def _trial(method: type, data: Collection, options: dict[str, Any]) -> dict[str, Any]:
    """Validation mAP, averaged over both directions if there are two."""
    try:
        options = dict(options, on="validation")
        scores = run(method, data, **options)["scores"]
    except ValueError as error:  # such as a rate that diverges
        return {"error": str(error)}
    return {
        "map": float(np.mean([value for name, value in scores.items() if name.startswith("map")]))
    }
