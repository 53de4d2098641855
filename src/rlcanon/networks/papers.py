"""Where the catalogue's networks come from."""

from typing import NamedTuple


class Paper(NamedTuple):
    citation: str
    system: str
    domain: str
    arxiv: str = ""
    code: str = ""  # the framework, and its place on GitHub

    @property
    def link(self) -> str:
        return f"https://arxiv.org/abs/{self.arxiv}" if self.arxiv else ""


GENERAL = Paper("", "General networks", "any")
DQN_2013 = Paper("Mnih et al., 2013", "DQN, NIPS version", "Atari", "1312.5602")
DQN_2015 = Paper("Mnih et al., 2015", "DQN, Nature version", "Atari", code="Torch, deepmind/dqn")
A3C = Paper("Mnih et al., 2016", "A3C", "Atari, MuJoCo, Labyrinth, TORCS", "1602.01783")
DRQN = Paper("Hausknecht et al., 2015", "DRQN", "Atari", "1507.06527", "Caffe, mhauskn/dqn")
DARQN = Paper("Sorokin et al., 2015", "DARQN", "Atari", "1512.01693", "Torch, 5vision/DARQN")
DDPG = Paper(
    "Lillicrap et al., 2016",
    "DDPG",
    "MuJoCo, TORCS",
    "1509.02971",
    "Torch, iassael (a third party)",
)
NAF = Paper("Gu et al., 2016", "Normalised advantage functions", "MuJoCo", "1603.00748")
TRPO = Paper(
    "Schulman et al., 2015", "TRPO", "MuJoCo, Atari", "1502.05477", "Theano, joschu/modular_rl"
)
BENCHMARK = Paper(
    "Duan et al., 2016",
    "Continuous-control benchmark",
    "Box2D, MuJoCo",
    "1604.06778",
    "Theano, rll/rllab",
)
EMPOWERMENT = Paper(
    "Mohamed and Rezende, 2015",
    "Variational empowerment",
    "Rooms, lava, key, predator",
    "1509.08731",
)
MFEC = Paper(
    "Blundell et al., 2016", "Model-free episodic control", "Atari, Labyrinth", "1606.04460"
)
VIME = Paper("Houthooft et al., 2016", "VIME", "Box2D, MuJoCo", "1605.09674", "Theano, openai/vime")
GAIL = Paper("Ho and Ermon, 2016", "GAIL", "MuJoCo", "1606.03476", "Theano, openai/imitation")
VISUOMOTOR = Paper("Levine et al., 2015", "Visuomotor policy", "PR2 robot", "1504.00702")
E2C = Paper("Watter et al., 2015", "Embed to Control", "Classic tasks from pixels", "1506.07365")
DDM = Paper("Assael et al., 2015", "Deep dynamical models", "Pendulums from pixels", "1510.02173")
INTERACTIVE = Paper("Mordatch et al., 2015", "Interactive control", "MuJoCo")
MACE = Paper("Peng et al., 2016", "MACE", "BulletPhysics", code="Caffe, xbpeng/DeepTerrainRL")
ACTOR_MIMIC = Paper(
    "Parisotto et al., 2015", "Actor-Mimic", "Atari", "1511.06342", "Torch, eparisotto/ActorMimic"
)
PROGRESSIVE = Paper(
    "Rusu et al., 2016", "Progressive networks", "Atari, Labyrinth, MuJoCo, Jaco arm", "1606.04671"
)
PREDICTION = Paper(
    "Oh et al., 2015",
    "Action-conditional prediction",
    "Atari",
    "1507.08750",
    "Caffe, junhyukoh/nips2015-action-conditional-video-prediction",
)
MODEL_BONUS = Paper("Stadie et al., 2015", "Incentivizing exploration", "Atari", "1507.00814")
MAZEBASE = Paper(
    "Sukhbaatar et al., 2015",
    "MazeBase",
    "MazeBase, StarCraft",
    "1511.07401",
    "Torch, facebookarchive/MazeBase",
)
DSR = Paper(
    "Kulkarni et al., 2016",
    "Deep successor representation",
    "MazeBase, ViZDoom",
    "1606.02396",
    "Torch, Ardavans/DSR",
)
SLATE = Paper("Sunehag et al., 2015", "Slate-MDP", "Recommendation", "1512.01124")
TD3 = Paper("Fujimoto et al., 2018", "TD3", "MuJoCo", "1802.09477", "PyTorch, sfujim/TD3")
N_TUPLE = Paper("Szubert and Jaskowski, 2014", "N-tuple network for 2048", "2048")
GAME_2048 = Paper(
    "Samir, 2016", "DRQN for 2048", "2048", code="TensorFlow, Mostafa-Samir/2048-RL-DRQN"
)
