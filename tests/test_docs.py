"""The manual is current, its links lead somewhere, and its commands work as they are written."""

import dataclasses
import inspect
import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest
from helpers import ROOT

import rlcanon
from rlcanon import agents
from rlcanon.agents import config
from rlcanon.cli import COMMANDS
from rlcanon.cli.main import main
from rlcanon.cli.parsing import Parser
from rlcanon.studies import STUDIES

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
GENERATE = runpy.run_path(str(ROOT / "docs/generate.py"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# What no test runs as it is written, and what it would need.
UNRUN = {
    "tensorboard --logdir": "a browser",
    "pytest -n 2": "this whole suite",
    "Hopper-v5": "the mujoco extra",
    "ALE/Pong-v5": "the atari extra",
}


def text(page):
    return (ROOT / page).read_text("utf-8")


def test_generated_tables_are_current():
    for path, written in GENERATE["pages"]().items():
        assert text(path) == written, f"{path.name}: run python docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def exists(file, anchor):
        target = page.parent / file if file else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", FENCED.sub("", text(target)), re.MULTILINE)
        return anchor in map(GENERATE["anchor"], headings)

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", text(page)))
    links += [(file, "") for file in re.findall(r'<img src="(.*?)"', text(page))]
    assert [link for link in links if not exists(*link)] == []


def test_the_python_page_has_every_public_name_and_argument():
    page = text("docs/python.md")
    rows = re.findall(r"^\| (.*?) \|", page, re.MULTILINE)
    assert {*rlcanon.__all__} - {*re.findall(r"`(\w+)", " ".join(rows))} == set()
    spelled = {*re.findall(r"\w+", " ".join(re.findall(r"`(.*?)`", FENCED.sub("", page))))}
    for name in rlcanon.__all__:
        if inspect.isfunction(function := getattr(rlcanon, name)):
            assert inspect.signature(function).parameters.keys() - spelled == set(), name


def test_the_commands_page_has_every_command():
    assert {*re.findall(r"^\| `(\w+)[ `]", text("docs/commands.md"), re.MULTILINE)} == {*COMMANDS}


def commands_in(page):
    """Those in blocks, and those in the prose that have no placeholder and end in no bare flag."""
    blocks = "".join(code for kind, code in FENCED.findall(text(page)) if kind == "sh")
    yield from re.findall(r"(?:^|/bin/)rlcanon (.*)", blocks.replace("\\\n", ""), re.MULTILINE)
    for span in re.findall(r"`rlcanon ([^`]*)`", FENCED.sub("", text(page))):
        if not re.search(r"(^| )[A-Z]+( |$)|--(config|help)$", span):
            yield span


def test_every_command_in_the_manual_parses(monkeypatch):
    class Parsed(Exception):
        pass

    def parse_and_stop(parser, words, parse=Parser.parse):
        raise Parsed(parse(parser, words))

    monkeypatch.setattr(Parser, "parse", parse_and_stop)
    monkeypatch.chdir(ROOT)
    lines = {(*shlex.split(line, comments=True),) for page in PAGES for line in commands_in(page)}
    assert len(lines) > 100
    for command, *words in sorted(lines):
        if command == "train" and words[:1] in (["--resume"], ["--config"]):
            words.insert(0, "td3")  # in place of the agent that a missing file would name
        try:
            status = main([command, *words])
        except Parsed as parsed:
            (options,) = parsed.args
        else:
            pytest.fail(f"rlcanon {command} {shlex.join(words)} gave status {status}")
        if command in ("train", "sweep"):
            fields = dataclasses.fields(agents.find(options.get("agent", "td3")).settings)
            known = {"agent", "preset", *(field.name for field in fields)}
            config.resolve({key: options[key] for key in options.keys() & known}, {})
        if command == "reproduce":
            assert options["study"] in STUDIES or ".py:" in options["study"]


def test_the_python_page_runs():
    names = {}
    for _, code in FENCED.findall(text("docs/python.md")):
        exec(code, names)
    assert names["result"].mean > -200
    assert names["early"].steps < 40_000


def test_the_walk_through_quotes_its_example():
    quoted = [
        code for kind, code in FENCED.findall(text("docs/adding-an-agent.md")) if kind != "sh"
    ]
    assert quoted
    lines = [line.strip() for line in text("examples/munchausen.py").splitlines()]
    for code in quoted:
        assert "\n".join(map(str.strip, code.splitlines())) in "\n".join(lines)


def follow(page, scripts):
    """Does what the page's blocks say, in this folder, and gives what each printed.

    A Python block that begins with a file's name is saved, and any other is run.
    """
    env = os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    printed = {}

    def run(label, command, **options):
        done = subprocess.run(command, env=env, capture_output=True, text=True, **options)
        print(f"$ {label}\n{done.stdout}{done.stderr}", flush=True)
        assert done.returncode == 0
        assert "Traceback" not in done.stderr
        printed[label] = done.stdout

    for kind, code in FENCED.findall(text(page)):
        if saved := re.match(r"# (\w+\.py)\n", code):
            Path(saved[1]).write_text(code, "utf-8")
        elif kind == "python":
            run(code, [scripts / "python", "-c", code])
        else:
            for line in code.splitlines():
                if "Ctrl-C" in line:
                    interrupt(shlex.split(line, comments=True), env)
                elif not any(words in line for words in UNRUN):
                    run(line.partition("#")[0].strip(), line, shell=True)
    return printed


def interrupt(words, env):
    metrics = Path("runs", words[words.index("--model-name") + 1], "001", "metrics.csv")
    with subprocess.Popen(words, env=env) as child:
        while child.poll() is None and not (
            metrics.exists() and metrics.read_text().count("\n") > 2
        ):
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
    assert child.returncode == 130


@pytest.mark.slow
def test_the_readme_works_in_a_fresh_checkout(monkeypatch):
    for name in ("src", "examples"):
        shutil.copytree(ROOT / name, name)
    for name in ("README.md", "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, name)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    printed = follow("README.md", Path(".venv/bin").absolute())
    assert mean_return(printed["rlcanon test"]) > -250
    assert {path.name for path in Path().glob("*.gif")} == {"td3-pendulum.gif", "2048.gif"}


@pytest.mark.slow
def test_the_tutorial_works_in_an_empty_folder():
    printed = follow("docs/tutorial.md", Path(sysconfig.get_path("scripts")))
    assert mean_return(printed["rlcanon test --env boat.py:Boat"]) > -400
    assert Path("comparisons/001/report.html").read_text("utf-8").count("image/gif") == 3

    ours, exported = (float(out.strip("[]\n")) for code, out in printed.items() if "print(" in code)
    assert ours < 0
    assert exported == pytest.approx(ours, abs=1e-4)

    assert [path.name for path in Path("runs/long").iterdir()] == ["001"]
    assert rlcanon.load("long", last=True).origin.steps == 100_000
    for study in ("td3", "trpo"):
        assert "inconclusive" in printed[f"rlcanon reproduce {study} --quick"]
        assert Path("studies", study, "quick/figure.png").exists()


@pytest.mark.slow
def test_the_new_agent_trains_resumes_and_plays(rlcanon_command):
    shutil.copytree(ROOT / "examples", "examples")
    for line in commands_in("docs/adding-an-agent.md"):
        assert rlcanon_command(*shlex.split(line))[0] == 0
    assert [path.name for path in Path("runs/m-dqn-cartpole").iterdir()] == ["001"]
    assert rlcanon.load("m-dqn-cartpole", last=True).origin.steps == 20_000


def mean_return(printed):
    return float(re.search(r"Mean return (\S+),", printed)[1].replace(",", ""))
