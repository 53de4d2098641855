"""Do twin critics overestimate less than one? Noisy rewards give a critic something to exploit."""

import jax.numpy as jnp

from rlcanon.api.playing import evaluate
from rlcanon.core import keys
from rlcanon.core.records import Step
from rlcanon.envs.classic import Pendulum
from rlcanon.learners.optimising import row
from rlcanon.learners.td3 import mu, q
from rlcanon.studies.study import Claim, Study
from rlcanon.training.agent import Cadence
from rlcanon.training.compiled_collector import CompiledCollector
from rlcanon.training.launch import Run

STARTS = 1000
HORIZON = 1000  # far past the time limit, which the critics do not treat as an end
DISCOUNT = 0.99


def overestimation(run: Run) -> float:
    """The first critic's value of fresh starts, less the return that its actor really earns."""
    spec, policy, learned = run.agent.spec, run.last_policy.policy, run.state.learner
    world = CompiledCollector(Pendulum(), spec, HORIZON)  # the same task, less noise of mean zero
    key = keys.from_seed(2**31)
    copies = world.init(Cadence(copies=STARTS), policy, keys.child(key, 0))
    steps: Step = world.collect(copies, policy, HORIZON, keys.child(key, 1))[1]
    earned = DISCOUNT ** jnp.arange(HORIZON) @ steps.reward
    starts = row(steps.obs, 0).encoded(spec)
    believed = q(learned.critics.tree[0], starts, mu(learned.actor.tree, starts))
    return float((believed - earned).mean())


def measure(run: Run) -> dict[str, float]:
    played = evaluate(run.last_policy, "Pendulum-v1", episodes=100, seed=10_000)
    return {"overestimation": overestimation(run), "return": played.mean}


STUDY = Study(
    name="td3",
    title="TD3 on Pendulum with noisy rewards",
    shared={
        "agent": "td3",
        "env": "rlcanon/NoisyPendulum-v0",
        "steps": 200_000,
        "hidden": (64, 64),
        "batch_size": 64,
        "discount": DISCOUNT,
        # As in the paper, so that a critic's value is in the task's own units.
        "normalise_observations": False,
        "scale_rewards": False,
        "eval_episodes": 0,
    },
    arms={"twin critics": {"critics": 2}, "one critic": {"critics": 1}},
    measure=measure,
    claims=[
        Claim(
            "One critic overestimates more than twin critics do",
            "overestimation",
            greater="one critic",
            lesser="twin critics",
        ),
    ],
    seeds=10,
    quick={"steps": 5000},
    full={"steps": 1_000_000},
)
