"""The package as someone gets it who has no clone."""

import json
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_lessons_and_papermill_from_an_install(source, python, tmp_path):
    if source == "wheel":
        pytest.importorskip("build.env")  # "build" alone would find a clone's build/ folder
        assert python("-m", "build", "--wheel", "--outdir", tmp_path, ROOT).returncode == 0
    origin = next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}")
    installed = python("-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", origin)
    assert installed.returncode == 0, installed.stderr
    outside = {"cwd": tmp_path, "PYTHONPATH": str(tmp_path / "site")}
    assert (
        str(tmp_path) in python("-c", "import hashkit; print(hashkit.__file__)", **outside).stdout
    )
    command = tmp_path / "site/bin/hashkit"
    if sys.platform == "win32":
        command = command.with_suffix(".exe")
    assert python(command, "lessons", "course", **outside).returncode == 0
    parameters = json.dumps(
        {"bits": 32, "backbone": "handmade", "epochs": 3, "results": "out.json"}
    )
    result = python(
        "-m", "papermill", "course/03_dsdh.ipynb", "out.ipynb", "-y", parameters, **outside
    )
    assert result.returncode == 0, result.stderr[-3000:]
    scores = json.loads((tmp_path / "out.json").read_text("utf-8"))["scores"]
    assert scores["map"] > scores["chance"]
