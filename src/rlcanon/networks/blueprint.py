"""A network by name and settings: all that is needed to build it again from a file."""

import inspect
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
from jax import Array

from rlcanon.core import usercode
from rlcanon.core.errors import UsageError, unknown
from rlcanon.core.features import Features, Inputs
from rlcanon.networks import NETWORKS
from rlcanon.nn.network import Network


@dataclass(frozen=True)
class Blueprint:
    name: str
    network: type[Network]
    options: tuple[tuple[str, Any], ...]

    @classmethod
    def of(cls, network: str | type[Network], **offered: Any) -> "Blueprint":
        """Keeps those of the offered options that the network takes."""
        if isinstance(network, str):
            if network not in NETWORKS and not usercode.is_reference(network):
                raise unknown("network", network, NETWORKS)
            name, found = network, usercode.load(NETWORKS.get(network, network))
        else:
            name, found = usercode.reference_to(network), network
            name = next((listed for listed in NETWORKS if NETWORKS[listed] == name), name)
        if not (inspect.isclass(found) and issubclass(found, Network)):
            raise UsageError(f"The network {name} must be a subclass of rlcanon.Network.")
        taken = inspect.signature(found.__init__).parameters
        return cls(name, found, tuple(item for item in offered.items() if item[0] in taken))

    def build(self, inputs: Inputs, outputs: int, key: Array) -> Network:
        constructor: Any = self.network
        network = constructor(inputs, outputs, key, **dict(self.options))
        weights, rest = eqx.partition(network, eqx.is_inexact_array)
        return _Partitioned(weights, rest) if jax.tree.leaves(rest) else network

    def check(self, inputs: Inputs, outputs: int) -> None:
        """Refuses a network that gives the wrong shape, without allocating its weights."""

        def run() -> Array:
            network = self.build(inputs, outputs, jax.random.key(0))
            return network.step(network.start(2), inputs.zeros(2))[1]

        shape = jax.eval_shape(run).shape
        if shape != (2, outputs):
            raise UsageError(
                f"The network {self.name} gave shape {shape} for a batch of 2, not (2, {outputs})."
            )


def default_network(inputs: Inputs) -> str:
    """A small grid has too few cells for sharing weights to pay."""
    return "cnn" if any(image[0] * image[1] >= 16 * 16 for image in inputs.images) else "mlp"


class _Partitioned(Network):
    """A network with functions or numbers among its leaves, which `jax.jit` would reject."""

    weights: Network
    rest: Network = eqx.field(static=True)

    def __call__(self, features: Features) -> Array:
        return eqx.combine(self.weights, self.rest)(features)

    def start(self, batch: int) -> Any:
        return eqx.combine(self.weights, self.rest).start(batch)

    def step(self, memory: Any, features: Features) -> tuple[Any, Array]:
        return eqx.combine(self.weights, self.rest).step(memory, features)
