"""Environments: compiled ones, and the boundary to Gymnasium."""

import gymnasium

# Compiled copies of Gymnasium's tasks, used for training only.
TWINS = {
    "Pendulum-v1": "rlcanon.envs.classic:Pendulum",
    "CartPole-v1": "rlcanon.envs.classic:CartPole",
    "MountainCar-v0": "rlcanon.envs.classic:MountainCar",
    "MountainCarContinuous-v0": "rlcanon.envs.classic:MountainCarContinuous",
    "Acrobot-v1": "rlcanon.envs.classic:Acrobot",
}
# Compiled tasks of our own, which Gymnasium knows by these ids.
OWN = {
    "rlcanon/NoisyPendulum-v0": "rlcanon.envs.noisy_pendulum:NoisyPendulum",
}


def register() -> None:
    for name, reference in OWN.items():
        if name not in gymnasium.registry:
            gymnasium.register(name, "rlcanon.envs.adapter:make", kwargs={"compiled": reference})
