import pytest

import rlcanon
from rlcanon.agents import config
from rlcanon.agents.td3 import TD3Settings


def resolved(content, tmp_path, **given):
    path = tmp_path / "config.toml"
    path.write_bytes(content)
    return config.resolve(given, config.read(path), path)


def test_flags_beat_the_file_which_beats_the_preset(tmp_path):
    settings = resolved(b"tau = 0.5\nbatch_size = 7\nsteps = 10", tmp_path, tau=0.25).settings
    assert (settings.tau, settings.batch_size, settings.hidden) == (0.25, 7, (64, 64))
    assert settings.budget == ("steps", 10)


def test_a_budget_replaces_one_of_another_kind(tmp_path):
    assert resolved(b"steps = 10", tmp_path, minutes=2).settings.budget == ("minutes", 2)


def test_a_file_from_a_windows_editor_reads_like_any_other(tmp_path):
    text = 'env = "CartPole-v1" # café\nagent = "es"\nlearning-rate = 1\nsteps = 1e5\n'
    windows = text.replace("\n", "\r\n").encode("utf-8-sig")
    assert resolved(windows, tmp_path) == resolved(text.encode(), tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"lerning_rate = 1", "Did you mean 'learning_rate'"),
        (b"tau = ", "not valid TOML"),
        ("tau = 1".encode("utf-16"), "Save it as UTF-8"),
        (b"tau = true", "finite number"),
        (b"env = 3", "env must be"),
        (b"batch-size = 1\nbatch_size = 2", "twice"),
        (b"steps = 1\nminutes = 1", "one budget"),
        (b"format_version = 2", "newer"),
        (b'preset = "papers"', "Did you mean 'paper'"),
        (b'tau = "1/2"', "finite number"),
    ],
)
def test_a_bad_file_gets_its_cause(content, cause, tmp_path):
    with pytest.raises(rlcanon.UsageError, match=cause):
        resolved(content, tmp_path)


@pytest.mark.parametrize(
    "line", ['env = "m.py:X"', 'agent = "m:X"', 'network = "m:X"', 'wrappers = ["m.py:X"]']
)
def test_code_that_only_a_file_names_is_not_imported(line, tmp_path):
    (tmp_path / "m.py").write_text("open('imported', 'w')")
    (tmp_path / "config.toml").write_text(line)
    with pytest.raises(rlcanon.UsageError, match="never imported unasked"):
        rlcanon.train(config="config.toml")
    assert not (tmp_path / "imported").exists()


def test_a_settings_object_is_a_whole_config():
    settings = TD3Settings(steps=20, hidden=(3,), eval_episodes=0)
    run = rlcanon.train("td3", "Pendulum-v1", config=settings, progress=False)
    assert (run.steps, run.policy.parameter_count) == (20, 16)


def test_a_resumed_run_keeps_its_settings():
    rlcanon.train(steps=20, eval_episodes=0, progress=False)
    with pytest.raises(
        rlcanon.UsageError, match=r"has --tau 0\.01, and --resume cannot make it 0\.5"
    ):
        rlcanon.train(resume=True, tau=0.5)
