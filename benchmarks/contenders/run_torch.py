"""Evolution on MountainCar and afterstate TD on 2048, with games and networks in PyTorch."""

import itertools
import time
from types import SimpleNamespace

import torch
from protocol import answer, job
from torch import nn

torch.set_default_device(job.device)
settings = SimpleNamespace(**job.settings)


def evolution():
    """Yields each generation's steps."""
    members, (width,) = settings.population, settings.hidden
    sizes = 2 * width, width, 3 * width, 3
    centre = 0.1 * torch.randn(sum(sizes))
    while True:
        noise = torch.randn(members // 2, len(centre))
        noise = torch.cat([noise, -noise])
        first, bias, last, offset = (centre + settings.noise * noise).split(sizes, 1)
        place = torch.rand(1, settings.episodes_per_member).repeat(members, 1) * 0.2 - 0.6
        speed, returns, done = 0 * place, 0 * place, place > 0
        for _ in range(200):
            seen = torch.stack([place, speed], -1)
            hidden = torch.baddbmm(bias[:, None], seen, first.view(members, 2, width)).tanh()
            push = torch.baddbmm(offset[:, None], hidden, last.view(members, width, 3)).argmax(-1)
            speed = (speed + 0.001 * (push - 1) - 0.0025 * (3 * place).cos()).clamp(-0.07, 0.07)
            place = (place + speed).clamp(-1.2, 0.6)
            speed = torch.where(place == -1.2, speed.clamp(min=0), speed)
            returns, done = returns - (~done).float(), done | (place >= 0.5)
        ranks = returns.mean(1).argsort().argsort() / (members - 1) - 0.5
        centre += settings.learning_rate * ranks @ noise / members
        yield 200 * returns.numel()


def slid(row):
    """A row after a move to the left, and its score."""
    tiles, merged, score = [tile for tile in row if tile], [], 0
    while tiles:
        tile = tiles.pop(0)
        if tiles[:1] == [tile]:
            tile = min(tiles.pop(0) + 1, 15)
            score += 2**tile
        merged.append(tile)
    return [*merged, *[0] * (4 - len(merged)), score]


def afterstates():
    """Yields each round's steps."""
    table = torch.tensor([slid(row) for row in itertools.product(range(16), repeat=4)])
    digits, games = 16 ** torch.arange(3, -1, -1), torch.arange(settings.num_envs)
    turns = torch.stack([torch.arange(16).view(4, 4).rot90(k).flatten() for k in range(4)])
    back, one_hot = turns.argsort().expand(len(games), 4, 16), torch.eye(16)
    layers = [nn.Linear(*ends) for ends in itertools.pairwise([256, *settings.hidden, 1])]
    network = nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])
    adam = torch.optim.Adam(network.parameters(), fused=True)

    def value(boards):
        return network(one_hot[boards].flatten(-2))[..., 0]

    def spawned(boards):
        cell = (torch.rand(boards.shape) + (boards == 0)).argmax(1, keepdim=True)
        return boards.scatter(1, cell, 1 + (torch.rand(cell.shape) < 0.1).long())

    boards = spawned(torch.zeros(len(games), 16, dtype=torch.long))
    while True:
        chosen, targets = [], []
        with torch.no_grad():
            for _ in range(settings.round_steps):
                rows = table[(boards[:, turns].view(-1, 4, 4, 4) * digits).sum(-1)]
                after = rows[..., :4].flatten(-2).gather(2, back)
                legal = (after != boards[:, None]).any(-1)
                worths = rows[..., 4].sum(-1) / 1000 + value(after)
                best, move = torch.where(legal, worths, -torch.inf).max(1)
                chosen.append(after[games, move] * legal.any(1, keepdim=True))
                targets.append(torch.where(legal.any(1), best, 0))
                boards = spawned(chosen[-1])
        adam.zero_grad()
        nn.functional.mse_loss(value(torch.stack(chosen[:-1])), torch.stack(targets[1:])).backward()
        adam.step()
        yield len(games) * settings.round_steps


marks, steps = [], 0
for taken in evolution() if job.agent == "es" else afterstates():
    torch.zeros(1).item()  # waits for the device
    if (steps := steps + taken) >= job.settled:
        marks.append((steps, time.perf_counter()))
    if steps >= job.steps:
        break
answer(step_seconds=(marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0]))
