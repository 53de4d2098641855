"""`rlcanon.sweep`: Optuna chooses settings, and a crew trains them a stage at a time."""

import contextlib
import dataclasses
import functools
import json
import math
import traceback
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from rlcanon.agents import config as configs
from rlcanon.agents import search_space
from rlcanon.api.assembling import assembled
from rlcanon.api.seeds import Errand, clone
from rlcanon.api.training import CODE, find_resumable
from rlcanon.core import files, runs
from rlcanon.core.crew import Crew, hire
from rlcanon.core.errors import RunFailed, UsageError
from rlcanon.core.settings import Settings, convert, number, spell

SWEEPS, SPACE, PLAN, WINNER = Path("sweeps"), "space.toml", "plan.toml", "best.toml"
STAGES, _ERROR = 4, "error.txt"
_USUAL_PLAN = {"trials": 20, "seeds": 3, "prune": True}
_FRESH = 100_000  # the checks' seeds lie this far beyond the trials'


def sweep(
    agent: Any = None,
    env: Any = None,
    *,
    trials: int | None = None,
    space: str | Path | Mapping[str, Any] | None = None,
    seeds: int | None = None,
    prune: bool | None = None,
    jobs: int | None = None,
    ray: bool | str | None = None,
    resume: bool = False,
    progress: bool = True,
    sweeps_dir: str | Path = SWEEPS,
    **options: Any,
) -> dict[str, Any]:
    """Tunes an agent, checks the winner on `seeds` fresh seeds, and writes it as a config.

    `options` are those of `train`, and a setting that is given there is not tuned. By default
    there are 20 `trials`, with pruning, and 3 `seeds`; with `resume` they are as before, and
    `trials` is a total. It returns what it saves as results.json.
    """
    plan: dict[str, Any] = {} if prune is None else {"prune": bool(prune)}
    plan |= {} if trials is None else {"trials": number("trials", int, trials, 1, _FRESH)}
    plan |= {} if seeds is None else {"seeds": number("seeds", int, seeds, 0, 1000)}
    written = search_space.read(Path(space)) if isinstance(space, str | Path) else space
    given = {"agent": agent, "env": env} | options
    given = {configs.setting_name(key): v for key, v in given.items() if v is not None}
    callback, runs_dir = given.pop("callback", None), Path(given.pop("runs_dir", runs.RUNS))
    errand = Errand.of({key: given[key] for key in given.keys() & CODE} | {"callback": callback})

    root = Path(sweeps_dir)
    folder = _reopen(given, written, root) if resume else None
    before = configs.read(folder / PLAN) if folder and (folder / PLAN).exists() else {}
    plan = _USUAL_PLAN | before | plan
    with hire(max(plan["trials"], plan["seeds"]), jobs, ray) as crew:
        folder = folder or _begin(given, written, root, runs_dir)
        with _locked(folder):
            files.write_atomically(folder / PLAN, tomli_w.dumps(plan).encode())
            return _Sweep(folder, errand, crew, progress, **plan).run()


def _begin(
    given: dict[str, Any], written: Mapping[str, Any] | None, root: Path, runs_dir: Path
) -> Path:
    with assembled(given, runs_dir) as ready:
        settings = ready.config.settings
        if settings.eval_episodes == 0:
            raise UsageError("A sweep scores trials by evaluation, so --eval-episodes cannot be 0.")
        ranges = search_space.usual(settings, ready.agent, given) if written is None else written
        space = search_space.checked(ranges, settings)
        for name in space.keys() & given.keys():
            raise UsageError(f"{name} is both given and in the space. Leave out one of them.")
        if layers := space.keys() & {"hidden", "activation"}:
            from rlcanon.agents.assembly import assemble

            assemble(ready.config, ready.task, ready.borrowed, layers)  # refuses if they are fixed
        folder = ready.place(lambda config: runs.new_folder(config.model_name, root))
    files.write_atomically(folder / SPACE, tomli_w.dumps(space).encode())
    return folder


def _reopen(given: dict[str, Any], written: Mapping[str, Any] | None, root: Path) -> Path:
    """The command that began a sweep also resumes it."""
    own = dict(given)
    asked = configs.read(Path(own.pop("config"))) if "config" in own else {}
    name = own.pop("model_name", None) or asked.get("model_name")
    if not runs.models(SPACE, root) and name is None:
        raise UsageError(f"There is no sweep in {root.absolute()} to resume.")
    folder = find_resumable(name, asked | own, root)
    if not (folder / SPACE).exists():
        raise UsageError(f"{folder} is not a sweep.")
    saved = configs.read(folder / runs.CONFIG)
    config = _resolved(own, configs.overlay(saved, asked), folder)
    configs.check_resumable(config, saved)
    if saved.get(config.settings.budget[0]) != config.settings.budget[1]:
        raise UsageError("A resumed sweep keeps its budget, or its trials could not be compared.")
    space = search_space.read(folder / SPACE)
    if written is not None and search_space.checked(written, config.settings) != space:
        raise UsageError("A resumed sweep keeps its space. Leave out --space, or start a new one.")
    return folder


def _resolved(given: Mapping[str, Any], saved: Mapping[str, Any], folder: Path) -> configs.Config:
    code = given.get("code", ())
    named = configs.named_among(code if isinstance(code, list | tuple) else [code], saved)
    named |= {key: value for key, value in given.items() if key not in ("code", "callback")}
    return configs.resolve(named, saved, folder, resuming=True)


@contextlib.contextmanager
def _locked(folder: Path) -> Any:
    try:
        with filelock.FileLock(folder / ".lock", timeout=0):
            yield
    except filelock.Timeout:
        raise UsageError(f"Another process is running the sweep {folder}.") from None


@dataclass
class _Sweep:
    folder: Path
    errand: Errand
    crew: Crew
    progress: bool
    trials: int
    seeds: int
    prune: bool

    def __post_init__(self) -> None:
        with warnings.catch_warnings():  # in a notebook, about a bar of Optuna's that is not used
            warnings.filterwarnings("ignore", "IProgress not found")
            import optuna
            from optuna.storages.journal import JournalFileBackend

        from rlcanon.training.display import Overview

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.saved = configs.read(self.folder / runs.CONFIG)
        self.settings: Settings = _resolved(self.errand.given, self.saved, self.folder).settings
        self.space, self.states = search_space.read(self.folder / SPACE), optuna.trial.TrialState
        self.sampler = functools.partial(optuna.samplers.TPESampler, n_startup_trials=6)
        lock: Any = _NoLock()
        journal = JournalFileBackend(str(self.folder / "journal.log"), lock)
        self.study: Any = optuna.create_study(
            study_name="sweep",
            storage=optuna.storages.JournalStorage(journal),
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=1),
            load_if_exists=True,
        )
        ended = len(self.counted())
        total = max(self.trials, ended) + self.seeds
        self.display = Overview(self.progress, self.settings.budget, total, ended)

    def run(self) -> dict[str, Any]:
        say = self.display.say
        say(f"Tuning {', '.join(self.space)} over {self.trials} trials, in {self.folder}")
        self.recover()
        try:
            with self.display, self.crew.threads() as threads:
                best = self.search(threads)
                winner = tomli_w.dumps(configs.overlay(self.saved, self.typed(best.params)))
                files.write_atomically(self.folder / WINNER, winner.encode())
                checks = list(threads.map(self.check, self.checks(best)))
        except KeyboardInterrupt:
            say("The sweep stopped early. To go on, give the same command with --resume.")
            raise

        results = {
            "path": str(self.folder),
            "config": str(self.folder / WINNER),
            "best": {
                "trial": best.number,
                "settings": self.typed(best.params),
                "score": best.value,
            },
            "fresh_scores": checks,
            "trials": [
                {"trial": each.number, "state": each.state.name.lower(), "score": each.value}
                | {"settings": self.typed(each.params), **each.user_attrs}
                | ({"state": "fail", "score": None} if "error" in each.user_attrs else {})
                for each in self.counted()
            ],
        }
        text = json.dumps(results, indent=1)
        files.write_atomically(self.folder / "results.json", text.encode())
        return json.loads(text)

    def search(self, threads: Executor) -> Any:
        """In waves, so that what Optuna knows never depends on which job ends first."""
        while (left := self.trials - len(self.counted())) > 0:
            seed = (self.settings.seed + len(self.counted())) % 2**32
            self.study.sampler = self.sampler(seed=seed)
            wave = [self.ask() for _ in range(min(left, self.crew.size))]
            for trial, outcome in zip(wave, list(threads.map(self.attempt, wave)), strict=True):
                self.tell(trial, *outcome)
        if not self.study.get_trials(states=[self.states.COMPLETE]):
            first = self.counted()[0]
            raise RunFailed(
                f"Every trial failed. The first: {first.user_attrs['error']}\n"
                f"Its traceback is in {self.place(first) / _ERROR}."
            )
        return self.study.best_trial

    def recover(self) -> None:
        """An interrupted trial is made again. The very first has the settings as they stand."""
        if not self.study.trials:
            values = {name: getattr(self.settings, name) for name in self.space}
            values = {name: spell(v) if isinstance(v, tuple) else v for name, v in values.items()}
            self.study.enqueue_trial(
                {name: v for name, v in values.items() if _holds(self.space[name], v)}
            )
        for trial in self.study.get_trials(states=[self.states.RUNNING]):
            self.study.tell(trial.number, state=self.states.FAIL)
            self.study.enqueue_trial(trial.params)

    def counted(self) -> list[Any]:
        return self.study.get_trials(states=[self.states.COMPLETE, self.states.PRUNED])

    def ask(self) -> Any:
        trial = self.study.ask()
        for name, entry in self.space.items():
            if isinstance(entry, list):
                trial.suggest_categorical(name, entry)
            else:
                suggest = (
                    trial.suggest_int if isinstance(entry["low"], int) else trial.suggest_float
                )
                suggest(name, **entry)
        return trial

    def place(self, trial: Any) -> Path:
        return self.folder / "trials" / f"{trial.number:03}"

    def attempt(self, trial: Any) -> tuple[Any, Any]:
        """Its state, and its score or its error. All trials have one seed, and so the same luck."""
        try:
            with self.display.following(f"trial {trial.number}", self.place(trial)):
                for stage, score in self.scores(trial):
                    trial.report(score, stage - 1)
                    if stage < STAGES and trial.should_prune():
                        return self.states.PRUNED, score
        except Exception as error:
            return self.states.FAIL, error
        return self.states.COMPLETE, score

    def scores(self, trial: Any) -> Iterator[tuple[int, float]]:
        """After each stage. What an earlier trial with these settings scored is not trained for."""
        folder = clone(self.folder, self.place(trial), **self.typed(trial.params), eval_every=0)
        twins = [each for each in self.counted() if each.params == trial.params]
        known = {step + 1: x for twin in twins for step, x in twin.intermediate_values.items()}
        unit, amount = self.settings.budget
        used = {unit: 0.0}
        for stage in range(1 if self.prune else STAGES, STAGES + 1):
            share = amount * stage / STAGES
            share = share if unit == "minutes" else math.ceil(share)
            if stage not in known and share > used[unit]:  # a long round may have passed it
                errand = dataclasses.replace(self.errand, given={**self.errand.given, unit: share})
                try:
                    run = self.crew.run(errand, folder)
                except UsageError:  # an agent may refuse a budget that ends in its pre-training
                    if stage == STAGES:
                        raise
                    continue
                used = {"steps": run["steps"], "max_episodes": run["episodes"]}
                used |= {"minutes": run["seconds"] / 60, "generations": share}
            yield stage, known[stage] if stage in known else _last_evaluation(folder)

    def tell(self, trial: Any, state: Any, outcome: Any) -> None:
        if state == self.states.FAIL:
            is_ours = isinstance(outcome, UsageError | RunFailed)
            words = f"{outcome}" if is_ours else f"{type(outcome).__name__}: {outcome}"
            trial.set_user_attr("error", words)
            story = "".join(traceback.format_exception(outcome))
            files.write_atomically(self.place(trial) / _ERROR, story.encode())
        else:
            words = f"{outcome:,.5g}"
        if state == self.states.COMPLETE:
            self.study.tell(trial, outcome)
        else:  # Optuna learns nothing from what it calls a failure, and would try it again
            self.study.tell(trial, state=self.states.PRUNED)
        chosen = spelled(self.typed(trial.params))
        self.display.say(f"Trial {trial.number}: {state.name.lower()}, {words} ({chosen})")

    def checks(self, best: Any) -> list[Path]:
        """One launch of the winner, with seeds that took no part in choosing it."""
        launch = self.folder / f"check-{best.number:03}"
        folders = [launch / f"{index + 1:03}" for index in range(self.seeds)]
        for seed, folder in enumerate(folders, self.settings.seed + _FRESH):
            if not (folder / runs.CONFIG).exists():
                changes = self.typed(best.params) | {"seed": seed % 2**32, "eval_every": 0}
                clone(self.folder, folder, **changes)
        runs.mark_launch(folders)
        if folders:
            self.display.say(f"Training trial {best.number} again on fresh seeds, in {launch}")
        return folders

    def check(self, folder: Path) -> float | None:
        """The run's score, or None if it fails."""
        try:
            with self.display.following(f"check {folder.name}", folder):
                self.crew.run(self.errand, folder)
        except RunFailed as error:
            self.display.say(f"The winner failed in {folder}: {error}")
            return None
        return _last_evaluation(folder)

    def typed(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return {name: convert(type(self.settings), name, value) for name, value in chosen.items()}


class _NoLock:
    """The folder's lock already keeps other processes out, and a kill cannot leave it held."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def spelled(chosen: Mapping[str, Any]) -> str:
    """Settings for the eye, so rounded."""

    def text(value: Any) -> str:
        value = tuple(value) if isinstance(value, list) else value
        return f"{value:.3g}" if isinstance(value, float) else spell(value)

    return ", ".join(f"{name} {text(value)}" for name, value in chosen.items())


def _holds(entry: Any, value: Any) -> bool:
    if isinstance(entry, list):
        return value in entry
    return value is not None and entry["low"] <= value <= entry["high"]


def _last_evaluation(folder: Path) -> float:
    from rlcanon.training.logbook import EVALUATIONS, read_table

    return float(read_table(folder / EVALUATIONS)["eval_return"][-1])
