"""Plays many episodes of a compiled environment at once, each as its Gymnasium form would."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.utils.seeding import np_random
from jax import Array

from rlcanon.core import keys
from rlcanon.core.compiling import compiled
from rlcanon.core.contracts import Policy
from rlcanon.core.records import select
from rlcanon.core.spec import Spec
from rlcanon.envs.compiled import CompiledEnv, look
from rlcanon.learners.optimising import row

_SLOTS = 128
_STEPS = 128  # of each slot, between two looks at which episodes have ended


class Ending(NamedTuple):
    total: float
    length: int
    state: Any
    sound: bool  # it met no NaN, infinity or empty mask


class _Slots(NamedTuple):
    state: Any
    key: Array
    memory: Any
    time: Array
    playing: Array
    sound: Array


class _Table(eqx.Module):
    env: CompiledEnv = eqx.field(static=True)
    spec: Spec = eqx.field(static=True)
    policy: Policy
    horizon: int

    def deal(self, luck: Array) -> _Slots:
        key, used = _split(luck)
        time = jnp.zeros(len(luck), jnp.int32)
        memory = self.policy.start(time)
        return _Slots(jax.vmap(self.env.reset)(used), key, memory, time, time == 0, time == 0)

    def play(self, slots: _Slots, fresh: Any, luck: Any) -> tuple[_Slots, Array]:
        """Begins an episode in each fresh slot, then plays on. Also gives the rewards."""

        def turn(now: tuple[Array, _Slots, Array]) -> tuple[Array, _Slots, Array]:
            step, slots, rewards = now
            moved, reward = self._move(slots)
            rewards = rewards.at[step].set(jnp.where(slots.playing, reward, 0))
            return step + 1, select(slots.playing, moved, slots), rewards

        rewards = jnp.zeros((_STEPS, len(fresh)), jnp.float32)
        start = (jnp.int32(0), select(fresh, self.deal(luck), slots), rewards)
        _, slots, rewards = jax.lax.while_loop(
            lambda now: (now[0] < _STEPS) & now[1].playing.any(), turn, start
        )
        return slots, rewards

    def _move(self, slots: _Slots) -> tuple[_Slots, Array]:
        def step(state: Any, action: Array, key: Array) -> tuple[Any, Array, Array]:
            state, reward, ended = self.env.step(state, self.spec.actions.unpack(action, jnp), key)
            return state, jnp.asarray(reward, jnp.float32), jnp.asarray(ended, bool)

        obs = jax.vmap(lambda *now: look(self.env, self.spec, *now))(slots.state, slots.time)
        fixed = jnp.asarray(keys.from_seed(0))
        memory, action, _ = self.policy(slots.memory, obs.encoded(self.spec), fixed)
        key, used = _split(slots.key)
        state, reward, terminated = jax.vmap(step)(slots.state, action, used)
        time, sound = slots.time + 1, True if obs.mask is None else obs.mask.any(1)
        for values in (*obs.value, reward):
            sound &= jnp.isfinite(values).reshape(len(time), -1).all(1)
        playing = ~terminated & (time < self.horizon) & sound
        return _Slots(state, key, memory, time, playing, jnp.asarray(sound)), reward


def endings(
    policy: Policy, env: CompiledEnv, spec: Spec, horizon: int, seeds: range
) -> Iterator[Ending]:
    """How the episode of each seed ends, in the order of the seeds."""
    table, count = _Table(env, spec, jax.device_put(policy), horizon), min(len(seeds), _SLOTS)
    luck, totals = np.zeros((count, 2), np.uint32), np.zeros(count)
    slots = jax.tree.map(
        lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(_Table.deal, table, luck)
    )
    waiting, seated = iter(seeds), dict[int, int]()
    ended: dict[int, Ending] = {}
    for wanted in seeds:
        while wanted not in ended:
            fresh = np.zeros(count, bool)
            free = [slot for slot in range(count) if slot not in seated]
            for slot, seed in zip(free, waiting, strict=False):
                seated[slot], fresh[slot], totals[slot] = seed, True, 0
                luck[slot] = np_random(seed)[0].integers(2**32, size=2, dtype=np.uint32)
            slots, rewards = _play(table, slots, fresh, luck)
            totals += np.asarray(rewards).sum(0, dtype=float)
            now = jax.device_get(slots._replace(memory=None))
            for slot in [slot for slot in seated if not now.playing[slot]]:
                last = row(now, slot)
                ending = Ending(float(totals[slot]), int(last.time), last.state, bool(last.sound))
                ended[seated.pop(slot)] = ending
        yield ended.pop(wanted)


def _split(key: Array) -> tuple[Array, Array]:
    """As the Gymnasium adapter does, for each slot."""
    both = jax.vmap(jax.random.split)(key)
    return both[:, 0], both[:, 1]


_play = compiled(_Table.play)
