"""Run every sweep in sweeps/. Delete results/ first to make all the records again."""

from pathlib import Path

import hashkit as hk
from hashkit.experiments.plan import read_plan

# Rough minutes on two cores for each whole sweep, and for its features if they are not cached.
MINUTES = {
    "cifar10": (35, 12),
    "cifar10-dinov2": (4, 16),
    "cifar10-setting2": (60, 15),
    "coco3k": (30, 3),
    "coco3k-ablations": (30, 1),
    "tiny-imagenet-100": (10, 3),
    "tiny-imagenet-100-pairs": (1, 0),
    "wikipedia": (3, 0),
    "wikipedia-learned": (1, 0),
    "clipart": (12, 2),
    "clipart-more-seeds": (24, 0),
}

pending = {}
for name, (runs, features) in MINUTES.items():
    file = Path(__file__).parent.parent / "sweeps" / f"{name}.toml"
    jobs, folder = read_plan(file)
    if left := sum(not (folder / job.file_name).exists() for job in jobs):
        pending[file] = features + runs * left / len(jobs)
        print(f"{name}: {left} of {len(jobs)} runs to do, about {pending[file]:.0f} minutes")
print(f"In all, about {sum(pending.values()) / 60:.1f} hours on two cores", flush=True)

for file in pending:
    try:
        hk.load(read_plan(file)[0][0].source)
    except FileNotFoundError as error:  # not everyone has every data set
        print(f"{file.stem} is left out: {error}")
    else:
        hk.sweep(file)
