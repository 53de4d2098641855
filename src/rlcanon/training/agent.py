"""An agent is a learner, a source, shapers and a cadence. A round is `gather`, then `learn`."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core import keys
from rlcanon.core.contracts import ERRORS, Imagination, Learner, Policy, Shaper, Source
from rlcanon.core.errors import UsageError
from rlcanon.core.records import Clock, Experience, Metrics, Obs, Step
from rlcanon.core.spec import Spec


class Cadence(eqx.Module):
    """What one round gathers: `steps` of each of `copies`, or else whole `episodes`.

    Each of several `actors` has as many copies, and plays rounds of its own. With `branches`, each
    copy plays `vines` stretches of that many steps, and that many branches leave each stretch.
    With `trials`, the copies share that many episodes of `steps`, from the same `starts` always.
    """

    copies: int = eqx.field(static=True, default=1)
    steps: int = eqx.field(static=True, default=0)
    episodes: int = eqx.field(static=True, default=0)
    starts: int = eqx.field(static=True, default=0)  # slot i gets start i % starts
    updates: int = eqx.field(static=True, default=1)
    warmup_rounds: int = 0
    actors: int = eqx.field(static=True, default=1)
    vines: int = eqx.field(static=True, default=1)
    branches: int = eqx.field(static=True, default=0)
    trials: int = eqx.field(static=True, default=0)

    @property
    def size(self) -> int:
        """The steps in a round that is not made of whole episodes."""
        return self.steps * (self.trials or self.copies) * self.vines * (1 + self.branches)


class AgentState(NamedTuple):
    learner: Any
    source: Any
    shapers: tuple[Any, ...]
    round: Array
    metrics: dict[str, Any]  # summed since the last report
    updates: Any  # in those sums
    imagined: Any = None


class Agent(eqx.Module):
    spec: Spec = eqx.field(static=True)
    learner: Learner
    source: Source
    shapers: tuple[Shaper, ...]
    cadence: Cadence
    imagination: Imagination | None = None
    # If not, the environment's reward may not even choose which policy is kept.
    seeks_reward: bool = eqx.field(static=True, default=True)
    # Until this step some part of the policy is unfinished, so a later one always replaces it.
    whole_from: int = eqx.field(static=True, default=0)

    def init(self, key: Array) -> AgentState:
        shapers = tuple(s.init(keys.child(key, i)) for i, s in enumerate(self.shapers, 1))
        metrics, zero = dict.fromkeys(self.learner.metrics, jnp.float32(0)), jnp.int32(0)
        state = AgentState(self.learner.init(keys.child(key, 0)), (), shapers, zero, metrics, zero)
        if self.cadence.episodes or self.cadence.trials:
            return state
        example = self.blank_round(state, key)
        imagined = self.imagination and self.imagination.init(example)
        return state._replace(source=self.source.init(example), imagined=imagined)

    @property
    def metrics(self) -> list[str]:
        return [
            *self.learner.metrics,
            *(name for shaper in self.shapers for name in shaper.metrics),
        ]

    def policy(self, state: AgentState) -> Policy:
        policy = self.learner.policy(state.learner)
        for shaper, own in self._outward(state):
            policy = shaper.wrap(own, policy)
        return policy

    def explorer(self, state: AgentState) -> Policy:
        explorer = self.learner.explorer(state.learner, self.clock(state))
        # In trials it sees the full state, of which shapers know nothing.
        for shaper, own in () if self.cadence.trials else self._outward(state):
            explorer = shaper.wrap_explorer(own, explorer)
        return explorer

    def clock(self, state: AgentState) -> Clock:
        rounds = state.round - self.cadence.warmup_rounds
        steps = jnp.float32(rounds) * self.cadence.size
        return Clock(state.round, rounds < 0, steps)

    def learn(self, state: AgentState, experience: Experience, key: Array) -> AgentState:
        clock = self.clock(state)
        state, experience = self.remember(state, experience, key)

        def update(turn: Any, state: AgentState) -> AgentState:
            return self.update(state, self.draw(state, experience, key, turn), clock, key, turn)

        # A loop of no turns, since a conditional would copy the state around it.
        turns = jnp.where(clock.warming_up, 0, self.cadence.updates)
        if not self.learner.on_host:
            return self._dream(jax.lax.fori_loop(0, turns, update, state), experience, clock, key)
        for turn in range(int(turns)):
            state = update(turn, state)
        return state

    def remember(
        self, state: AgentState, experience: Any, key: Array
    ) -> tuple[AgentState, Experience]:
        """Shapers learn from the round, and the source keeps it with the rewards that they give."""
        seen, shapers = self._encoded(experience), []
        for index, (shaper, own) in enumerate(zip(self.shapers, state.shapers, strict=True)):
            own, seen = shaper.absorb(own, seen, keys.child(key, index))
            shapers.append(own)
        if isinstance(seen, Step):
            experience = experience._replace(reward=seen.reward)
        else:
            experience = experience._replace(returns=seen.returns)
        source = self.source.add(state.source, experience)
        later = jnp.minimum(state.round, 2**31 - 2) + 1  # schedules have ended long before
        return state._replace(source=source, shapers=tuple(shapers), round=later), experience

    def draw(self, state: AgentState, latest: Experience, key: Array, turn: Any) -> Experience:
        """The batch for one of the round's updates."""
        return self.source.draw(state.source, latest, self._key(key, turn, 0))

    def update(
        self, state: AgentState, batch: Experience, clock: Clock, key: Array, turn: Any
    ) -> AgentState:
        pairs = zip(self.shapers, state.shapers, strict=True)
        state = state._replace(shapers=tuple(shaper.practise(own, batch) for shaper, own in pairs))
        batch = self.shaped(state, batch)
        learner, metrics = self.learner.update(state.learner, batch, clock, self._key(key, turn, 1))
        if ERRORS in metrics.keys() - state.metrics.keys():
            state = state._replace(
                source=self.source.feedback(state.source, batch, metrics.pop(ERRORS))
            )
        return self.counted(state._replace(learner=learner), metrics)

    def shaped(self, state: AgentState, batch: Experience) -> Experience:
        """A batch as the learner sees it."""
        batch = self._encoded(batch)
        for shaper, own in zip(self.shapers, state.shapers, strict=True):
            batch = shaper.after_draw(own, batch)
        return batch

    def counted(self, state: AgentState, metrics: Metrics) -> AgentState:
        if metrics.keys() != state.metrics.keys():
            raise UsageError(
                f"{type(self.learner).__name__}.update reports {sorted(metrics)}, and its class "
                f"attribute `metrics` names {sorted(state.metrics)}."
            )
        sums = {name: jnp.float32(sum + metrics[name]) for name, sum in state.metrics.items()}
        return state._replace(metrics=sums, updates=state.updates + 1)

    def _dream(self, state: AgentState, real: Experience, clock: Clock, key: Array) -> AgentState:
        if (imagination := self.imagination) is None:
            return state

        def update(turn: Any, state: AgentState) -> AgentState:
            batch = imagination.draw(state.imagined, self._key(key, turn, 0))
            return self.update(state, batch, clock, key, turn)

        first, explorer = self.cadence.updates, self.explorer(state)
        given = state.imagined, real, explorer, clock, self._key(key, first, 2)
        imagined, turns = imagination.imagine(*given)
        return jax.lax.fori_loop(first, first + turns, update, state._replace(imagined=imagined))

    def _key(self, key: Array, turn: Any, use: int) -> Array:
        return keys.child(keys.child(key, len(self.shapers) + turn), use)

    def _outward(self, state: AgentState) -> list[tuple[Shaper, Any]]:
        return list(zip(self.shapers, state.shapers, strict=True))[::-1]

    def _encoded(self, experience: Experience) -> Experience:
        return experience.map_obs(lambda obs: obs.encoded(self.spec))

    def blank_round(self, state: AgentState, key: Array) -> Step:
        steps, copies = self.cadence.steps, self.cadence.copies
        policy, obs = self.explorer(state), Obs.zeros(self.spec, copies).encoded(self.spec)
        _, _, extras = jax.eval_shape(lambda: policy(policy.start(jnp.arange(copies)), obs, key))
        extras = jax.tree.map(lambda x: jnp.zeros((steps, *x.shape), x.dtype), extras)
        return Step.zeros(self.spec, extras, steps, copies)
