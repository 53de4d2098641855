"""`rlcanon describe`."""

from typing import Any

from rlcanon.api.describing import describe
from rlcanon.cli.parsing import Parser


def run(words: list[str]) -> dict[str, Any]:
    parser = Parser("describe")
    parser.add_argument("network", help="One of `rlcanon list networks`, or path/to/file.py:Class")
    parser.add_env_options()
    parser.add_argument(
        "--hidden", metavar="N,N", help="Widths, if the network does not fix its own"
    )
    parser.add_argument("--activation", metavar="NAME", help="relu or tanh, likewise")
    parser.add_argument("--image-layout", metavar="LAYOUT", help="channels-first or channels-last")
    parser.add_argument("--output", metavar="FILE.svg", help="Draw a diagram there")
    options = parser.parse(words)
    description = describe(**options)
    print(description)
    if "output" in options:
        print(f"\nWrote {options['output']}")
    return description.to_json()
