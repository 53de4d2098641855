"""Rewrites the manual's tables from the recipes, their settings and the recorded results.

    python docs/generate.py

A table lies between `<!-- KIND NAME -->` and `<!-- end -->`.
"""

import dataclasses
import json
import re
import statistics
from collections import Counter
from pathlib import Path

from rlcanon import agents
from rlcanon.agents import bonuses, config
from rlcanon.agents.recipe import ATARI
from rlcanon.core.settings import Settings, flag, spell
from rlcanon.studies import STUDIES
from rlcanon.studies.tables import arm_rows, claim_rows

ROOT = Path(__file__).parents[1]
TABLE = re.compile(r"(<!-- (\w+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
FIGURES = {  # a heading, and the factor from what is recorded
    "step_seconds": ("µs a step", 1e6),
    "seconds": ("seconds", 1),
    "steps": ("steps", 1),
    "megabytes": ("peak MB", 1),
    "act_seconds": ("µs for one `act`", 1e6),
    "overhead": ("overhead, %", 100),
}
TRAINING = {  # under each heading, what is recorded and a factor
    "compiling, s": ("cold_start", 1),
    "warm start, s": ("warm_start", 1),
    "µs a step, Python": ("python_pace", 1e6),
    "µs a step, command": ("command_pace", 1e6),
    "peak MB": ("megabytes", 1),
    "% of the limit": ("share", 100),
}
PLAYING = {
    "`load`, ms": ("load", 1e3),
    "`act`, µs": ("act", 1e6),
    "checkpoint, ms": ("checkpoint", 1e3),
    "`test`, s": ("test", 1),
    "`gif`, s": ("gif", 1),
}
# An agent's page is the one with its table of settings. These share another's.
KIN = {"a2c": "a3c", "async-sarsa": "async-q", "async-nstep-q": "async-q"}
KIN |= {"tnpg": "trpo", "rwr": "reinforce"}
# A recipe says that it is `particular`, and this says how.
NEEDS = {
    "darqn": "An image",
    "action-conditional": "One image",
    "gail": "Demonstrations",
    "bc": "Demonstrations",
    "actor-mimic": "Saved teachers",
    "e2c": "One image, and a goal picture",
    "ddm": "One image, and a goal picture",
    "gps": "An image, and the full state in training",
    "interactive-control": "A `Character`",
    "afterstate-td": "An `AfterstateEnv`",
    "mazebase": "An `Items` space",
    "slate": "Items as actions",
    "empowerment": "At most 1,024 actions",
}
FEATURES = {"replay_size": "replay", "bonus": "`--bonus`", "from_": "`--from`"}
TITLES = {"baselines": "PPO, A2C and SAC"}  # in place of their page's


def markdown(rows):
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def settings(name):
    common = dataclasses.fields(Settings)
    if name == "common":
        return markdown(
            [{"Flag": f"`{flag(f.name)}`", "Meaning": f.metadata["meaning"]} for f in common]
        )
    if name == "bonuses":
        return markdown(
            [
                {"Flag": f"`{flag(f.name)}`"}
                | {
                    f"`{bonus}`": str(usual.get(f.name, ""))
                    for bonus, usual in bonuses.USUAL.items()
                }
                | {"Meaning": f.metadata["meaning"]}
                for f in dataclasses.fields(bonuses.BonusSettings)
                if f not in common
            ]
        )
    recipe = agents.find(name)
    columns = {"Default": {"env": "Any-v0"}, f"On {recipe.home}": {}}
    papers_env = "Any-v0"
    if ("default", ATARI) in recipe.tuned:
        columns["On Atari"] = {"env": (papers_env := "ALE/Any-v5")}
    if "paper" in recipe.presets:
        columns["`paper`"] = {"env": papers_env, "preset": "paper"}
    values = {
        title: config.resolve({"agent": name, **given}, {}).settings
        for title, given in columns.items()
    }
    rows = []
    for field in dataclasses.fields(recipe.settings):
        cells = {title: getattr(chosen, field.name) for title, chosen in values.items()}
        is_own = field not in common and field.name not in bonuses.OWN
        if is_own or any(cell != field.default for cell in cells.values()):
            shown = {title: "" if cell is None else spell(cell) for title, cell in cells.items()}
            rows.append(
                {"Flag": f"`{flag(field.name)}`", **shown, "Meaning": field.metadata["meaning"]}
            )
    return markdown(rows)


def anchor(heading):
    """As GitHub makes them."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def place_of(table):
    """The page that has a table, and the headings down to it."""
    for path in sorted(ROOT.glob("docs/agents/*.md")):
        before, found, _ = path.read_text("utf-8").partition(f"<!-- {table} -->")
        if found:
            return f"agents/{path.name}", re.findall(r"^#+ (.*)", before, re.MULTILINE)
    raise LookupError(f"No page in docs/agents has <!-- {table} -->.")


def roster(kind):
    rows = []
    for recipe in map(agents.find, agents.AGENTS):
        if recipe.particular != (kind == "particular"):
            continue
        page, _ = place_of(f"settings {KIN.get(recipe.name, recipe.name)}")
        fields = {field.name for field in dataclasses.fields(recipe.settings)}
        fields -= {"replay_size"} if recipe.name == "mfec" else set()  # only its VAE has that
        features = ["memory"] * recipe.recurrent + [w for f, w in FEATURES.items() if f in fields]
        row = {"Agent": f"[`{recipe.name}`]({page})", "Method": recipe.summary}
        row |= {"Needs": NEEDS[recipe.name]} if recipe.particular else {}
        row |= {"Actions": ", ".join(recipe.actions), "Features": ", ".join(features)}
        rows.append(row | {"Home task": recipe.home})
    return markdown(rows)


def recorded(name):
    return json.loads((ROOT / f"docs/results/{name}.json").read_text())


def shipped():
    """The name of every result: each study's, and then its full size's if that was run."""
    has_full = {name for name in STUDIES if (ROOT / f"docs/results/{name}-full.json").exists()}
    return [name + size for name in STUDIES for size in ("", "-full")[: 1 + (name in has_full)]]


def verdicts(form):
    if form == "count":
        count = Counter(c["verdict"] for name in shipped() for c in recorded(name)["claims"])
        return (
            f"{len(STUDIES)} studies test {count.total()} claims: {count['holds']} hold, "
            f"{count['fails']} fail and {count['inconclusive']} are inconclusive.\n"
        )
    rows = []
    for name in shipped():
        results, (page, headings) = recorded(name), place_of(f"study {name}")
        head = {
            "System": f"[{TITLES.get(name, headings[0])}]({page}#{anchor(headings[-1])})",
            "Study": f"`{results['study']}{' --full' * (results['size'] == 'full')}`",
            "Seeds": str(results["seeds"]),
        }
        for claim in results["claims"]:
            verdict = "**fails**" if claim["verdict"] == "fails" else claim["verdict"]
            rows.append(head | {"Claim": claim["claim"], "Verdict": verdict})
            head = dict.fromkeys(head, "")
    return markdown(rows)


def study(name):
    results = recorded(name)
    return markdown(arm_rows(results)) + "\n" + markdown(claim_rows(results))


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def timings(name):
    return json.loads((ROOT / f"benchmarks/results/{name}.json").read_text())


def benchmark(name):
    results = timings(name)
    rows, ours = [], None
    for label, runs in results.items():
        row = {"": label}
        for key, (heading, factor) in FIGURES.items():
            if key in runs[0]:
                values = sorted(run[key] * factor for run in runs)
                middle = figure(statistics.median(values))
                row[heading] = f"{middle} ({figure(values[0])} to {figure(values[-1])})"
        time = statistics.median(run.get("step_seconds") or run.get("seconds", 0) for run in runs)
        ours = ours or time
        if len(results) > 1 and time:
            row["time against the first row"] = f"{time / ours:.2f}x"
        if "solved" in runs[0]:
            row["solved"] = f"{sum(run['solved'] for run in runs)} of {len(runs)}"
        if runs[0].get("score") is not None:
            row["score of each seed"] = "; ".join(f"{run['score']:,.1f}" for run in runs)
        if "last_score" in runs[0]:
            row["median"] = f"{statistics.median(run['score'] for run in runs):,.1f}"
            row["of the last policy"] = "; ".join(f"{run['last_score']:,.1f}" for run in runs)
        rows.append(row)
    return markdown(rows)


def product(part):
    """A row for each agent. A cell has the compiled environment's figure, then Gymnasium's."""
    results, rows = timings("product-growth" if part == "growth" else "product"), {}
    for label, (run,) in results.items():
        name = label.rpartition(", ")[0]
        if name.endswith(", wide") == (part == "wide"):
            rows.setdefault(name.removesuffix(", wide"), []).append(run)

    def cell(runs, key, factor):
        return " / ".join(
            figure(run[key] * factor) if run[key] else "-" for run in runs if key in run
        )

    columns = PLAYING if part == "playing" else TRAINING
    return markdown(
        [
            {"": name} | {title: cell(runs, *source) for title, source in columns.items()}
            for name, runs in rows.items()
        ]
    )


def answers(name):
    runs = [run["answers"] for run in timings(name)["rlcanon"]]
    seconds = {words: statistics.median(run[words] for run in runs) for words in runs[0]}
    return markdown([{f"`{words}`": f"{each:.2f}" for words, each in seconds.items()}])


def convolutions(unit):
    results = timings("convolutions")
    names = max((work["contenders"] for work in results.values()), key=len)
    rows = []
    for work in results.values():
        timed = {name: f"{run[unit]:,.1f}" for name, run in work["contenders"].items()}
        rows.append({"": work["work"]} | {name: timed.get(name, "unmeasured") for name in names})
    return markdown(rows)


def pages():
    """Each page as it should be."""
    makers = {"settings": settings, "study": study, "benchmark": benchmark}
    makers |= {"convolutions": convolutions, "agents": roster, "verdicts": verdicts}
    makers |= {"product": product, "answers": answers}
    return {
        path: TABLE.sub(lambda m: m[1] + makers[m[2]](m[3]) + m[4], path.read_text("utf-8"))
        for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
