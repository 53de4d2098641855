"""Returns along [time, batch]."""

import jax
from jax import Array


def lambda_returns(rewards: Array, discounts: Array, next_values: Array, traces: Array) -> Array:
    """G_t = r_t + discount_t ((1 - trace_t) v_{t+1} + trace_t G_{t+1}), ending on the last value.

    A discount of 0 stops bootstrapping; a trace of 0 keeps later steps out.
    """

    def earlier(later: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, discount, next_value, trace = now
        total = reward + discount * ((1 - trace) * next_value + trace * later)
        return total, total

    steps = (rewards, discounts, next_values, traces)
    return jax.lax.scan(earlier, next_values[-1], steps, reverse=True)[1]
