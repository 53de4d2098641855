"""The catalogue. It holds import strings, so that listing it does not import JAX."""

from collections.abc import Iterator
from typing import Any

NETWORKS = {
    "mlp": "rlcanon.networks.general:Mlp",
    "cnn": "rlcanon.networks.cnn:Cnn",
    "lstm": "rlcanon.networks.general:Lstm",
    "linear": "rlcanon.networks.general:Linear",
}


def listing() -> Iterator[dict[str, Any]]:
    for name in NETWORKS:
        yield {"name": name}
