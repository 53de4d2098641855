"""es, cem and cma-es: their settings, presets and parts. The rules are in learners/evolution."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from rlcanon.agents.recipe import Parts, Recipe
from rlcanon.core.settings import Settings, budget, setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class SearchSettings(Settings):
    generations: int | None = budget("Budget: generations")
    population: int = setting(64, "Members of a generation", at_least=2, at_most=10**6)
    episodes_per_member: int = setting(2, "Episodes that score a member", at_least=1, at_most=1000)
    common_starts: bool = setting(True, "Give every member the same starts and the same luck")
    sample_actions: bool = setting(False, "In training, draw discrete actions from the softmax")
    noise: float | None = setting(
        None, "The first noise on each weight; by default twice their size, up to 0.3", above=0
    )


@dataclass(frozen=True, kw_only=True)
class ESSettings(SearchSettings):
    noise_shape: Literal["mirrored", "uniform"] = setting(
        "mirrored", "Gaussian in opposite pairs, or independent and uniform"
    )
    noise_schedule: Literal["constant", "linear", "exponential", "plateau"] = setting(
        "exponential", "How the noise changes every 10 generations"
    )
    noise_decay: float = setting(0.9, "The factor of a decaying noise", above=0, at_most=1)
    least_noise: float = setting(
        0.02, "The share of its first size that noise keeps", at_least=0, at_most=1
    )
    widen_on_ties: bool = setting(True, "Widen the noise while all members score the same")
    update_rule: Literal["ranks", "average"] = setting(
        "ranks", "Follow the gradient of ranks, or average the members by shifted return"
    )
    learning_rate: float = setting(0.5, "Adam's step for ranks, as a share of the noise", above=0)
    return_shift: float = setting(0.0, "Added to returns for the average")


@dataclass(frozen=True, kw_only=True)
class CEMSettings(SearchSettings):
    elite_share: float = setting(0.15, "The best share, which is refitted", above=0, at_most=1)
    extra_noise: float = setting(
        0.5, "A share of the first noise, whose square is added to the fitted variance", at_least=0
    )
    extra_noise_generations: int = setting(100, "Generations until that has faded", at_least=1)


@dataclass(frozen=True, kw_only=True)
class CMAESSettings(SearchSettings):
    population: int = setting(32, "Members of a generation", at_least=4, at_most=10**6)
    covariance: Literal["full", "diagonal"] | None = setting(
        None, "By default full up to 400 weights, and diagonal beyond"
    )


def assemble(settings: SearchSettings, parts: Parts) -> "Agent":
    from rlcanon.core.contracts import Source
    from rlcanon.shapers.normalise import observation_shapers
    from rlcanon.training.agent import Agent, Cadence

    learner, shapers = parts.new_learner(settings), observation_shapers(settings, parts.spec)
    episodes = settings.population * settings.episodes_per_member
    cadence = Cadence(
        copies=min(parts.copies, episodes),
        episodes=episodes,
        starts=settings.episodes_per_member if settings.common_starts else episodes,
        # Scores earned before the observations' scale is known say nothing about what follows.
        warmup_rounds=int(bool(shapers) and not learner.on_host),
    )
    return Agent(parts.spec, learner, Source(), shapers, cadence)


_SEARCH: dict[str, Any] = {"assemble": assemble, "recurrent": True, "copies": 64}
_SMALL = {"generations": 100, "hidden": (16,), "activation": "tanh"}
# As in the code of the continuous-control benchmark (Duan et al., 2016).
_BENCHMARK = {
    "generations": 500,
    "network": "control-benchmark",
    "population": 100,
    "episodes_per_member": 1,
    "noise": 1,
    "sample_actions": True,
    "common_starts": False,
    "normalise_observations": False,
}

ES = Recipe(
    name="es",
    summary="Evolution strategies (Salimans et al., 2017)",
    home="MountainCar-v0",
    settings=ESSettings,
    learner="rlcanon.learners.evolution.es:ES",
    presets={
        "default": _SMALL | {"noise_decay": 0.8},
        "paper": {
            "generations": 5000,
            "network": "linear",
            "population": 100,
            "episodes_per_member": 1,
            "noise": 100,
            "noise_shape": "uniform",
            "noise_schedule": "linear",
            "least_noise": 0,
            "update_rule": "average",
            "return_shift": 200,
            "sample_actions": True,
            "common_starts": False,
            "widen_on_ties": False,
            "normalise_observations": False,
        },
    },
    tuned={
        ("default", "MountainCar-v0"): {
            "generations": 200,
            "learning_rate": 1.0,
            "noise_decay": 0.9,
            "eval_episodes": 500,
            "population": 100,
            "episodes_per_member": 8,
            "noise": 1.0,
        },
        ("default", "Pendulum-v1"): {
            "generations": 300,
            "episodes_per_member": 8,
            "noise_decay": 0.9,
        },
        # With a hidden layer it settles for a wriggle worth 40, where a stroke is worth 350.
        ("default", "Swimmer-v5"): {
            "generations": 30,
            "population": 16,
            "episodes_per_member": 1,
            "network": "linear",
            "noise": 0.5,
            "noise_decay": 0.9,
            "normalise_observations": False,
        },
    },
    **_SEARCH,
)

CEM = Recipe(
    name="cem",
    summary="The cross-entropy method (Szita and Lorincz, 2006)",
    home="CartPole-v1",
    settings=CEMSettings,
    learner="rlcanon.learners.evolution.cem:CEM",
    presets={"default": _SMALL, "paper": _BENCHMARK | {"elite_share": 0.05, "extra_noise": 1}},
    **_SEARCH,
)

CMA_ES = Recipe(
    name="cma-es",
    summary="Covariance matrix adaptation (Hansen and Ostermeier, 2001)",
    home="CartPole-v1",
    settings=CMAESSettings,
    learner="rlcanon.learners.evolution.cma_es:CMAES",
    presets={"default": _SMALL, "paper": _BENCHMARK},
    **_SEARCH,
)
