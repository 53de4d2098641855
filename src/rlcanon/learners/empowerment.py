"""Variational information maximisation (Mohamed and Rezende, 2015). It reads no reward."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.actions import Choices
from rlcanon.core.contracts import Learner, Policy
from rlcanon.core.records import Clock, Metrics, Step
from rlcanon.core.spec import Spec
from rlcanon.learners.optimising import Trainee, linearly, row
from rlcanon.maths.weights import Weights
from rlcanon.networks.blueprint import Blueprint
from rlcanon.networks.empowerment import Empowerment
from rlcanon.networks.general import Mlp
from rlcanon.policies.empowered import Empowered, OpenLoop

Networks = tuple[Empowerment, Mlp]


class VariationalEmpowerment(Learner):
    metrics: ClassVar[tuple[str, ...]] = ("empowerment", "decoder_loss", "source_loss", "gain_loss")

    spec: Spec = eqx.field(static=True)
    actions: Choices = eqx.field(static=True)
    network: Blueprint = eqx.field(static=True)
    horizon: int = eqx.field(static=True)
    uniform_source: bool = eqx.field(static=True)
    beta: float
    learning_rate: float
    learning_rate_share: float
    decay_steps: float

    def init(self, key: Array) -> Trainee[Networks]:
        first = Empowered.new(self.spec, self.network, self.horizon, key)
        return Trainee.of((first.model, first.gains))

    def policy(self, state: Trainee[Networks]) -> Policy:
        return Empowered(*state.tree, jnp.float32(self.beta), self.network, self.actions)

    def explorer(self, state: Trainee[Networks], clock: Clock) -> Policy:
        return OpenLoop(state.tree[0], self.actions, self.uniform_source)

    def losses(self, networks: Networks, batch: Step) -> Metrics:
        (model, gains), (moves, made, weight) = networks, batch.extras
        plan = jax.nn.one_hot(moves, model.source.size, dtype=jnp.float32)
        code = model.encode(batch.obs.value)
        after_one, after_all = (model.encode(row(batch.next_obs.value, i)) for i in (0, 1))

        def log_chance(logits: Array) -> Array:
            return (made * (plan * jax.nn.log_softmax(logits)).sum(-1)).sum(-1)

        log_q = log_chance(model.decoder_logits(code, after_all, plan))
        source = jnp.zeros_like(plan) if self.uniform_source else model.source_logits(code, plan)
        psi = model.psi(code)
        mismatch = self.beta * jax.lax.stop_gradient(log_q) - log_chance(source) - psi

        # Nothing can be done once an episode has terminated.
        gain = (jnp.where(batch.terminated, 0, model.psi(after_one)) - psi) / self.beta
        expected = (plan[:, 0] * gains.stack(code)).sum(-1)
        terms = {
            "empowerment": psi / self.beta,
            "decoder_loss": -log_q,
            "source_loss": mismatch**2,
            "gain_loss": (expected - jax.lax.stop_gradient(gain)) ** 2,
        }
        return {name: (weight * term).mean() for name, term in terms.items()}

    def update(
        self, state: Trainee[Networks], batch: Step, clock: Clock, key: Array
    ) -> tuple[Trainee[Networks], Metrics]:
        def loss(networks: Networks) -> tuple[Array, Metrics]:
            terms = self.losses(networks, batch)
            return terms["decoder_loss"] + terms["source_loss"] + terms["gain_loss"], terms

        gradient, metrics = jax.grad(loss, has_aux=True)(state.tree)
        # Plans that were cut short weigh nothing, and must not count as zeros in the report.
        counted = jnp.maximum(batch.extras.weight.mean(), 1e-6)
        metrics = {name: term / counted for name, term in metrics.items()}
        share = linearly(1.0, self.learning_rate_share, clock.steps, self.decay_steps)
        return state.follow(Weights.of(gradient).vector, self.learning_rate * share), metrics
