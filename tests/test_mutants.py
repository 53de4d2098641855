"""Breaks the term that makes each agent that method, and expects a test to notice.

A file in `mutants/` lists them: `old` becomes `new` in a copy of `file`, and `test` must then fail.
"""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from helpers import ROOT

MUTANTS = [
    pytest.param(mutant, id=f"{mutant['agents'][0]}: {mutant['breaks']}")
    for path in sorted(ROOT.glob("tests/mutants/*.toml"))
    for mutant in tomllib.loads(path.read_text("utf-8"))["mutant"]
]
_TESTS_FAILED = 1  # pytest's status, unlike that of an import error or of a name not found


def test_every_mutant_still_applies():
    for mutant in (param.values[0] for param in MUTANTS):
        source = (ROOT / "src/rlcanon" / mutant["file"]).read_text("utf-8")
        assert source.count(mutant["old"]) == 1, mutant
        file, name = mutant["test"].partition("[")[0].split("::")
        assert f"def {name}(" in (ROOT / "tests" / file).read_text("utf-8"), mutant


@pytest.mark.slow
@pytest.mark.parametrize("mutant", MUTANTS)
def test_a_mutant_is_caught(mutant, tmp_path):
    path = shutil.copytree(ROOT / "src/rlcanon", tmp_path / "rlcanon") / mutant["file"]
    path.write_text(path.read_text("utf-8").replace(mutant["old"], mutant["new"]), "utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-m", "", "--tb=line", f"tests/{mutant['test']}"],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "COLUMNS": "500"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == _TESTS_FAILED, done.stdout
    # A mutant that merely crashes would be caught by any test.
    verdict = next(line for line in done.stdout.splitlines() if line.startswith("FAILED"))
    assert verdict.partition(" - ")[2].startswith(("assert", "AssertionError", "Failed")), verdict
