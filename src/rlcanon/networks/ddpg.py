"""The actors and critics of DDPG (Lillicrap and others, 2016), and of TD3 after it."""

from typing import ClassVar, Self

import equinox as eqx
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.networks.forms import ActionValue, Feedforward, entering, seeing
from rlcanon.nn import chain
from rlcanon.nn.chain import Chain, Link, conv, dense, join, linear, perceptron
from rlcanon.nn.initialisers import uniform

_CONVOLUTIONS = conv(32, 8, 4), conv(32, 6), conv(32, 4)
_RECONSTRUCTED = (
    "The paper gives no kernels or strides. These are one of several sets that come near its "
    "430,000 parameters, and the actor and the critic each have their own. The output layer "
    "starts within 0.0003."
)


def _state_layers(widths: tuple[int, ...], normalised: bool) -> list[Link]:
    if not normalised:
        return [*map(dense, widths)]
    hidden = (link for width in widths for link in (linear(width), chain.batch_norm()))
    return [chain.batch_norm(then=None), *hidden]


class Ddpg(Feedforward):
    choices: ClassVar[tuple[str, ...]] = (
        "The paper's 130,000 parameters are those of one network, without batch norm's.",
        "The output layer starts within 0.003 and has no batch norm. The agent applies its tanh.",
        "Batch norm uses its running statistics, which only `training` moves. Under an agent "
        "that never calls it, it is a learned scale and shift. `batch_norm=False` leaves it out.",
    )

    def __init__(self, inputs: Inputs, outputs: int, key: Array, batch_norm: bool = True) -> None:
        body = Chain((inputs.size,), key, *_state_layers((400, 300), batch_norm))
        super().__init__(body, outputs, key, uniform(3e-3))

    def training(self, features: Features) -> tuple[Self, Array]:
        """On the batch's own statistics; also gives the network that has taken them in."""
        body, hidden = self.body.training(*entering(self.body, features))
        return eqx.tree_at(lambda actor: actor.body, self, body), self.head(hidden)


class DdpgCritic(ActionValue):
    choices: ClassVar[tuple[str, ...]] = (
        "The initial weights and batch norm are as in ddpg. Batch norm stops at the action.",
    )

    def __init__(self, inputs: Inputs, outputs: int, key: Array, batch_norm: bool = True) -> None:
        after = join(outputs), *perceptron(300, 1, last=uniform(3e-3))
        self.chain = Chain((inputs.size,), key, *_state_layers((400,), batch_norm), *after)

    def training(self, features: Features, action: Array) -> tuple[Self, Array]:
        """On the batch's own statistics; also gives the critic that has taken them in."""
        moved, values = self.chain.training(*self.entering(features, action))
        return eqx.tree_at(lambda critic: critic.chain, self, moved), values[:, 0]


class DdpgPixels(Ddpg):
    choices = (_RECONSTRUCTED,)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        body = seeing(inputs, key, _CONVOLUTIONS, dense(200), dense(200))
        Feedforward.__init__(self, body, outputs, key, uniform(3e-4))


class DdpgPixelsCritic(DdpgCritic):
    choices = (_RECONSTRUCTED, "The action joins at the first dense layer.")

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        layers = perceptron(200, 200, 1, last=uniform(3e-4))
        self.chain = seeing(inputs.plus(outputs), key, _CONVOLUTIONS, *layers)


class Td3(Feedforward):
    choices = ("The widths are the paper's; the authors' later code has 256 and 256.",)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        super().__init__(Chain((inputs.size,), key, dense(400), dense(300)), outputs, key)


class Td3Critic(ActionValue):
    choices = ("TD3 has two. Each equals the td3 network with the action among its inputs.",)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        self.chain = Chain((inputs.size,), key, join(outputs), *perceptron(400, 300, 1))
