"""The canon of deep reinforcement learning, runnable and fast."""

import importlib
from typing import TYPE_CHECKING, Any

from rlcanon.core import startup

with startup.loading():
    from rlcanon import envs

if TYPE_CHECKING:
    from rlcanon.agents.recipe import Recipe as Recipe
    from rlcanon.api.comparing import compare as compare
    from rlcanon.api.describing import describe as describe
    from rlcanon.api.exporting import export as export
    from rlcanon.api.filming import gif as gif
    from rlcanon.api.mapping import empowerment as empowerment
    from rlcanon.api.mapping import empowerment_map as empowerment_map
    from rlcanon.api.playing import Evaluation as Evaluation
    from rlcanon.api.playing import evaluate as evaluate
    from rlcanon.api.playing import load as load
    from rlcanon.api.predicting import predict as predict
    from rlcanon.api.predicting import prediction_errors as prediction_errors
    from rlcanon.api.recording import record as record
    from rlcanon.api.seeds import SavedRun as SavedRun
    from rlcanon.api.subgoals import Subgoals as Subgoals
    from rlcanon.api.subgoals import subgoals as subgoals
    from rlcanon.api.sweeping import sweep as sweep
    from rlcanon.api.training import train as train
    from rlcanon.core.errors import RunFailed as RunFailed
    from rlcanon.core.errors import UsageError as UsageError
    from rlcanon.core.features import Features as Features
    from rlcanon.core.features import Inputs as Inputs
    from rlcanon.core.items import Items as Items
    from rlcanon.core.observations import Board as Board
    from rlcanon.envs.afterstates import AfterstateEnv as AfterstateEnv
    from rlcanon.envs.characters import Character as Character
    from rlcanon.envs.check import check_env as check_env
    from rlcanon.envs.compiled import CompiledEnv as CompiledEnv
    from rlcanon.envs.graded import GradedEnv as GradedEnv
    from rlcanon.envs.instrumented import InstrumentedEnv as InstrumentedEnv
    from rlcanon.envs.known_reward import KnownRewardEnv as KnownRewardEnv
    from rlcanon.networks.mfec import Embedding as Embedding
    from rlcanon.nn.network import Network as Network
    from rlcanon.policies.trained import TrainedPolicy as TrainedPolicy
    from rlcanon.studies.harness import reproduce as reproduce
    from rlcanon.studies.study import Claim as Claim
    from rlcanon.studies.study import Of as Of
    from rlcanon.studies.study import Study as Study
    from rlcanon.training.launch import Run as Run
    from rlcanon.training.loop import Report as Report

# Each name is imported at its first use, so that `rlcanon --help` does not wait for JAX.
_HOMES = {
    "AfterstateEnv": "envs.afterstates",
    "Board": "core.observations",
    "Character": "envs.characters",
    "Claim": "studies.study",
    "CompiledEnv": "envs.compiled",
    "Embedding": "networks.mfec",
    "Evaluation": "api.playing",
    "Features": "core.features",
    "GradedEnv": "envs.graded",
    "Inputs": "core.features",
    "InstrumentedEnv": "envs.instrumented",
    "Items": "core.items",
    "KnownRewardEnv": "envs.known_reward",
    "Network": "nn.network",
    "Of": "studies.study",
    "Recipe": "agents.recipe",
    "Report": "training.loop",
    "Run": "training.launch",
    "RunFailed": "core.errors",
    "SavedRun": "api.seeds",
    "Study": "studies.study",
    "Subgoals": "api.subgoals",
    "TrainedPolicy": "policies.trained",
    "UsageError": "core.errors",
    "check_env": "envs.check",
    "compare": "api.comparing",
    "describe": "api.describing",
    "empowerment": "api.mapping",
    "empowerment_map": "api.mapping",
    "evaluate": "api.playing",
    "export": "api.exporting",
    "gif": "api.filming",
    "load": "api.playing",
    "predict": "api.predicting",
    "prediction_errors": "api.predicting",
    "record": "api.recording",
    "reproduce": "studies.harness",
    "subgoals": "api.subgoals",
    "sweep": "api.sweeping",
    "train": "api.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rlcanon' has no attribute {name!r}")
    return getattr(importlib.import_module(f"rlcanon.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


envs.register()
