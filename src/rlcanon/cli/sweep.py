"""`rlcanon sweep`."""

import shlex
import statistics
from typing import Any

from rlcanon.api.sweeping import SWEEPS, spelled, sweep
from rlcanon.cli.train import code_words, parser_for


def run(words: list[str]) -> dict[str, Any]:
    parser = parser_for("sweep", words, SWEEPS)
    parser.add_argument("--trials", metavar="N", help="In all (default: 20, or as before --resume)")
    parser.add_argument("--space", metavar="FILE", help="The settings to try, as TOML")
    parser.add_argument(
        "--no-prune", dest="prune", action="store_false", default=None, help="End no trial early"
    )
    options = parser.parse(words)
    results = sweep(**options)

    best, fresh = results["best"], results["fresh_scores"]
    print(f"Trial {best['trial']} won, with {best['score']:,.5g}: {spelled(best['settings'])}")
    each = ", ".join("failed" if score is None else f"{score:,.5g}" for score in fresh)
    if len(fresh) == 1:
        print(f"On a fresh seed: {each}.")
    elif fresh:
        mean = "" if None in fresh else f", or {statistics.mean(fresh):,.5g} on average"
        print(f"On fresh seeds: {each}{mean}.")
    agent = [options["agent"]] if ":" in options.get("agent", "") else []
    print(
        "Next:",
        shlex.join(
            ["rlcanon", "train", *agent, "--config", results["config"], *code_words(options)]
        ),
    )
    return results
