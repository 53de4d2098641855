"""Can memory stand in for a stack of frames, when half of all frames are blank?"""

from rlcanon.studies.measures import final_return, lifetime_return
from rlcanon.studies.study import Claim, Study

STUDY = Study(
    name="drqn",
    title="Memory against stacked frames on flickering Catch",
    shared={
        "env": "rlcanon/FlickeringCatch-v0",
        "steps": 80_000,
        "eval_every": 4000,
        "discount": 0.9,
        "learning_rate_share": 0.1,
        "decay_steps": 80_000,
        "exploration_steps": 10_000,
        "final_epsilon": 0.1,
    },
    arms={
        "DRQN": {"agent": "drqn"},
        "DQN, 1 frame": {"agent": "dqn", "frames": 1},
        "DQN, 4 frames": {"agent": "dqn", "frames": 4},
    },
    measure=lambda run: {
        "final return": final_return(run),
        "lifetime return": lifetime_return(run),
    },
    claims=[
        Claim("DRQN beats DQN on single frames", "final return", "DRQN", "DQN, 1 frame"),
        Claim(
            "DRQN is at most 0.1 behind DQN on four frames",
            "final return",
            greater="DRQN",
            lesser="DQN, 4 frames",
            margin=-0.1,
        ),
    ],
    quick={"steps": 2000},
    full={"steps": 1_000_000, "decay_steps": 1_000_000},
)
