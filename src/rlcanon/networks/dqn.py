"""The deep Q-networks, and the two networks that grew directly from them."""

from jax import Array

from rlcanon.core.features import Inputs
from rlcanon.networks.forms import Feedforward, Recurrent, seeing
from rlcanon.nn.chain import conv, dense

CONVOLUTIONS_2013 = conv(16, 8, 4), conv(32, 4, 2)
CONVOLUTIONS_2015 = conv(32, 8, 4), conv(64, 4, 2), conv(64, 3)
UNPADDED = "The authors' code pads the first layer by one pixel. The shapes are the same without."


class Dqn2013(Feedforward):
    choices = ("The output layer, which the table omits, is linear with one unit for each action.",)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        super().__init__(seeing(inputs, key, CONVOLUTIONS_2013, dense(256)), outputs, key)


class Dqn2015(Feedforward):
    choices = (UNPADDED,)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        super().__init__(seeing(inputs, key, CONVOLUTIONS_2015, dense(512)), outputs, key)


class Drqn(Recurrent):
    choices = (
        "The LSTM replaces the dense layer of dqn-2015, and no ReLU follows it.",
        "The authors' code uses a leaky ReLU; this uses the plain one of dqn-2015.",
    )

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        super().__init__(seeing(inputs, key, CONVOLUTIONS_2015), 512, outputs, key)


class ActorMimic(Feedforward):
    choices = (
        "This is the network for transfer; the multitask results use dqn-2015.",
        "The maps from `embed` to each expert's features belong to training, and are not counted.",
        UNPADDED,
    )

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        convolutions = conv(256, 8, 4), conv(512, 4, 2), conv(512, 3), conv(512, 3)
        super().__init__(seeing(inputs, key, convolutions, dense(2048), dense(1024)), outputs, key)
