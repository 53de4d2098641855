from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rlcanon import UsageError
from rlcanon.core import runs


def finished(name):
    folder = runs.new_folder(name)
    (folder / runs.BEST).touch()
    return folder


def test_runs_started_at_once_never_share_a_folder():
    with ThreadPoolExecutor(8) as pool:
        folders = list(pool.map(runs.new_folder, ["m"] * 100))
    assert sorted(folder.name for folder in folders) == [f"{n:03}" for n in range(1, 101)]


@pytest.mark.parametrize(
    "name", ["../up", "/tmp/x", "a/b", "a\\b", "..", ".", "", "C:x", "a\n", "x" * 300]
)
def test_a_name_cannot_leave_the_runs_folder(name, tmp_path):
    with pytest.raises(UsageError, match="cannot name a model"):
        runs.new_folder(name)
    assert not list(tmp_path.iterdir())


def test_a_model_is_a_name_a_folder_or_a_file():
    first, second = finished("mon modèle"), finished("mon modèle")
    assert runs.find_policy("mon modèle") == second / runs.BEST
    for model in (first, "mon modèle/001", first / runs.BEST):
        assert runs.find_policy(model) == first / runs.BEST


def test_run_1000_is_newer_than_run_999():
    Path("runs/m/999").mkdir(parents=True)
    Path("runs/m/999", runs.BEST).touch()
    assert finished("m") == runs.find_folder("m") == Path("runs/m/1000")


def test_an_unknown_name_lists_the_known_ones():
    finished("alpha"), finished("beta")
    with pytest.raises(UsageError, match="Known: alpha, beta"):
        runs.find_policy("gamma")
