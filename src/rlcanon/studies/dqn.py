"""The Nature paper's ablation: replay and the target network, each with and without the other."""

from rlcanon.studies.measures import final_return, lifetime_return
from rlcanon.studies.study import Claim, Study

BATCH = 32
NO_REPLAY, NO_TARGET = {"replay_size": BATCH}, {"target_period": 0}

STUDY = Study(
    name="dqn",
    title="DQN on Catch, from pixels",
    shared={
        "agent": "dqn",
        "env": "rlcanon/Catch-v0",
        "steps": 20_000,
        "batch_size": BATCH,
        "eval_every": 1000,
        # The 2015 rule, with nothing that came later.
        "clip_error": True,
        "double": False,
        "dueling": False,
        "prioritised": False,
        "n_step": 1,
    },
    arms={
        "both": {},
        "replay only": NO_TARGET,
        "target only": NO_REPLAY,
        "neither": NO_REPLAY | NO_TARGET,
    },
    measure=lambda run: {
        "lifetime return": lifetime_return(run),
        "final return": final_return(run),
    },
    claims=[
        Claim("Replay helps, with a target network", "lifetime return", "both", "target only"),
        Claim("Replay helps, without one", "lifetime return", "replay only", "neither"),
        Claim("A target network helps, with replay", "lifetime return", "both", "replay only"),
        Claim("A target network helps, without it", "lifetime return", "target only", "neither"),
    ],
    quick={"steps": 2000},
    full={"steps": 200_000},
)
