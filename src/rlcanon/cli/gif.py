"""`rlcanon gif`."""

from typing import Any

from rlcanon.cli.parsing import Parser, take_policy


def run(words: list[str]) -> dict[str, Any]:
    parser = Parser("gif")
    parser.add_playing_options()
    parser.add_argument("--duration", metavar="SECONDS", help="Its length (default: 5)")
    parser.add_argument("--output", metavar="FILE", help="Where to write it (default: MODEL.gif)")
    options = parser.parse(words)
    policy, name = take_policy(options)

    from rlcanon.api.filming import gif

    path = gif(policy, options.pop("output", f"{name}.gif"), **options)
    print(f"Wrote {path}")
    return {"path": str(path)}
