"""An ordinary Gymnasium environment, in its own units.

rlcanon train td3 --env examples/gymnasium_env.py:Kiln --env-arg target=1100 --steps 8000
"""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces


class Kiln(gymnasium.Env):
    """Hold a kiln at a target temperature, by choosing the burner's power in kilowatts."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space = spaces.Dict(degrees=spaces.Box(0, 2000, ()), door=spaces.Discrete(2))
    action_space = spaces.Box(0, 50, (1,))

    def __init__(self, target=1000, render_mode=None):
        self.target, self.render_mode = target, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.degrees, self.minute = self.np_random.uniform(900, 1200), 0
        return self.observe(), {}

    def step(self, action):
        self.degrees += 4 * action[0] - (0.12 if self.door_open else 0.08) * self.degrees
        self.minute += 1
        return self.observe(), -abs(self.degrees - self.target), False, self.minute == 40, {}

    def observe(self):
        self.door_open = int(self.np_random.random() < 0.2)
        return {"degrees": np.array(self.degrees, np.float32), "door": self.door_open}

    def render(self):
        picture = np.full((40, 200, 3), 255, np.uint8)
        picture[10:30, : int(self.degrees / 10)] = (220, 80, 30)
        picture[:, int(self.target / 10)] = 0
        return picture
