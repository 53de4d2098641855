"""From the arguments of `train` to an agent and its task, ready to launch."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlcanon.agents import config as configs
from rlcanon.core import runs
from rlcanon.core.crew import hire
from rlcanon.core.errors import UsageError
from rlcanon.core.settings import Settings
from rlcanon.core.startup import loading

if TYPE_CHECKING:
    from rlcanon.training.launch import Run

_BORROWING = {"from_", "teacher", "goal"}  # settings that name what a run keeps a copy of


@dataclasses.dataclass(frozen=True)
class Ready:
    config: configs.Config
    agent: Any
    task: Any
    origin: Any
    borrowed: Any
    resumed: Path | None

    def place(self, new_folder: Callable[[configs.Config], Path] | None = None) -> Path:
        if self.resumed is not None:
            return self.resumed
        name, root = self.config.model_name, self.borrowed.root
        new = new_folder(self.config) if new_folder else runs.new_folder(name, root)
        self.borrowed.keep_in(new)
        self.config.write(new)
        return new

    def launch(self, callback: Any, progress: bool, spread: tuple[Any, Any] | None) -> Run:
        with loading():
            from rlcanon.training.display import Display
            from rlcanon.training.launch import launch

        with contextlib.ExitStack() as stack:
            cluster: Any = None
            if spread:
                if not self.agent.cadence.episodes or self.task.choice.is_instance:
                    raise UsageError(
                        "--ray spreads several seeds, or the population of es, cem or cma-es on an "
                        "environment that can be copied. Give --seeds N, or leave it out."
                    )
                cluster = stack.enter_context(hire(self.agent.cadence.episodes, *spread[::-1]))
            given = self.place, self.config.write, Display(progress), callback, cluster
            return launch(self.agent, self.task, self.origin, *given)


@contextlib.contextmanager
def assembled(given: dict[str, Any], root: Path, folder: Path | None = None) -> Iterator[Ready]:
    """`folder` is that of a run that is resumed."""
    given = dict(given)
    config, code, model_name = (given.pop(key, None) for key in ("config", "code", "model_name"))
    for key in ("wrappers", "env_args"):
        if isinstance(given.get(key), str) or callable(given.get(key)):
            given[key] = [given[key]]

    saved: dict[str, Any] = {}
    if isinstance(config, Settings):
        saved = {key: value for key, value in vars(config).items() if value is not None}
        given = {"network": saved.get("network")} | given if "network" in saved else given
    elif config is not None:
        saved = configs.read(Path(config))

    code = list(code or ()) if isinstance(code, list | tuple | None) else [code]
    if folder:
        own = configs.read(folder / runs.CONFIG)
        given = configs.named_among(code, own) | given
        resolve = functools.partial(
            configs.resolve, given, configs.overlay(own, saved), folder, resuming=True
        )
        configs.check_resumable(resolve(), own)
    else:
        if model_name is not None:
            given["model_name"] = os.fspath(model_name)
        given = configs.named_among(code, saved) | given
        resolve = functools.partial(configs.resolve, given, saved, config)
        runs.check_name(resolve().model_name)

    code += given.get("wrappers", ())
    code += [
        value
        for name, value in given.items()
        if name.endswith(("env", "network")) and name != "compile_env"
    ]
    with tempfile.TemporaryDirectory() as scratch:
        is_repeat = isinstance(config, str | Path) and not given.keys() & _BORROWING
        repeated = Path(str(config)).parent / runs.INPUTS if is_repeat else None
        lending = (folder or Path(scratch)) / runs.INPUTS, root, code, repeated
        # A run's own config describes what it borrowed, and is stale once that is replaced.
        filed = {} if "format_version" in saved and given.keys() & _BORROWING else saved
        yield from _assemble(resolve, given, filed, folder, lending)


def _assemble(
    resolve: Callable[..., configs.Config],
    given: dict[str, Any],
    filed: dict[str, Any],
    resumed: Path | None,
    lending: tuple[Path, Path, Sequence[Any], Path | None],
) -> Iterator[Ready]:
    # Imported late, so that a mistake in the settings is reported without waiting for JAX.
    with loading():
        from rlcanon.agents.assembly import assemble
        from rlcanon.agents.borrowed import Borrowed
        from rlcanon.core.compiling import prepare_jax
        from rlcanon.core.features import Inputs
        from rlcanon.envs.task import open_task
        from rlcanon.policies.trained import Origin

    prepare_jax()
    borrowed = Borrowed(*lending)
    config = resolve()
    recipe, insisted = config.recipe, set(given)
    if recipe.inherits:
        given |= recipe.inherits(config.settings, filed | given, borrowed)  # `resolve` reads it too
        config = resolve()
    settings = config.settings
    task = recipe.opens(settings, borrowed) if recipe.opens else open_task(config.env, settings)
    with contextlib.closing(task):
        config = resolve(pixels=Inputs.of(task.spec.observations).has_pixels)
        task = dataclasses.replace(task, settings=config.settings)
        agent = assemble(config, task, borrowed, insisted)
        tasks = recipe.tasks(settings, borrowed) if recipe.tasks else []
        origin = Origin(
            agent=recipe.name,
            max_steps=settings.max_steps,
            image_layout=settings.image_layout,
            default_task=tasks.index(None) if None in tasks else 0,
            **config.env.to_json(),
        )
        origin.tasks.extend(each or origin.task(task.spec) for each in tasks)
        yield Ready(config, agent, task, origin, borrowed, resumed)
