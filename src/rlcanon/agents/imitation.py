"""GAIL, which is TRPO on a learned reward, and cloning. Their settings and presets."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from rlcanon.agents import trpo
from rlcanon.agents.on_policy import WALKERS
from rlcanon.agents.recipe import PIXELS, Parts, Recipe
from rlcanon.agents.replaying import usual_frames
from rlcanon.core.errors import UsageError, require_memory
from rlcanon.core.settings import Settings, setting

if TYPE_CHECKING:
    import numpy as np

    from rlcanon.replay.demonstrations import Demonstrations
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class ImitationSettings(Settings):
    demos: tuple[str, ...] | None = setting(
        None, "A file from `rlcanon record`, an .npz or a Minari dataset; may be repeated"
    )
    demo_episodes: int | None = setting(None, "Use only the first so many episodes", at_least=1)
    thin: int = setting(1, "Use only one step in so many, from a random offset", at_least=1)


@dataclass(frozen=True, kw_only=True)
class GAILSettings(trpo.TRPOSettings, ImitationSettings):
    imitation_reward: Literal["auto", "surviving", "finishing"] = setting(
        "auto", "-log(1 - D) for surviving, or log D; auto goes by whose episodes terminate sooner"
    )
    discriminator_learning_rate: float = setting(1e-3, "Adam's step size for D", at_least=0)
    discriminator_updates: int = setting(5, "Its updates in each round", at_least=1, at_most=10**4)
    discriminator_batch_size: int = setting(128, "Pairs of each side in one", at_least=1)
    gradient_penalty: float = setting(0.1, "The cost of the slope of D's logit", at_least=0)


@dataclass(frozen=True, kw_only=True)
class CloningSettings(ImitationSettings):
    learning_rate: float = setting(1e-3, "The optimiser's step size", above=0)
    batch_size: int = setting(128, "Examples in an update", at_least=1)
    updates_per_step: int = setting(
        20, "Updates for each step, which only shows how it is doing", at_least=1, at_most=10**5
    )
    held_out: float = setting(
        0.1, "The share of examples that chooses among the updates", at_least=0, at_most=0.9
    )
    frames: int | None = setting(
        None,
        "Observations shown at once; by default 4 of a single picture, and otherwise 1",
        at_least=1,
        at_most=64,
    )


def demonstrations(
    settings: ImitationSettings, parts: Parts
) -> "tuple[Demonstrations, np.ndarray]":
    """With the rows that thinning leaves."""
    from rlcanon.replay import datasets, demonstrations

    if not (names := settings.demos):
        raise UsageError(
            "Imitation needs --demos: a file from `rlcanon record --model MODEL`, an .npz of "
            "observations and actions, or a Minari dataset."
        )

    def copy(path: Any) -> None:
        shown = demonstrations.Demonstrations.joined([datasets.read(n, parts.spec) for n in names])
        shown = shown.first(settings.demo_episodes) if settings.demo_episodes else shown
        demonstrations.write(path, shown, parts.spec)

    shown = datasets.read(parts.borrowed.file("demos", copy, ".npz"), parts.spec)
    return shown, shown.thinned(settings.thin, settings.seed)


def assemble_gail(settings: GAILSettings, parts: Parts) -> "Agent":
    from rlcanon.learners.examples import Examples
    from rlcanon.shapers.gail import Adversary
    from rlcanon.training.plan import LONGEST_TRIAL

    shown, rows = demonstrations(settings, parts)
    adversary = Adversary(
        settings.imitation_reward,
        settings.discriminator_updates,
        settings.discriminator_batch_size,
        Examples.of(shown, rows, parts.spec),
        float(shown.termination_rate(parts.time_limit(settings) or LONGEST_TRIAL)),
        settings.discriminator_learning_rate,
        settings.gradient_penalty or None,
    )
    agent = trpo.assemble(settings, parts)
    return dataclasses.replace(agent, shapers=(adversary, *agent.shapers), seeks_reward=False)


def assemble_cloning(settings: CloningSettings, parts: Parts) -> "Agent":
    import numpy as np

    from rlcanon.core.contracts import Source
    from rlcanon.core.features import Inputs
    from rlcanon.learners.examples import Examples
    from rlcanon.training.agent import Agent, Cadence

    single, (shown, rows) = Inputs.of(parts.spec.observations), demonstrations(settings, parts)
    frames = settings.frames or usual_frames(single, 4)
    size = 4 * settings.batch_size * (10 * frames * single.size + 4 * sum(settings.hidden))
    require_memory("An update", size, "Lower --batch-size or --hidden.")
    rows = np.random.default_rng(settings.seed).permutation(rows)
    held_out, examples = (
        Examples.of(shown, some, parts.spec, frames) if len(some) else None
        for some in np.split(rows, [int(settings.held_out * len(rows))])
    )
    learner = parts.new_learner(settings, examples=examples, held_out=held_out, frames=frames)
    return Agent(parts.spec, learner, Source(), (), Cadence(parts.copies, 1), seeks_reward=False)


_HOME = {"demos": ("pretrained/pendulum-demos",)}
_TRPO = trpo.TRPO
_WALKER = {"steps": 500_000, "discriminator_updates": 20}
_PAPER: dict[str, Any] = {
    "steps": 300 * 5000,
    "batch_size": 5000,
    "network": "gail",
    "baseline_network": "gail-value",
    "discount": 0.995,
    "gae_lambda": 0.97,
    "damping": 0.1,
    "discriminator_learning_rate": 0.01,
    "discriminator_updates": 1,
    "discriminator_batch_size": 50_000,
    "gradient_penalty": 0,
}

GAIL = dataclasses.replace(
    _TRPO,
    name="gail",
    summary="Generative adversarial imitation learning (Ho and Ermon, 2016)",
    home="Pendulum-v1",
    settings=GAILSettings,
    assemble=assemble_gail,
    particular=True,
    presets={
        "default": _TRPO.presets["default"] | {"steps": 500_000, "max_kl": 0.01},
        "paper": _PAPER,
    },
    tuned={
        ("default", PIXELS): _TRPO.tuned["default", PIXELS],
        ("default", "Pendulum-v1"): _HOME,
        ("paper", "Pendulum-v1"): _HOME,
        **{("default", body): _TRPO.tuned["default", body] | _WALKER for body in WALKERS},
        **{("paper", body): {"steps": 500 * 50_000, "batch_size": 50_000} for body in WALKERS},
    },
)
BC = Recipe(
    name="bc",
    summary="Behavioural cloning",
    home="Pendulum-v1",
    settings=CloningSettings,
    learner="rlcanon.learners.cloning:Cloning",
    assemble=assemble_cloning,
    particular=True,
    presets={
        "default": {"steps": 500, "hidden": (128, 128), "eval_every": 0},
        "paper": {"steps": 1000, "network": "gail", "held_out": 0.3, "eval_every": 0},
    },
    tuned={
        ("default", PIXELS): {"hidden": (256,), "batch_size": 32, "steps": 200},
        **{(preset, "Pendulum-v1"): _HOME for preset in ("default", "paper")},
    },
)
