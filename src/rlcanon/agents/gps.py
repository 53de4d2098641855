"""Guided policy search: its settings, presets and parts. The rule is in learners/gps.py."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rlcanon.agents.recipe import Parts, Recipe
from rlcanon.core.errors import UsageError, require_memory
from rlcanon.core.settings import Settings, flag, setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class GPSSettings(Settings):
    """A round is `samples` trials from each of the `conditions`."""

    conditions: int = setting(64, "Starts, each with its own controller", at_least=1)
    samples: int = setting(3, "Trials of each controller in a round", at_least=2)
    exploration_noise: float = setting(0.3, "The first controllers' deviation", above=0)
    max_kl: float = setting(1.0, "How far a controller may move in a round, each step", above=0)
    components: int = setting(16, "Gaussians in the prior of the fits", at_least=1, at_most=1000)
    penalty: float = setting(0.01, "nu at first: the weight of the KL to the network", above=0)
    dual_rate: float = setting(0.1, "alpha, the step of the multipliers", at_least=0)
    pretraining_rounds: int = setting(
        4, "Rounds in which controllers go alone, and vision learns the state", at_least=0
    )
    end_to_end: bool = setting(True, "Let the convolutions learn from the controllers too")
    alternations: int = setting(2, "Of network and controllers, in a round", at_least=1)
    updates: int = setting(600, "Of the network, in an alternation", at_least=1)
    batch_size: int = setting(32, "Observations in an update", at_least=1)
    learning_rate: float = setting(3e-3, "The optimiser's step size", above=0)

    def remarks(self, copies: int) -> list[str]:
        return [f"The network learns to act only after {self.pretraining_rounds} rounds."]


def assemble(settings: GPSSettings, parts: Parts) -> "Agent":
    import jax

    from rlcanon.core.contracts import Source
    from rlcanon.core.features import Inputs
    from rlcanon.envs.instrumented import full_state, residuals_of
    from rlcanon.shapers.normalise import NormaliseImages, observation_shapers
    from rlcanon.training.agent import Agent, Cadence

    spec, env, inputs = parts.spec, parts.env, Inputs.of(parts.spec.observations)
    residuals = residuals_of(env.env if parts.simulated else env)
    horizon = parts.time_limit(settings)
    if horizon is None:
        raise UsageError("gps needs trials of a fixed length. Give --max-steps.")
    trials = settings.conditions * settings.samples
    unit, amount = settings.budget
    alone = (
        settings.pretraining_rounds * trials * {"steps": horizon, "max_episodes": 1}.get(unit, 0)
    )
    if amount <= alone:
        raise UsageError(
            f"Pre-training takes {alone:,} {unit.removeprefix('max_')}, so the network would never "
            f"learn to act. Raise {flag(unit)}, or lower --pretraining-rounds."
        )
    if len({image[:2] for image in inputs.images}) != 1:
        raise UsageError(
            f"gps learns from pictures of one size, and this environment shows "
            f"{spec.observations.space}."
        )
    if parts.simulated:
        state = full_state(env.env)
        if trials % parts.copies:
            raise UsageError(f"--num-envs must divide the {trials:,} trials of a round.")
    else:
        state = jax.eval_shape(lambda: env.full_state(env.reset(jax.random.PRNGKey(0))))
    _check_cost(residuals, state, spec.actions.size)
    size = state.shape[0]
    numbers = 4 * inputs.size + (2 * size + spec.actions.size) * (size + 3 * settings.components)
    require_memory("A round", 4 * trials * horizon * numbers, "Lower --conditions or --samples.")

    learner = parts.new_learner(settings, residuals=residuals, state_size=size, horizon=horizon)
    shapers = (*observation_shapers(settings, spec), NormaliseImages(inputs))
    cadence = Cadence(parts.copies, horizon, starts=settings.conditions, trials=trials)
    return Agent(spec, learner, Source(), shapers, cadence)


def _check_cost(residuals: Any, state: Any, actions: int) -> None:
    import jax
    import numpy as np

    try:
        found = jax.eval_shape(residuals, state, np.zeros(actions, np.float32))
    except jax.errors.JAXTypeError as error:
        raise UsageError(
            f"residuals is differentiated, so it must use jax.numpy. JAX says: {error}"
        ) from None
    if np.ndim(state) != 1 or getattr(found, "ndim", None) != 1:
        raise UsageError("full_state and residuals must each give one array with one axis.")


_PUSHER = "rlcanon/CameraPusher-v0"

GPS = Recipe(
    name="gps",
    summary="Guided policy search: controllers teach a camera policy (Levine and others, 2015)",
    home="rlcanon/CameraReacher-v0",
    settings=GPSSettings,
    learner="rlcanon.learners.gps:GPS",
    assemble=assemble,
    actions=("continuous",),
    particular=True,
    networks=("keypoints",) * 3,
    architecture="rlcanon.networks.visuomotor:Visuomotor",
    presets={
        "default": {"max_episodes": 1536, "hidden": (40, 40)},
        "paper": {
            "max_episodes": 855,
            "network": "visuomotor",
            "conditions": 9,
            "samples": 5,
            "components": 20,
            "pretraining_rounds": 15,
            "alternations": 4,
            "updates": 5000,
            "batch_size": 25,
            "learning_rate": 1e-3,
        },
    },
    tuned={
        ("default", _PUSHER): {
            "max_episodes": 480,
            "conditions": 12,
            "samples": 4,
            "pretraining_rounds": 7,
        }
    },
)
