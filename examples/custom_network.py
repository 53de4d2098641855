"""A network of your own, for any agent. TD3 builds it as its actor and as each critic.

rlcanon train td3 --network examples/custom_network.py:Residual --steps 12000
"""

import equinox as eqx
import jax

import rlcanon


class Residual(rlcanon.Network):
    stem: eqx.nn.Linear
    block: eqx.nn.MLP
    head: eqx.nn.Linear

    def __init__(self, inputs: rlcanon.Inputs, outputs: int, key: jax.Array):
        keys = jax.random.split(key, 3)
        self.stem = eqx.nn.Linear(inputs.size, 48, key=keys[0])
        self.block = eqx.nn.MLP(48, 48, width_size=48, depth=1, key=keys[1])
        self.head = eqx.nn.Linear(48, outputs, key=keys[2])

    def __call__(self, features: rlcanon.Features) -> jax.Array:
        def one(x):
            x = jax.nn.relu(self.stem(x))
            return self.head(x + self.block(x))

        return jax.vmap(one)(features.flat())
