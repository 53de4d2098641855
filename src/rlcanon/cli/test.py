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
        print(f"Episode {next(numbers):>3}: return {_figure(total, 6):>10} in {steps:,} steps")

    result = evaluate(policy, on_episode=show, **options)
    print(f"Mean return {_figure(result.mean, 6)}, standard deviation {_figure(result.std, 3)}")
    if interval := result.interval:
        print(f"95% interval of the mean: {' to '.join(_figure(end, 6) for end in interval)}")
    always = [name for name, share in result.reached.items() if share == 1]
    for name, share in result.reached.items():
        if share and name not in always[:-1]:
            print(f"Reached {name}: {share:.1%}")
    return vars(result) | {"mean": result.mean, "interval": interval}


def _figure(value: float, digits: int) -> str:
    """Large scores are written out, where the format `g` would give them an exponent."""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:,.{digits}g}"
