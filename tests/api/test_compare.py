"""Statistics over seeds, and the report."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import train

import rlcanon
from rlcanon.agents import config
from rlcanon.api import report
from rlcanon.api.comparing import Record
from rlcanon.core import runs
from rlcanon.maths.statistics import improvement, iqm_interval

WRAPPER = """
import gymnasium

class Same(gymnasium.Wrapper):
    pass
"""


def record(name, scores, steps=100, budget=None, **settings):
    """A launch that was never trained."""
    folders = [runs.new_folder(name) for _ in scores]
    runs.mark_launch(folders)
    budget = budget or {"steps": steps}
    for seed, (folder, score) in enumerate(zip(folders, scores, strict=True)):
        config.resolve({"agent": "td3", "seed": seed} | budget | settings, {}).write(folder)
        rows = f"steps,seconds,eval_return\n{steps // 2},1,999\n{steps},2,{score}\n"
        (folder / "evaluations.csv").write_text(rows)
    return folders


@pytest.fixture
def unwritten(monkeypatch):
    """Drawing takes a second, so a test of figures alone leaves it out."""
    monkeypatch.setattr(report, "write", lambda page, *_: page)


@pytest.mark.parametrize("size", [3, 5, 10])
def test_the_interval_of_the_interquartile_mean_covers_what_it_claims(size):
    samples = np.random.default_rng(0).standard_t(4, (1500, size))
    assert 0.92 < np.mean([low < 0 < high for _, low, high in map(iqm_interval, samples)]) < 0.98


def test_the_probability_of_improvement_by_hand():
    assert improvement([1, 2, 3], [2, 2])[0] == pytest.approx((0 + 1 + 2) / 6)
    assert improvement([4, 5, 6], [1, 2, 3]) == pytest.approx((1, 2 / 20))
    assert improvement([1, 1], [1, 1]) == (0.5, 1)


def test_a_comparison_is_of_each_newest_launchs_last_scores(rlcanon_command):
    record("a", [50, 50])
    record("a", [1, 2, 3, 4, 100])
    record("b", [0, 2.5, 0], tau=0.5)
    status, out, _ = rlcanon_command("compare", "a", "b", "--json")
    results = json.loads(out)
    assert (status, results["warnings"]) == (0, [])
    assert (results["models"][0]["mean"], results["models"][0]["iqm"]) == (22, 3)
    assert results["improvements"][0]["probability"] == pytest.approx(13 / 15)
    assert results["differences"] == {"tau": ["0.01", "0.5"]}
    assert not re.search(r"(src|href)=\"(?!data:)", Path(results["report"]).read_text())


def test_it_says_what_cannot_be_compared_and_text_stays_text():
    record("a", [1, 2, 3])
    record("b", [1, 2, 3], steps=300, env_args={"g": "<script>$\\x$"})
    name = shutil.move("runs/b", '"><script>$\\x$ & co')
    results = rlcanon.compare("a", name, output="out/it.html", gifs=False)
    assert not results["improvements"]
    assert "environments differ" in results["warnings"][0]
    assert "budgets differ" in results["warnings"][1]
    assert "&lt;script&gt;" in (page := Path("out/it.html").read_text()) and "<script" not in page
    assert 'data-column="&quot;&gt;&lt;script&gt;$\\x$ &amp; co"' in page


def test_ties_do_not_make_few_seeds_significant():
    assert improvement([500] * 3, [9] * 3) == pytest.approx((1, 2 / 20))
    assert improvement([500] * 20, [9] * 20)[1] < 1e-6


def test_the_mean_curve_outlives_a_seed_that_compiled():
    folders = record("a", [1, 2, 6])
    rows = "steps,seconds,eval_return\n50,31,999\n100,32,1\n"
    (folders[0] / "evaluations.csv").write_text(rows)
    mean = report.mean_curve([Record.read(folder) for folder in folders])
    assert mean["seconds"][[0, -1]].tolist() == [1, 2]
    assert mean["return"][[0, -1]].tolist() == [999, 3]


@pytest.mark.parametrize(
    ("agent", "budget", "episodes"),
    [("td3", {"max_episodes": 200}, 200), ("es", {"generations": 10}, 10 * 100 * 8)],
)
def test_an_unfinished_run_is_named_whatever_its_budget(agent, budget, episodes, unwritten):
    for folder, share in zip(
        record("a", [1, 2, 3], 100, budget, agent=agent), (1, 0.5, 1), strict=True
    ):
        (folder / "metrics.csv").write_text(f"steps,episodes,seconds\n100,{episodes * share},2\n")
    (warning,) = rlcanon.compare("a")["warnings"]
    assert "a is unfinished (run 002)" in warning


def test_lists_of_runs_stay_apart_and_show_what_differs_within(unwritten):
    record("a", [1, 2])
    shutil.move("runs", "before")
    mixed = [*record("a", [3]), *record("a", [4], tau=0.5)]
    results = rlcanon.compare(["before/a/001", "before/a/002"], mixed)
    assert [model["scores"] for model in results["models"]] == [[1, 2], [3, 4]]
    assert results["differences"] == {"tau": ["0.01", "0.01 / 0.5"]}
    assert rlcanon.compare("before/a/002")["models"][0]["scores"] == [2]


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        (["a", "runs/a/002"], "Name each once"),
        ([["runs/a/001", "runs/a/001"]], "Name each once"),
        (["pretrained/pendulum"], "no record of its training"),
        ([[]], "A model is a name"),
        ([3], "A model is a name"),
        ([""], "A model is a name"),
    ],
)
def test_a_mistake_gets_its_cause(models, cause):
    record("a", [1, 2])
    with pytest.raises(rlcanon.UsageError, match=cause):
        rlcanon.compare(*models)


def test_a_large_score_has_no_exponent(unwritten):
    record("a", [123_456] * 3)
    (row,) = report.tables(rlcanon.compare("a"))["Scores"]
    assert row["mean"] == "123,456 (123,456 to 123,456)"


@pytest.mark.slow
def test_a_gif_needs_a_wrapper_of_ones_own_named():
    Path("own.py").write_text(WRAPPER)
    run = train("td3", "Pendulum-v1", wrappers=["own.py:Same"])
    page = Path(rlcanon.compare(run)["report"]).read_text()
    assert "give --code own.py:Same" in page and "image/gif" not in page
    assert "image/gif" in Path(rlcanon.compare(run, code=["own.py:Same"])["report"]).read_text()
