"""Actor-Mimic: settings, presets and the teachers' games. The rule is in learners/mimic.py."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rlcanon.agents.recipe import ATARI, PIXELS, Parts, Recipe
from rlcanon.agents.replaying import cadence, usual_capacity, usual_frames
from rlcanon.core import usercode
from rlcanon.core.errors import UsageError, require_memory
from rlcanon.core.settings import Settings, setting
from rlcanon.envs import wrappers
from rlcanon.envs.choice import EnvChoice, check_arguments, parse_arguments

if TYPE_CHECKING:
    from rlcanon.agents.borrowed import Borrowed
    from rlcanon.envs.task import Task
    from rlcanon.policies.trained import TrainedPolicy
    from rlcanon.training.agent import Agent

SHIPPED = tuple(f"pretrained/{game}" for game in ("catch", "crossing", "forage"))


@dataclass(frozen=True, kw_only=True)
class MimicSettings(Settings):
    teacher: tuple[str, ...] = setting(
        SHIPPED, "A saved model, played on its own environment; repeat it for each"
    )
    temperature: float = setting(0.2, "Of the softmax over a teacher's values", above=0)
    relative_temperature: bool = setting(True, "Count it in the usual spread of those values")
    feature_weight: float = setting(
        0.001, "The weight of regressing a teacher's last hidden layer", at_least=0
    )
    epsilon: float = setting(0.1, "The student's chance of a random action", at_least=0, at_most=1)
    learning_rate: float = setting(2e-3, "The optimiser's step size", above=0)
    learning_rate_share: float = setting(
        0.1, "The share of the learning rate that is left after it falls", at_least=0, at_most=1
    )
    decay_steps: int = setting(60_000, "Steps over which the learning rate falls", at_least=0)
    batch_size: int = setting(16, "Steps of each game in an update", at_least=1)
    replay_size: int | None = setting(
        None, "Steps kept, of all games; by default up to 100,000", at_least=1, at_most=1e15
    )
    warmup_steps: int = setting(500, "Steps before learning begins", at_least=0)
    updates_per_step: float = setting(0.125, "Updates for each step", at_least=1e-5, at_most=1000)
    round_steps: int = setting(
        1, "Fewest steps of each copy between bursts of updates", at_least=1, at_most=100_000
    )
    frames: int | None = setting(
        None,
        "Observations shown at once; by default 4 of a single picture, and otherwise 1",
        at_least=1,
        at_most=64,
    )
    normalise_images: bool = setting(True, "Subtract the mean image, and scale what is left")


def teachers_of(settings: MimicSettings, borrowed: "Borrowed") -> "list[TrainedPolicy]":
    if not settings.teacher:
        raise UsageError("actor-mimic needs at least one --teacher.")
    return [borrowed.policy(f"teacher-{n}", name) for n, name in enumerate(settings.teacher, 1)]


def games_of(settings: MimicSettings, borrowed: "Borrowed") -> list[EnvChoice]:
    games = []
    for name, teacher in zip(settings.teacher, teachers_of(settings, borrowed), strict=True):
        env, arguments = teacher.origin.env, parse_arguments(teacher.origin.env_args)
        env = borrowed.named(env, name) if usercode.is_reference(env) else env
        dress = [
            w if wrappers.is_listed(w) else borrowed.named(w, name) for w in teacher.origin.wrappers
        ]
        games.append(EnvChoice(env, check_arguments(arguments), tuple(dress)))
        if games[-1].is_instance:
            raise UsageError(
                f"actor-mimic makes several copies of the environment of {name}. Name its class or "
                "a factory, and not one that is already built."
            )
    return games


def first_game(
    settings: MimicSettings, given: Mapping[str, Any], borrowed: "Borrowed"
) -> dict[str, Any]:
    """The run is named and tuned for it."""
    games = games_of(settings, borrowed)
    asked = EnvChoice(given.get("env", games[0].env), parse_arguments(given.get("env_args", {})))
    # Any game's wrapper may be given, since that is a way to name its code.
    stray = [w for w in given.get("wrappers", ()) if all(w not in game.wrappers for game in games)]
    if stray or not any(_describes(asked, game) for game in games):
        names = ", ".join(sorted({game.name for game in games}))
        raise UsageError(
            f"actor-mimic plays its teachers' own environments: {names}, with their arguments and "
            "wrappers. Leave any other out of the command and the config. To distil another, "
            "train an agent on it and name that with --teacher."
        )
    layout = teachers_of(settings, borrowed)[0].origin.image_layout
    return {"env": games[0].env, "env_args": games[0].arguments, "wrappers": games[0].wrappers} | (
        {"image_layout": layout} if layout else {}
    )


def _describes(asked: EnvChoice, game: EnvChoice) -> bool:
    """It may leave out some of the game's arguments, but adds and changes none."""
    arguments, own = (set(each.to_json()["env_args"]) for each in (asked, game))
    return asked.name == game.name and arguments <= own


def open_games(settings: MimicSettings, borrowed: "Borrowed") -> "Task":
    from rlcanon.envs.several import Several
    from rlcanon.envs.task import open_task

    games = [game.portable() for game in games_of(settings, borrowed)]
    limits = [
        settings.max_steps or each.origin.max_steps for each in teachers_of(settings, borrowed)
    ]
    task = open_task(EnvChoice(functools.partial(Several, games, limits)), settings)
    survey = task.env.env.survey  # type: ignore[union-attr]
    return dataclasses.replace(
        task, choice=EnvChoice(functools.partial(Several, games, limits, survey))
    )


def assemble(settings: MimicSettings, parts: Parts) -> "Agent":
    import jax
    import jax.numpy as jnp

    from rlcanon.core import keys
    from rlcanon.core.features import Inputs
    from rlcanon.core.records import Obs
    from rlcanon.networks.surgery import step_with_hidden
    from rlcanon.policies.kinds import Greedy, layers, with_core
    from rlcanon.replay.album import large_pictures
    from rlcanon.replay.ordered import Lessons
    from rlcanon.shapers.frames import StackFrames
    from rlcanon.shapers.normalise import NormaliseImages, observation_shapers
    from rlcanon.shapers.teachers import Teachers, Telling
    from rlcanon.training.agent import Agent

    spec, models, slots = parts.spec, teachers_of(settings, parts.borrowed), parts.env.env.slots
    games, single, teachers, widths = len(models), Inputs.of(spec.observations), [], []
    for name, model, own in zip(settings.teacher, models, slots, strict=True):
        if type(core := layers(model.policy)[-1]) is not Greedy:
            raise UsageError(
                f"{name} is a model of {model.origin.agent}, which cannot teach: "
                "it has no one network of Q-values or logits."
            )
        if (model.spec.observations, model.spec.actions.outputs) != (spec.observations, len(own)):
            raise UsageError(f"{name} has {model.spec}, which its environment no longer has.")
        teachers.append(with_core(model.policy, Telling(core)))
        obs, key = Obs.zeros(model.spec, 1).encoded(model.spec), jnp.asarray(keys.from_seed(0))
        told = jax.eval_shape(
            lambda t, obs=obs, key=key: t(t.start(jnp.arange(1)), obs, key), teachers[-1]
        )
        widths.append(told[2].shape[1])

    frames = settings.frames or usual_frames(single, 4)
    inputs, copies = single.stacked(frames), games * math.ceil((settings.num_envs or 1) / games)
    size = 4 * games * settings.batch_size * (10 * inputs.size + 4 * sum(settings.hidden))
    require_memory("An update", size, "Lower --batch-size or --hidden.")
    own_hidden = jax.eval_shape(
        lambda: step_with_hidden(
            parts.network.build(inputs, spec.actions.outputs, key), (), inputs.zeros(1)
        )[2]
    )
    if settings.feature_weight and (own_hidden is None or not all(widths)):
        raise UsageError(
            "Feature regression needs networks that end in rlcanon's own dense layer, and one of "
            "these does not. Give --feature-weight 0."
        )
    apart = large_pictures(spec.observations)
    capacity = settings.replay_size or usual_capacity(spec.observations.parts, apart) or 100_000
    shapers = (
        Teachers(tuple(teachers), slots, spec.actions.outputs),
        *observation_shapers(settings, spec),
        *[NormaliseImages(single)] * (settings.normalise_images and single.has_pixels),
        *[StackFrames(single, frames)] * (frames > 1),
    )
    regressed = tuple(widths) if settings.feature_weight else ()
    learner = parts.new_learner(
        settings, inputs=inputs, actions=spec.actions, slots=slots, widths=regressed
    )
    source = Lessons(capacity, settings.batch_size, copies, frames, games, apart=apart)
    return Agent(spec, learner, source, shapers, cadence(settings, copies), seeks_reward=False)  # type: ignore[arg-type]


_PAPER: dict[str, Any] = {
    "steps": 4_000_000,
    "temperature": 1,
    "feature_weight": 0.01,
    "relative_temperature": False,
    "learning_rate": 2.5e-4,
    "learning_rate_share": 1,
    "batch_size": 8,
    "warmup_steps": 10_000,
    "normalise_images": False,
    "normalise_observations": False,
}
_SMALL_GAME = {"network": "dqn-2013", "replay_size": 30_000, "num_envs": 12}

ACTOR_MIMIC = Recipe(
    name="actor-mimic",
    summary="One student of several saved agents (Parisotto, Ba and Salakhutdinov, 2016)",
    home="rlcanon/Catch-v0",
    settings=MimicSettings,
    learner="rlcanon.learners.mimic:ActorMimic",
    assemble=assemble,
    inherits=first_game,
    opens=open_games,
    tasks=lambda *given: [each.origin.task(each.spec) for each in teachers_of(*given)],
    actions=("discrete",),
    particular=True,
    presets={"default": {"steps": 60_000, "hidden": (128, 128), "eval_every": 0}, "paper": _PAPER},
    tuned={
        ("default", PIXELS): {"hidden": (256,)},
        ("default", ATARI): {
            "network": "dqn-2015",
            "steps": 2_000_000,
            "decay_steps": 2_000_000,
            "learning_rate": 5e-4,
        },
        **{
            ("default", f"rlcanon/{game}-v0"): _SMALL_GAME
            for game in ("Catch", "Crossing", "Forage")
        },
        ("paper", PIXELS): {"network": "dqn-2015"},
        ("paper", ATARI): {"network": "actor-mimic"},
    },
)
