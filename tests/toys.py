"""Small environments, each with one awkward trait."""

import os
import time
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

UNIT = spaces.Box(-1, 1, (1,))


class Counter(gymnasium.Env):
    """Shows how many steps its episode has had, and is cut at 5."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = UNIT

    def __init__(self, length=5, reward=1.0, ends="truncated", render_mode=None, discrete=False):
        self.discrete = discrete
        if discrete:
            self.action_space = spaces.Discrete(9)
        self.length, self.reward, self.ends, self.render_mode = length, reward, ends, render_mode
        self.total = self.closed = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return self.observe(), {}

    def step(self, action):
        self.count, self.total = self.count + 1, self.total + 1
        over = self.count == self.length
        flags = [over and self.ends == kind for kind in ("terminated", "truncated")]
        action = [action / 4 - 1] if self.discrete else action
        return self.observe(), self.pay(action), *flags, {}

    def observe(self):
        return np.array([self.count], np.float32)

    def pay(self, action):
        return self.reward

    def render(self):
        return np.full((16, 24, 3), 40 * self.count % 256, np.uint8)

    def close(self):
        self.closed += 1


class Spaces(Counter):
    """Shows random members of any space, and raises on an action that is not a member."""

    def __init__(self, observations=UNIT, actions=UNIT):
        super().__init__()
        self.observation_space, self.action_space, self.actions = observations, actions, []

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return super().reset(seed=seed)

    def observe(self):
        return self.observation_space.sample()

    def pay(self, action):
        assert action in self.action_space, action
        assert np.shape(action) == self.action_space.shape
        assert np.isfinite(action).all()
        self.actions.append(action)
        return float(np.sum(action))


class Aim(Counter):
    """Pays for answering a random number with itself, in units of the caller's choosing."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, offset=0.0, scale=1.0, **options):
        super().__init__(**options)
        self.offset, self.scale = offset, scale

    def observe(self):
        self.asked, self.target = getattr(self, "target", 0), self.np_random.uniform(-0.8, 0.8)
        return np.array([self.offset + self.target])

    def pay(self, action):
        return -self.scale * abs(action[0] - self.asked)


class Reusing(Aim):
    def observe(self):
        self.array = getattr(self, "array", np.zeros(1, np.float32))
        self.array[:] = super().observe()
        return self.array


class Masked(Counter):
    """Three of five actions, numbered from -1, are illegal at each step. They would pay best."""

    action_space = spaces.Discrete(5, start=-1)

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], self.deal()

    def step(self, action):
        assert self.mask[action + 1], "an illegal action"
        return *super().step(action)[:4], self.deal()

    def deal(self):
        self.mask = self.np_random.permutation(np.array([0, 0, 0, 1, 1], np.int8))
        return {"action_mask": self.mask}


class Auction(Masked):
    """Pays for the higher of the two legal actions, or for the lower if its observation says so."""

    observation_space = spaces.Dict(
        rule=spaces.Tuple([spaces.Discrete(2, start=7), spaces.Box(990, 1010, (2,))])
    )

    def observe(self):
        self.wanted, self.shown = getattr(self, "shown", 0), int(self.np_random.integers(2))
        return {"rule": (7 + self.shown, self.np_random.uniform(990, 1010, 2))}

    def step(self, action):
        legal = np.flatnonzero(self.mask) - 1
        observation, _, *rest = super().step(action)
        return observation, float(action == legal[self.wanted]), *rest


class Faulty(Aim):
    def __init__(self, fault="raise", at=37, **options):
        super().__init__(**options)
        self.fault, self.at = fault, at

    def step(self, action):
        observation, reward, *rest = super().step(action)
        if self.total == self.at:
            if self.fault == "raise":
                raise ZeroDivisionError("the simulator broke")
            if self.fault == "exit":
                os._exit(9)
            if self.fault == "reward":
                reward = np.nan
            if self.fault == "observation":
                observation = observation * np.nan
        return observation, reward, *rest


class Slow(Aim):
    def __init__(self, seconds=0.05, **options):
        super().__init__(**options)
        self.seconds = seconds

    def step(self, action):
        time.sleep(self.seconds)
        return super().step(action)


class Chatty(Aim):
    def step(self, action):
        print("stepping")
        os.write(1, b"stepping, in C\n")
        return super().step(action)


class OldReset(Counter):
    def reset(self):
        return np.zeros(1, np.float32)


class OldStep(Counter):
    def step(self, action):
        return self.observe(), 0.0, False, {}


class Film(Counter):
    """Shows pictures of noise that are never alike, in episodes of 1 to 9 steps."""

    observation_space = spaces.Box(0, 255, (32, 32), np.uint8)
    action_space = spaces.Discrete(2)

    def __init__(self, side=32, length=None):
        super().__init__()
        self.observation_space, self.fixed = spaces.Box(0, 255, (side, side), np.uint8), length
        self.episodes = []

    def observe(self):
        if self.count == 0:
            self.length = self.fixed or self.np_random.integers(1, 10)
            self.episodes.append([])
        picture = self.np_random.integers(256, size=self.observation_space.shape, dtype=np.uint8)
        self.episodes[-1].append(picture)
        return picture


class Lives(Counter):
    """Three lives of two steps, with a reward of 10 in each."""

    action_space = spaces.Discrete(2)

    def step(self, action):
        self.count += 1
        lost = self.count % 2 == 0
        return self.observe(), 10.0 * lost, self.count == 6, False, {"life_lost": lost}
