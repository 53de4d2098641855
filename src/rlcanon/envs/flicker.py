"""Hausknecht and Stone's flicker, for any Gymnasium environment."""

from typing import Any

import gymnasium
from gymnasium.wrappers.utils import create_zero_array

USUAL_CHANCE = 0.5


def checked(chance: Any) -> float:
    if isinstance(chance, bool) or not (isinstance(chance, int | float) and 0 <= chance <= 1):
        raise ValueError("its argument is the chance of a blank observation, from 0 to 1")
    return chance


class Flicker(gymnasium.ObservationWrapper):
    """Blanks each observation with this chance."""

    def __init__(self, env: gymnasium.Env, chance: float = USUAL_CHANCE) -> None:
        super().__init__(env)
        self._chance = checked(chance)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None or not hasattr(self, "_luck"):
            # A stream of its own, so that the game unfolds as it would without the flicker.
            self._luck = gymnasium.utils.seeding.np_random(seed)[0].spawn(1)[0]
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> Any:
        hidden = self._luck.random() < self._chance
        return create_zero_array(self.observation_space) if hidden else observation
