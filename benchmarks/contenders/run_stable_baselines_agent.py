"""An agent of Stable-Baselines3, its contrib or SBX. `job.settings` go to its constructor."""

import importlib
import tempfile
import time

import ale_py
import gymnasium
import torch
from protocol import answer, job, judge_one_by_one
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecFrameStack

torch.set_num_threads(job.threads)
gymnasium.register_envs(ale_py)
Agent = getattr(importlib.import_module(job.library), job.agent.upper())

if "NoFrameskip" in job.env:
    policy, env = "CnnPolicy", VecFrameStack(make_atari_env(job.env, job.copies, job.seed), 4)
else:
    policy, env = "MlpPolicy", make_vec_env(job.env, job.copies, job.seed)
model = Agent(policy, env, seed=job.seed, device=job.device, **job.settings)


def judged(model):
    def act(observation):
        return model.predict(observation, deterministic=True)[0][()]

    return judge_one_by_one(act, job.episodes)


if job.measure == "score":
    # Like rlcanon, it keeps the best policy of those that it evaluates along the way.
    with tempfile.TemporaryDirectory() as folder:
        trial = Monitor(gymnasium.make(job.env))
        trial.reset(seed=job.seed)
        keep = EvalCallback(
            trial, eval_freq=job.steps // 10, best_model_save_path=folder, verbose=0
        )
        model.learn(job.steps, keep, log_interval=None)
        answer(score=judged(Agent.load(f"{folder}/best_model")), last_score=judged(model))
else:
    model.learn(job.settled, log_interval=None)
    began, before = time.perf_counter(), model.num_timesteps
    model.learn(job.steps - before, reset_num_timesteps=False, log_interval=None)
    answer(step_seconds=(time.perf_counter() - began) / (model.num_timesteps - before))
