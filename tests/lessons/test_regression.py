"""`pytest --nbval` passes on other processors and thread counts, and fails on planted errors."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest

from benchmarks.measuring import AVX2_ONLY
from hashkit.teaching.course import lesson_files

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def own_cache():
    """These tests share the user's cache, as extracting features for each would take too long."""


@pytest.fixture
def clone(tmp_path):
    for name in ("hashkit", "notebooks", "results"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def test_it_passes_with_one_thread_and_avx2_alone(python):
    one_thread = dict.fromkeys(
        ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
    )
    result = python("-m", "pytest", "--nbval", "notebooks", cwd=ROOT, **one_thread, **AVX2_ONLY)
    assert result.returncode == 0, result.stdout[-6000:]


def test_it_passes_while_the_weights_are_first_downloaded(python, tmp_path):
    result = python("-m", "pytest", "--nbval", lesson_files()[0], cwd=ROOT, HF_HOME=str(tmp_path))
    assert result.returncode == 0, result.stdout[-6000:]


def test_it_passes_with_an_empty_cache_and_with_no_hub_after_prefetch(python, tmp_path):
    cache = tmp_path / "stick"
    assert (
        python(
            "-c",
            "from hashkit.cli import main; main()",
            "prefetch",
            cache,
            HASHKIT_CACHE=str(tmp_path),
        ).returncode
        == 0
    )
    offline = {
        "HASHKIT_CACHE": str(cache),
        "HF_HOME": str(tmp_path / "no models"),
        "HF_HUB_OFFLINE": "1",
    }
    result = python("-m", "pytest", "--nbval", "notebooks", cwd=ROOT, **offline)
    assert result.returncode == 0, result.stdout[-6000:]


PLANTED = {
    "transposed rotation": (2, "methods/linear.py", "return Zt.T @ U.T", "return U @ Zt"),
    "pairwise sign": (3, "methods/dsdh.py", "softplus(psi) - S * psi", "softplus(psi) + S * psi"),
    "LSMF update": (4, "methods/lsmf.py", "w.beta * B @ t.R.T", "w.beta * B @ t.R"),
    "triplet sign": (5, "methods/ahah.py", "- cos[:, :, None] + cos", "+ cos[:, :, None] - cos"),
}


@pytest.mark.parametrize(("number", "file", "right", "wrong"), PLANTED.values(), ids=PLANTED)
def test_a_planted_error_fails_on_its_numbers(clone, python, number, file, right, wrong):
    # The lesson shows this source. It gets the error too, so that only arithmetic can catch it.
    lesson = clone / "notebooks" / lesson_files()[number].name
    for path in (clone / "hashkit" / file, lesson):
        text = path.read_text("utf-8")
        assert right in text
        path.write_text(text.replace(right, wrong), encoding="utf-8")
    result = python("-m", "pytest", "--nbval", "-x", lesson, cwd=clone, PYTHONPATH=str(clone))
    assert result.returncode == 1
    assert "AssertionError" in result.stdout


def test_a_map_moved_by_five_points_fails(clone, python):
    lesson = clone / "notebooks" / lesson_files()[3].name
    text, count = re.subn(
        r"(?<=DSDH mAP: )0\.\d+", lambda m: f"{float(m[0]) + 0.05:.3f}", lesson.read_text("utf-8")
    )
    lesson.write_text(text, encoding="utf-8")
    result = python("-m", "pytest", "--nbval", "-x", lesson, cwd=clone)
    assert (count, result.returncode) == (1, 1)
    assert re.search(r"(?s)Cell outputs differ.*model = hk\.DSDH", result.stdout)


@pytest.mark.parametrize("bits", [12, 48, 64])
def test_dsdh_at_other_lengths(python, tmp_path, bits):
    arguments = (
        "03_dsdh.ipynb",
        tmp_path / "out.ipynb",
        "-p",
        "bits",
        bits,
        "-p",
        "results",
        tmp_path / "out.json",
    )
    assert python("-m", "papermill", *arguments, cwd=ROOT / "notebooks").returncode == 0
    scores = json.loads((tmp_path / "out.json").read_text("utf-8"))["scores"]
    assert scores["map"] > scores["chance"] + 0.3


@pytest.mark.parametrize("path", lesson_files(), ids=lambda path: path.stem)
def test_every_lesson_runs_on_a_users_manifest(python, manifest, tmp_path, path):
    takes = nbformat.read(path, as_version=4).cells[1].source
    given = {
        "dataset": str(manifest),
        "backbone": "resnet18",
        "bits": 5,
        "seed": 1,
        "results": str(tmp_path / "out.json"),
    }
    parameters = json.dumps({name: value for name, value in given.items() if f"{name}:" in takes})
    result = python("-m", "papermill", path, tmp_path / "out.ipynb", "-y", parameters)
    assert result.returncode == 0, result.stderr[-3000:]
    assert json.loads((tmp_path / "out.json").read_text("utf-8"))
