"""TD3 in Stable-Baselines3 or SBX, which share an interface."""

import importlib
import time

import gymnasium
import numpy as np
import torch
from protocol import CHECK_EVERY, Race, answer, job, judge
from stable_baselines3.common.noise import NormalActionNoise

torch.set_num_threads(job.threads)
env = gymnasium.make(job.env)
zeros = np.zeros(env.action_space.shape)
model = importlib.import_module(job.library).TD3(
    "MlpPolicy",
    env,
    policy_kwargs={"net_arch": job.hidden},
    batch_size=job.batch_size,
    learning_rate=job.learning_rate,
    gamma=job.discount,
    tau=job.tau,
    learning_starts=job.warmup_steps,
    buffer_size=job.replay_size,
    train_freq=job.burst,
    gradient_steps=job.burst,
    action_noise=NormalActionNoise(zeros, zeros + 0.1),
    seed=job.seed,
    device="cpu",
)


def act(observations):
    return model.predict(observations, deterministic=True)[0]


def learn(steps):
    model.learn(steps, reset_num_timesteps=False, log_interval=None)


if job.measure == "solve":
    race = Race()
    learn(job.warmup_steps + CHECK_EVERY)
    while not race.won(act, model.num_timesteps):
        learn(CHECK_EVERY)
else:
    learn(job.warmup_steps + CHECK_EVERY)
    began, before = time.perf_counter(), model.num_timesteps
    learn(job.steps - before)
    pace = (time.perf_counter() - began) / (model.num_timesteps - before)
    answer(step_seconds=pace, score=judge(act, 10) if job.measure == "score" else None)
