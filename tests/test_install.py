"""Installed outside the checkout, it runs the main job."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from helpers import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git", "requirements"])
def test_the_main_job_runs_after_installing(source):
    def run(*words, **options):
        return subprocess.run(
            words, check=True, stdout=subprocess.PIPE, text=True, **options
        ).stdout

    venv.create("env", with_pip=True)
    python, command = Path("env/bin/python").absolute(), ["env/bin/rlcanon"]
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        run(python, "-m", "pip", "install", *Path().glob("*.whl"))
    elif source == "git":
        run(python, "-m", "pip", "install", f"git+{ROOT.as_uri()}")
    else:
        run(python, "-m", "pip", "install", "-r", "requirements.txt", cwd=ROOT)
        command = [python, ROOT / "main.py"]
    assert json.loads(run(*command, "train", "--json"))["episodes"] == 200
    assert json.loads(run(*command, "test", "--json"))["mean"] > -200
    assert Path(json.loads(run(*command, "gif", "--json"))["path"]).exists()
    assert "return/training" in run("env/bin/tensorboard", "--logdir", "runs", "--inspect")
