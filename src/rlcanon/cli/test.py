"""`rlcanon test`."""

import itertools
from typing import Any

from rlcanon.cli.parsing import Parser, take_policy


def run(words: list[str]) -> dict[str, Any]:
    parser = Parser("test")
    parser.add_playing_options()
    parser.add_argument("--episodes", metavar="N", help="How many to play (default: 10)")
    parser.add_argument("--no-render", dest="render", action="store_false", help="Open no window")
    options = parser.parse(words)
    policy, _ = take_policy(options)

    from rlcanon.api.playing import evaluate

    numbers = itertools.count(1)

    def show(total: float, steps: int) -> None:
        print(f"Episode {next(numbers):>3}: return {total:>10,.6g} in {steps:,} steps")

    result = evaluate(policy, on_episode=show, **options)
    print(f"Mean return {result.mean:,.6g}, standard deviation {result.std:,.3g}")
    return {"returns": result.returns, "lengths": result.lengths, "mean": result.mean}
