"""`rlcanon train`."""

import argparse
import dataclasses
import shlex
import sys
import typing
from pathlib import Path
from typing import Any

from rlcanon import agents
from rlcanon.agents import bonuses
from rlcanon.agents import config as configs
from rlcanon.agents.recipe import Recipe
from rlcanon.api.training import find_resumable, train
from rlcanon.cli.parsing import Parser
from rlcanon.core import runs, usercode
from rlcanon.core.settings import Settings, flag, kinds, spell

_PLACEHOLDERS = {int: "N", float: "X", str: "NAME", tuple[str, ...]: "NAME"}


_SEEDS = {
    "train": "Train this many runs, with --seed and those after it",
    "sweep": "Fresh seeds that check the winner (default: 3)",
}


def run(words: list[str]) -> dict[str, Any]:
    options = parser_for("train", words, runs.RUNS).parse(words)
    result = train(**options)
    each = result if isinstance(result, list) else [result]
    is_newest = runs.models().get(each[-1].model, [])[-1:] == [each[-1].path]
    again = ["test", "--model", each[-1].model if is_newest else str(each[-1].path)]
    again += (code := code_words(options))
    if len(each) > 1:
        again = [
            "compare",
            each[0].model,
            *(w for named in code[1::2] if usercode.is_reference(named) for w in ("--code", named)),
        ]
    print(f"Next: {shlex.join(['rlcanon', *again])}", file=sys.stderr)
    documents = [
        {"model": one.model, "path": str(one.path)}
        | {name: getattr(one, name) for name in ("steps", "episodes", "seconds", "score")}
        for one in each
    ]
    return documents[0] | ({"runs": documents} if each is result else {})


def code_words(options: dict[str, Any]) -> list[str]:
    """What a later command must name again."""
    roles = [role for role in ("env", "network") if usercode.is_reference(options.get(role, ""))]
    pairs = [(f"--{role}", options[role]) for role in roles]
    pairs += [("--wrapper", wrapper) for wrapper in options.get("wrappers", ())]
    return [word for pair in pairs for word in pair]


def parser_for(command: str, words: list[str], root: Path) -> Parser:
    """With the settings of the agent that these words lead to."""
    recipe = _recipe(command, words, root)
    parser = _parser(command, f"{recipe.summary}. Defaults are shown for {recipe.home}.", True)
    home = configs.resolve({"agent": recipe}, {}).settings
    common = {field.name for field in dataclasses.fields(Settings)}
    owners = recipe.name, "every run", "exploration bonuses"
    groups = [parser.add_argument_group(f"settings of {owner}") for owner in owners]
    for field in dataclasses.fields(home):
        _add_setting(groups[2 if field.name in bonuses.OWN else field.name in common], home, field)
    return parser


def _parser(command: str, description: str | None = None, add_help: bool = False) -> Parser:
    parser = Parser(command, description, add_help)
    parser.usage = f"rlcanon {command} [AGENT] [options]"
    parser.add_argument(
        "agent",
        nargs="?",
        metavar="AGENT",
        help=f"{', '.join(agents.AGENTS)}, or path/to/file.py:name (default: td3)",
    )
    parser.add_env_options()
    parser.add_argument("--preset", metavar="NAME", help="default, or paper")
    parser.add_argument("--model-name", "--model", metavar="NAME", help="The folder inside runs/")
    parser.add_argument("--config", metavar="FILE", help="Settings as TOML; flags beat it")
    parser.add_argument(
        "--code",
        action="append",
        metavar="FILE.py:NAME",
        help="Your own code that a --teacher or --from model needs; may be repeated",
    )
    parser.add_argument("--resume", action="store_true", help="Go on from the last checkpoint")
    parser.add_argument("--seeds", metavar="N", help=_SEEDS[command])
    parser.add_argument("--jobs", metavar="N", help="Runs at once (default: one to a core)")
    parser.add_ray_option()
    return parser


def _add_setting(group: Any, settings: Settings, field: dataclasses.Field) -> None:
    settings_class: Any = type(settings)
    kind, value = kinds(settings_class)[field.name], getattr(settings, field.name)
    meaning = field.metadata.get("meaning", "").replace("%", "%%")
    meaning += "" if value is None else f" (default: {spell(value)})"
    if kind is bool:
        group.add_argument(flag(field.name), action=argparse.BooleanOptionalAction, help=meaning)
        return
    literal = typing.get_origin(kind) is typing.Literal
    shown = "|".join(typing.get_args(kind)) if literal else _PLACEHOLDERS.get(kind, "N,N")
    action = "append" if kind == tuple[str, ...] else "store"
    group.add_argument(
        flag(field.name), dest=field.name, action=action, metavar=shown, help=meaning
    )


def _recipe(command: str, words: list[str], root: Path) -> Recipe:
    """The flags depend on the agent, which may be named here, in a config or in a resumed run."""
    options, rest = _parser(command).parse_known_args(words)
    loose = [word for word in (options.agent, *rest) if word in agents.AGENTS]
    if words and not words[0].startswith("-"):
        return agents.find(words[0])
    if loose:
        return agents.find(loose[0])
    saved = configs.read(Path(options.config)) if options.config else {}
    holder = options.config
    given = {key: value for key, value in vars(options).items() if value and key != "agent"}
    if options.resume:
        holder = find_resumable(options.model_name, given, root)
        saved = configs.read(holder / runs.CONFIG)
    given |= configs.named_among(options.code or (), saved)
    configs.require_named(holder, saved, given | dict.fromkeys({w[2:] for w in rest}))
    return agents.find(saved.get("agent", "td3"))
