"""DQN with a predictor of frames, which steers its exploration. See shapers/foresight.py."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rlcanon.agents import dqn, q_learning
from rlcanon.agents.recipe import ATARI, PIXELS, Parts, Recipe
from rlcanon.core import usercode
from rlcanon.core.errors import UsageError, require_memory, unknown
from rlcanon.core.settings import convert, flag, setting, spell
from rlcanon.networks import NETWORKS

if TYPE_CHECKING:
    from rlcanon.agents.borrowed import Borrowed
    from rlcanon.core.contracts import Shaper
    from rlcanon.networks.blueprint import Blueprint
    from rlcanon.policies.forecasting import Design, Forecaster
    from rlcanon.shapers.foresight import Phase
    from rlcanon.training.agent import Agent

MOST_ACTIONS = 256  # that exploration weighs
_PHASES = ("prediction_steps", "predictor_batch_size", "predictor_updates", "predictor_rate")
_Q_HIDDEN = (256,)


@dataclass(frozen=True, kw_only=True)
class ActionConditionalSettings(dqn.DQNSettings):
    """`network` and `hidden` are the predictor's."""

    from_: str | None = setting(None, "A saved model of this agent, whose predictor is kept fixed")
    q_network: str | None = setting(None, "The DQN's network, from the catalogue")
    q_hidden: tuple[int, ...] | None = setting(
        None, "Its hidden widths, if it does not fix its own; by default 256", at_least=1
    )
    context_frames: int | None = setting(
        None,
        "Frames seen before predicting; by default 4, and 11 for action-conditional-lstm",
        at_least=1,
        at_most=64,
    )
    use_actions: bool = setting(True, "Tell the predictor the actions")
    prediction_steps: tuple[int, ...] = setting(
        (1, 3, 5), "The curriculum: steps predicted in each phase", at_least=1, at_most=100
    )
    predictor_updates: tuple[int, ...] = setting(
        (1500, 1000, 1500),
        "In each phase. One goes with each of the DQN's",
        at_least=1,
        at_most=1e8,
    )
    predictor_batch_size: tuple[int, ...] = setting(
        (32, 8, 8), "Clips in an update, in each phase", at_least=1
    )
    predictor_rate: tuple[float, ...] = setting(
        (1e-3, 1e-3, 1e-3), "Adam's step size, in each phase", above=0
    )
    predictor_rate_share: float = setting(
        0.0, "The share of it that is left after it falls, in the last phase", at_least=0, at_most=1
    )
    informed: bool = setting(True, "Once the predictor is fixed, explore with it, not at random")
    trajectory_memory: int = setting(
        20, "Recent frames with which a prediction is compared", at_least=1, at_most=10_000
    )
    kernel_threshold: float = setting(
        50.0, "The squared difference, in levels of 255, at which a pixel differs", at_least=0
    )
    kernel_bandwidth: float = setting(
        100.0, "Differing pixels that make two frames e times less alike", above=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        phases = len(self.prediction_steps)
        for name in _PHASES:
            if not phases or len(getattr(self, name)) != phases:
                raise UsageError(
                    f"{', '.join(map(flag, _PHASES))} each need one value for every phase, and "
                    f"have {', '.join(str(len(getattr(self, each))) for each in _PHASES)}."
                )

    @property
    def predictor_steps(self) -> int:
        """About when the predictor's last phase ends."""
        if self.from_ is not None:
            return 0
        return self.warmup_steps + round(sum(self.predictor_updates) / self.updates_per_step)

    def remarks(self, copies: int) -> list[str]:
        if (self.steps or math.inf) >= self.predictor_steps:
            return []
        return [
            f"This budget ends before the predictor is trained, at step {self.predictor_steps:,}, "
            "so exploration stays uniform; see --predictor-updates."
        ]


def assemble(settings: ActionConditionalSettings, parts: Parts) -> "Agent":
    from rlcanon.replay.clips import Filming
    from rlcanon.replay.ordered import Transitions
    from rlcanon.shapers.foresight import BorrowedForesight, Foresight

    design, drawing = _design(settings, parts), dqn.drawing(settings)
    steering: dict[str, Any] = {
        "memory": settings.trajectory_memory if settings.informed else None,
        "threshold": settings.kernel_threshold,
        "bandwidth": settings.kernel_bandwidth,
    }
    if settings.informed:
        frames = settings.trajectory_memory + math.prod(design.actions.counts)
        size = 4 * parts.copies * frames * math.prod(design.image)
        require_memory("Informed exploration", size, "Lower --trajectory-memory or --num-envs.")
    shaper: Shaper
    if learns := settings.from_ is None:
        clips, horizon = max(settings.predictor_batch_size), max(settings.prediction_steps)
        drawing |= {"clips": clips, "context": design.context, "horizon": horizon}
        # A frame's feature maps and their gradients take some forty times its own room.
        size = 4 * 40 * clips * (design.context + horizon) * math.prod(design.image)
        require_memory("The predictor's update", size, "Lower --predictor-batch-size.")
        shaper = Foresight(spec=parts.spec, design=design, phases=_phases(settings), **steering)
    else:
        shaper = BorrowedForesight(borrowed=_borrowed(settings, parts), **steering)

    agent = q_learning.assemble(
        dataclasses.replace(settings, hidden=settings.q_hidden or _Q_HIDDEN),
        dataclasses.replace(parts, network=_q_network(settings, parts)),
        Filming if learns else Transitions,
        **drawing,
    )
    learner: Any = agent.learner
    rounds = math.ceil(sum(settings.predictor_updates) / agent.cadence.updates)
    return dataclasses.replace(
        agent,
        learner=dataclasses.replace(learner, telling=settings.informed),
        shapers=(shaper, *agent.shapers),
        whole_from=(agent.cadence.warmup_rounds + rounds) * agent.cadence.size * learns,
    )


def _phases(settings: ActionConditionalSettings) -> "tuple[Phase, ...]":
    from rlcanon.shapers.foresight import Phase

    shares = [1.0] * (len(settings.prediction_steps) - 1) + [settings.predictor_rate_share]
    return tuple(map(Phase, *(getattr(settings, name) for name in _PHASES), shares))


def _design(settings: ActionConditionalSettings, parts: Parts) -> "Design":
    from rlcanon.core.features import Inputs
    from rlcanon.networks.blueprint import taken_by
    from rlcanon.policies.forecasting import Design

    observations, actions = parts.spec.observations, parts.spec.actions
    if [part.kind for part in observations.parts] != ["image"]:
        raise UsageError(
            f"action-conditional predicts pictures, so an observation must be one image, and these "
            f"are in {observations.space}. `--wrapper camera` shows what an environment draws."
        )
    choices: Any = actions
    if settings.informed and (count := math.prod(choices.counts)) > MOST_ACTIONS:
        raise UsageError(
            f"Informed exploration weighs up to {MOST_ACTIONS} actions, and {actions.space} has "
            f"{count:,}. Use --no-informed."
        )
    kind: Any = parts.network.network
    (image,) = Inputs.of(observations).images
    context = settings.context_frames or kind.context
    options = parts.network.options + taken_by(kind, {"frames": context})
    network = dataclasses.replace(parts.network, options=options, dueling=False)
    return Design(network, image, choices, context, settings.use_actions)


def _q_network(settings: ActionConditionalSettings, parts: Parts) -> "Blueprint":
    from rlcanon.core.features import Inputs
    from rlcanon.networks.blueprint import Blueprint

    name = settings.q_network or ("cnn" if Inputs.of(parts.spec.observations).has_pixels else "mlp")
    if name not in NETWORKS:
        raise unknown("--q-network", name, NETWORKS)
    options: dict[str, Any] = {
        "hidden": settings.q_hidden or _Q_HIDDEN,
        "activation": settings.activation,
    }
    network = Blueprint.of(name, dueling=settings.dueling, continuous=False, **options)
    if network.network.recurrent:
        raise UsageError(f"DQN cannot train {name}, which has memory. Choose another --q-network.")
    if settings.q_hidden and "hidden" not in dict(network.options):
        raise UsageError(
            f"The network {name} fixes its own layers. Leave out --q-hidden, or add --q-network."
        )
    return network


def _borrowed(settings: Any, parts: Parts) -> "Forecaster":
    from rlcanon.policies import file as policy_file

    path = parts.borrowed.policy_file("from", settings.from_)
    source: Any = policy_file.load(path, parts.network.network)
    theirs, ours = source.spec, parts.spec
    if (theirs.observations, theirs.actions) != (ours.observations, ours.actions):
        raise UsageError(f"{settings.from_} has {theirs}, and this task has {ours}.")
    return source.policy.forecaster


def inherited(settings: Any, given: Mapping[str, Any], borrowed: "Borrowed") -> dict[str, Any]:
    """With --from, the predictor is as it was."""
    from rlcanon.core import files
    from rlcanon.policies import file as policy_file

    if settings.from_ is None:
        return {}
    saved = files.read_header(borrowed.policy_file("from", settings.from_), policy_file.KIND)
    described = saved["policy"]
    if described["kind"] != "foreseeing":
        agent = saved["origin"]["agent"]
        raise UsageError(f"--from needs a predictor, and {settings.from_} is a model of {agent}.")
    name = described["network"]
    taken = {"context_frames": described["context"], "use_actions": described["uses_actions"]}
    taken |= {"hidden": tuple(described["with"]["hidden"])} if "hidden" in described["with"] else {}
    taken |= {} if usercode.is_reference(name) else {"network": name}
    for key in sorted(given.keys() & taken.keys()):
        if convert(type(settings), key, given[key]) != taken[key]:
            raise UsageError(
                f"{settings.from_} has {flag(key)} {spell(taken[key])}, and its predictor stays as "
                "it is. Leave that out."
            )
    return (
        taken if "network" in taken else taken | {"network": borrowed.named(name, settings.from_)}
    )


_DQN = dqn.DQN
# Actions stay mostly random while the predictor learns, so that it sees what each of them does.
_DEFAULT: dict[str, Any] = (_DQN.presets["default"] | _DQN.tuned["default", PIXELS]) | {
    "steps": 60_000,
    "warmup_steps": 2000,
    "exploration_steps": 30_000,
}
_CROSSING: dict[str, Any] = {
    "steps": 40_000,
    "q_network": "dqn-2013",
    "frames": 1,
    "num_envs": 4,
    "replay_size": 20_000,
    "decay_steps": 40_000,
    "eval_every": 4000,
    "kernel_threshold": 1000,
}
_ATARI: dict[str, Any] = _DQN.tuned["default", ATARI] | {
    "network": "predictor",
    "q_network": "dqn-2015",
    "exploration_steps": 1_000_000,
    "predictor_updates": (30_000, 20_000, 20_000),
    "predictor_rate": (1e-3, 3e-4, 3e-4),
}
_PAPER: dict[str, Any] = _DQN.presets["paper"] | {
    "hidden": (256,),
    "predictor_updates": (1_500_000, 1_000_000, 1_000_000),
    "predictor_rate": (1e-4, 1e-5, 1e-5),
    "predictor_rate_share": 1,
}
_PAPER_ATARI = {"network": "action-conditional", "q_network": "dqn-2015", "replay_size": 1_000_000}

ACTION_CONDITIONAL = Recipe(
    name="action-conditional",
    summary="DQN that explores by predicting the next frame (Oh and others, 2015)",
    home="rlcanon/Crossing-v0",
    settings=ActionConditionalSettings,
    inherits=inherited,
    learner=_DQN.learner,
    assemble=assemble,
    actions=("discrete",),
    particular=True,
    networks=("predictor",) * 3,
    architecture="rlcanon.networks.action_conditional:Predictor",
    presets={"default": _DEFAULT, "paper": _PAPER},
    tuned={
        ("default", ATARI): _ATARI,
        ("default", "rlcanon/Crossing-v0"): _CROSSING,
        ("paper", ATARI): _PAPER_ATARI,
    },
)
