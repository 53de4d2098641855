"""Does recurrence allow a smaller network in 2048? The board hides nothing, so it need not."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from rlcanon.api.playing import evaluate
from rlcanon.core import keys
from rlcanon.envs.game2048 import Game2048
from rlcanon.studies.measures import FRESH_SEED
from rlcanon.studies.study import Claim, Study
from rlcanon.training.launch import Run

GAMES, MOVES = 1000, 5_000_000
Q_LEARNING = {"agent": "drqn", "decay_steps": MOVES}


def measure(run: Run) -> dict[str, float]:
    played = evaluate(run.last_policy, episodes=GAMES, seed=FRESH_SEED)
    return {"score": played.mean, "share with the 2048 tile": played.reached["tile 2048"]}


def untrained(greedy: bool, seed: int) -> dict[str, float]:
    """Takes the first legal move of most points, or else any legal move."""
    game = Game2048()

    def move(now: tuple) -> tuple:
        board, score, key = now
        luck = jax.random.uniform(keys.philox(keys.child(key, 0)), (4,))
        worths = jnp.where(game.legal(board), game.afterstates(board)[1] if greedy else luck, -1)
        board, points, _ = game.step(board, worths.argmax(), keys.child(key, 1))
        return board, score + points, keys.following(key)

    def play(key: jax.Array) -> tuple:
        start = game.reset(keys.child(key, 0)), jnp.float32(0), keys.child(key, 1)
        return jax.lax.while_loop(lambda now: game.legal(now[0]).any(), move, start)

    boards, scores, _ = jax.vmap(play)(keys.child(keys.from_seed(seed), np.arange(GAMES)))
    reached = boards.max((1, 2)) >= 11
    return {"score": float(scores.mean()), "share with the 2048 tile": float(reached.mean())}


STUDY = Study(
    name="2048",
    title="2048 after equal numbers of moves",
    shared={"env": "rlcanon/2048-v0", "steps": MOVES, "eval_episodes": 0},
    arms={
        # 81,333 weights each, then 21,513, then 81,397.
        "recurrent": Q_LEARNING | {"network": "pairs-lstm", "hidden": (256, 64, 32)},
        "feed-forward": Q_LEARNING | {"network": "pairs", "hidden": (256, 112)},
        "small recurrent": Q_LEARNING | {"network": "pairs-lstm", "hidden": (64, 32, 20)},
        "afterstates": {"agent": "afterstate-td", "network": "pairs", "hidden": (256, 114)},
    },
    baselines={
        "greedy": functools.partial(untrained, True),
        "random": functools.partial(untrained, False),
    },
    measure=measure,
    claims=[
        Claim("Recurrence scores more at equal weights", "score", "recurrent", "feed-forward"),
        Claim(
            "Recurrence with a quarter of the weights is at most 1,000 behind",
            "score",
            greater="small recurrent",
            lesser="feed-forward",
            margin=-1000,
        ),
        Claim("Afterstates score more than Q-values", "score", "afterstates", "feed-forward"),
        Claim("The recurrent Q-network beats greedy play", "score", "recurrent", "greedy"),
    ],
    quick={"steps": 100_000},
)
