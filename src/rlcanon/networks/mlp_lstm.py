"""A recurrent network of no particular paper, which takes whole sequences quickly."""

from jax import Array

from rlcanon.core.errors import UsageError
from rlcanon.core.features import Inputs
from rlcanon.networks.forms import Recurrent
from rlcanon.nn.chain import Chain, dense
from rlcanon.nn.initialisers import he


class MlpLstm(Recurrent):
    """Dense layers, then an LSTM of the last hidden width."""

    def __init__(
        self,
        inputs: Inputs,
        outputs: int,
        key: Array,
        hidden: tuple[int, ...] = (64, 64),
        activation: str = "relu",
    ) -> None:
        if not hidden:
            raise UsageError("A network with an LSTM needs at least one width in --hidden.")
        body = Chain((inputs.size,), key, *(dense(width, activation, he) for width in hidden[:-1]))
        super().__init__(body, hidden[-1], outputs, key)
