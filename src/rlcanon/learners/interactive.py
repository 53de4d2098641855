"""Interactive control (Mordatch and others, 2015): trajectories and a network meet half-way.

In a trial, the state is the body and the memory, and a decision is the action and the next memory.
So the optimiser chooses what to remember, and nothing is back-propagated through time.
"""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core import keys
from rlcanon.core.contracts import Learner, Policy
from rlcanon.core.records import Clock, Metrics, Step
from rlcanon.envs.characters import Character
from rlcanon.learners.optimising import Trainee, linearly
from rlcanon.maths import ilqr
from rlcanon.maths.weights import Weights
from rlcanon.networks.blueprint import Blueprint
from rlcanon.nn.layer import Fixed
from rlcanon.nn.network import as_rows
from rlcanon.policies.interactive import Interactive
from rlcanon.replay.uniform import whole_numbers

# Memory has a price. For free, the optimiser steers through it until the network is chaotic.
_FORGETTING = 0.5
_UNSETTLING = 0.2  # noise in the first round: a straight swimmer's cost has no slope


class Lessons(NamedTuple):
    """What the network should give, which is its next memory and a motion, at points of trials."""

    states: Array
    targets: Array
    outputs: Array
    gains: Array  # G = d outputs / d state, under the optimiser's feedback


class Pupil(NamedTuple):
    weights: Weights[Interactive]
    adam: Any
    earlier: Lessons | None  # of the rounds that are kept, the newest first


class InteractiveControl(Learner):
    metrics: ClassVar[tuple[str, ...]] = ("trial_cost", "regression_error")

    character: Character = eqx.field(static=True)
    network: Blueprint = eqx.field(static=True)
    trajectories: int = eqx.field(static=True)
    horizon: int = eqx.field(static=True)
    batch_size: int = eqx.field(static=True)
    kept_rounds: int | None = eqx.field(static=True)
    iterations: int
    updates: int
    coupling: float
    outlier_error: float | None
    start_noise: float
    sensor_noise: float
    hidden_noise: float
    correct_noise: bool
    learning_rate: float
    learning_rate_share: float
    decay_steps: float

    @property
    def taught_steps(self) -> int:
        """The first two thirds of a trial, since the rest sees its end coming."""
        return -(-2 * self.horizon // 3)

    def init(self, key: Array) -> Pupil:
        policy = Interactive.new(self.character, self.network, key)
        if self.kept_rounds is None:
            return Pupil(*Trainee.of(policy), None)
        outputs = policy.network.memory_units + self.character.FREEDOMS
        size = outputs + self.character.FREEDOMS
        rows = self.kept_rounds * self.trajectories * self.taught_steps
        shapes = (size,), (2,), (outputs,), (outputs, size)
        blank = Lessons(*(jnp.zeros((rows, *shape), jnp.float32) for shape in shapes))
        return Pupil(*Trainee.of(policy), blank)

    def policy(self, state: Pupil) -> Policy:
        return state.weights.tree

    def explorer(self, state: Pupil, clock: Clock) -> Policy:
        return state.weights.tree

    def update(self, state: Pupil, batch: Step, clock: Clock, key: Array) -> tuple[Pupil, Metrics]:
        """Trials begin where the policy has been, just after pushes and changes of target too."""
        rows = whole_numbers(keys.child(key, 0), (self.trajectories,), batch.reward.size)
        scenes, memory = (as_rows(x)[rows] for x in (batch.obs.value.vector, batch.extras))
        starts, targets = jnp.concatenate([scenes[:, :-2], memory], -1), scenes[:, -2:]
        jolts = jax.random.laplace(keys.philox(keys.child(key, 3)), starts.shape, jnp.float32)
        starts += self.start_noise * _spread(starts) * jolts
        shape = self.trajectories, self.horizon, self.character.CONTROLS
        noise = jax.random.normal(keys.philox(keys.child(key, 1)), shape, jnp.float32)
        noise *= _UNSETTLING * (clock.round == 0)
        policy = state.weights.tree
        decisions = jax.vmap(self.rehearse, (None, 0, 0, 0))(policy, starts, targets, noise)

        is_first = clock.round == 0  # when the network has nothing to say, and no units
        optimise = jax.vmap(self.optimise, (None, None, 0, 0, 0))
        trials, gains = optimise(policy, is_first, starts, targets, decisions)
        scaled = Weights.of(self.scaled(policy, trials.states, targets)).vector
        weights = state.weights.at(jnp.where(is_first, scaled, state.weights.vector))

        lessons = self.lessons(weights.tree, trials, gains, targets)
        count, spread = len(lessons.states), _spread(lessons.states)
        if state.earlier is not None:
            lessons = jax.tree.map(
                lambda new, old: jnp.concatenate([new, old[: -len(new)]]), lessons, state.earlier
            )
        known = count * jnp.minimum(clock.round + 1, self.kept_rounds or 1)
        share = linearly(1.0, self.learning_rate_share, clock.steps, self.decay_steps)
        given = lessons, known, spread, share * self.learning_rate, keys.child(key, 2)
        trainee, error = self.regress(Trainee(weights, state.adam), *given)
        metrics = {"trial_cost": trials.cost.mean(), "regression_error": error}
        return Pupil(*trainee, state.earlier and lessons), metrics

    def model(self, policy: Interactive, coupling: Any, target: Array) -> ilqr.Model:
        def step(state: Array, decision: Array, time: Array) -> tuple[Array, Array]:
            following, outputs = self.outcome(policy, state, decision)
            body, memory = jnp.split(following, [2 * self.character.FREEDOMS])
            task = self.character.residuals(body, decision[: self.character.CONTROLS], target)
            is_last = time == self.horizon - 1
            task *= jnp.where(is_last, self.horizon**0.5, 1)  # for all that follows
            tie = jnp.sqrt(coupling) * (outputs - self.given(policy, state[None], target[None])[0])
            return following, jnp.concatenate([task, tie, _FORGETTING * memory])

        return step

    def outcome(self, policy: Interactive, state: Array, decision: Array) -> tuple[Array, Array]:
        """The next state, and the network's outputs that would bring it about."""
        body = state[: 2 * self.character.FREEDOMS]
        action, memory = jnp.split(decision, [self.character.CONTROLS])
        moved = self.character.move(body, action)
        return jnp.append(moved, memory), jnp.append(memory, policy.motion(body, moved))

    def given(self, policy: Interactive, states: Array, targets: Array, *noise: Any) -> Array:
        bodies, memory = jnp.split(states, [2 * self.character.FREEDOMS], -1)
        return jnp.concatenate(policy.wish(memory, bodies, targets, *noise), -1)

    def rehearse(self, policy: Interactive, start: Array, target: Array, noise: Array) -> Array:
        """The policy's own decisions, as a trial's first guess."""

        def steer(state: Array, time: Array) -> Array:
            body, memory = jnp.split(state, [2 * self.character.FREEDOMS])
            kept, wanted = policy.wish(memory[None], body[None], target[None])
            action = policy.controls(body, wanted[0]) + noise[time]
            return jnp.clip(jnp.append(action, kept[0]), -1, 1)

        return ilqr.roll_out(self.model(policy, 0.0, target), start, steer, self.horizon).actions

    def optimise(
        self, policy: Interactive, is_first: Array, start: Array, target: Array, decisions: Array
    ) -> tuple[ilqr.Trajectory, Array]:
        model = self.model(policy, self.coupling * ~is_first, target)
        iterations = self.iterations * jnp.where(is_first, 5, 1)
        return ilqr.solve(model, ilqr.best_guess(model, start, decisions[None]), iterations)

    def lessons(
        self, policy: Interactive, trials: ilqr.Trajectory, gains: Array, targets: Array
    ) -> Lessons:
        def lesson(state: Array, decision: Array, gain: Array) -> tuple[Array, Array]:
            def outputs(shift: Array) -> tuple[Array, Array]:
                found = self.outcome(policy, state + shift, decision + gain @ shift)[1]
                return found, found

            return jax.jacfwd(outputs, has_aux=True)(jnp.zeros_like(state))[::-1]

        kept = self.taught_steps
        points = [as_rows(x[:, :kept]) for x in (trials.states, trials.actions, gains)]
        return Lessons(points[0], targets.repeat(kept, 0), *jax.vmap(lesson)(*points))

    def regress(
        self,
        state: Trainee[Interactive],
        lessons: Lessons,
        known: Array,
        spread: Array,
        rate: Array,
        key: Array,
    ) -> tuple[Trainee[Interactive], Array]:
        def step(turn: Array, now: tuple[Trainee[Interactive], Array]) -> Any:
            luck = keys.child(keys.child(key, turn), jnp.arange(3))
            rows = whole_numbers(luck[0], (self.batch_size,), known)
            drawn: Lessons = jax.tree.map(lambda x: x[rows], lessons)
            white = jax.random.normal(keys.philox(luck[1]), drawn.states.shape, jnp.float32)
            noisy = self.perturbed(drawn, self.sensor_noise * spread * white)

            def loss(policy: Interactive) -> Array:
                given = self.given(policy, noisy.states, noisy.targets, luck[2], self.hidden_noise)
                return self.error(given - noisy.outputs)

            state, error = now[0].minimise(loss, rate)
            return state, now[1] + error / self.updates

        return jax.lax.fori_loop(0, self.updates, step, (state, jnp.float32(0)))

    def error(self, misses: Array) -> Array:
        """Squared, but linear for an outlier, so that one odd trial cannot drag the network."""
        squares = (misses**2).sum(-1)
        if self.outlier_error is not None:
            squares *= 2 / (1 + jnp.sqrt(1 + squares / self.outlier_error**2))
        return squares.mean() / misses.shape[-1]

    def perturbed(self, lessons: Lessons, errors: Array) -> Lessons:
        """(s + e, a + G e). Without G e, the network would learn to ignore errors."""
        outputs = lessons.outputs + self.correct_noise * jnp.matvec(lessons.gains, errors)
        return lessons._replace(states=lessons.states + errors, outputs=outputs)

    def scaled(self, policy: Interactive, states: Array, targets: Array) -> Interactive:
        """With the units of these trials."""
        bodies = states[..., : 2 * self.character.FREEDOMS]
        sensed = jax.vmap(jax.vmap(self.character.sense, (0, None)))(bodies, targets)
        motions = policy.scales.value[2] * jax.vmap(jax.vmap(policy.motion))(
            bodies[:, :-1], bodies[:, 1:]
        )
        scales = sensed.mean((0, 1)), sensed.std((0, 1)) + 1e-3, motions.std((0, 1)) + 1e-3
        return dataclasses.replace(policy, scales=Fixed(scales))


def _spread(states: Array) -> Array:
    """The cap is for places and headings, which range over the whole task."""
    return jnp.minimum(states.std(0), 1.0)
