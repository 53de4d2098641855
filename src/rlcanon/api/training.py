"""`rlcanon.train`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlcanon import agents
from rlcanon.agents import config as configs
from rlcanon.agents.recipe import Recipe
from rlcanon.api.assembling import assembled
from rlcanon.core import runs
from rlcanon.core.crew import hire
from rlcanon.core.errors import UsageError
from rlcanon.core.settings import Settings, number
from rlcanon.envs.choice import EnvChoice
from rlcanon.envs.wrappers import Wrapper

if TYPE_CHECKING:
    from rlcanon.nn.network import Network
    from rlcanon.training.loop import Report

# Arguments that may be code, which a saved config cannot stand in for.
CODE = {"agent", "env", "network", "wrappers", "code"}


def train(
    agent: str | Recipe | None = None,
    env: Any = None,
    *,
    env_args: Mapping[str, Any] | Sequence[str] | None = None,
    wrappers: Sequence[Wrapper] | None = None,
    preset: str | None = None,
    network: str | type[Network] | None = None,
    steps: int | None = None,
    seed: int | None = None,
    model_name: str | Path | None = None,
    config: str | Path | Settings | None = None,
    resume: bool = False,
    code: Sequence[Any] = (),
    callback: Callable[[Report], object] | None = None,
    progress: bool = True,
    runs_dir: str | Path = runs.RUNS,
    seeds: int | None = None,
    jobs: int | None = None,
    ray: bool | str | None = None,
    **settings: Any,
) -> Any:
    """Trains an agent, saves it in a new folder under `runs_dir`, and returns the `Run`.

    `env` is an id, `file.py:Class`, a class, a factory or an instance. `settings` are those that
    `rlcanon train AGENT --help` lists; `config` holds them as a TOML file or a settings object.
    `code` names any environments and networks of your own that a `teacher` or `from_` model needs.
    `callback` is given every report, and may call its `stop`.

    With `seeds`, or on resuming a name that has several, it returns a list of `SavedRun`. They are
    trained `jobs` at a time. `ray` is a cluster's address, or True for one on this machine.
    """
    named = {"agent": agent, "env": env, "env_args": env_args, "wrappers": wrappers}
    named |= {"preset": preset, "network": network, "steps": steps, "seed": seed}
    named |= {configs.setting_name(key): value for key, value in settings.items()}
    named |= {"model_name": model_name, "config": config, "code": code}
    given = {key: value for key, value in named.items() if value is not None}
    count = None if seeds is None else number("seeds", int, seeds, 1, 10_000)
    root, folders = Path(runs_dir), []
    if resume:
        saved = configs.read(Path(config)) if isinstance(config, str | Path) else {}
        folders = runs.find_launch(_resumed(model_name or saved.get("model_name"), given), root)
        if count not in (None, len(folders)):
            raise UsageError(f"This launch has {len(folders)} seeds. Leave out --seeds.")
    if count is None and len(folders) < 2:
        if jobs is not None and not ray:
            raise UsageError("--jobs is for several runs at once. Give --seeds N or --ray too.")
        with assembled(given, root, *folders) as ready:
            return ready.launch(callback, progress, (ray, jobs) if ray else None)

    from rlcanon.api.seeds import Errand, multiply, train_all

    own = given.keys() - {"model_name", "seed"} if resume else given.keys() & CODE
    errand = Errand.of({key: given[key] for key in own} | {"callback": callback})
    with hire(count or len(folders), jobs, ray) as crew:
        # Whatever would be refused is refused here, once.
        with assembled(given, root, *folders[:1]) as ready:
            folders = folders or multiply(ready.place(), count or 1)
        return train_all(folders, errand, crew, progress)


def find_resumable(model: runs.Model | None, given: Mapping[str, Any], root: Path) -> Path:
    return runs.find_folder(_resumed(model, given), runs.CONFIG, root)


def _resumed(model: runs.Model | None, given: Mapping[str, Any]) -> runs.Model | None:
    """The named run; or the newest of that agent and environment; or the newest of all."""
    if model is None and given.keys() & {"agent", "env"}:
        recipe = agents.find(given.get("agent", "td3"))
        home = recipe.homes.get(given.get("preset", ""), recipe.home)
        return runs.default_name(recipe.name, EnvChoice(given.get("env", home)).name)
    return model
