"""Progressive networks: settings and presets. The rule is in learners/policy/progressive.py."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from rlcanon.agents import a3c, inheriting, on_policy
from rlcanon.agents.on_policy import CATCHES, COPIES, WALKERS
from rlcanon.agents.recipe import ATARI, PIXELS, Parts, Recipe
from rlcanon.core.errors import UsageError
from rlcanon.core.settings import setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class ProgressiveSettings(a3c.A3CSettings):
    from_: str | None = setting(
        None, "A model of this agent, whose columns are frozen and added to"
    )
    transfer: Literal["column", "random-column", "fine-tune", "head"] = setting(
        "column", "A new column; or the controls: one beside untrained ones, or retraining the last"
    )
    lateral_scale: float = setting(1.0, "The first weight of the earlier columns", at_least=0)


def assemble(settings: ProgressiveSettings, parts: Parts) -> "Agent":
    import jax

    from rlcanon.core import keys
    from rlcanon.networks.progressive import ProgressiveTwoColumns
    from rlcanon.policies.kinds import layers
    from rlcanon.policies.multitask import Columns

    source, inputs = None, on_policy.inputs_of(settings, parts)[0]
    if settings.from_ is not None:
        model = inheriting.source_of(settings, parts)
        if not isinstance(core := layers(model.policy)[-1], Columns):
            raise UsageError(
                f"{settings.from_} is a model of {model.origin.agent}, which has no columns. Train "
                "the first with `rlcanon train progressive`."
            )
        source = core.network
        if settings.transfer == "random-column":
            source = jax.jit(
                lambda network: network.untrained(inputs, keys.from_seed(settings.seed, 9))
            )(source)
    elif settings.transfer != "column" or parts.network.network is ProgressiveTwoColumns:
        raise UsageError("An earlier column comes from a trained model. Name it with --from.")
    unscaled = dataclasses.replace(settings, normalise_images=False, normalise_observations=False)
    own = {name: getattr(settings, name) for name in ("normalise_images", "normalise_observations")}
    rounds = on_policy.cadence(settings, parts.copies, settings.batch_size)
    return on_policy.assemble(unscaled, parts, rounds, source=source, **own)


def tasks(settings: ProgressiveSettings, borrowed: Any) -> list[Any]:
    """One for each column."""
    earlier = borrowed.policy("from", settings.from_).origin.tasks if settings.from_ else []
    return [*(earlier[:-1] if settings.transfer in ("fine-tune", "head") else earlier), None]


_A3C = a3c.A3C
_PAPER: dict[str, Any] = (
    a3c.PAPERS_ACTOR_CRITIC
    | on_policy.falling(40_000_000, share=0)
    | {"actors": 16, "entropy_weight": 1e-3, "learning_rate": 5e-4, "lateral_scale": 0.1}
)

PROGRESSIVE = Recipe(
    name="progressive",
    summary="A3C with a frozen column for each earlier task (Rusu and others, 2016)",
    home="rlcanon/Catch-v0",
    settings=ProgressiveSettings,
    learner="rlcanon.learners.policy.progressive:ProgressiveA3C",
    assemble=assemble,
    inherits=inheriting.network_settings,
    tasks=tasks,
    architecture="rlcanon.networks.progressive:Progressive",
    networks=("columns", "columns", "columns"),
    copies=COPIES,
    presets={"default": _A3C.presets["default"], "paper": _PAPER},
    tuned={
        ("default", PIXELS): _A3C.tuned["default", PIXELS],
        ("default", ATARI): a3c.GAMES | {"network": "progressive"},
        **{("default", game): {"network": "progressive", "steps": 100_000} for game in CATCHES},
        **{("default", body): _A3C.tuned["default", body] for body in WALKERS},
        ("paper", PIXELS): {"network": "progressive"},
        ("paper", ATARI): a3c.PAPERS_GAMES,
    },
)
