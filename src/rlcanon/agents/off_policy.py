"""What the agents that learn continuous actions from replay share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rlcanon.agents import bonuses
from rlcanon.agents.on_policy import WALKERS
from rlcanon.agents.recipe import Parts
from rlcanon.agents.replaying import ReplaySettings, cadence, usual_capacity, usual_frames
from rlcanon.core.errors import require_memory
from rlcanon.core.settings import setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent

USUAL_FRAMES = 3
# What a paper's preset has in place of rlcanon's own scaling.
UNSCALED: dict[str, Any] = {"normalise_observations": False, "scale_rewards": False}
# The default presets' tuning for small tasks, for pictures, and for MuJoCo's walkers.
SMALL: dict[str, Any] = {"hidden": (64, 64), "batch_size": 64, "tau": 0.02}
# Only noise that lasts rocks the car far enough to find the flag.
MOUNTAINCAR: dict[str, Any] = SMALL | {
    "steps": 30_000,
    "warmup_steps": 5000,
    "exploration_noise": 0.2,
    "noise_reversion": 0.05,
    "eval_every": 2000,
}
PICTURES: dict[str, Any] = {
    "normalise_images": True,
    "batch_size": 32,
    "updates_per_step": 0.5,
    "learning_rate": 5e-4,
}
LUNAR_LANDER: dict[str, Any] = {
    "steps": 200_000,
    "hidden": (64, 64),
    "num_envs": 4,
    "workers": 0,
    "round_steps": 4,
    "eval_every": 10_000,
    "eval_episodes": 5,
}
MUJOCO_REACHER: dict[str, Any] = SMALL | {"steps": 20_000, "round_steps": 4, "discount": 0.95}
_LARGE = {"hidden": (256, 256), "batch_size": 256, "warmup_steps": 10_000, "steps": 1_000_000}
LOCOMOTION: dict[tuple[str, str], dict[str, Any]] = {("default", body): _LARGE for body in WALKERS}


@dataclass(frozen=True, kw_only=True)
class OffPolicySettings(ReplaySettings, bonuses.BonusSettings):
    """What TD3's first saved configs lack is unset by default, and then changes nothing."""

    tau: float = setting(0.005, "How far the targets move at each update", above=0, at_most=1)
    frames: int | None = setting(
        None,
        "Observations shown at once; by default 3 of a single picture, and otherwise 1",
        at_least=1,
        at_most=64,
    )
    normalise_images: bool | None = setting(None, "Subtract the mean image, and scale what is left")


@dataclass(frozen=True, kw_only=True)
class NoisySettings(OffPolicySettings):
    """Noise is measured in half-widths of the action's range."""

    exploration_noise: float = setting(0.1, "Deviation of each step's new noise", at_least=0)
    noise_reversion: float | None = setting(
        None, "The share of the noise that fades at each step; by default all", above=0, at_most=1
    )


@dataclass(frozen=True, kw_only=True)
class GreedySettings(NoisySettings):
    """Of DDPG and NAF, whose targets take the one best action."""

    saturation_penalty: float = setting(
        0.01, "The cost of an actor's output that lies where tanh is flat", at_least=0
    )
    n_step: int = setting(1, "Steps of real reward in a target", at_least=1, at_most=1000)


def assemble_greedy(settings: GreedySettings, parts: Parts, **fields: Any) -> "Agent":
    reversion = settings.noise_reversion or 1.0
    return assemble(settings, parts, 3, n_step=settings.n_step, noise_reversion=reversion, **fields)


def assemble(
    settings: OffPolicySettings,
    parts: Parts,
    passes: int,
    group: int = 1,
    album: bool = True,
    n_step: int = 1,
    **fields: Any,
) -> "Agent":
    """An update makes `passes` backward passes, and uses `group` batches.

    Without `album`, pictures stay in the ring and are not stacked unasked. The learner is given
    `fields`, and the number of `frames` that its networks see.
    """
    from rlcanon.core.features import Inputs
    from rlcanon.replay.album import large_pictures
    from rlcanon.replay.ordered import Transitions
    from rlcanon.replay.uniform import Replay
    from rlcanon.shapers.frames import StackFrames
    from rlcanon.shapers.normalise import NormaliseImages, ScaleRewards, observation_shapers
    from rlcanon.training.agent import Agent

    spec, single = parts.spec, Inputs.of(parts.spec.observations)
    frames = settings.frames or usual_frames(single, USUAL_FRAMES if album else 1)
    # Each hidden unit of each network is kept for the backward pass, beside its gradient.
    widths = 2 * frames * single.size + 2 * sum(settings.hidden)
    size = 4 * settings.batch_size * widths * passes
    require_memory("An update", size, "Lower --batch-size or --hidden.")

    apart = large_pictures(spec.observations) if album and parts.simulated else ()
    capacity, rows = settings.replay_size, group * settings.batch_size
    if album and not capacity:
        capacity = usual_capacity(spec.observations.parts, apart)
    source = Replay(capacity, rows)
    if apart or frames > 1 or n_step > 1:
        source = Transitions(
            capacity, rows, parts.copies, frames, settings.discount, n_step, apart=apart
        )
    rounds = cadence(settings, parts.copies, group)
    shapers = (
        *observation_shapers(settings, spec),
        *[NormaliseImages(single)] * bool(settings.normalise_images and single.has_pixels),
        *bonuses.shapers(settings, parts, rounds.size),
        *[ScaleRewards()] * settings.scale_rewards,
        *[StackFrames(single, frames)] * (frames > 1),
    )
    learner = parts.new_learner(settings, frames=frames, **fields)
    return Agent(spec, learner, source, shapers, rounds)
