import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, TOYS, every_agent, flag, in_new_process, tiny_flags
from PIL import Image, ImageSequence

from rlcanon import agents

SMALL = ["--steps", 120, *tiny_flags("td3")]


def frames_of(path):
    film = ImageSequence.Iterator(Image.open(path))
    return [(np.array(frame.convert("L")), frame.info["duration"]) for frame in film]


@pytest.fixture
def model(rlcanon_command):
    assert rlcanon_command("train", *SMALL)[0] == 0


def test_train_says_what_it_did_and_what_to_try(rlcanon_command):
    status, out, errors = rlcanon_command(
        *shlex.split(
            "train --max-episodes 6 --batch-size 128 --discount 0.99 --tau 0.005 --policy-noise 0.2"
            " --noise-clip 0.5 --policy-freq 2 --exploration-noise 0.1 --learning-rate 3e-4"
            " --model-name my_td3_model --json"
        )
    )
    expected = {
        "model": "my_td3_model",
        "path": "runs/my_td3_model/001",
        "steps": 1200,
        "episodes": 6,
    }
    assert status == 0
    assert json.loads(out).items() > expected.items()
    for words in ("return", "steps/s", "on fresh episodes", "curve.png"):
        assert words in errors
    assert rlcanon_command(*shlex.split(errors.split("Next: rlcanon ")[1]))[0] == 0


def test_test_plays_the_newest_model_without_a_display(model, rlcanon_command):
    status, out, errors = rlcanon_command("test", "--json")
    result = json.loads(out)
    assert (status, result["lengths"]) == (0, [200] * 10)
    assert result["mean"] == np.mean(result["returns"])
    assert "td3-pendulum" in errors and "no display" in errors


def test_max_steps_lengthens_the_episode(model, rlcanon_command):
    out = rlcanon_command("test", "--no-render", "--episodes", 1, "--max-steps", 1000, "--json")[1]
    assert json.loads(out)["lengths"] == [1000]


@pytest.mark.parametrize(("words", "milliseconds"), [([], 5000), (["--duration", 7.5], 7500)])
def test_gif_lasts_as_long_as_asked(model, rlcanon_command, words, milliseconds):
    assert rlcanon_command("gif", *words)[0] == 0
    frames = frames_of("td3-pendulum.gif")
    assert sum(duration for _, duration in frames) == milliseconds
    assert len(frames) > 0.9 * 30 * milliseconds / 1000
    assert not np.array_equal(frames[0][0], frames[-1][0])


def test_a_users_file_is_named_again_and_its_arguments_are_remembered(rlcanon_command):
    Path("my envs").mkdir()
    env = f"{shutil.copy(TOYS, 'my envs')}:Chatty"
    options = [
        "--env-arg",
        "length=3",
        "--wrapper",
        "frame-stack:2",
        "--num-envs",
        2,
        "--workers",
        1,
    ]
    assert (
        json.loads(rlcanon_command("train", "--env", env, *options, *SMALL, "--json")[1])["steps"]
        == 120
    )
    for words in (
        ["gif", "--duration", 1],
        ["train", "--resume", "--steps", 200],
        ["test", "--no-render"],
    ):
        status, _, errors = rlcanon_command(*words)
        assert status == 2
        status, out, _ = rlcanon_command(*shlex.split(errors.splitlines()[-1])[1:], "--json")
        assert status == 0
    assert json.loads(out)["lengths"] == [3] * 10
    assert len(frames_of("td3-chatty.gif")) == 10


def test_an_environment_that_cannot_draw_is_named(rlcanon_command):
    env = ["--env", f"{ROOT}/tests/probes.py:Clock"]
    rlcanon_command("train", *env, *SMALL)
    status, _, errors = rlcanon_command("gif", *env)
    assert status == 2
    assert "draws no picture" in errors


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trian", "Did you mean 'train'"),
        ("train td4", "Did you mean 'td3'"),
        ("train --lerning-rate 0.1", "Did you mean '--learning-rate'"),
        ("train es --tau 0.1", "Unknown option '--tau'"),
        ("train --learning-rate -1e-3", "above 0"),
        ("train --discount nan", "finite number"),
        ("train --steps", "expected one argument"),
        ("train --steps 5 --minutes 1", "one budget"),
        ("train --model-name ../outside", "cannot name a model"),
        ("train --config missing.toml", "cannot be read"),
        ("train --resume --model-name nobody", "Known: td3-pendulum"),
        ("train --network lstm", "Agents that can: drqn, ppo"),
        ("train --network linear --hidden 3", "fixes its own layers"),
        ("test --model my_model", "pretrained/pendulum, td3-pendulum"),
        ("test --episodes 0", "at least 1"),
        ("test --env CartPole-v1", "The policy has observations in"),
        ("gif --duration 1e9", "at most 120"),
        ("gif --output runs/td3-pendulum/001/policy.safetensors", "ends in .gif"),
        ("list things", "invalid choice"),
        ("reproduce es-nois", "Did you mean 'es-noise'"),
    ],
)
def test_a_mistake_gets_one_message(line, cause, rlcanon_command):
    shutil.copytree(ROOT / "tests/fixtures/format-1/td3", "runs/td3-pendulum")
    status, out, errors = rlcanon_command(*line.split())
    assert (status, out) == (2, "")
    assert cause in errors


def test_only_the_users_own_exception_keeps_its_traceback():
    words = ["train", "--env", f"{TOYS}:Faulty", *SMALL, "--eval-every", 0]
    status, _, errors = in_new_process(*words)
    assert status == 1 and "Traceback" in errors and "the simulator broke" in errors
    status, _, errors = in_new_process(*words, "--env-arg", "fault=reward")
    assert (
        status == 1
        and "Traceback" not in errors
        and "reward is NaN or infinite at step 37" in errors
    )


@pytest.mark.parametrize(
    ("what", "name"),
    [
        ("agents", "es"),
        ("envs", "Acrobot-v1"),
        ("networks", "mlp"),
        ("studies", "td3"),
        ("models", "m"),
    ],
)
def test_list(what, name, rlcanon_command):
    shutil.copytree(ROOT / "tests/fixtures/format-1/td3", "runs/m")
    assert name in [row["name"] for row in json.loads(rlcanon_command("list", what, "--json")[1])]


@every_agent
def test_help_shows_every_setting(agent):
    status, out, _ = in_new_process("train", agent, "--help")
    assert status == 0
    for name in agents.find(agent).settings.__dataclass_fields__:
        assert flag(name) in out


@pytest.mark.parametrize(
    "line", ["--help", "list agents", "list networks", "train --tau 7", "test"]
)
def test_quick_answers_do_not_import_jax(line):
    script = (
        f"import sys, rlcanon.cli.main as m; m.main({line.split()}); sys.exit('jax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_importing_changes_no_setting_of_jax():
    script = (
        "import jax; before = dict(jax.config.values); from rlcanon import *;"
        "assert all(jax.config.values[name] == value for name, value in before.items())"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_main_py_is_the_command():
    done = subprocess.run(
        [sys.executable, ROOT / "main.py", "list", "agents"], capture_output=True, text=True
    )
    assert "td3" in done.stdout


@pytest.mark.slow
def test_a_half_written_compiled_program_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    words = ["test", "--model", ROOT / "tests/fixtures/format-1/td3", "--no-render"]
    expected = in_new_process(*words)
    entries = list(tmp_path.glob("rlcanon/jit*"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:20])
    assert in_new_process(*words) == expected
    assert entries and all(entry.stat().st_size > 20 for entry in entries)
