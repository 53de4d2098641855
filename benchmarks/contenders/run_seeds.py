"""Many seeds of PPO, from the launch of Python until the last has ended."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from protocol import answer, job

SEEDS = range(job.seed * job.seeds, (job.seed + 1) * job.seeds)


def rlcanon():
    import rlcanon

    with tempfile.TemporaryDirectory() as folder:
        given = {"steps": job.steps, "eval_episodes": 0, "progress": False, "runs_dir": folder}
        rlcanon.train("ppo", job.env, seed=SEEDS[0], seeds=job.seeds, **given, **job.settings)


def rejax():
    import jax
    import rejax

    jax.config.update("jax_num_cpu_devices", job.devices)
    agent = rejax.PPO.create(
        env=job.env,
        total_timesteps=job.steps,
        eval_freq=job.steps,
        skip_initial_evaluation=True,
        num_envs=1,
        agent_kwargs={"activation": "tanh", "hidden_layer_sizes": (64, 64)},
        **job.settings,
    ).replace(eval_callback=lambda *_: ())
    keys = jax.random.split(jax.random.PRNGKey(job.seed), (job.devices, job.seeds // job.devices))
    jax.block_until_ready(jax.pmap(jax.vmap(agent.train))(keys))


def stable_baselines3():
    with ProcessPoolExecutor(2) as processes:
        list(processes.map(_stable_baselines3, SEEDS))


def _stable_baselines3(seed):
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)
    PPO("MlpPolicy", job.env, seed=seed, device=job.device).learn(job.steps)


if __name__ == "__main__":
    globals()[job.library]()
    answer(seconds=time.time() - job.launched)
