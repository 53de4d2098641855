"""CMA-ES (Hansen and Ostermeier, 2001), by pycma.

pycma saves itself only by pickling. Its course follows from its start and the scores it was told,
so a checkpoint holds those, and a resumed run tells them again.
"""

import warnings
from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core.errors import require_memory
from rlcanon.core.records import Clock, Metrics
from rlcanon.learners.evolution.search import Search, SearchState

MOST_FOR_FULL = 400  # weights; beyond this a full covariance takes too many generations to learn


class Live:
    """A pycma optimiser, with the members that it waits to hear about."""

    def __init__(self, record: "Record", noise: float, population: int, diagonal: bool) -> None:
        import cma

        random = np.random.default_rng(np.asarray(record.seed))
        options = {
            "popsize": population,
            "CMA_diagonal": diagonal,
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "CMA_mirrors": 0,
            "randn": lambda *shape: random.standard_normal(shape),
            "seed": np.nan,  # leaves NumPy's global generator alone
            "verbose": -9,
        }
        self.strategy = cma.CMAEvolutionStrategy(np.array(record.start, float), noise, options)
        self.members = self.strategy.ask()

    def tell(self, fitness: np.ndarray) -> None:
        with warnings.catch_warnings(action="ignore"):  # about tied scores, which are common here
            self.strategy.tell(self.members, (-fitness).tolist())
            self.members = self.strategy.ask()


class Record(eqx.Module):
    start: Any
    seed: Any
    scores: Any  # [generations, population]
    live: Live | None = eqx.field(static=True, default=None)


class CMAES(Search):
    """The first generation is drawn before pycma exists, and only sets the observations' scale."""

    metrics: ClassVar[tuple[str, ...]] = ("noise",)
    on_host: ClassVar[bool] = True

    covariance: str | None = eqx.field(static=True)

    def begin(self, centre: Array, key: Array) -> Record:
        if self.covariance == "full":
            size = 4 * 8 * len(centre) ** 2  # the matrix, its eigenvectors, and room to find them
            what = f"A full covariance of {len(centre):,} weights"
            require_memory(what, size, "Use --covariance diagonal, or a smaller network.")
        return Record(centre, key, jnp.zeros((0, self.population), jnp.float32))

    def ask(self, centre: Array, own: Record, key: Array) -> Any:
        if own.live is None:
            return centre + self.first_noise(centre) * self.gaussians(key, self.population, centre)
        return np.array(own.live.members, np.float32)

    def tell(self, state: SearchState, fitness: Array, clock: Clock) -> tuple[Any, Record, Metrics]:
        record: Record = state.own
        scores, live = np.vstack([record.scores, fitness]), record.live
        if live is None:
            full = (
                self.covariance == "full" if self.covariance else len(record.start) <= MOST_FOR_FULL
            )
            live = Live(
                record, float(self.first_noise(record.start)), self.population, diagonal=not full
            )
        for told in scores[1 + live.strategy.countiter :]:
            live.tell(told)
        metrics = {"noise": jnp.float32(live.strategy.stds.mean())}
        record = Record(record.start, record.seed, scores, live)
        return live.strategy.mean.astype(np.float32), record, metrics
