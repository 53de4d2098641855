"""Atari games as the DQN papers play them. Stacking frames is left to the agent."""

from typing import Any

import gymnasium
import numpy as np
from PIL import Image

from rlcanon.envs.wrappers import without_bookkeeping

SIDE, SCREEN_WIDTH, FRAME_RATE = 84, 160, 60
MOST_NO_OPS, USUAL_REPEAT = 30, 4
PATIENCE = 60  # steps
PAPERS = (2013, 2015)
_PLAY_AREA = (18 / 110, 102 / 110)  # of the 110 rows that the 2013 paper resizes to


def shrink(screen: np.ndarray, paper: int) -> np.ndarray:
    """A grey or RGB screen as 84x84 bytes of luminance."""
    top, bottom = (len(screen) * edge for edge in (_PLAY_AREA if paper == 2013 else (0, 1)))
    grey, area = Image.fromarray(screen).convert("L"), (0, top, SCREEN_WIDTH, bottom)
    return np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR, area))


class Atari(gymnasium.Wrapper):
    """Drives the emulator frame by frame, so the game's own frame skip is never added to this one.

    Rewards are the game's own and an episode is a whole game. Only the 2015 paper pools the last
    two frames and tells the learner of a lost life.
    """

    def __init__(self, env: gymnasium.Env, paper: int = 2015) -> None:
        game: Any = env.unwrapped
        if paper not in PAPERS:
            raise ValueError("its argument is the paper's year, 2013 or 2015")
        if not hasattr(game, "ale") or game.continuous:
            raise ValueError("it is for Atari games with discrete actions")
        if without_bookkeeping(env) is not game:
            raise ValueError(
                f"it must come before {type(without_bookkeeping(env)).__name__}, whose steps it "
                f"would skip. Give the plain game, and list your wrappers after atari:{paper}"
            )
        self._ale, self._paper, self._actions = game.ale, paper, game._action_set
        self._meanings, skip = game.get_action_meanings(), game._frameskip
        self._repeat = skip if isinstance(skip, int) and skip > 1 else USUAL_REPEAT
        longest = self._ale.getInt("max_num_frames_per_episode") // self._repeat
        super().__init__(gymnasium.wrappers.TimeLimit(env, longest) if longest else env)
        self.observation_space = gymnasium.spaces.Box(0, 255, (SIDE, SIDE), np.uint8)
        self.metadata = env.metadata | {"render_fps": FRAME_RATE / self._repeat}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.env.reset(seed=seed, options=options)
        no_op = self._ale.getLegalActionSet()[0]
        self._patience = PATIENCE if self._ale.lives() else 0
        return self._play(no_op, self.np_random.integers(1, MOST_NO_OPS + 1))[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        ale, lives = self._ale, self._ale.lives()
        # A game may wait for FIRE before each life, and a greedy policy may never press it.
        if self._patience == 1 and "FIRE" in self._meanings:
            action = self._meanings.index("FIRE")
        picture, reward = self._play(self._actions[action], self._repeat)
        lost, fired = ale.lives() < lives, "FIRE" in self._meanings[action]
        self._patience = PATIENCE if lost else 0 if fired else max(self._patience - 1, 0)
        info = {"life_lost": lost and self._paper == 2015}
        return picture, reward, ale.game_over(with_truncation=False), ale.game_truncated(), info

    def _play(self, action: Any, frames: Any) -> tuple[np.ndarray, float]:
        ale = self._ale
        reward = sum(ale.act(action) for _ in range(frames - 1))
        earlier = ale.getScreenGrayscale() if self._paper == 2015 else 0
        reward += ale.act(action)
        return shrink(np.maximum(earlier, ale.getScreenGrayscale()), self._paper), float(reward)
