"""Times one update of three convolutional networks, in rlcanon and in PyTorch.

    python benchmarks/convolutions.py [--torch-python PYTHON] [--only WORK] [--rounds N]

An update is a forward pass, a backward pass and one step of Adam, in float32 on random data. The
two Q-networks also scale their frames from bytes and run a target network forward. Each contender
has a process of its own, and they take turns for several rounds.
A figure is the median of the rounds' medians, in milliseconds.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from pathlib import Path

RESULTS = Path(__file__).parent / "results" / "convolutions.json"
BATCH, STEPS, ACTIONS = 32, 10, 18
WORK = {
    "nature": "dqn-2015 on 32 stacks of 84x84x4",
    "drqn": "drqn on 32 sequences of 10 frames",
    "decoder": "dsr's decoder, from 32 codes to 84x84x3",
}
CONTENDERS = ("rlcanon in a loop", "rlcanon call by call", "torch default", "torch tuned")
STOCK = "stock JAX in a loop"  # so slow that it has one round, and none at the decoder


def rlcanon_update(work, contender):
    """Gives a function that makes updates, how many it makes, and the count of parameters."""
    import jax
    import jax.numpy as jnp
    import optax

    from rlcanon import Features, Inputs
    from rlcanon.networks.dqn import Dqn2015, Drqn
    from rlcanon.networks.dsr import Dsr
    from rlcanon.nn import correlation
    from rlcanon.nn.layer import parameter_count

    if contender == STOCK:
        correlation._on_cpu = lambda: False
    key = jax.random.key(0)

    def random(*shape):
        return jax.random.uniform(key, shape)

    def q_loss(q):
        def loss(network, index, target, stored, actions):
            # The batch must change, or XLA would run the target network once, outside the loop.
            frames, next_frames = (pair[index % 2] / 255 for pair in stored)
            chosen = jnp.take_along_axis(q(network, frames), actions, axis=-1)[..., 0]
            return ((chosen - 1 - 0.99 * q(target, next_frames).max(-1)) ** 2).mean()

        return loss

    def unrolled(network, frames):
        features = Features((frames,), jnp.zeros((STEPS, BATCH, 0)))
        return network.unroll(network.start(BATCH), features, jnp.zeros((STEPS, BATCH), bool))[1]

    if work == "decoder":
        network = Dsr(Inputs(((84, 84, 3),)), 3, key).decoder
        data = random(BATCH, 512), random(BATCH, 84, 84, 3)

        def loss(decoder, index, codes, images):
            return ((decoder(codes) - images) ** 2).mean()
    else:
        if work == "nature":
            network, rows, channels = Dqn2015(Inputs(((84, 84, 4),)), ACTIONS, key), (BATCH,), 4
            loss = q_loss(lambda q, frames: q(Features((frames,), jnp.zeros((BATCH, 0)))))
        else:
            network, rows, channels = Drqn(Inputs(((84, 84, 1),)), ACTIONS, key), (STEPS, BATCH), 1
            loss = q_loss(unrolled)
        stored = tuple((255 * random(2, 2, *rows, 84, 84, channels)).astype(jnp.uint8))
        data = jax.tree.map(jnp.copy, network), stored, jnp.zeros((*rows, 1), int)

    adam = optax.adam(1e-4)

    def update(index, carried):
        network, moments, data = carried
        change, moments = adam.update(jax.grad(loss)(network, index, *data), moments)
        return optax.apply_updates(network, change), moments, data

    count = {"rlcanon in a loop": 20 if work == "nature" else 4, STOCK: 2}.get(contender, 1)
    program = jax.jit(
        lambda state: jax.lax.fori_loop(0, count, update, state) if count > 1 else update(0, state),
        donate_argnums=0,
    )
    state = network, adam.init(network), data

    def run():
        nonlocal state
        state = jax.block_until_ready(program(state))

    return run, count, parameter_count(network), jax.__version__


def torch_update(work, contender):
    import copy

    import torch
    from torch import nn

    tuned = contender == "torch tuned"
    layout = torch.channels_last if tuned else torch.contiguous_format

    def images(*shape):
        return torch.rand(shape).contiguous(memory_format=layout)

    def with_relu(layers):
        return nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())])

    def trunk(channels):
        layers = nn.Conv2d(channels, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3)
        return with_relu(layers).append(nn.Flatten())

    class Drqn(nn.Module):
        def __init__(self):
            super().__init__()
            self.trunk, self.lstm, self.head = trunk(1), nn.LSTM(3136, 512), nn.Linear(512, ACTIONS)

        def forward(self, frames):
            return self.head(self.lstm(self.trunk(frames).view(STEPS, BATCH, -1))[0]).flatten(0, 1)

    if work == "decoder":
        sizes = (512, 512, 1, 0), (512, 256, 2, 0), (256, 128, 2, 1), (128, 64, 2, 0), (64, 3, 2, 1)
        network = with_relu(nn.ConvTranspose2d(i, o, 4, s, p) for i, o, s, p in sizes)[:-1]
        network = network.to(memory_format=layout)
        codes, wanted = images(BATCH, 512, 1, 1), images(BATCH, 3, 84, 84)

        def loss():
            return nn.functional.mse_loss(network(codes), wanted)
    else:
        if work == "nature":
            network = trunk(4).extend([nn.Linear(3136, 512), nn.ReLU(), nn.Linear(512, ACTIONS)])
            shape = BATCH, 4, 84, 84
        else:
            network, shape = Drqn(), (STEPS * BATCH, 1, 84, 84)
        target = copy.deepcopy(network.to(memory_format=layout))
        stored = [(255 * images(*shape)).byte() for _ in range(2)]
        actions = torch.zeros(shape[0], 1, dtype=torch.long)

        def loss():
            frames, next_frames = (frames / 255 for frames in stored)
            with torch.no_grad():
                wanted = 1 + 0.99 * target(next_frames).amax(-1)
            return nn.functional.mse_loss(network(frames).gather(1, actions)[:, 0], wanted)

    adam = torch.optim.Adam(network.parameters(), 1e-4, fused=tuned or None)

    def run():
        adam.zero_grad()
        loss().backward()
        adam.step()

    return run, 1, sum(weight.numel() for weight in network.parameters()), torch.__version__


def measure(work, contender):
    prepare = torch_update if contender.startswith("torch") else rlcanon_update
    run, count, parameters, version = prepare(work, contender)
    for _ in range(1 if contender == STOCK else 2):
        run()
    times, end = [], time.perf_counter() + 1
    while time.perf_counter() < end:
        began = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - began) / count)
    return {"ms": round(statistics.median(times), 1), "parameters": parameters, "version": version}


def race(work, torch_python, rounds):
    answers = {}
    for contender in [*CONTENDERS * rounds, *[STOCK] * (work != "decoder")]:
        python = torch_python if contender.startswith("torch") else sys.executable
        printed = subprocess.check_output([python, __file__, "--only", work, "--as", contender])
        answers.setdefault(contender, []).append(json.loads(printed))
    for contender, runs in answers.items():
        times = [run["ms"] for run in runs]
        answers[contender] = runs[0] | {"ms": statistics.median(times), "rounds": times}
    machine = {"processor": platform.machine(), "cores": os.cpu_count()}
    return {"work": WORK[work], "machine": machine, "contenders": answers}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--torch-python", default=sys.executable, help="One that has PyTorch")
    parser.add_argument("--only", choices=WORK, help="Keep the other results as they are")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--as", dest="contender", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.contender:
        print(json.dumps(measure(options.only, options.contender)))
        return
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for work in [options.only] if options.only else WORK:
        results[work] = race(work, options.torch_python, options.rounds)
        RESULTS.write_text(json.dumps(results, indent=2) + "\n")
        contenders = results[work]["contenders"]
        print(WORK[work])
        for name, figures in contenders.items():
            ratio = figures["ms"] / contenders[CONTENDERS[0]]["ms"]
            print(f"  {name:<22}{figures['ms']:>8.1f} ms{ratio:>7.2f}x  {figures['rounds']}")


if __name__ == "__main__":
    main()
