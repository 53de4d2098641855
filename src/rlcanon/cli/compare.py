"""`rlcanon compare`."""

from typing import Any

from rlcanon.cli.list import table
from rlcanon.cli.parsing import Parser


def run(words: list[str]) -> dict[str, Any]:
    parser = Parser("compare")
    parser.add_argument("models", nargs="+", metavar="MODEL", help="A name, or one run's folder")
    parser.add_argument("--output", metavar="FILE", help="(default: comparisons/NNN/report.html)")
    parser.add_argument("--no-gifs", dest="gifs", action="store_false", help="Play no policy")
    parser.add_argument(
        "--code",
        "--env",
        action="append",
        metavar="FILE.py:NAME",
        help="An environment, wrapper or network of your own, for the GIFs; may be repeated",
    )
    options = parser.parse(words)

    from rlcanon.api.comparing import compare
    from rlcanon.api.report import METHOD, tables

    results = compare(*options.pop("models"), **options)
    shown = [
        table(rows) for rows in list(tables(results).values())[: 1 + bool(results["improvements"])]
    ]
    files = f"Curves: {results['figure']}\nReport: {results['report']}"
    print(*shown, METHOD, *results["warnings"], files, sep="\n\n")
    return results
