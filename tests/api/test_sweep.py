"""Search spaces, and tuning."""

import dataclasses
import json
import signal
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import toys
from helpers import TOYS, process, tiny, tiny_flags

import rlcanon
from rlcanon import agents
from rlcanon.agents import config, search_space
from rlcanon.api.assembling import assembled
from rlcanon.core import runs

# As gps does, it refuses a budget that would end within its pre-training.
PATIENT = """
import dataclasses, rlcanon
from rlcanon.agents.td3 import TD3

def assemble(settings, parts):
    if settings.steps < 100:
        raise rlcanon.UsageError("Too short.")
    return TD3.assemble(settings, parts)

AGENT = dataclasses.replace(TD3, name="patient", assemble=assemble)
"""


@pytest.mark.parametrize("name", agents.AGENTS)
def test_every_preset_has_a_space_of_legal_values_around_its_own(name):
    recipe = agents.find(name)
    agent = SimpleNamespace(learner=None, spec=SimpleNamespace(actions=SimpleNamespace(kind="")))
    for preset in recipe.presets:
        settings = config.resolve({"agent": name, "preset": preset}, {}).settings
        space = search_space.checked(search_space.usual(settings, agent), settings)
        for key, entry in space.items():
            values = entry if isinstance(entry, list) else [entry["low"], entry["high"]]
            assert min(values) < max(values)
            assert min(values) <= (getattr(settings, key) or values[0]) <= max(values)
            for value in values:
                dataclasses.replace(settings, **{key: value})


@pytest.mark.parametrize(
    ("given", "tuned", "idle"),
    [
        ({"agent": "ppo"}, "learning_rate", "exploration_noise"),
        ({"agent": "ppo", "env": "Pendulum-v1"}, "exploration_noise", "bonus_weight"),
        ({"agent": "trpo", "baseline": "linear"}, "gae_lambda", "baseline_learning_rate"),
        ({"agent": "es", "update_rule": "average"}, "noise", "learning_rate"),
        ({"agent": "mfec"}, "epsilon", "learning_rate"),
        ({"agent": "vime", "max_kl": 0.1}, "bonus_weight", "max_kl"),
    ],
)
def test_the_usual_space_holds_only_what_matters(given, tuned, idle):
    with assembled(given, runs.RUNS) as ready:
        space = search_space.usual(ready.config.settings, ready.agent, given)
    assert tuned in space and idle not in space


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rat = [1]", "Did you mean 'learning_rate'"),
        ("tau = { low = 0.5, high = 7 }", "at most 1"),
        ("tau = { low = 0.5, high = 0.1 }", "low <= high"),
        ("hidden = { low = 1, high = 2 }", "list of choices"),
        ("steps = [1, 2]", "give it as --steps"),
        ("batch-size = [8]\nbatch_size = [16]", "twice"),
        ("tau = ", "cannot be read"),
        ("", "nothing to tune"),
    ],
)
def test_a_mistake_in_a_space_gets_its_cause(text, cause):
    Path("space.toml").write_text(text)
    with pytest.raises(rlcanon.UsageError, match=cause):
        settings = config.resolve({"agent": "td3"}, {}).settings
        search_space.checked(search_space.read(Path("space.toml")), settings)


def test_a_sweep_outlives_failures_prunes_resumes_and_compiles_once(monkeypatch, capfd):
    monkeypatch.setenv("JAX_LOG_COMPILES", "1")
    Path("space.toml").write_text("\ufefflearning-rate = [0.011, 0.01, 1e-7, 2e9]\r\n", "utf-8")
    given = tiny("td3") | {"steps": 400, "eval_episodes": 5, "max_steps": 10, "jobs": 1}
    given |= {"env_args": {"offset": 0}, "progress": False}
    first = rlcanon.sweep("td3", toys.Aim, trials=7, space="space.toml", seeds=0, **given)
    # Once for a new state and once for a resumed one, whatever the number of rates.
    assert capfd.readouterr().err.count("Compiling jit(_learn_and_prepare)") in (1, 2)
    more = rlcanon.sweep(
        "td3", toys.Aim, trials=10, space="space.toml", resume=True, seeds=2, **given
    )
    assert more["trials"][:7] == first["trials"]
    assert len(more["trials"]) == 10
    assert {trial["state"] for trial in more["trials"]} == {"complete", "pruned", "fail"}
    assert (best := more["best"]["settings"]["learning_rate"]) in (0.01, 0.011)
    assert len(set(more["fresh_scores"])) == 2
    assert len(runs.find_launch(next(Path(more["path"]).glob("check-*")))) == 2
    assert all(trial["score"] is None for trial in more["trials"] if trial["state"] == "fail")
    trained = list(Path(more["path"]).glob(f"trials/*/{runs.BEST}"))
    assert len(trained) <= 4  # a repeated trial is not trained again
    run = rlcanon.train(config=more["config"], env=toys.Aim, progress=False)
    assert tomllib.loads((run.path / "config.toml").read_text())["learning_rate"] == best


def test_layers_that_a_network_fixes_are_not_tuned_in_vain():
    with pytest.raises(rlcanon.UsageError, match="fixes its own layers"):
        rlcanon.sweep("ddpg", network="ddpg", space={"hidden": [[8], [16]]}, jobs=1)
    assert not Path("sweeps").exists()


@pytest.mark.slow
def test_an_interrupted_sweep_resumes_as_it_was_planned(rlcanon_command):
    Path("patient.py").write_text(PATIENT)
    Path("few.toml").write_text("max_steps = 10\neval_episodes = 2")
    words = ["sweep", "patient.py:AGENT", "--config", "few.toml", "--steps", 160, "--jobs", 1]
    words += [*tiny_flags("td3"), "--env", f"{TOYS}:Aim"]
    child = process(*words, "--trials", 5, "--seeds", 1)
    next(line for line in child.stderr if line.startswith("Trial 0: complete"))
    child.send_signal(signal.SIGINT)
    assert "with --resume" in child.communicate(timeout=60)[1]
    assert child.returncode == 130
    status, out, err = rlcanon_command(*words, "--resume", "--json")
    assert status == 0, err
    assert (len(json.loads(out)["trials"]), len(json.loads(out)["fresh_scores"])) == (5, 1)
    assert "On a fresh seed" in err and "on average" not in err


@pytest.mark.slow
def test_an_exception_in_every_trial_keeps_its_traceback():
    def broken(report):
        raise KeyError("mine")

    given = tiny("td3") | {"steps": 40, "max_steps": 10, "jobs": 1, "progress": False}
    with pytest.raises(rlcanon.RunFailed, match="The first: KeyError: 'mine'") as caught:
        rlcanon.sweep("td3", toys.Aim, trials=1, callback=broken, **given)
    assert "in broken" in Path(str(caught.value).split()[-1].rstrip(".")).read_text()
